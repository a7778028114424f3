"""64-bit string hashes, and an open-addressing hash table with batched look-ups."""

import secrets
from collections.abc import Iterable

import numpy as np
import xxhash

from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Int32s, Int64s
from indexer.kernels.bits import bit_width, prefetch
from indexer.kernels.jit import inlined, no_alloc

_LOWEST = -(1 << 63)
_AHEAD = 16  # keys whose slots are on their way from memory


def key_of(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data) + _LOWEST


def keys_of(strings: Iterable[bytes]) -> Int64s:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, strings), np.uint64).view(np.int64) ^ _LOWEST


@inlined
def _home(slots: Int32s, seed: int, key: int) -> int:
    slot: int = (key ^ key >> 32) * seed >> 65 - bit_width(len(slots)) & len(slots) - 1
    return slot


@no_alloc
def _look_up(keys: Int64s, slots: Int32s, seed: int, wanted: Int64s, adding: bool, out: Int32s) -> None:
    for number in range(len(wanted)):
        prefetch(slots, _home(slots, seed, wanted[min(number + _AHEAD, len(wanted) - 1)]))
        slot = _home(slots, seed, wanted[number])
        while slots[slot] >= 0 and keys[slots[slot]] != wanted[number]:
            slot = (slot + 1) & len(slots) - 1
        if adding and slots[slot] < 0:
            slots[slot] = number
        out[number] = slots[slot]


class KeyIndex:
    """A hash table of where keys stand in an array."""

    def __init__(self, keys: Array) -> None:
        self._keys, self._seed = scratch.full(len(keys), keys, np.int64), secrets.randbits(63) | 1
        self._slots = scratch.full(4 << len(keys).bit_length(), -1, np.int32)
        #: For each key, where the first that is equal to it stands.
        self.firsts = scratch.zeros(len(keys), np.int32)
        _look_up(self._keys, self._slots, self._seed, self._keys, True, self.firsts)

    def of(self, wanted: Array) -> Int32s:
        """Where each wanted key first stands, or -1."""
        places = np.empty(len(wanted), np.int32)
        _look_up(self._keys, self._slots, self._seed, np.require(wanted, np.int64, ("C", "W")), False, places)
        return places
