"""The kernels that read one leaf into a window's candidates, and that thin those out.

A candidate is named by its place: how far its page is from the window's start.
"""

import numpy as np

from indexer.codec.postings_reader import LAST, SIZE, TITLE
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
    block_ceiling,
    cell_of,
    curve_of,
    first_at_least,
    gain,
    least_count,
    load_counts,
    load_docs,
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
    batch: BlockBuffer,
    number: int,
    block: int,
    picked: int,
    start: int,
) -> None:
    """Add what a leaf says about the picked postings, whose docs and counts are loaded, to their pages."""
    stream, picks = plan.leaves[number], batch.picks[:picked]
    weight, curve, lengths = stream.weight, curve_of(plan, stream.field), pages.lengths[column_of(stream)]
    keeps_cells = len(plan.program) > 0 and stream.role != SCORED
    for posting in picks:
        doc, cell = batch.docs[np.uint64(posting)], cell_of(plan, pages, stream, block, batch, int(posting))
        place = np.uint64(doc - start)
        window.states[place] |= cell & (OWN | PRESENT) | ALIVE
        window.sums[place] += weight * gain(curve, float(cell >> COUNT_SHIFT), float(lengths[np.uint64(doc)]))
        if keeps_cells:
            window.cells[number, place] = cell
    if stream.title_weight:
        load_counts(plan, stream, block, stream.title_weight != 0, picks, batch.counts)
        weight, curve, lengths = stream.title_weight, curve_of(plan, TITLE), pages.lengths[TITLE]
        for posting in picks:
            count = batch.counts[np.uint64(posting)]
            if count:
                doc = batch.docs[posting]
                window.sums[doc - start] += weight * gain(curve, float(count), float(lengths[doc]))


@inlined
def drive(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    batch: BlockBuffer,
    number: int,
    start: int,
    end: int,
    count: int,
    needed: float,
) -> int:
    """Read a leaf, and make candidates of its live pages that might gain `needed`. Returns the new count.

    A page that is passed over here may be let in by a later leaf, with too low a sum. It could not have
    been among the best in any case.
    """
    stream, is_first = plan.leaves[number], count == 0
    if len(plan.program):
        for place in range(end - start):
            window.cells[number, place] = 0
    for block in range(window.reached[number], stream.end):
        size = plan.blocks[block, SIZE]
        if not is_first or needed <= 0 or block_ceiling(plan, stream, block) >= needed:
            least, picked = least_count(plan, stream, block, needed), 0
            load_counts(plan, stream, block, False, batch.postings[:size], batch.counts)
            load_docs(plan, stream, block, batch.docs)
            first = first_at_least(batch.docs, 0, size, start)
            for posting in range(first, first_at_least(batch.docs, first, size, end)):
                at = np.uint64(posting)
                if batch.counts[at] >= least or not is_first:
                    place = batch.docs[at] - start
                    is_known = window.states[np.uint64(place)] != 0
                    is_new = (batch.counts[at] >= least) & pages.live[np.uint64(batch.docs[at])] & ~is_known
                    batch.picks[np.uint64(picked)], window.candidates[np.uint64(count)] = posting, place
                    picked += is_new | is_known
                    count += is_new
            _add(plan, pages, window, batch, number, block, picked, start)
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
def follow(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    batch: BlockBuffer,
    number: int,
    start: int,
    count: int,
) -> None:
    """Read a leaf for the candidates alone. Blocks without one stay packed."""
    stream, block, candidate = plan.leaves[number], window.reached[number], 0
    if len(plan.program) and stream.role != SCORED:
        for place in window.candidates[:count]:
            window.cells[number, place] = 0
    while candidate < count and block < stream.end:
        last = plan.blocks[block, LAST] - start
        if window.candidates[candidate] <= last:
            following = first_at_least(window.candidates, candidate, count, last + 1)
            size, picked = load_docs(plan, stream, block, batch.docs), 0
            if following - candidate <= _FEW_CANDIDATES:
                for place in window.candidates[candidate:following]:
                    batch.picks[picked] = first_at_least(batch.docs, 0, size, start + place)
                    picked += batch.docs[batch.picks[picked]] == start + place
            else:
                for posting in range(size):
                    # A page outside the window lands on a spare state, which is never alive.
                    at = min(np.uint64(batch.docs[np.uint64(posting)] - start), np.uint64(WINDOW))
                    batch.picks[np.uint64(picked)] = posting
                    picked += window.states[at] != 0
            load_counts(plan, stream, block, False, batch.picks[:picked], batch.counts)
            _add(plan, pages, window, batch, number, block, picked, start)
            candidate = following
        block += 1


@inlined
def narrow(window: Window, count: int, wanted: int, floor: float) -> int:
    """Keep the candidates that have the `wanted` bits of state and a sum of `floor`. Returns how many."""
    kept = 0
    for place in window.candidates[:count]:
        at = np.uint64(place)
        keep = (window.states[at] & wanted == wanted) & (window.sums[at] >= floor)
        window.states[at] = (window.states[at] & ~PRESENT) * keep
        window.sums[at] *= keep
        window.candidates[np.uint64(kept)] = place
        kept += keep
    return kept
