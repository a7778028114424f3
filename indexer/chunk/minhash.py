"""Content hashes and MinHash sketches, the same in every chunk."""

from collections.abc import Iterable

import numpy as np

from indexer.analysis.tokenizer import find_words
from indexer.kernels.arrays import Array, Int32s, Int64s
from indexer.kernels.hash_table import key_of
from indexer.kernels.jit import no_alloc

# A sketch is four bits of each bin. Eight bins make a 32-bit band, by which candidates are found.
_BINS = 64  # these measure a resemblance of 90% to within about 4%
BANDS = _BINS // 8  # pages that share 90% of their word pairs agree on one of them 99 times in 100
_MULTIPLIER = 0x2545F4914F6CDD1D  # from xorshift64*
_SIGN = 1 << 63
_EMPTY = (1 << 40) - 1
_BYTE_KEYS = np.arange(256)


@no_alloc
def _hash_runs(numbers: Int32s, keys: Int64s, starts: Int64s, ends: Int64s, out: Int64s) -> None:
    for run in range(len(starts)):
        value = 0
        for token in range(starts[run], ends[run]):
            value = (value ^ value >> 29) * _MULTIPLIER + keys[np.uint32(numbers[np.uint64(token)])]
        out[run] = value


def hash_runs(numbers: Int32s, keys: Int64s, starts: Array, ends: Array) -> Int64s:
    """A hash of the `keys` of the words from each start to each end; 0 for no words."""
    out = np.empty(len(starts), np.int64)
    _hash_runs(numbers, keys, starts.astype(np.int64), ends.astype(np.int64), out)
    return out


def hash_run(words: Iterable[bytes]) -> int:
    """What `hash_runs` gives for one run of these words, without the cost of its arrays."""
    value = 0
    for word in words:
        value = ((value ^ value >> 29) * _MULTIPLIER + key_of(word) + _SIGN) % (2 * _SIGN) - _SIGN
    return value


def hash_words(text: bytes) -> Int64s:
    """A hash of each word of a text, as it is written."""
    spans, data = find_words(text), np.frombuffer(text, np.uint8).astype(np.int32)
    return hash_runs(data, _BYTE_KEYS, spans[:, 0], spans[:, 1])


@no_alloc
def _sketch(numbers: Int32s, keys: Int64s, starts: Int64s, ends: Int64s, bins: Int64s, out: Array) -> None:
    for run in range(len(starts)):
        for slot in range(_BINS):
            bins[slot] = _EMPTY
        previous = 0
        for token in range(starts[run], ends[run]):
            key = keys[np.uint32(numbers[np.uint64(token)])]
            pair = previous * _MULTIPLIER + key
            slot = pair >> 58 & (_BINS - 1)
            bins[slot] = min(bins[slot], pair >> 16 & _EMPTY)
            previous = key
        for slot in range(_BINS):
            value = (1 + ((bins[slot] & 0xFFFF) * 15 >> 16)) * (bins[slot] != _EMPTY)
            out[run, slot >> 3] |= value << (slot & 7) * 4


def sketch_runs(numbers: Int32s, keys: Int64s, starts: Array, ends: Array) -> Int32s:
    """A one-permutation MinHash of the pairs of neighbouring words in each run."""
    out = np.zeros((len(starts), BANDS), np.int32)
    _sketch(numbers, keys, starts.astype(np.int64), ends.astype(np.int64), np.empty(_BINS, np.int64), out)
    return out


def resemblance(first: Int32s, second: Int32s) -> Array:
    """Row by row, about what share of their word pairs two sketched runs have in common."""
    used, different = (
        np.bitwise_count((bits | bits >> 1 | bits >> 2 | bits >> 3) & 0x11111111).sum(axis=1)
        for bits in (first | second, first ^ second)
    )
    shares: Array = 1 - different / np.maximum(used, 1)
    return shares
