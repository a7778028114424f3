"""The layout of a chunk's pages in words: their headings, and the lines that could be boilerplate."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, Flags, Int64s, offsets_of, rows_of
from indexer.document import Document
from indexer.hashing import hash_runs
from indexer.inversion import PARTS, Words
from indexer.strings import encode

# Outside landmarks, navigation comes before the content and a footer after it. These many lines hold
# the menus of the documentation sites that were measured.
_LEADING_LINES, _TRAILING_LINES = 160, 40
LANDMARK = 1  # the lowest bit of a line's key
_HEADING = 2


def word_ranges(words: Words, documents: Sequence[Document], ranges: Sequence[Sequence[int]]) -> Int64s:
    """Turn each document's character offsets (start, end, start, ...) into rows of word numbers."""
    counts = np.fromiter(map(len, ranges), np.int64, len(ranges))
    offsets: list[int] = []
    for doc in np.flatnonzero(counts).tolist():
        text = documents[doc].text
        offsets += ranges[doc] if text.isascii() else _in_bytes(text, ranges[doc])
    starts, ends = (np.repeat(words.bounds[part::PARTS], counts) for part in (1, 2))
    return words.at(np.clip(starts + np.array(offsets, np.int64), starts, ends)).reshape(-1, 2)


def _in_bytes(text: str, offsets: Sequence[int]) -> list[int]:
    sizes, previous, size = {}, 0, 0
    for offset in sorted(offsets):
        size += len(encode(text[previous:offset]))
        sizes[offset], previous = size, offset
    return [sizes[offset] for offset in offsets]


def words_in(words: Words, ranges: Int64s) -> Flags:
    """Which words lie in any of the ranges."""
    inside = np.zeros(len(words.numbers), np.bool_)
    inside[rows_of(ranges[:, 0], ranges[:, 1] - ranges[:, 0])] = True
    return inside


def line_sections(words: Words, is_html: Flags, in_landmark: Flags, in_heading: Flags) -> dict[str, Array]:
    """A key and a place for each line of an HTML page that is in a landmark or near either end."""
    text = np.frombuffer(words.data if is_html.any() else b"", np.uint8)
    ends = words.at(np.flatnonzero(text == ord("\n")))
    starts = np.concatenate([[0], ends])[:-1]
    starts, ends = starts[starts < ends], ends[starts < ends]
    part = np.searchsorted(words.firsts, starts, "right") - 1
    lines, first_lines = np.arange(len(starts)), np.searchsorted(starts, words.firsts)
    near_end = (lines - first_lines[part] < _LEADING_LINES) | (
        first_lines[part + 1] - lines <= _TRAILING_LINES
    )
    kept = (part % PARTS == 1) & is_html[part // PARTS] & (near_end | in_landmark[starts])
    starts, ends = starts[kept], ends[kept]
    # A page's own heading is not the menu entry of the same words.
    keys = hash_runs(words.numbers, words.vocabulary.keys, starts, ends) >> 32 & ~(LANDMARK | _HEADING)
    keys |= in_landmark[starts] * LANDMARK | in_heading[starts] * _HEADING
    return {
        "line_counts": np.bincount(part[kept] // PARTS, minlength=len(is_html)).astype(np.uint32),
        "line_keys": keys.astype(np.uint32),
        "line_sizes": (ends - starts).astype(np.uint32),
        "line_skips": (starts - np.concatenate([[0], ends])[:-1]).astype(np.uint32),
    }


def heading_sections(words: Words, documents: Sequence[Document]) -> tuple[dict[str, Array], Flags]:
    """Where the headings are, and which words are in one."""
    ranges = [
        [edge for text, _, offset in doc.headings for edge in (offset, offset + len(text))]
        if doc.headings
        else ()
        for doc in documents
    ]
    spans = word_ranges(words, documents, ranges)
    in_heading = words_in(words, spans)
    before = np.searchsorted(np.flatnonzero(in_heading), words.firsts[::PARTS])
    sections = {
        "heading_starts": (offsets_of(list(map(len, ranges))) // 2).astype(np.uint32),
        "heading_words": spans[:, 0].astype(np.uint32),
        "heading_offsets": np.array([offset for edges in ranges for offset in edges[::2]], np.uint32),
        "heading_lengths": np.diff(before).astype(np.uint32),
    }
    return sections, in_heading
