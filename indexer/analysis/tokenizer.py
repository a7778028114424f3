"""UTF-8 tokenizer, and interning of its words as numbers.

A word is a run of letters, digits and underscores with their marks, or one character of a script that is
written without spaces. It may end in "++", or in "#" if it is one letter long.
"""

import secrets
import unicodedata

import numpy as np

from indexer.kernels.arrays import Array, Bytes, Int32s, Int64s
from indexer.kernels.bits import (
    PADDING,
    WINDOW,
    bit_width,
    byte_finder,
    copy_bytes,
    load,
    lowest_bit,
    prefetch,
)
from indexer.kernels.jit import inlined, no_alloc

_SEPARATOR, _LETTER, _MARK, _SOLO, _OTHER = range(5)
_PLUS, _HASH, _NEWLINE = b"+#\n"
_LAST_CODE = 0x40000  # the planes above hold no letters
# Unicode blocks whose letters are words by themselves: Thai and Lao, Myanmar, Hangul initials, Khmer,
# then Chinese, Japanese and Korean with their compatibility and half-width forms.
_SOLO_BLOCKS = np.ravel([
    (0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1100, 0x1160), (0x1780, 0x1800), (0x2E80, 0xA000),
    (0xAC00, 0xD7B0), (0xF900, 0xFB00), (0xFF66, 0xFFE0), (0x1B000, 0x1B170), (0x20000, _LAST_CODE),
])  # fmt: skip
# Letters that Unicode composes with the one before them: Hangul vowels and finals, half-width voicing.
_COMPOSING = np.ravel([(0x1160, 0x1200), (0xFF9E, 0xFFA0)])
# Format characters (Cf), such as soft hyphens and joiners, stay inside a word.
_BY_CATEGORY = {
    **dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nd", "Nl", "No"], _LETTER),
    **dict.fromkeys(["Mn", "Mc", "Me", "Cf"], _MARK),
}
_ZERO_WIDTH_SPACE = 0x200B
_MIX = -0x61C8864680B583EB  # 2**64 divided by the golden ratio, as a signed integer

_BY_BYTE = np.array(
    [chr(byte).isalnum() or byte == ord("_") for byte in range(128)] + [_OTHER] * 128, np.uint8
)
_BY_BYTE[[_PLUS, _HASH]] = _OTHER
_find_letters, _find_others = byte_finder(b"09", b"AZ", b"__", b"az"), byte_finder(b"##", b"++", b"\x80\xff")
_AHEAD = 64  # words that are hashed, and their slots fetched, before the first of them is looked up


def _classes(block: int) -> Bytes:
    """The class of each of 256 code points."""
    codes = np.arange(block << 8, (block + 1) << 8)
    categories = map(unicodedata.category, map(chr, codes.tolist()))
    classes = np.array([_BY_CATEGORY.get(category, _SEPARATOR) for category in categories], np.uint8)
    classes[(classes == _LETTER) & (np.searchsorted(_SOLO_BLOCKS, codes, "right") % 2 == 1)] = _SOLO
    classes[np.searchsorted(_COMPOSING, codes, "right") % 2 == 1] = _MARK
    classes[codes == _ZERO_WIDTH_SPACE] = _SEPARATOR
    return classes


# Filled a block at a time, when a text first needs it: all of Unicode would slow every start.
_BY_CODE = np.full(_LAST_CODE + 1, _OTHER, np.uint8)
_BY_CODE[_LAST_CODE] = _SEPARATOR


@inlined
def _decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point at `at`, which is not ASCII, and where it ends."""
    lead = int(np.int64(data[at]))
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for offset in range(1, size):
        code = code << 6 | (int(np.int64(data[at + offset])) & 63)
    return min(code, _LAST_CODE), at + size


@inlined
def _suffix_size(data: Bytes, start: int, at: int) -> int:
    """How many of the symbols at `at` belong to the word that began at `start`."""
    size = 2 if data[at] == _PLUS else 1
    if at + size > len(data) or data[at + size - 1] != data[at] or not 97 <= data[at - 1] | 32 <= 122:
        return 0
    following = data[at + size] if at + size < len(data) else _NEWLINE
    if data[at] == _PLUS:
        return 0 if following == _PLUS or 97 <= following | 32 <= 122 else size
    return size if at - start == 1 and _BY_BYTE[following] != _LETTER else 0


@no_alloc
def _scan(data: Bytes, by_code: Bytes, edges: Int32s, at: int, count: int) -> tuple[int, int, int]:
    """Go on noting where words start and end. Stops early at a code point of unknown class.

    Returns how far it got, the number of edges, and that code point or -1.
    """
    while at < len(data):
        kind = _BY_BYTE[data[np.uint64(at)]]
        if kind != _OTHER and at + WINDOW <= len(data):
            size, letters = lowest_bit(_find_others(data, at)), _find_letters(data, at)
            changes = (letters ^ (letters << 1 | count & 1)) & ~(-2 << size - 1)
            while changes:
                edges[np.uint64(count)] = at + lowest_bit(changes)
                count, changes = count + 1, changes & changes - 1
            at += size
            continue
        if kind != _OTHER:
            # An edge is always written, and kept only where the class changes.
            edges[np.uint64(count)] = at
            count += (count ^ kind) & 1
            at += 1
            continue
        inside, end = count & 1, at + 1
        if data[at] < 128:
            size = _suffix_size(data, edges[count - 1], at) if inside else 0
            edges[count] = at + size
            count, at = count + inside, max(end, at + size)
            continue
        code, end = _decode(data, at)
        kind = by_code[code]
        if kind == _OTHER:
            return at, count, code
        edges[count] = at
        if kind == _SOLO:
            count += inside
            edges[count], edges[count + 1] = at, end
            count += 2
        elif kind != _MARK:
            count += (count ^ kind) & 1
        elif not inside and count and edges[count - 1] == at and data[at - 1] >= 128:
            edges[count - 1] = end
        at = end
    edges[count] = at
    return at, count + (count & 1), -1


def find_words(data: bytes | memoryview) -> Int32s:
    """The start and end of each word in valid UTF-8."""
    text, edges = np.frombuffer(data, np.uint8), np.empty(len(data) + 3, np.int32)
    at, count, code = _scan(text, _BY_CODE, edges, 0, 0)
    while code >= 0:
        _BY_CODE[code & ~255 : (code | 255) + 1] = _classes(code >> 8)
        at, count, code = _scan(text, _BY_CODE, edges, at, count)
    return edges[:count].reshape(-1, 2)


@inlined
def _mixed(key: int, word: int, seed: int) -> int:
    key = (key ^ word) * seed
    return (key ^ key >> 32 & 0xFFFFFFFF) * _MIX


@inlined
def _hash(data: Bytes, start: int, end: int, seed: int) -> int:
    """Never 0. Nothing branches on the length of a word of up to sixteen bytes."""
    spare = max(8 - (end - start), 0) * 4
    key = _mixed(seed * (end - start + 1), load(data, start) << spare << spare, seed)
    for at in range(start + 8, end - 8, 8):
        key = _mixed(key, load(data, at), seed)
    return _mixed(key, load(data, max(start, end - 8)) << spare << spare, seed) | 1


@no_alloc
def _number(
    data: Bytes, spans: Int32s, seed: int, table: Int64s, keys: Int64s, numbers: Int32s, out: Bytes
) -> int:
    """Returns how many bytes of `out` the distinct words took, or -1 if `table` is too small.

    A slot holds a word's hash, then its number and count. Words are told apart by their hashes alone:
    the seed is random, so no text can be written to collide, and chance does it in one chunk of a billion.
    """
    mask, distinct, written = len(table) - 1, 0, 0
    shift = 64 - bit_width(mask)
    for first in range(0, len(spans), _AHEAD):
        count = min(_AHEAD, len(spans) - first)
        for step in range(count):
            token = np.uint64(first + step)
            keys[step] = key = _hash(data, spans[token, 0], spans[token, 1], seed)
            prefetch(table, (key >> shift & mask) * 2)
        for step in range(count):
            token, key = np.uint64(first + step), keys[step]
            slot = key >> shift & mask
            while table[np.uint64(slot), 0] != key:
                if table[slot, 0]:
                    slot = (slot + 1) & mask
                    continue
                if distinct * 3 > mask * 2:
                    return -1
                table[slot, 0], table[slot, 1] = key, distinct << 32
                distinct += 1
                written = copy_bytes(data, spans[token, 0], spans[token, 1], out, written) + 1
                out[written - 1] = _NEWLINE
            table[np.uint64(slot), 1] += 1
            numbers[token] = table[np.uint64(slot), 1] >> 32
    return written


def number_words(padded: bytes | memoryview, spans: Int32s, expected: int) -> tuple[Int32s, bytes, Int64s]:
    """Number the spans by first appearance. `padded` has PADDING bytes after the last of them.

    Returns each span's number, the distinct words with a line feed after each, and their counts.
    """
    data, numbers = np.frombuffer(padded, np.uint8), np.empty(len(spans), np.int32)
    out, keys = np.empty(len(data) + len(spans) + PADDING, np.uint8), np.empty(_AHEAD, np.int64)
    slots, written = 1 << (2 * expected + 16).bit_length(), -1
    while written < 0:
        table = np.zeros((slots, 2), np.int64)
        written = _number(data, spans, secrets.randbits(63) | 1, table, keys, numbers, out)
        slots *= 4
    used: Array = np.sort(table[:, 1][table[:, 1] != 0])
    return numbers, out[:written].tobytes(), used & 0xFFFFFFFF
