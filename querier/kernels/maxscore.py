"""Block-max MaxScore: finds, counts and scores the pages that match a plan, under any ranker.

It takes pages a window at a time, and reads the leaves in turn, rarest first. The essential ones make their
pages candidates. The non-essential ones are unpacked only where there are candidates. After each leaf, those
are dropped that lack a required word or can no longer reach the top k. Positions are read last, for the few
that are left. When matches are to be counted, no candidate is dropped for its score before it is counted.
"""

import numpy as np

from indexer.codec.postings_reader import LAST, TEXT
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.boolean import evaluate
from querier.kernels.layout import (
    BATCH,
    COUNT_SHIFT,
    OCCURRENCES,
    OPTIONAL,
    OWN,
    PRESENT,
    REQUIRED,
    SCORED,
    SOUGHT,
    SUM_PER_WORD,
    WINDOW,
    BlockBuffer,
    Cursors,
    DocColumns,
    QueryPlan,
    Window,
)
from querier.kernels.positions import rewind
from querier.kernels.scorers import block_max
from querier.kernels.top_k import TopK, empty, offer, sort
from querier.kernels.windows import ALIVE, prune, read_essential, read_non_essential, sort_candidates

# Bounds are summed in another order than scores, so they may differ from them in the last digits.
_SLACK = 1 - 1e-9


@inlined
def _order_leaves(plan: QueryPlan, window: Window) -> tuple[int, int]:
    """Order the leaves by role, then rarest first, names last. Returns how many match, and are read."""
    matching = read = 0
    for number in range(len(plan.leaves)):
        leaf, turn = plan.leaves[number], number
        while turn:
            other = plan.leaves[window.turns[turn - 1]]
            if (other.role, other.names, other.pages) <= (leaf.role, leaf.names, leaf.pages):
                break
            window.turns[turn] = window.turns[turn - 1]
            turn -= 1
        window.turns[turn], window.reached[number] = number, leaf.first
        matching, read = matching + (leaf.role < SCORED), read + (leaf.role < SOUGHT)
    return matching, read


@inlined
def _advance(plan: QueryPlan, window: Window, start: int, blocks: int) -> int:
    """Move every leaf up to `start`. Returns the window's end: `blocks` blocks on in any essential leaf."""
    end = start + WINDOW
    for turn in range(len(plan.leaves)):
        number = window.turns[turn]
        leaf, block = plan.leaves[number], window.reached[number]
        while block < leaf.end and plan.blocks[block, LAST] < start:
            block += 1
        window.reached[number] = block
        if block + blocks < leaf.end and _may_be_essential(plan, window, turn):
            end = min(end, plan.blocks[block + blocks - 1, LAST] + 1)
    return end


@inlined
def _may_be_essential(plan: QueryPlan, window: Window, turn: int) -> bool:
    """Only the rarest required leaf is. Without one, any optional leaf may be."""
    return bool(
        turn == 0 or plan.leaves[window.turns[0]].role == plan.leaves[window.turns[turn]].role == OPTIONAL
    )


@inlined
def _set_max_scores(plan: QueryPlan, window: Window, end: int) -> None:
    window.max_scores[len(plan.leaves)] = 0.0
    for turn in range(len(plan.leaves) - 1, -1, -1):
        leaf, block = plan.leaves[window.turns[turn]], window.reached[window.turns[turn]]
        most = leaf.weight if leaf.names >= 0 else 0.0
        while block < leaf.end and (leaf.weight or leaf.title_weight):
            most = max(most, block_max(plan, leaf, block))
            block = block + 1 if plan.blocks[block, LAST] + 1 < end else leaf.end
        window.max_scores[turn] = most + window.max_scores[turn + 1]


@inlined
def _find_candidates(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    buffer: BlockBuffer,
    start: int,
    end: int,
    least: float,
) -> tuple[int, int]:
    """Read the leaves without which no page can score `least`. Returns how many, and the candidates."""
    turn = count = sources = 0
    while (
        turn < len(plan.leaves) and _may_be_essential(plan, window, turn) and window.max_scores[turn] >= least
    ):
        before, needed = count, least - window.max_scores[turn + 1]
        count = read_essential(plan, pages, window, buffer, window.turns[turn], start, end, count, needed)
        sources += count > before
        turn += 1
    if sources > 1:
        sort_candidates(window, end - start)
    return turn, count


@inlined
def _run_program(
    plan: QueryPlan, pages: DocColumns, window: Window, cursors: Cursors, start: int, count: int, score: bool
) -> None:
    """Leave OWN on the candidates that meet the program. With `score`, its occurrences become their sums."""
    for first in range(0, count, BATCH):
        places = window.candidates[first : min(first + BATCH, count)]
        evaluate(plan, pages, window, cursors, start, places)
        for page in range(len(places)):
            place, match = np.uint64(places[page]), window.stack[0, page]
            window.states[place] = ALIVE | match & OWN
            if score:
                window.sums[place] = max(match, 0) >> COUNT_SHIFT


@inlined
def _count_results(pages: DocColumns, window: Window, start: int, count: int, wanted: int) -> int:
    """How many candidates have the `wanted` state and are no duplicate of a page that was counted before."""
    results = 0
    for place in window.candidates[:count]:
        is_result = window.states[np.uint64(place)] & wanted == wanted
        group = pages.groups[np.uint64(start + place)]
        if group >= 0 and is_result:
            is_result = not window.counted[group]
            window.counted[group] = True
        results += is_result
    return results


@inlined
def _collect(
    pages: DocColumns, window: Window, best: TopK, start: int, count: int, scoring: int, cutoff: float
) -> None:
    for place in window.candidates[:count]:
        doc, score, tie = start + place, window.sums[place], 0
        window.states[place], window.sums[place] = 0, 0.0
        if score < cutoff:
            continue
        if scoring >= SUM_PER_WORD:
            tie = 0 if scoring == SUM_PER_WORD else -int(score) << 32
            score /= max(pages.lengths[TEXT, doc], 1)
        if len(pages.priors):
            score *= pages.priors[doc]
        if score >= best.scores[0]:
            offer(best, pages, window, doc, score, tie + pages.order[doc])


@no_alloc
def solve(
    plan: QueryPlan,
    pages: DocColumns,
    window: Window,
    buffer: BlockBuffer,
    cursors: Cursors,
    best: TopK,
    scoring: int,
    counting: bool,
    least: float,
    enough: int,
) -> tuple[int, int]:
    """Fill `best`, best first. Returns how many pages it got and, if `counting`, the number of all results.

    Pages that score under `least` may be left out. It stops once it has counted `enough`.
    """
    matching, read = _order_leaves(plan, window)
    decided_at, saturates = matching if counting else read, plan.curves[TEXT, 0] > 0
    empty(best)
    rewind(plan, cursors)
    for group in range(len(window.counted) if counting else 0):
        window.counted[group] = False
    total, end, blocks = 0, 0, 1
    while end < len(pages.live) and total < enough:
        start, end = end, min(_advance(plan, window, end, blocks), len(pages.live))
        if end < start + WINDOW:
            blocks = min(2 * blocks, WINDOW)  # windows start small, so that a score to beat is known early
        cutoff = max(best.scores[0] * _SLACK, least) if saturates else -np.inf
        _set_max_scores(plan, window, end)
        essential, count = _find_candidates(
            plan, pages, window, buffer, start, end, -np.inf if counting else cutoff
        )
        for turn in range(essential - 1, read):
            if not count:
                break
            number, needed = window.turns[turn], cutoff - window.max_scores[turn + 1]
            if turn >= essential:
                read_non_essential(plan, pages, window, buffer, number, start, count)
            wanted = PRESENT if plan.leaves[number].role == REQUIRED else 0
            if turn + 1 == decided_at and len(plan.program):
                count = prune(window, count, wanted, -np.inf if counting else needed)
                _run_program(plan, pages, window, cursors, start, count, scoring == OCCURRENCES)
                wanted = OWN
            elif turn + 1 == matching and not len(plan.program):
                wanted |= OWN
            if counting and turn + 1 == matching:
                total += _count_results(pages, window, start, count, wanted)
            if wanted or turn < matching or (needed > 0 and turn + 1 < read):  # or leave it to `_collect`
                count = prune(window, count, wanted, -np.inf if counting and turn + 1 < matching else needed)
        _collect(pages, window, best, start, count, scoring, cutoff)
    return sort(best, pages, window), total
