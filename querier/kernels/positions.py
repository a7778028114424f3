"""Positional look-up and phrase matching."""

import numpy as np

from indexer.codec.postings_reader import (
    DESCRIPTION,
    GAP,
    LAST,
    SIZE,
    TEXT,
    TITLE,
    URL,
    locate_positions,
    read_docs,
    read_positions,
)
from indexer.kernels.arrays import Int32s
from indexer.kernels.jit import inlined
from querier.kernels.layout import DOC, SOURCE, Cursors, DocColumns, QueryPlan
from querier.kernels.scorers import first_at_least

_NOT_LOCATED = -1
_NEARBY = 8  # postings; the next page of a common phrase is seldom further on
NO_END = (1 << 31) - 1


@inlined
def rewind(plan: QueryPlan, cursors: Cursors) -> None:
    """Forget the blocks of the last plan. Every kernel that uses the cursors starts with this."""
    for number in range(len(plan.leaves)):
        cursors.blocks[number] = -1


@inlined
def seek(plan: QueryPlan, cursors: Cursors, number: int, doc: int) -> int:
    """Move a leaf's cursor to the block with `doc`. Returns the page's posting there, or -1."""
    leaf, block, docs = plan.leaves[number], cursors.blocks[number], cursors.docs[number]
    if leaf.listed >= 0:
        end = leaf.listed + leaf.pages
        row = first_at_least(plan.listed[:, DOC], leaf.listed, end, doc)
        if row == end or plan.listed[row, DOC] != doc:
            return -1
        block = plan.listed[row, SOURCE]
    elif block < 0 or not docs[0] <= doc <= plan.blocks[block, LAST]:
        block = first_at_least(plan.blocks[:, LAST], leaf.first, leaf.end, doc)
        if block == leaf.end:
            return -1
    if block != cursors.blocks[number]:
        cursors.blocks[number] = block
        read_docs(plan.blocks, block, docs)
        cursors.places[number, 0], cursors.postings[number] = _NOT_LOCATED, 0
    low, high = cursors.postings[number], plan.blocks[block, SIZE]
    if docs[np.uint64(low)] > doc:
        low = 0
    if low + _NEARBY <= high and docs[np.uint64(low + _NEARBY - 1)] >= doc:
        posting = first_at_least(docs, low, low + _NEARBY, doc)
    else:
        posting = first_at_least(docs, low, high, doc)
    cursors.postings[number] = posting
    return posting if docs[posting] == doc else -1


@inlined
def positions_at(plan: QueryPlan, cursors: Cursors, number: int, posting: int, out: Int32s) -> int:
    """Put in `out` the positions of the posting that `seek` returned. Returns how many there are."""
    if posting < 0:
        return 0
    if cursors.places[number, 0] == _NOT_LOCATED:
        locate_positions(plan.blocks, cursors.blocks[number], cursors.places[number])
    return read_positions(plan.blocks, cursors.blocks[number], cursors.places[number], posting, out)


@inlined
def find_phrase(plan: QueryPlan, cursors: Cursors, words: Int32s, doc: int) -> int:
    """Put in the first row of `cursors.positions` where these leaves follow each other. Returns how often."""
    starts, others, rarest, found = cursors.positions[0], cursors.positions[1], 0, 0
    for offset in range(1, len(words)):
        if plan.leaves[words[offset]].pages < plan.leaves[words[rarest]].pages:
            rarest = offset
    for step in range(len(words)):
        offset = rarest + step if rarest + step < len(words) else len(words) - 1 - step
        number, out = int(words[offset]), others if step else starts
        count = positions_at(plan, cursors, number, seek(plan, cursors, number, doc), out)
        if not step:
            for at in range(count):
                starts[at] -= offset
            found = count
        else:
            other = kept = 0
            others[count] = NO_END
            for start in starts[:found]:
                while others[np.uint64(other)] < start + offset:
                    other += 1
                starts[kept] = start
                kept += others[np.uint64(other)] == start + offset
            found = kept
        if not found:
            break
    return found


@inlined
def field_range(pages: DocColumns, doc: int, field: int) -> tuple[int, int]:
    """The positions that a leaf of this field looks at. TEXT takes in the description."""
    url_start = pages.lengths[TEXT, doc] + pages.lengths[DESCRIPTION, doc] + 3 * GAP
    if field == URL:
        return url_start, NO_END
    return 0, pages.lengths[TITLE, doc] if field == TITLE else url_start


@inlined
def keep_own(
    pages: DocColumns, doc: int, low: int, high: int, positions: Int32s, count: int
) -> tuple[int, int]:
    """Keep the positions from `low` up to `high` that are not boilerplate.

    Returns how many are kept, and how many were in that range.
    """
    stretch, end = pages.boilerplate_starts[doc], pages.boilerplate_starts[doc + 1]
    kept = inside = 0
    for position in positions[:count]:
        if low <= position < high:
            inside += 1
            while stretch < end and pages.boilerplate[stretch, 1] <= position:
                stretch += 1
            positions[kept] = position
            kept += stretch == end or position < pages.boilerplate[stretch, 0]
    return kept, inside
