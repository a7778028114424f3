"""Term dictionary look-up over several chunks: binary search, then a front-coded scan."""

from collections.abc import Iterable, Sequence

import numpy as np

from indexer.codec.compressed_strings import encode
from indexer.codec.container import SectionFile
from indexer.codec.postings_reader import (
    ADDRESS,
    BYTES,
    EVERY_FORM,
    FIELDS,
    FORMS,
    LAST,
    LEAST_WIDTH,
    MAX_COUNT,
    MIN_RATIO,
    NO_BLOCKS,
    ONES,
    ROW,
    SIZE,
    TEXT,
    WANTED,
    WIDTH_BITS,
    WIDTHS,
)
from indexer.kernels.arrays import Bytes, Flags, Int64s, offsets_of
from indexer.kernels.bits import PADDING, load, read_varint, view
from indexer.kernels.jit import inlined, kernel

#: Parts the terms that one word of a query has in several languages.
EITHER = "\x1e"
_EITHER = ord(EITHER)

_ENTRIES, _ENTRY_BYTES, _GROUPS, _GROUP_COUNT, _POSTINGS, _BASE = range(6)
_GROUP_BYTES = 16  # where a group's entries start, and where its postings start
_ANY_LANGUAGE: Flags = np.zeros((0, 0), np.bool_)


@inlined
def _compare(entries: Bytes, at: int, length: int, term: bytes, start: int) -> tuple[int, int]:
    """The order of `length` bytes at `at` against `term[start:]`, and how far `term` agrees with them."""
    for offset in range(min(length, len(term) - start)):
        if entries[at + offset] != term[start + offset]:
            return (-1 if entries[at + offset] < term[start + offset] else 1), start + offset
    return length - (len(term) - start), min(start + length, len(term))


@inlined
def _read_list(entries: Bytes, at: int, address: int, last: int, out: Int64s, row: int) -> tuple[int, ...]:
    """Describe one term's blocks in `out` from `row` on, as far as there is room.

    Returns where its entry and its postings end, the next row, and its number of pages.
    """
    pages, more = 0, 1
    while more:
        head, at = read_varint(entries, at)
        size, more, outside = (head >> 2) + 1, head & 2, 0
        if head & 1:
            outside, at = read_varint(entries, at)
        step, at = read_varint(entries, at)
        length, at = read_varint(entries, at)
        low, at = read_varint(entries, at)
        high, at = read_varint(entries, at)
        most, ratio = (1 << (low & 31)) - outside, 0
        if size > 1:
            most, at = read_varint(entries, at)
            ratio, at = read_varint(entries, at)
        last += step
        if row < len(out):
            ones = (outside == 0) << TEXT | 1 << FORMS
            out[row, LAST], out[row, SIZE], out[row, WANTED] = last, size, EVERY_FORM
            out[row, MAX_COUNT], out[row, MIN_RATIO] = most, ratio
            out[row, ADDRESS], out[row, BYTES] = address, length + PADDING
            out[row, WIDTHS] = (
                low | high >> WIDTH_BITS << FIELDS * WIDTH_BITS | (high & 31) << LEAST_WIDTH | ones << ONES
            )
        address += length
        pages += size - outside
        row += 1
    return at, address, row, pages


@kernel
def _find(chunks: Int64s, term: bytes, out: Int64s) -> tuple[int, int]:
    """Fill `out` with the term's blocks. Returns how many it has, room or not, and on how many pages."""
    rows = pages = 0
    for chunk in range(len(chunks)):
        entries = view(chunks[chunk, _ENTRIES], chunks[chunk, _ENTRY_BYTES])
        groups = view(chunks[chunk, _GROUPS], (chunks[chunk, _GROUP_COUNT] + 1) * _GROUP_BYTES)
        low, high = 0, chunks[chunk, _GROUP_COUNT]
        while high - low > 1:
            middle = (low + high) >> 1
            length, at = read_varint(entries, load(groups, middle * _GROUP_BYTES) + 1)
            if _compare(entries, at, length, term, 0)[0] <= 0:
                low = middle
            else:
                high = middle
        at, end = load(groups, low * _GROUP_BYTES), load(groups, high * _GROUP_BYTES)
        address, agreed = chunks[chunk, _POSTINGS] + load(groups, low * _GROUP_BYTES + 8), 0
        while at < end:
            shared, at = read_varint(entries, at)
            length, at = read_varint(entries, at)
            order = -1  # an entry that shares more with the one before it than `term` does is still lower
            if shared <= agreed:
                order, agreed = _compare(entries, at, length, term, shared)
            if order > 0:
                break
            row = rows if order == 0 else len(out)
            at, address, row, count = _read_list(
                entries, at + length, address, chunks[chunk, _BASE], out, row
            )
            if order == 0:
                rows, pages = row, pages + count
                break
    return rows, pages


@kernel
def _find_either(chunks: Int64s, languages: Flags, terms: bytes, out: Int64s) -> tuple[int, int, int]:
    """`_find` for each of the terms that EITHER parts. Also returns how many of them have blocks."""
    rows = pages = lists = start = language = 0
    for end in range(len(terms) + 1):
        if end == len(terms) or terms[end] == _EITHER:
            before = rows
            for chunk in range(len(chunks)):
                if language >= len(languages) or languages[language, chunk]:
                    room = out[min(rows, len(out)) :]
                    found, on_pages = _find(chunks[chunk : chunk + 1], terms[start:end], room)
                    rows, pages = rows + found, pages + on_pages
            lists, start, language = lists + (rows > before), end + 1, language + 1
    return rows, pages, lists


@kernel
def _find_forms(
    chunks: Int64s, terms: bytes, starts: Int64s, forms: Int64s, out: Int64s, ends: Int64s
) -> int:
    """`_find` for many terms, in the chunks where `forms` wants some. `ends` gets each term's last row."""
    rows = 0
    for term in range(len(forms)):
        for chunk in range(len(chunks)):
            if forms[term, chunk]:
                room = out[min(rows, len(out)) :]
                found = _find(chunks[chunk : chunk + 1], terms[starts[term] : starts[term + 1]], room)[0]
                for row in range(min(found, len(room))):
                    room[row, WANTED] = forms[term, chunk]
                rows += found
        ends[term] = rows
    return rows


class TermDictionary:
    """The terms of several inverted texts, whose documents are numbered from the given bases."""

    def __init__(self, parts: Iterable[tuple[SectionFile, int]], languages: Flags = _ANY_LANGUAGE) -> None:
        """`languages` has a row for each of the terms that EITHER parts: which texts may have it."""
        self._languages = languages
        self._parts = list(parts)  # keeps the memory behind the addresses mapped
        rows = [
            (
                part["terms.dictionary"].ctypes.data,
                len(part["terms.dictionary"]),
                part["terms.groups"].ctypes.data,
                len(part["terms.groups"]) // 2 - 1,
                part["terms.postings"].ctypes.data,
                base,
            )
            for part, base in self._parts
        ]
        self._chunks = np.array(rows, np.int64).reshape(-1, _BASE + 1)
        self.parts, self._usual_rows = len(rows), 2 * len(rows) + 64

    def find(self, term: str) -> tuple[Int64s, int]:
        """The term's blocks, and how many documents, dead ones too, have it in their title or body.

        Of several languages' terms, no document has two, and no block of one lies across a block of another.
        """
        key, blocks = encode(term), np.empty((self._usual_rows, ROW), np.int64)
        rows, pages, lists = _find_either(self._chunks, self._languages, key, blocks)
        if rows > len(blocks):
            blocks = np.empty((rows, ROW), np.int64)
            _find_either(self._chunks, self._languages, key, blocks)
        if lists > 1:
            return blocks.take(blocks[:rows, LAST].argsort(), axis=0), pages
        return blocks[:rows].copy() if rows else NO_BLOCKS, pages  # a view would keep the spare rows alive

    def find_forms(self, terms: Sequence[str], forms: Int64s) -> tuple[Int64s, Int64s]:
        """The blocks of many terms, and their offsets. `forms` has the WANTED of each term in each chunk."""
        keys, offsets = list(map(str.encode, terms)), np.zeros(len(terms) + 1, np.int64)
        wanted = self._chunks, b"".join(keys), offsets_of(list(map(len, keys))), forms
        blocks = np.empty((2 * np.count_nonzero(forms) + self._usual_rows, ROW), np.int64)
        if (rows := _find_forms(*wanted, blocks, offsets[1:])) > len(blocks):
            blocks = np.empty((rows, ROW), np.int64)
            _find_forms(*wanted, blocks, offsets[1:])
        return blocks[:rows], offsets
