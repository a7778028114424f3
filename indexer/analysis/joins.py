"""Word catenation: neighbours that punctuation ties together, as in Wi-Fi, are also indexed as one word.

So is a stop word in capitals, which is a row of initials: IT is I.T., and not "it".
"""

from collections.abc import Iterable

import numpy as np

from indexer.kernels.arrays import Bytes, Int32s
from indexer.kernels.jit import inlined, no_alloc

#: Starts the term of a catenation, so that a page with "wifi" can be told from one with "Wi-Fi".
JOINED = "\x1d"
_HYPHEN, _DOT, _SLASH, _APOSTROPHE, _SPACE, _A, _N, _O, _T = b"-./' Anot"
_PUNCTUATION_LEAD = 0xE2  # the first byte of the typographic hyphens and apostrophe
_SHORT = 3  # as in Node.js, H.264 and TCP/IP; longer pieces are those of a path or a qualified name
_MAX_BYTES = 40
MAX_CAPITALS = 3


@inlined
def _is_tied(data: Bytes, spans: Int32s, word: int) -> bool:
    """Whether a word and the next one could have been written as one."""
    first, end, start, last = spans[word, 0], spans[word, 1], spans[word + 1, 0], spans[word + 1, 1]
    sign = int(np.int64(data[end]))
    if start - end == 3 and sign == _PUNCTUATION_LEAD and data[end + 1] == 0x80:
        sign = _APOSTROPHE if data[end + 2] == 0x99 else _HYPHEN if data[end + 2] | 1 == 0x91 else _SPACE
    elif start - end != 1:
        return False
    if last - first > _MAX_BYTES or (48 <= data[end - 1] <= 57 and 48 <= data[start] <= 57):
        return False
    if sign == _APOSTROPHE:  # don't and O'Reilly, but not we'll, which is no well
        is_negation = last - start == 1 and data[start] | 32 == _T and data[end - 1] | 32 == _N
        return bool(is_negation or (end - first == 1 and data[first] | 32 == _O))
    if last - start <= _SHORT and (sign == _DOT or (sign == _SLASH and end - first <= _SHORT)):
        return True
    return sign == _HYPHEN


@inlined
def _is_among(data: Bytes, start: int, end: int, keys: Int32s) -> bool:
    key = 0
    for at in range(start, end):
        key = key << 8 | int(np.int64(data[at]))
    found = False
    for each in keys:
        found |= each == key
    return found


@inlined
def _next_candidate(data: Bytes, spans: Int32s, word: int) -> int:
    """The first word from this one on that is short and in capitals, or close to the next. Else the last."""
    while word < len(spans) - 1:
        at = np.uint64(word)
        start, end, gap = spans[at, 0], spans[at, 1], spans[at + np.uint64(1), 0] - spans[at, 1]
        sign, letter = data[np.uint64(end)], data[np.uint64(end - 1)]
        is_close = (gap == 1) & (sign > _SPACE) | (sign == _PUNCTUATION_LEAD)
        if is_close | (np.uint8(letter - _A) < 26) & (
            end - start <= MAX_CAPITALS
        ):  # one branch, seldom taken
            break
        word += 1
    return word


@no_alloc
def _find_joins(data: Bytes, spans: Int32s, acronyms: Int32s, out: Int32s) -> int:
    count, tied_up_to, word = 0, -1, _next_candidate(data, spans, 0)
    while word < len(spans):
        last, start, end = word, spans[word, 0], spans[word, 1]
        while last + 1 < len(spans) and _is_tied(data, spans, last):
            is_initial = spans[last + 1, 1] - start == 2 * (last + 1 - word) + 1  # as each of U.S.A. is
            if last > word and not is_initial:
                break
            last += 1
        is_short = word > tied_up_to and end - start <= MAX_CAPITALS
        if last > word or (is_short and _is_among(data, start, end, acronyms)):
            out[count, 0], out[count, 1], tied_up_to = word, last, last
            count += 1
        word = _next_candidate(data, spans, max(last, word + 1))
    return count


def find_joins(data: bytes | memoryview, spans: Int32s, stop_words: Iterable[str]) -> Int32s:
    """The first and the last word of each catenation. `spans` are from `find_words`."""
    capitals = [
        word.upper().encode() for word in stop_words if word.isascii() and 1 < len(word) <= MAX_CAPITALS
    ]
    acronyms, out = np.array([int.from_bytes(word) for word in capitals], np.int32), np.empty_like(spans)
    return out[: _find_joins(np.frombuffer(data, np.uint8), spans, acronyms, out)]


def catenated(lines: bytes) -> bytes:
    """Catenations, one a line, without their punctuation."""
    for sign in "\u2010\u2011\u2019":
        lines = lines.replace(sign.encode(), b"")
    return lines.translate(None, b"-./'")
