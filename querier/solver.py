"""The constraint solver: finds, counts and scores the pages that match a plan, under any ranker.

It takes pages a window at a time. The leaves that drive the query propose candidates. Then each leaf in turn,
rarest first, is read where it has candidates, and drops those that lack a required word or can no longer
reach the best pages (MaxScore, with a ceiling for each block). Positions are read last, for the few left.
When matches are to be counted, no candidate is dropped for its score until it has been counted.
"""

import numpy as np

from indexer.bits import bit_width
from indexer.jit import inner, leaf
from indexer.postings import LAST, TEXT
from querier.best import Best, empty, offer, sort
from querier.conditions import evaluate
from querier.leaves import block_ceiling, first_at_least, load_docs, weigh
from querier.positions import rewind
from querier.tables import (
    COUNT_SHIFT,
    OCCURRENCES,
    OPTIONAL,
    OWN,
    PRESENT,
    REQUIRED,
    SCORED,
    SUM_PER_WORD,
    SUM_PER_WORD_THEN_SUM,
    WINDOW,
    Batch,
    Cursors,
    Pages,
    Plan,
    Window,
)

# Windows start small and double, so that a score to beat is known early.
_FIRST_WINDOW = 512
# A candidate's state has this bit, OWN if any leaf had it, and PRESENT if the last leaf had it.
_ALIVE = 4
# Ceilings are summed in another order than scores, so they may differ from them in the last digits.
_SLACK = 1 - 1e-9


@inner
def _take_turns(plan: Plan, window: Window) -> int:
    """Order the leaves by role, then rarest first. Returns how many of them have a say in matching."""
    matching = 0
    for number in range(len(plan.leaves)):
        stream, turn = plan.leaves[number], number
        while turn:
            other = plan.leaves[window.turns[turn - 1]]
            if other.role < stream.role or (other.role == stream.role and other.pages <= stream.pages):
                break
            window.turns[turn] = window.turns[turn - 1]
            turn -= 1
        window.turns[turn], window.reached[number] = number, stream.first
        matching += stream.role != SCORED
    return matching


@inner
def _survey(plan: Plan, window: Window, start: int, end: int) -> None:
    """Move every leaf up to the window, and work out the ceilings within it."""
    window.ceilings[len(plan.leaves)] = 0.0
    for turn in range(len(plan.leaves) - 1, -1, -1):
        number = window.turns[turn]
        stream, block, ceiling = plan.leaves[number], window.reached[number], 0.0
        while block < stream.end and plan.blocks[block, LAST] < start:
            block += 1
        window.reached[number] = block
        while block < stream.end:
            ceiling = max(ceiling, block_ceiling(plan, stream, block))
            block = block + 1 if plan.blocks[block, LAST] + 1 < end else stream.end
        window.ceilings[turn] = ceiling + window.ceilings[turn + 1]


@inner
def _propose(
    plan: Plan, pages: Pages, window: Window, batch: Batch, start: int, end: int, floor: float
) -> int:
    """List the live pages of the driving leaves that might score `floor`. Returns how many there are."""
    for turn in range(len(plan.leaves)):
        stream = plan.leaves[window.turns[turn]]
        if stream.role > OPTIONAL or window.ceilings[turn] < floor:
            break
        # A page that is also in an earlier leaf had its chance there.
        needed = floor - window.ceilings[turn + 1]
        for block in range(window.reached[window.turns[turn]], stream.end):
            if needed <= 0 or block_ceiling(plan, stream, block) >= needed:
                picked = 0
                for posting in range(load_docs(plan, stream, block, batch.docs)):
                    batch.picks[np.uint64(picked)] = posting
                    picked += np.uint64(batch.docs[posting] - start) < np.uint64(end - start)
                if needed > 0:
                    weigh(plan, pages, stream, block, batch, picked)
                for pick in range(picked):
                    if needed <= 0 or batch.gains[pick] >= needed:
                        place = batch.docs[np.uint64(batch.picks[pick])] - start
                        window.proposed[np.uint64(place >> 6)] |= 1 << (place & 63)
            if plan.blocks[block, LAST] + 1 >= end:
                break
        if stream.role == REQUIRED:
            break
    count = 0
    for word in range((end - start + 63) >> 6):
        bits, window.proposed[word] = window.proposed[word], 0
        while bits:
            at = np.uint64((word << 6) + bit_width(bits & -bits) - 1)
            bits &= bits - 1
            live = pages.live[np.uint64(start) + at]
            window.candidates[np.uint64(count)], window.states[at], window.sums[at] = at, _ALIVE * live, 0.0
            count += live
    return count


@inner
def _read(
    plan: Plan, pages: Pages, window: Window, batch: Batch, number: int, start: int, count: int
) -> None:
    """Add what one leaf says to each candidate. Blocks without a candidate stay packed."""
    stream, block, candidate = plan.leaves[number], window.reached[number], 0
    keeps_cells = len(plan.program) > 0 and stream.role != SCORED
    if keeps_cells:
        for place in window.candidates[:count]:
            window.cells[number, place] = 0
    while candidate < count and block < stream.end:
        last = plan.blocks[block, LAST] - start
        if window.candidates[candidate] <= last:
            candidate = first_at_least(window.candidates, candidate, count, last + 1)
            picked = 0
            for posting in range(load_docs(plan, stream, block, batch.docs)):
                batch.picks[np.uint64(picked)] = posting
                # A page outside the window lands on the spare state, which is never alive.
                picked += window.states[min(np.uint64(batch.docs[posting] - start), np.uint64(WINDOW))] != 0
            weigh(plan, pages, stream, block, batch, picked)
            for pick in range(picked):
                at = np.uint64(batch.docs[np.uint64(batch.picks[pick])] - start)
                window.sums[at] += batch.gains[pick]
                window.states[at] |= batch.cells[pick] & (OWN | PRESENT)
                if keeps_cells:
                    window.cells[number, at] = batch.cells[pick]
        block += 1


@inner
def _narrow(window: Window, count: int, wanted: int, floor: float) -> int:
    """Keep the candidates that have the `wanted` bits of state and a sum of `floor`."""
    kept = 0
    for candidate in range(count):
        at = np.uint64(window.candidates[candidate])
        keep = (window.states[at] & wanted == wanted) & (window.sums[at] >= floor)
        window.states[at] = (window.states[at] & ~PRESENT) * keep
        window.candidates[np.uint64(kept)] = at
        kept += keep
    return kept


@inner
def _run_program(
    plan: Plan, pages: Pages, window: Window, cursors: Cursors, start: int, count: int, score: bool
) -> None:
    """Leave OWN on the candidates that meet the program. With `score`, its occurrences become their sums."""
    for place in window.candidates[:count]:
        cell = evaluate(plan, pages, window, cursors, start + place, place)
        window.states[place] = _ALIVE | cell & OWN
        if score:
            window.sums[place] = max(cell, 0) >> COUNT_SHIFT


@inner
def _count_results(pages: Pages, window: Window, start: int, count: int) -> int:
    """How many of the candidates are not duplicates of a page that was counted before."""
    results = count
    for place in window.candidates[:count]:
        group = pages.groups[np.uint64(start + place)]
        if group >= 0:
            results -= window.counted[group]
            window.counted[group] = True
    return results


@inner
def _collect(pages: Pages, window: Window, best: Best, start: int, count: int, finish: int) -> None:
    for place in window.candidates[:count]:
        doc, score, tie = start + place, window.sums[place], 0
        window.states[place] = 0
        if finish == SUM_PER_WORD or finish == SUM_PER_WORD_THEN_SUM:
            tie = 0 if finish == SUM_PER_WORD else -int(score) << 32
            score /= max(pages.lengths[TEXT, doc], 1)
        if score >= best.scores[0]:
            offer(best, pages, window, doc, score, tie + pages.order[doc])


@leaf
def solve(
    plan: Plan,
    pages: Pages,
    window: Window,
    batch: Batch,
    cursors: Cursors,
    best: Best,
    finish: int,
    counting: bool,
) -> tuple[int, int]:
    """Fill `best`, best first. Returns how many pages it got and, if `counting`, the number of all results."""
    matching, leaves = _take_turns(plan, window), len(plan.leaves)
    settled_at = matching if counting else leaves
    saturates = plan.curves[TEXT, 0] > 0
    empty(best)
    rewind(plan, cursors)
    for group in range(len(window.counted) if counting else 0):
        window.counted[group] = False
    total, end, size = 0, 0, _FIRST_WINDOW
    while end < len(pages.live):
        start, end, size = end, min(end + size, len(pages.live)), min(2 * size, WINDOW)
        floor = best.scores[0] * _SLACK if saturates else -np.inf
        _survey(plan, window, start, end)
        count = _propose(plan, pages, window, batch, start, end, -np.inf if counting else floor)
        for turn in range(leaves):
            if not count:
                break
            number = window.turns[turn]
            _read(plan, pages, window, batch, number, start, count)
            wanted = PRESENT if plan.leaves[number].role == REQUIRED else 0
            needed = -np.inf if counting and turn < matching else floor - window.ceilings[turn + 1]
            if turn + 1 == settled_at and len(plan.program):
                count = _narrow(window, count, wanted, needed)
                _run_program(plan, pages, window, cursors, start, count, finish == OCCURRENCES)
                wanted = OWN
            elif turn + 1 == matching and not len(plan.program):
                wanted |= OWN
            count = _narrow(window, count, wanted, needed)
            if counting and turn + 1 == matching:
                total += _count_results(pages, window, start, count)
                count = _narrow(window, count, 0, floor - window.ceilings[turn + 1])
        _collect(pages, window, best, start, count, finish)
    return sort(best, pages, window), total
