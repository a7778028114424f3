"""Decoding of bit-packed posting blocks, from Python or from other kernels.

A list is a table with a row for each block of up to BLOCK postings. A row says where its block lies in
memory, so lists of many chunks make one table, and any block can be read without the ones before it.
docs/chunk-format.md has the bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.kernels.arrays import Array, Bytes, Flags, Int32s, Int64s
from indexer.kernels.bits import load, lowest_bit, read_bits, view
from indexer.kernels.jit import inlined, kernel, no_alloc

BLOCK = 128  # as in Lucene and tantivy: short enough to skip, long enough to decode in a tight loop
GAP = 8  # unused positions between fields, so that no phrase crosses them
RATIO_UNIT = 4  # MIN_RATIO counts quarters

# The columns of a block. TEXT counts the title and the body together; HEADING is a part of the body.
TEXT, TITLE, HEADING, DESCRIPTION, URL, FORMS, POSITION_WIDTH, DOC_GAP = range(8)
FIELDS = 5
COLUMNS = 8
WIDTH_BITS = 5  # a column is at most 31 bits wide
# After the columns' widths WIDTHS has: how much narrower the short gaps are, or 0 if all are of one width;
# what to add to POSITION_WIDTH; and a bit for each column before that one, set if 1 is to be added to it.
NARROWING, LEAST_WIDTH, ONES = 40, 45, 50
WIDE_COUNT_BITS = 7  # gaps of two widths start with the number of wide ones, and then a flag for each
_FLAGS_AT_ONCE = 32
_FOUR_AT_ONCE = 14  # bits; four such values fit the 57 that one load gives

# The fields of a row.
LAST, SIZE, MAX_COUNT, MIN_RATIO, WANTED, ADDRESS, BYTES, WIDTHS = range(8)
ROW = 8
EVERY_FORM = -1
NO_BLOCKS: Int64s = np.zeros((0, ROW), np.int64)


class Postings(NamedTuple):
    """Where a term occurs. The rows hold addresses, so they are valid only while their index is open."""

    term: str
    pages: int  # live pages with the term in their title or body
    blocks: Int64s
    repeats: NDArray[np.uint16]  # its count in each template's boilerplate; empty if it is in none


@inlined
def _column(blocks: Int64s, block: int, column: int) -> tuple[int, int]:
    """The first bit and the width of a column."""
    widths, before = blocks[block, WIDTHS], 0
    for _ in range(column):
        before += widths & 31
        widths >>= WIDTH_BITS
    return before * blocks[block, SIZE], widths & 31


@inlined
def _least(blocks: Int64s, block: int, column: int) -> int:
    """What was taken off each value of a field's column, or of FORMS."""
    return int(blocks[block, WIDTHS] >> ONES + column & 1)


@inlined
def is_blank(blocks: Int64s, block: int, column: int) -> bool:
    """Whether a field's column is all zeros, as that of the title or the headings often is."""
    return not (blocks[block, WIDTHS] >> column * WIDTH_BITS & 31 or _least(blocks, block, column))


@inlined
def _unpack(data: Bytes, bit: int, width: int, least: int, out: Array, size: int, way: int) -> None:
    """Put `least` plus each value in `out`: in order if `way` is 1, and backwards if it is -1."""
    origin = 0 if way > 0 else size - 1
    mask, done = (1 << width) - 1, 0
    while width <= _FOUR_AT_ONCE and done + 4 <= size:
        at = bit + done * width
        four = load(data, at >> 3) >> (at & 7)
        for step in range(4):
            out[np.uint64(origin + way * (done + step))] = least + (four >> step * width & mask)
        done += 4
    for posting in range(done, size):
        out[np.uint64(origin + way * posting)] = least + read_bits(data, bit + posting * width, width)


@no_alloc
def read_docs(blocks: Int64s, block: int, out: Int32s) -> int:
    """Put the block's documents in `out`, ascending, dead ones too. Returns how many there are."""
    data, size = view(blocks[block, ADDRESS], blocks[block, BYTES]), blocks[block, SIZE]
    bit, width = _column(blocks, block, DOC_GAP)
    narrowing = blocks[block, WIDTHS] >> NARROWING & 31
    flags, narrow = bit + WIDE_COUNT_BITS, width - narrowing
    _unpack(data, flags + size if narrowing else bit, narrow, 1, out, size, -1)
    high = flags + size + size * narrow
    for first in range(0, size if narrowing else 0, _FLAGS_AT_ONCE):
        wide = read_bits(data, flags + first, min(_FLAGS_AT_ONCE, size - first))
        while wide:
            out[np.uint64(size - 1 - first - lowest_bit(wide))] += read_bits(data, high, narrowing) << narrow
            wide, high = wide & wide - 1, high + narrowing
    doc = blocks[block, LAST] + 1
    for back in range(size):
        doc -= out[np.uint64(size - 1 - back)]
        out[np.uint64(size - 1 - back)] = doc
    return int(size)


@no_alloc
def read_column(blocks: Int64s, block: int, column: int, out: Int32s) -> None:
    """Put one column of every posting of the block in `out`."""
    data = view(blocks[block, ADDRESS], blocks[block, BYTES])
    bit, width = _column(blocks, block, column)
    _unpack(data, bit, width, _least(blocks, block, column), out, blocks[block, SIZE], 1)


@inlined
def read_value(blocks: Int64s, block: int, column: int, posting: int) -> int:
    """One column of one posting. For kernels only."""
    bit, width = _column(blocks, block, column)
    data = view(blocks[block, ADDRESS], blocks[block, BYTES])
    return _least(blocks, block, column) + read_bits(data, bit + posting * width, width)


@no_alloc
def locate_positions(blocks: Int64s, block: int, places: Int64s) -> None:
    """Note in `places` where the positions of each posting lie, for `read_positions`."""
    data = view(blocks[block, ADDRESS], blocks[block, BYTES])
    size, narrowing = blocks[block, SIZE], blocks[block, WIDTHS] >> NARROWING & 31
    bit, width = _column(blocks, block, TEXT)
    _unpack(data, bit, width, _least(blocks, block, TEXT), places, size, 1)
    for column in range(DESCRIPTION, FIELDS):
        bit, width = _column(blocks, block, column)
        for posting in range(size if width else 0):
            places[posting] += read_bits(data, bit + posting * width, width)
    widths, widths_width = _column(blocks, block, POSITION_WIDTH)
    gaps, gap_width = _column(blocks, block, DOC_GAP)
    bit, least_width = gaps + size * gap_width, blocks[block, WIDTHS] >> LEAST_WIDTH & 31
    if narrowing:
        bit += WIDE_COUNT_BITS + size - (size - read_bits(data, gaps, WIDE_COUNT_BITS)) * narrowing
    for posting in range(size):
        count, width = places[posting], least_width
        if widths_width:
            width += read_bits(data, widths + posting * widths_width, widths_width)
        places[posting] = bit << 31 | count << WIDTH_BITS | width
        bit += count * width


@no_alloc
def read_positions(blocks: Int64s, block: int, places: Int64s, posting: int, out: Int32s) -> int:
    """Put the positions of one posting in `out`, ascending. Returns how many there are."""
    data, place = view(blocks[block, ADDRESS], blocks[block, BYTES]), places[posting]
    bit, count, width = place >> 31, (place & 0x7FFFFFFF) >> WIDTH_BITS, place & 31
    position = -1
    for number in range(count):
        position += read_bits(data, bit + number * width, width) + 1
        out[number] = position
    return int(count)


@kernel
def count_pages(blocks: Int64s, live: Flags, docs: Int32s) -> int:
    """How many live pages have a wanted form of the term in their title or body. `docs` is scratch."""
    pages = 0
    for block in range(len(blocks)):
        for posting in range(read_docs(blocks, block, docs)):
            if live[docs[posting]] and read_value(blocks, block, TEXT, posting):
                wanted = blocks[block, WANTED]
                pages += wanted == EVERY_FORM or read_value(blocks, block, FORMS, posting) & wanted != 0
    return pages


@kernel
def spread_counts(blocks: Int64s, out: NDArray[np.uint16], docs: Int32s) -> None:
    """Add to `out[doc]` the term's count in each document that has it. `docs` is scratch."""
    for block in range(len(blocks)):
        for posting in range(read_docs(blocks, block, docs)):
            out[docs[posting]] = min(out[docs[posting]] + read_value(blocks, block, TEXT, posting), 0xFFFF)
