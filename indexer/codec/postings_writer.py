"""Writing posting lists and their dictionary: the kernels that `postings` and `dictionary` undo."""

import numpy as np

from indexer.codec.block_writer import DOC, OCCURRENCES, level_widths, write_block
from indexer.codec.postings_reader import (
    BLOCK,
    DESCRIPTION,
    DOC_GAP,
    FIELDS,
    FORMS,
    GAP,
    HEADING,
    POSITION_WIDTH,
    RATIO_UNIT,
    TEXT,
    TITLE,
    URL,
    WIDTH_BITS,
)
from indexer.kernels.arrays import Array, Bytes, Flags, Int32s, Int64s
from indexer.kernels.bits import bit_width, prefetch, write_varint
from indexer.kernels.jit import inlined, no_alloc

# An occurrence is one integer: document, position, the field's column (TEXT for the body), written form.
_DOC_SHIFT, _POSITION_SHIFT, _FIELD_SHIFT = 40, 8, 5
_POSITION_MASK = (1 << 32) - 1
MAX_FORM = 30  # the last bit of the FORMS column, shared by any further spellings of a stem
GROUP = 16  # terms between two restarts of the dictionary's front coding
_AHEAD = 8  # words from one step of a look-up in memory to the next


@inlined
def _word_at(words: Int32s, token: int) -> np.uint32:
    return np.uint32(words[np.uint64(min(token, len(words) - 1))])


@no_alloc
def sort_occurrences(
    words: Int32s, in_heading: Flags, firsts: Int64s, entries: Array, cursors: Int64s, out: Int64s
) -> None:
    """Counting sort: put each word's occurrences at the cursors of its terms.

    `firsts` has the first word of each document's title, body, description and URL. Row w of `entries` is
    the first (term << 5 | form) of word w, and the row that holds its next one, or 0.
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
                row = np.uint32(entries[row, 1])
                if row == 0:
                    break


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
        table[DOC, size], table[OCCURRENCES, size] = doc, gaps - first
        size += 1
    table[DOC_GAP, 0] = 0
    for back in range(1, size):
        table[DOC_GAP, back] = table[DOC, size - back] - table[DOC, size - back - 1] - 1
    return size, at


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
                    ratio = min(ratio, lengths[table[DOC, posting]] / count)
            for posting in range(0 if outside else size):
                table[TEXT, posting] -= 1
            least_width = level_widths(table, size)
            widths, block_end = write_block(table, size, least_width, occurrences, at, postings, written)
            flags = (following < end) * 2 + (outside > 0)
            entry = write_varint(dictionary, entry, (size - 1) * 4 + flags)
            if outside:
                entry = write_varint(dictionary, entry, outside)
            entry = write_varint(dictionary, entry, table[DOC, size - 1] - last)
            entry = write_varint(dictionary, entry, block_end - written)
            entry = write_varint(dictionary, entry, widths & ((1 << FIELDS * WIDTH_BITS) - 1))
            entry = write_varint(dictionary, entry, widths >> FIELDS * WIDTH_BITS << WIDTH_BITS | least_width)
            if size > 1:
                entry = write_varint(dictionary, entry, most)
                entry = write_varint(dictionary, entry, int(ratio * RATIO_UNIT) if most else 0)
            pages[term] += size - outside
            at, last, written = following, table[DOC, size - 1], block_end
            in_group += 1  # each block counts, so that no look-up walks over a long list
    return written, entry, group_count
