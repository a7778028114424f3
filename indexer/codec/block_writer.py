"""From a table of postings to the bits of one block, which `postings` reads."""

import numpy as np

from indexer.codec.postings_reader import (
    BLOCK,
    COLUMNS,
    DOC_GAP,
    NARROWING,
    POSITION_WIDTH,
    WIDE_COUNT_BITS,
    WIDTH_BITS,
)
from indexer.kernels.arrays import Bytes, Int64s
from indexer.kernels.bits import bit_width, store
from indexer.kernels.jit import inlined

# Rows of the scratch table, after the columns.
DOC, OCCURRENCES, _TALLY = range(COLUMNS, COLUMNS + 3)
SCRATCH = (COLUMNS + 3, BLOCK)
_MAX_NARROWED_SHARE = 0.75  # of their bits; gaps that shrink less are not worth their slower reading


@inlined
def _append(out: Bytes, bit: int, pending: int, value: int, width: int) -> tuple[int, int]:
    """Add a value to a bit stream whose unfinished byte is `pending`."""
    pending |= value << (bit & 7)
    store(out, bit >> 3, pending)
    return bit + width, pending >> (((bit & 7) + width) & ~7)


@inlined
def level_widths(table: Int64s, size: int) -> int:
    """Take the least POSITION_WIDTH off all, and return it. All take the widest if that costs less."""
    least, most, positions, bits = 31, 0, 0, 0
    for posting in range(size):
        width = table[POSITION_WIDTH, posting]
        least, most = min(least, width), max(most, width)
        positions, bits = (
            positions + table[OCCURRENCES, posting],
            bits + width * table[OCCURRENCES, posting],
        )
    if positions * most <= bits + size * bit_width(most - least):
        least = most
    for posting in range(size):
        table[POSITION_WIDTH, posting] = max(table[POSITION_WIDTH, posting] - least, 0)
    return least


@inlined
def _narrowed(table: Int64s, size: int, width: int) -> tuple[int, int]:
    """The best width for the short gaps between documents, and how many gaps are wider."""
    for bits in range(width + 1):
        table[_TALLY, bits] = 0
    for posting in range(size):
        table[_TALLY, np.uint64(bit_width(table[DOC_GAP, posting]))] += 1
    best, best_wide, least_bits, wide = width, 0, int(size * width * _MAX_NARROWED_SHARE), 0
    for narrow in range(width - 1, -1, -1):
        wide += table[_TALLY, narrow + 1]
        bits = 2 * WIDE_COUNT_BITS + size * (1 + narrow) + wide * (width - narrow)  # the entry grows too
        if bits < least_bits:
            best, best_wide, least_bits = narrow, wide, bits
    return best, best_wide


@inlined
def write_block(
    table: Int64s, size: int, least_width: int, gaps: Int64s, gap: int, out: Bytes, at: int
) -> tuple[int, int]:
    """Write the columns and the positions. Returns the widths with their NARROWING, and the block's end."""
    bit, pending, widths = at * 8, 0, 0
    for column in range(COLUMNS):
        widest = 0
        for posting in range(size):
            widest |= table[column, posting]
        width = bit_width(widest)
        if not width:
            continue
        narrow, wide = _narrowed(table, size, width) if column == DOC_GAP else (width, 0)
        widths |= width << (column * WIDTH_BITS) | (width - narrow) << NARROWING
        if wide:
            bit, pending = _append(out, bit, pending, wide, WIDE_COUNT_BITS)
            for posting in range(size):
                bit, pending = _append(out, bit, pending, int(table[column, posting] >> narrow > 0), 1)
        for posting in range(size if narrow else 0):
            bit, pending = _append(out, bit, pending, table[column, posting] & (1 << narrow) - 1, narrow)
        for posting in range(size if wide else 0):
            high = table[column, posting] >> narrow
            bit, pending = _append(out, bit, pending, high, (width - narrow) * (high > 0))
    for posting in range(size):
        width = least_width + table[POSITION_WIDTH, posting]
        for _ in range(table[OCCURRENCES, posting]):
            bit, pending = _append(out, bit, pending, gaps[np.uint64(gap)], width)
            gap += 1
    return widths, (bit + 7) >> 3
