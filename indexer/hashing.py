"""Hashes of runs of words, which are the same in every chunk."""

import numpy as np

from indexer.arrays import Array, Int32s, Int64s
from indexer.jit import leaf
from indexer.scanning import find_words

BANDS = 4
_BINS = 16  # four to a band: pages that share 90% of their word pairs agree on a band 98 times in 100
_MULTIPLIER = 0x2545F4914F6CDD1D  # from xorshift64*
_EMPTY = (1 << 40) - 1
_BYTE_KEYS = np.arange(256)


@leaf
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


def hash_words(text: bytes) -> Int64s:
    """A hash of each word of a text, as it is written."""
    spans, data = find_words(text), np.frombuffer(text, np.uint8).astype(np.int32)
    return hash_runs(data, _BYTE_KEYS, spans[:, 0], spans[:, 1])


@leaf
def _sketch(numbers: Int32s, keys: Int64s, starts: Int64s, ends: Int64s, bins: Int64s, out: Array) -> None:
    for run in range(len(starts)):
        for slot in range(_BINS):
            bins[slot] = _EMPTY
        previous = 0
        for token in range(starts[run], ends[run]):
            key = keys[np.uint32(numbers[np.uint64(token)])]
            pair = previous * _MULTIPLIER + key
            slot = pair >> 60 & (_BINS - 1)
            bins[slot] = min(bins[slot], pair >> 20 & _EMPTY)
            previous = key
        for band in range(BANDS):
            value = 0
            for slot in range(band, _BINS, BANDS):
                value = (value + bins[slot]) * _MULTIPLIER
            out[run, band] = value >> 32


def sketch_runs(numbers: Int32s, keys: Int64s, starts: Array, ends: Array) -> Int32s:
    """BANDS hashes of each run, of which similar runs probably share one: one-permutation MinHash."""
    out = np.empty((len(starts), BANDS), np.int32)
    _sketch(numbers, keys, starts.astype(np.int64), ends.astype(np.int64), np.empty(_BINS, np.int64), out)
    return out
