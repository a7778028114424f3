"""Kernels that read one block of one leaf: its pages, their cells, and what they add to a score."""

import numpy as np

from indexer.arrays import Array, Int32s
from indexer.jit import inner, leaf
from indexer.postings import (
    BLOCK,
    DESCRIPTION,
    EVERY_FORM,
    FORMS,
    MAX_COUNT,
    MIN_RATIO,
    RATIO_UNIT,
    SIZE,
    TEXT,
    TITLE,
    WANTED,
    read_column,
    read_docs,
    read_value,
)
from querier.tables import (
    ANCHOR,
    CELL,
    COUNT_SHIFT,
    DOC,
    IN_TITLE,
    OWN,
    PRESENT,
    SOURCE,
    Batch,
    Floats,
    Leaf,
    Pages,
    Plan,
)

# Unpacking a whole column costs about as much as picking this many values from it.
_MANY_PICKS = 40


@inner
def first_at_least(values: Array, low: int, high: int, wanted: int) -> int:
    """Where `wanted` belongs in the ascending `values[low:high]`."""
    while low < high:
        middle = (low + high) >> 1
        if values[np.uint64(middle)] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@inner
def gain(curves: Floats, field: int, count: float, length: float) -> float:
    """The one curve behind every ranker: BM25's saturation, or the plain count."""
    return float(count / (curves[field, 0] * count + curves[field, 1] + curves[field, 2] * length))


@inner
def block_ceiling(plan: Plan, stream: Leaf, block: int) -> float:
    """The most that a page of the block can gain from the leaf. Only for curves that saturate."""
    share = 1.0
    if stream.listed < 0 and (stream.field == TEXT or stream.field == ANCHOR):
        count = plan.blocks[block, MAX_COUNT]
        share = gain(plan.curves, stream.field, count, count * plan.blocks[block, MIN_RATIO] / RATIO_UNIT)
    return float(stream.weight * share + stream.title_weight)


@inner
def load_docs(plan: Plan, stream: Leaf, block: int, docs: Int32s) -> int:
    if stream.listed < 0:
        return read_docs(plan.blocks, block, docs)
    start = stream.listed + (block - stream.first) * BLOCK
    for posting in range(plan.blocks[block, SIZE]):
        docs[posting] = plan.listed[start + posting, DOC]
    return int(plan.blocks[block, SIZE])


@inner
def _load_picks(
    plan: Plan, stream: Leaf, block: int, column: int, listed: int, batch: Batch, picked: int
) -> None:
    """Fill `batch.column` for the picked postings, from a column of the index or of `plan.listed`."""
    if stream.listed >= 0:
        start = stream.listed + (block - stream.first) * BLOCK
        for posting in batch.picks[:picked]:
            batch.column[posting] = plan.listed[start + posting, listed]
    elif picked > _MANY_PICKS:
        read_column(plan.blocks, block, column, batch.column)
    else:
        for posting in batch.picks[:picked]:
            batch.column[posting] = read_value(plan.blocks, block, column, posting)


@inner
def weigh(plan: Plan, pages: Pages, stream: Leaf, block: int, batch: Batch, picked: int) -> None:
    """Fill in the cells and gains of the first `picked` picks of a block whose docs are loaded."""
    field, repeats, weight, is_listed = stream.field, stream.repeats, stream.weight, stream.listed >= 0
    column = TEXT if field == ANCHOR else field
    _load_picks(plan, stream, block, column, np.int64(CELL), batch, picked)  # type: ignore[arg-type]
    for pick in range(picked):
        posting = np.uint64(batch.picks[pick])
        doc, count = np.uint64(batch.docs[posting]), batch.column[posting]
        if is_listed:
            cell, own = count, count >> COUNT_SHIFT
        else:
            own = count if repeats < 0 else count - plan.repeats[repeats + pages.templates[doc]]
            cell = own << COUNT_SHIFT | OWN | PRESENT
            if own <= 0:
                own, cell = 0, PRESENT if count else 0
                if field == TEXT and read_value(plan.blocks, block, DESCRIPTION, batch.picks[pick]):
                    cell = OWN | PRESENT
        batch.cells[pick] = cell
        batch.gains[pick] = weight * gain(plan.curves, field, own, pages.lengths[column, doc])
    if stream.title_weight:
        _load_picks(plan, stream, block, np.int64(TITLE), np.int64(IN_TITLE), batch, picked)  # type: ignore[arg-type]
        for pick in range(picked):
            posting = np.uint64(batch.picks[pick])
            count = batch.column[posting]
            if count:
                length = pages.lengths[TITLE, batch.docs[posting]]
                batch.gains[pick] += stream.title_weight * gain(plan.curves, TITLE, count, length)


@leaf
def unite(plan: Plan, pages: Pages, batch: Batch, united: Int32s) -> None:
    """Add up the leaves of a plan in `united`, which has a row of `Plan.listed` for every page.

    A posting counts if it has a form of its term that its block wants. DOC is left holding the largest cell.
    """
    for stream in plan.leaves:
        for block in range(stream.first, stream.end):
            picked, wanted = 0, plan.blocks[block, WANTED]
            for posting in range(read_docs(plan.blocks, block, batch.docs)):
                batch.picks[picked] = posting
                picked += wanted == EVERY_FORM or read_value(plan.blocks, block, FORMS, posting) & wanted != 0
            weigh(plan, pages, stream, block, batch, picked)
            for pick in range(picked):
                cell, row = batch.cells[pick], united[batch.docs[batch.picks[pick]]]
                flags = cell & (OWN | PRESENT)
                row[CELL] = (row[CELL] + cell - flags) | flags
                row[IN_TITLE] += read_value(plan.blocks, block, TITLE, batch.picks[pick])
                if cell > row[DOC]:
                    row[DOC], row[SOURCE] = cell, block
