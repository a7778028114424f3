"""Kernels that read one block of one leaf: its pages, their cells, and what they add to a score."""

import numpy as np

from indexer.codec.postings_reader import (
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
from indexer.kernels.arrays import Array, Int32s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.layout import (
    ANCHOR,
    CELL,
    COUNT_SHIFT,
    DOC,
    IN_TITLE,
    OWN,
    PRESENT,
    SOURCE,
    BlockBuffer,
    DocColumns,
    Leaf,
    QueryPlan,
    column_of,
)

Curve = tuple[float, float, float]

# Unpacking a whole column costs about as much as picking this many values from it.
_MANY_PICKS = 40


@inlined
def first_at_least(values: Array, low: int, high: int, wanted: int) -> int:
    """Where `wanted` belongs in the ascending `values[low:high]`."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (values[np.uint64(low + half - 1)] < wanted)  # no branch to mispredict
        size -= half
    return low + (size > 0 and values[low] < wanted)


@inlined
def curve_of(plan: QueryPlan, field: int) -> Curve:
    return plan.curves[field, 0], plan.curves[field, 1], plan.curves[field, 2]


@inlined
def gain(curve: Curve, count: float, length: float) -> float:
    """The one curve behind every ranker: BM25's saturation, or the plain count."""
    return count / (curve[0] * count + curve[1] + curve[2] * length)


@inlined
def _has_maxima(stream: Leaf) -> bool:
    return bool(stream.listed < 0 and (stream.field == TEXT or stream.field == ANCHOR))


@inlined
def block_ceiling(plan: QueryPlan, stream: Leaf, block: int) -> float:
    """The most that a page of the block can gain from the leaf. Only for curves that saturate."""
    share = 1.0
    if _has_maxima(stream):
        count = float(plan.blocks[block, MAX_COUNT])
        share = gain(curve_of(plan, stream.field), count, count * plan.blocks[block, MIN_RATIO] / RATIO_UNIT)
    return float(stream.weight * share + stream.title_weight)


@inlined
def least_count(plan: QueryPlan, stream: Leaf, block: int, needed: float) -> int:
    """The fewest occurrences with which a page of the block could gain `needed`: `block_ceiling` inverted."""
    if needed <= stream.title_weight or not _has_maxima(stream):
        return 0
    _, constant, slope = curve_of(plan, stream.field)
    spare = (
        stream.weight / (needed - stream.title_weight)
        - 1
        - slope * plan.blocks[block, MIN_RATIO] / RATIO_UNIT
    )
    return int(constant / max(spare, 1e-6))


@inlined
def load_docs(plan: QueryPlan, stream: Leaf, block: int, docs: Int32s) -> int:
    if stream.listed < 0:
        return read_docs(plan.blocks, block, docs)
    start = stream.listed + (block - stream.first) * BLOCK
    for posting in range(plan.blocks[block, SIZE]):
        docs[posting] = plan.listed[start + posting, DOC]
    return int(plan.blocks[block, SIZE])


@inlined
def load_counts(
    plan: QueryPlan, stream: Leaf, block: int, in_title: bool, picks: Int32s, out: Int32s
) -> None:
    """Put the picks' counts, or those in the title, in `out` by posting. A list's counts are cells."""
    column = TITLE if in_title else column_of(stream)
    if stream.listed >= 0:
        start, column = stream.listed + (block - stream.first) * BLOCK, IN_TITLE if in_title else CELL
        for posting in picks:
            out[posting] = plan.listed[start + posting, column]
    elif len(picks) > _MANY_PICKS:
        read_column(plan.blocks, block, column, out)
    else:
        for posting in picks:
            out[posting] = read_value(plan.blocks, block, column, posting)


@inlined
def cell_of(
    plan: QueryPlan, pages: DocColumns, stream: Leaf, block: int, batch: BlockBuffer, posting: int
) -> int:
    """What a leaf says about the page of a posting whose doc and count are loaded."""
    count = own = int(batch.counts[np.uint64(posting)])
    if stream.listed >= 0:
        return count
    if stream.repeats >= 0:
        own -= plan.repeats[np.uint64(stream.repeats + pages.templates[np.uint64(batch.docs[posting])])]
    if own > 0:
        return own << COUNT_SHIFT | OWN | PRESENT
    if stream.field == TEXT and read_value(plan.blocks, block, DESCRIPTION, posting):
        return OWN | PRESENT
    return PRESENT if count else 0


@no_alloc
def unite(plan: QueryPlan, pages: DocColumns, batch: BlockBuffer, united: Int32s) -> None:
    """Add up the leaves of a plan in `united`, which has a row of `QueryPlan.listed` for every page.

    A posting counts if it has a form of its term that its block wants. DOC is left holding the largest cell.
    """
    for stream in plan.leaves:
        for block in range(stream.first, stream.end):
            size, wanted = read_docs(plan.blocks, block, batch.docs), plan.blocks[block, WANTED]
            read_column(plan.blocks, block, stream.field, batch.counts)
            for posting in range(size):
                if wanted == EVERY_FORM or read_value(plan.blocks, block, FORMS, posting) & wanted:
                    cell, row = (
                        cell_of(plan, pages, stream, block, batch, posting),
                        united[batch.docs[posting]],
                    )
                    flags = cell & (OWN | PRESENT)
                    row[CELL] = (row[CELL] + cell - flags) | flags
                    row[IN_TITLE] += read_value(plan.blocks, block, TITLE, posting)
                    if cell > row[DOC]:
                        row[DOC], row[SOURCE] = cell, block
