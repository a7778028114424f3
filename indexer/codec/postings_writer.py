"""Encoding of bit-packed posting blocks and of the front-coded term dictionary."""

import numpy as np

from indexer.codec.postings_reader import (
    BLOCK,
    COLUMNS,
    DESCRIPTION,
    DOC_GAP,
    FIELDS,
    FORMS,
    GAP,
    HEADING,
    NARROWING,
    POSITION_WIDTH,
    RATIO_UNIT,
    TEXT,
    TITLE,
    URL,
    WIDE_COUNT_BITS,
    WIDTH_BITS,
)
from indexer.kernels.arrays import Array, Bytes, Flags, Int32s, Int64s
from indexer.kernels.bits import bit_width, prefetch, store, write_varint
from indexer.kernels.jit import inlined, no_alloc

# An occurrence is one integer: document, position, the field's column (TEXT for the body), written form.
_DOC_SHIFT, _POSITION_SHIFT, _FIELD_SHIFT = 40, 8, 5
_POSITION_MASK = (1 << 32) - 1
MAX_FORM = 30  # the last bit of the FORMS column, shared by any further spellings of a stem
NO_ROW = -1
GROUP = 16  # terms between two restarts of the dictionary's front coding
_AHEAD = 8  # words from one step of a look-up in memory to the next
# Rows of the scratch table, after the columns.
_DOC, _OCCURRENCES, _HISTOGRAM = range(COLUMNS, COLUMNS + 3)
SCRATCH = (COLUMNS + 3, BLOCK)
_MAX_NARROWED_SHARE = 0.75  # of their bits; gaps that shrink less are not worth their slower reading


@inlined
def _word_at(words: Int32s, token: int) -> np.uint32:
    return np.uint32(words[np.uint64(min(token, len(words) - 1))])


@no_alloc
def sort_occurrences(
    words: Int32s, in_heading: Flags, firsts: Int64s, entries: Array, cursors: Int64s, out: Int64s
) -> None:
    """Counting sort: put each word's occurrences at the cursors of its terms.

    `firsts` has the first word of each document's title, body, description and URL. Row w of `entries` is
    the first (term << 5 | form) of word w, and the row that holds its next one, or NO_ROW.
    """
    for run in range(len(firsts) - 1):
        doc, part = run >> 2, run & 3
        field = TITLE if part == 0 else TEXT if part == 1 else DESCRIPTION if part == 2 else URL
        base = (doc << _DOC_SHIFT) + ((part * GAP - firsts[doc * 4]) << _POSITION_SHIFT)
        for token in range(firsts[run], firsts[run + 1]):
            at = np.uint64(token)
            # Each of a later word's three look-ups depends on the one before, so they start in stages.
            prefetch(entries, 2 * _word_at(words, token + 3 * _AHEAD))
            prefetch(cursors, entries[_word_at(words, token + 2 * _AHEAD), 0] >> _FIELD_SHIFT)
            prefetch(out, cursors[np.uint64(entries[_word_at(words, token + _AHEAD), 0] >> _FIELD_SHIFT)])
            occurrence = (
                base + (token << _POSITION_SHIFT) + ((field + HEADING * in_heading[at]) << _FIELD_SHIFT)
            )
            row = np.uint32(words[at])
            while True:
                term = np.uint64(entries[row, 0] >> _FIELD_SHIFT)
                out[np.uint64(cursors[term])] = occurrence | (entries[row, 0] & 31)
                cursors[term] += 1
                if entries[row, 1] == NO_ROW:
                    break
                row = np.uint32(entries[row, 1])


@inlined
def _gather(occurrences: Int64s, at: int, end: int, table: Int64s) -> tuple[int, int]:
    """Fill `table` with the next block's postings. Returns their number and the next occurrence.

    The gaps between positions replace the block's first occurrences, end to end.
    """
    size, gaps = 0, at
    while at < end and size < BLOCK:
        doc, first, previous = occurrences[at] >> _DOC_SHIFT, gaps, -1
        forms = widest = 0
        for column in range(TITLE, FORMS):
            table[column, size] = 0
        while at < end and occurrences[np.uint64(at)] >> _DOC_SHIFT == doc:
            occurrence = occurrences[np.uint64(at)]
            position = (occurrence >> _POSITION_SHIFT) & _POSITION_MASK
            forms |= 1 << (occurrence & 31)
            at += 1
            if position != previous:  # two parts of one identifier may share a stem
                field = (occurrence >> _FIELD_SHIFT) & 7
                if field != TEXT:
                    table[field, size] += 1
                occurrences[np.uint64(gaps)] = position - previous - 1
                widest |= position - previous - 1
                previous = position
                gaps += 1
        table[TEXT, size] = gaps - first - table[DESCRIPTION, size] - table[URL, size]
        table[FORMS, size], table[POSITION_WIDTH, size] = forms - 1, bit_width(widest)
        table[_DOC, size], table[_OCCURRENCES, size] = doc, gaps - first
        size += 1
    table[DOC_GAP, 0] = 0
    for back in range(1, size):
        table[DOC_GAP, back] = table[_DOC, size - back] - table[_DOC, size - back - 1] - 1
    return size, at


@inlined
def _append(out: Bytes, bit: int, pending: int, value: int, width: int) -> tuple[int, int]:
    """Add a value to a bit stream whose unfinished byte is `pending`."""
    pending |= value << (bit & 7)
    store(out, bit >> 3, pending)
    return bit + width, pending >> (((bit & 7) + width) & ~7)


@inlined
def _level_widths(table: Int64s, size: int) -> int:
    """Take the least POSITION_WIDTH off all, and return it. All take the widest if that costs less."""
    least, most, positions, bits = 31, 0, 0, 0
    for posting in range(size):
        width = table[POSITION_WIDTH, posting]
        least, most = min(least, width), max(most, width)
        positions = positions + table[_OCCURRENCES, posting]
        bits = bits + width * table[_OCCURRENCES, posting]
    if positions * most <= bits + size * bit_width(most - least):
        least = most
    for posting in range(size):
        table[POSITION_WIDTH, posting] = max(table[POSITION_WIDTH, posting] - least, 0)
    return least


@inlined
def _narrowed(table: Int64s, size: int, width: int) -> tuple[int, int]:
    """The best width for the short gaps between documents, and how many gaps are wider."""
    for bits in range(width + 1):
        table[_HISTOGRAM, bits] = 0
    for posting in range(size):
        table[_HISTOGRAM, np.uint64(bit_width(table[DOC_GAP, posting]))] += 1
    best, best_wide, least_bits, wide = width, 0, int(size * width * _MAX_NARROWED_SHARE), 0
    for narrow in range(width - 1, -1, -1):
        wide += table[_HISTOGRAM, narrow + 1]
        bits = 2 * WIDE_COUNT_BITS + size * (1 + narrow) + wide * (width - narrow)  # the entry grows too
        if bits < least_bits:
            best, best_wide, least_bits = narrow, wide, bits
    return best, best_wide


@inlined
def _write_block(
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
        for _ in range(table[_OCCURRENCES, posting]):
            bit, pending = _append(out, bit, pending, gaps[np.uint64(gap)], width)
            gap += 1
    return widths, (bit + 7) >> 3


@no_alloc
def pack_terms(
    occurrences: Int64s,
    starts: Int64s,
    terms: Bytes,
    term_starts: Int64s,
    lengths: Int64s,
    table: Int64s,
    postings: Bytes,
    dictionary: Bytes,
    groups: Int64s,
    pages: Int32s,
) -> tuple[int, int, int]:
    """Write every term's blocks and dictionary entry, and count its `pages`. Spoils `occurrences`.

    `terms` are sorted, each followed by one separator. Returns how much of `postings`, `dictionary`
    and `groups` was used.
    """
    written = entry = group_count = 0
    in_group = GROUP
    for term in range(len(starts) - 1):
        first, shared = term_starts[term], 0
        length = term_starts[term + 1] - 1 - first
        if in_group >= GROUP:
            groups[group_count, 0], groups[group_count, 1] = entry, written
            group_count += 1
            in_group = 0
        else:
            while shared < length and terms[first + shared] == terms[term_starts[term - 1] + shared]:
                shared += 1
        entry = write_varint(dictionary, entry, shared)
        entry = write_varint(dictionary, entry, length - shared)
        for byte in range(shared, length):
            dictionary[entry] = terms[first + byte]
            entry += 1
        at, end, last = starts[term], starts[term + 1], 0
        while at < end:
            size, following = _gather(occurrences, at, end, table)
            most, outside, ratio = 0, 0, np.inf
            for posting in range(size):
                count = table[TEXT, posting]
                most = max(most, count)
                outside += count == 0
                if count:
                    ratio = min(ratio, lengths[table[_DOC, posting]] / count)
            for posting in range(0 if outside else size):
                table[TEXT, posting] -= 1
            least_width = _level_widths(table, size)
            widths, block_end = _write_block(table, size, least_width, occurrences, at, postings, written)
            flags = (following < end) * 2 + (outside > 0)
            entry = write_varint(dictionary, entry, (size - 1) * 4 + flags)
            if outside:
                entry = write_varint(dictionary, entry, outside)
            entry = write_varint(dictionary, entry, table[_DOC, size - 1] - last)
            entry = write_varint(dictionary, entry, block_end - written)
            entry = write_varint(dictionary, entry, widths & ((1 << FIELDS * WIDTH_BITS) - 1))
            entry = write_varint(dictionary, entry, widths >> FIELDS * WIDTH_BITS << WIDTH_BITS | least_width)
            if size > 1:
                entry = write_varint(dictionary, entry, most)
                entry = write_varint(dictionary, entry, int(ratio * RATIO_UNIT) if most else 0)
            pages[term] += size - outside
            at, last, written = following, table[_DOC, size - 1], block_end
            in_group += 1  # each block counts, so that no look-up walks over a long list
    return written, entry, group_count
