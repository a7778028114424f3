"""Term scoring and block-max bounds, for one block of one leaf."""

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
    is_blank,
    read_column,
    read_docs,
    read_value,
)
from indexer.kernels.arrays import Array, Flags, Int32s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.layout import (
    ANCHOR,
    COUNT_SHIFT,
    DOC,
    IN_TITLE,
    MATCH,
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
def term_score(curve: Curve, count: float, length: float) -> float:
    """The one curve behind every ranker: BM25's saturation, or the plain count."""
    return count / (curve[0] * count + curve[1] + curve[2] * length)


@inlined
def _has_maxima(leaf: Leaf) -> bool:
    return bool(leaf.listed < 0 and (leaf.field == TEXT or leaf.field == ANCHOR))


@inlined
def lacks(plan: QueryPlan, leaf: Leaf, block: int, column: int) -> bool:
    """Whether a block is known to have the leaf on no page in this field."""
    return bool(leaf.listed < 0 and is_blank(plan.blocks, block, column))


@inlined
def block_max(plan: QueryPlan, leaf: Leaf, block: int) -> float:
    """The most that a page of the block can score for the leaf. Only for curves that saturate."""
    share = 1.0
    if _has_maxima(leaf):
        count = float(plan.blocks[block, MAX_COUNT])
        share = term_score(
            curve_of(plan, leaf.field), count, count * plan.blocks[block, MIN_RATIO] / RATIO_UNIT
        )
    elif lacks(plan, leaf, block, column_of(leaf)):
        share = 0.0
    return float(leaf.weight * share + (0.0 if lacks(plan, leaf, block, TITLE) else leaf.title_weight))


@inlined
def least_count(plan: QueryPlan, leaf: Leaf, block: int, needed: float) -> int:
    """The fewest occurrences with which a page of the block could score `needed`: `block_max` inverted."""
    if needed <= leaf.title_weight or not _has_maxima(leaf):
        return 0
    _, constant, slope = curve_of(plan, leaf.field)
    spare = (
        leaf.weight / (needed - leaf.title_weight) - 1 - slope * plan.blocks[block, MIN_RATIO] / RATIO_UNIT
    )
    return int(constant / max(spare, 1e-6))


@inlined
def load_docs(plan: QueryPlan, leaf: Leaf, block: int, docs: Int32s) -> int:
    if leaf.listed < 0:
        return read_docs(plan.blocks, block, docs)
    start = leaf.listed + (block - leaf.first) * BLOCK
    for posting in range(plan.blocks[block, SIZE]):
        docs[posting] = plan.listed[start + posting, DOC]
    return int(plan.blocks[block, SIZE])


@inlined
def load_counts(plan: QueryPlan, leaf: Leaf, block: int, in_title: bool, picks: Int32s, out: Int32s) -> None:
    """Put the picks' counts, or those in the title, in `out` by posting. A list's counts are matches."""
    column = TITLE if in_title else column_of(leaf)
    if leaf.listed >= 0:
        start, column = leaf.listed + (block - leaf.first) * BLOCK, IN_TITLE if in_title else MATCH
        for posting in picks:
            out[posting] = plan.listed[start + posting, column]
    elif len(picks) > _MANY_PICKS:
        read_column(plan.blocks, block, column, out)
    else:
        for posting in picks:
            out[posting] = read_value(plan.blocks, block, column, posting)


@inlined
def match_of(
    plan: QueryPlan, pages: DocColumns, leaf: Leaf, block: int, buffer: BlockBuffer, posting: int
) -> int:
    """What a leaf says about the page of a posting whose doc and count are loaded."""
    count = own = int(buffer.counts[np.uint64(posting)])
    if leaf.listed >= 0:
        return count
    if leaf.repeats >= 0:
        own -= plan.repeats[np.uint64(leaf.repeats + pages.templates[np.uint64(buffer.docs[posting])])]
    if own > 0:
        return own << COUNT_SHIFT | OWN | PRESENT
    if leaf.field == TEXT and read_value(plan.blocks, block, DESCRIPTION, posting):
        return OWN | PRESENT
    return PRESENT if count else 0


@no_alloc
def union_leaves(
    plan: QueryPlan, pages: DocColumns, buffer: BlockBuffer, united: Int32s, found: Flags
) -> None:
    """Add up the leaves of a plan in `united`, which has a row of `QueryPlan.listed` for every page.

    A posting counts if it has a form of its term that its block wants. DOC is left holding the largest match.
    The pages that match are set in `found`, which is far quicker to scan than the rows.
    """
    for leaf in plan.leaves:
        for block in range(leaf.first, leaf.end):
            size, wanted = read_docs(plan.blocks, block, buffer.docs), plan.blocks[block, WANTED]
            read_column(plan.blocks, block, leaf.field, buffer.counts)
            for posting in range(size):
                if wanted == EVERY_FORM or read_value(plan.blocks, block, FORMS, posting) & wanted:
                    match = match_of(plan, pages, leaf, block, buffer, posting)
                    if not match:
                        continue
                    row, found[buffer.docs[posting]] = united[buffer.docs[posting]], True
                    flags = match & (OWN | PRESENT)
                    row[MATCH] = (row[MATCH] + match - flags) | flags
                    row[IN_TITLE] += read_value(plan.blocks, block, TITLE, posting)
                    if match > row[DOC]:
                        row[DOC], row[SOURCE] = match, block
