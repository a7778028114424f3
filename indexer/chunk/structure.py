"""Page structure as word positions: headings, menus, and candidate boilerplate lines."""

from typing import NamedTuple

import numpy as np

from indexer.chunk.inverter import PARTS, TokenizedText
from indexer.chunk.minhash import hash_runs
from indexer.kernels.arrays import Array, Bytes, Flags, Int32s, Int64s, offsets_of, owners_of, rows_of
from indexer.kernels.bits import WINDOW, byte_finder, lowest_bit
from indexer.kernels.hash_table import KeyIndex
from indexer.kernels.jit import no_alloc

# Outside landmarks, navigation comes before the content and a footer after it. These many lines hold
# the menus of the documentation sites that were measured.
_LEADING_LINES, _TRAILING_LINES = 160, 40
LANDMARK = 1  # the lowest bit of a line's key
_HEADING = 2
_find_line_feeds, _find_trailing_bytes = byte_finder(b"\n\n"), byte_finder(b"\x80\xbf")


@no_alloc
def _to_bytes(data: Bytes, starts: Int64s, ends: Int64s, offsets: Int64s) -> None:
    """Turn ascending offsets in characters, each from its start, into bytes of `data` up to its end."""
    start = at = characters = -1
    for row in range(len(offsets)):
        if starts[row] != start:
            start, at, characters = starts[row], starts[row], 0
        while at < ends[row] and (characters < offsets[row] or data[at] & 0xC0 == 0x80):
            if min(offsets[row] - characters, ends[row] - at) >= WINDOW:
                trailing, characters, at = _find_trailing_bytes(data, at), characters + WINDOW, at + WINDOW
                while trailing:
                    trailing, characters = trailing & trailing - 1, characters - 1
            else:
                characters, at = characters + (data[at] & 0xC0 != 0x80), at + 1
        offsets[row] = at


def word_ranges(words: TokenizedText, counts: Int64s, offsets: Int64s) -> Int64s:
    """Turn `counts` character offsets (start, end, start, ...) of each document into rows of word numbers."""
    starts, ends = (np.repeat(words.bounds[part::PARTS], counts) for part in (1, 2))
    order = np.lexsort((offsets, starts))  # headings may nest
    ascending = offsets[order]
    _to_bytes(np.frombuffer(words.data, np.uint8), starts, ends, ascending)
    numbers = np.empty_like(offsets)
    numbers[order] = words.at(ascending)
    return numbers.reshape(-1, 2)


@no_alloc
def _end_lines(data: Bytes, spans: Int32s, ends: Int64s) -> int:
    """Note the word after the last of each line that has any. Returns how many lines do."""
    word = lines = 0
    for window in range(0, len(data) - WINDOW + 1, WINDOW):
        feeds = _find_line_feeds(data, window)
        while feeds:
            first, at, feeds = word, window + lowest_bit(feeds), feeds & feeds - 1
            while word < len(spans) and spans[np.uint64(word), 0] < at:
                word += 1
            ends[lines] = word
            lines += word > first
    return lines


def words_in(words: TokenizedText, ranges: Int64s) -> Flags:
    """Which words lie in any of the ranges."""
    inside = np.zeros(len(words.numbers), np.bool_)
    inside[rows_of(ranges[:, 0], ranges[:, 1] - ranges[:, 0])] = True
    return inside


class Lines(NamedTuple):
    """The lines of HTML pages that are in a landmark or near either end."""

    docs: Int64s
    starts: Int64s
    ends: Int64s
    keys: Int64s  # 32 bits of the hash of the words


def _keys(words: TokenizedText, starts: Int64s, ends: Int64s) -> Int64s:
    return hash_runs(words.numbers, words.vocabulary.keys, starts, ends) >> 32 & 0xFFFFFFFF


def outer_lines(words: TokenizedText, is_html: Flags, in_landmark: Flags) -> Lines:
    text = np.frombuffer(words.data if is_html.any() else b"", np.uint8)
    ends = np.empty(len(words.spans) + 1, np.int64)
    ends = ends[: _end_lines(text, words.spans, ends)]
    starts = np.concatenate([[0], ends])[:-1]
    lines, first_lines = np.arange(len(starts)), np.searchsorted(starts, words.firsts)
    part = owners_of(first_lines)
    near_end = (lines - first_lines[part] < _LEADING_LINES) | (
        first_lines[part + 1] - lines <= _TRAILING_LINES
    )
    kept = (part % PARTS == 1) & is_html[part // PARTS] & (near_end | in_landmark[starts])
    starts, ends = starts[kept], ends[kept]
    return Lines((part[kept] // PARTS).astype(np.int64), starts, ends, _keys(words, starts, ends))


def line_sections(lines: Lines, size: int, in_landmark: Flags, in_heading: Flags) -> dict[str, Array]:
    """A key and a place for each line that could be boilerplate."""
    docs, starts, ends, keys = lines
    # A page's own heading is not the menu entry of the same words.
    keys = keys & ~(LANDMARK | _HEADING) | in_landmark[starts] * LANDMARK | in_heading[starts] * _HEADING
    return {
        "line_counts": np.bincount(docs, minlength=size).astype(np.uint32),
        "line_keys": keys.astype(np.uint32),
        "line_sizes": (ends - starts).astype(np.uint32),
        "line_skips": (starts - np.concatenate([[0], ends])[:-1]).astype(np.uint32),
    }


def menu_sections(
    words: TokenizedText, lines: Lines, headings: Int64s, in_landmark: Flags, in_heading: Flags
) -> dict[str, Array]:
    """Where the landmarks are, and contents lists: lines in a row that repeat their page's later headings."""
    if not len(lines.docs):
        return {}
    docs, starts, ends, keys = lines
    is_menu = in_landmark[starts]
    if len(headings):
        firsts, lasts = np.ascontiguousarray(headings.T)
        owners = words.firsts[::PARTS].searchsorted(firsts, "right") - 1
        repeated = KeyIndex(owners << 32 | _keys(words, firsts, lasts)).of(docs << 32 | keys)
        is_entry = (repeated >= 0) & (firsts[repeated] > starts) & ~in_heading[starts]
        follows = is_entry[1:] & is_entry[:-1] & (starts[1:] == ends[:-1])
        is_menu[1:] |= follows
        is_menu[:-1] |= follows
    edges = np.stack([starts[is_menu], ends[is_menu]], axis=1)
    return {"menu_words": merged_ranges(edges).ravel().astype(np.uint32)}


def merged_ranges(ranges: Int64s) -> Int64s:
    """The union of rows [start, end) that are in the order of their starts."""
    reach, opens = np.maximum.accumulate(ranges[:, 1]), np.ones(len(ranges), np.bool_)
    opens[1:] = ranges[1:, 0] > reach[:-1]
    return np.stack([ranges[opens, 0], reach[np.roll(opens, -1)]], axis=1)


def heading_sections(
    words: TokenizedText, counts: Int64s, edges: Int64s, spans: Int64s, in_heading: Flags
) -> dict[str, Array]:
    """Where the headings are: `edges` has them in characters, and `spans` in words."""
    before = np.searchsorted(np.flatnonzero(in_heading), words.firsts[::PARTS])
    return {
        "heading_starts": (offsets_of(counts) // 2).astype(np.uint32),
        "heading_words": spans[:, 0].astype(np.uint32),
        "heading_sizes": (spans[:, 1] - spans[:, 0]).clip(0, 255).astype(np.uint8),
        "heading_chars": (edges[1::2] - edges[::2]).clip(0, 255).astype(np.uint8),
        "heading_offsets": edges[::2].astype(np.uint32),
        "heading_lengths": np.diff(before).astype(np.uint32),
    }
