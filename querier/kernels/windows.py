"""Term-at-a-time accumulation into a window's candidates, and their pruning.

A candidate is named by its place: how far its page is from the window's start.
"""

import numpy as np

from indexer.codec.postings_reader import HEADING, LAST, SIZE, TITLE
from indexer.kernels.bits import load
from indexer.kernels.jit import inlined
from querier.kernels.layout import (
    COUNT_SHIFT,
    OWN,
    PRESENT,
    SCORED,
    WINDOW,
    BlockBuffer,
    DocColumns,
    QueryPlan,
    Window,
    column_of,
)
from querier.kernels.scorers import (
    block_max,
    curve_of,
    first_at_least,
    lacks,
    least_count,
    load_counts,
    load_docs,
    match_of,
    term_score,
)

# A candidate's state has this bit, OWN if any leaf had it, and PRESENT if the last leaf had it.
ALIVE = 4
# Up to this many in a block are each searched for; for more, one pass over the block is faster.
_FEW_CANDIDATES = 6


@inlined
def _add(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    buffer: BlockBuffer,
    number: int,
    block: int,
    picked: int,
    start: int,
) -> None:
    """Add what a leaf says about the picked postings, whose docs and counts are loaded, to their pages."""
    leaf, picks = plan.leaves[number], buffer.picks[:picked]
    weight, curve, lengths = leaf.weight, curve_of(plan, leaf.field), pages.lengths[column_of(leaf)]
    keeps_matches = len(plan.program) > 0 and leaf.role != SCORED
    for posting in picks:
        doc, match = buffer.docs[np.uint64(posting)], match_of(plan, pages, leaf, block, buffer, int(posting))
        place = np.uint64(doc - start)
        window.states[place] |= match & (OWN | PRESENT) | ALIVE
        window.sums[place] += weight * term_score(
            curve, float(match >> COUNT_SHIFT), float(lengths[np.uint64(doc)])
        )
        if keeps_matches:
            window.matches[number, place] = match
    if leaf.title_weight and not lacks(plan, leaf, block, TITLE):
        load_counts(plan, leaf, block, leaf.title_weight != 0, picks, buffer.counts)
        weight, curve, lengths = leaf.title_weight, curve_of(plan, TITLE), pages.lengths[TITLE]
        for posting in picks:
            count = buffer.counts[np.uint64(posting)]
            if count:
                doc = buffer.docs[posting]
                window.sums[doc - start] += weight * term_score(curve, float(count), float(lengths[doc]))


@inlined
def read_essential(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    buffer: BlockBuffer,
    number: int,
    start: int,
    end: int,
    count: int,
    needed: float,
) -> int:
    """Read a leaf, and make candidates of its live pages that might score `needed`. Returns the new count.

    A page that is passed over here may be let in by a later leaf, with too low a sum. It could not have
    been among the best in any case.
    """
    leaf, is_first = plan.leaves[number], count == 0
    if len(plan.program):
        for place in range(end - start):
            window.matches[number, place] = 0
    for block in range(window.reached[number], leaf.end):
        size = plan.blocks[block, SIZE]
        if not is_first or needed <= 0 or block_max(plan, leaf, block) >= needed:
            least, picked = least_count(plan, leaf, block, needed), 0
            load_counts(plan, leaf, block, False, buffer.postings[:size], buffer.counts)
            load_docs(plan, leaf, block, buffer.docs)
            first = first_at_least(buffer.docs, 0, size, start)
            for posting in range(first, first_at_least(buffer.docs, first, size, end)):
                at = np.uint64(posting)
                if buffer.counts[at] >= least or not is_first:
                    place = buffer.docs[at] - start
                    is_known = window.states[np.uint64(place)] != 0
                    is_new = (buffer.counts[at] >= least) & pages.live[np.uint64(buffer.docs[at])] & ~is_known
                    buffer.picks[np.uint64(picked)], window.candidates[np.uint64(count)] = posting, place
                    picked += is_new | is_known
                    count += is_new
            _add(plan, pages, window, buffer, number, block, picked, start)
        if plan.blocks[block, LAST] + 1 >= end:
            break
    return count


@inlined
def sort_candidates(window: Window, size: int) -> None:
    """Put them in order again after several leaves have brought some."""
    count = 0
    for eight in range(0, size, 8):
        if load(window.states, eight):
            for place in range(eight, eight + 8):
                window.candidates[np.uint64(count)] = place
                count += window.states[np.uint64(place)] != 0


@inlined
def _on_other_sites(plan: QueryPlan, pages: DocColumns, buffer: BlockBuffer, names: int, picked: int) -> int:
    """Keep the picks whose site does not have the leaf for its name. Returns how many."""
    kept = 0
    for posting in buffer.picks[:picked]:
        buffer.picks[kept] = posting
        kept += not plan.repeats[names + pages.sites[buffer.docs[posting]]]
    return kept


@inlined
def _with_counts(buffer: BlockBuffer, picked: int) -> int:
    """Keep the picks whose loaded count is not zero. Returns how many."""
    kept = 0
    for posting in buffer.picks[:picked]:
        buffer.picks[np.uint64(kept)] = posting
        kept += buffer.counts[np.uint64(posting)] != 0
    return kept


@inlined
def read_non_essential(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    buffer: BlockBuffer,
    number: int,
    start: int,
    count: int,
) -> None:
    """Read a leaf for the candidates alone. Blocks without one stay packed."""
    leaf, block, candidate = plan.leaves[number], window.reached[number], 0
    if len(plan.program) and leaf.role != SCORED:
        for place in window.candidates[:count]:
            window.matches[number, place] = 0
    for place in window.candidates[: count if leaf.names >= 0 else 0]:
        if plan.repeats[leaf.names + pages.sites[start + place]]:
            window.states[place] |= PRESENT
            window.sums[place] += leaf.weight
            window.matches[number, place] = PRESENT
    while candidate < count and block < leaf.end:
        last = plan.blocks[block, LAST] - start
        if window.candidates[candidate] <= last:
            following = first_at_least(window.candidates, candidate, count, last + 1)
            if leaf.role == SCORED and lacks(plan, leaf, block, column_of(leaf)):
                block, candidate = block + 1, following
                continue
            size, picked = load_docs(plan, leaf, block, buffer.docs), 0
            if following - candidate <= _FEW_CANDIDATES:
                for place in window.candidates[candidate:following]:
                    buffer.picks[picked] = first_at_least(buffer.docs, 0, size, start + place)
                    picked += buffer.docs[buffer.picks[picked]] == start + place
            else:
                for posting in range(size):
                    # A page outside the window lands on a spare state, which is never alive.
                    at = min(np.uint64(buffer.docs[np.uint64(posting)] - start), np.uint64(WINDOW))
                    buffer.picks[np.uint64(picked)] = posting
                    picked += window.states[at] != 0
            if leaf.names >= 0:
                picked = _on_other_sites(plan, pages, buffer, leaf.names, picked)
            load_counts(plan, leaf, block, False, buffer.picks[:picked], buffer.counts)
            if leaf.field == HEADING:  # few of a word's pages have it in one
                picked = _with_counts(buffer, picked)
            _add(plan, pages, window, buffer, number, block, picked, start)
            candidate = following
        block += 1


@inlined
def prune(window: Window, count: int, wanted: int, cutoff: float) -> int:
    """Keep the candidates that have the `wanted` bits of state and a sum of `cutoff`. Returns how many."""
    kept = 0
    for place in window.candidates[:count]:
        at = np.uint64(place)
        keep = (window.states[at] & wanted == wanted) & (window.sums[at] >= cutoff)
        window.states[at] = (window.states[at] & ~PRESENT) * keep
        window.sums[at] *= keep
        window.candidates[np.uint64(kept)] = place
        kept += keep
    return kept
