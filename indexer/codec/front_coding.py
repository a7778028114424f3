"""Front-coded strings, for URLs and titles, which every hit needs.

Neighbours mostly begin alike. So a string is the beginning of an earlier one that is stored whole, and then
bytes of its own: two slices of the file, with nothing to unpack.
"""

from collections.abc import Sequence

import numpy as np

from indexer.codec.compressed_strings import split_text
from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, Bytes, Int64s, offsets_of
from indexer.kernels.bits import PADDING, copy_bytes, load, lowest_bit
from indexer.kernels.jit import inlined, no_alloc
from indexer.kernels.scratch import kept

_MAX_SHARED = 255  # what one byte counts


@inlined
def _common(data: Bytes, starts: Int64s, string: int, other: int) -> int:
    """How many bytes two strings share at their beginnings."""
    most, size = min(starts[string + 1] - starts[string], starts[other + 1] - starts[other], _MAX_SHARED), 0
    while size < most:
        differences = load(data, starts[string] + size) ^ load(data, starts[other] + size)
        if differences:
            return int(min(size + (lowest_bit(differences) >> 3), most))
        size += 8
    return int(most)


@no_alloc
def _share(data: Bytes, starts: Int64s, shared: Bytes, out: Bytes) -> int:
    """A string is stored whole once that would have saved the ones before it as much as it costs."""
    base = lost = written = 0
    for string in range(len(shared)):
        size = _common(data, starts, string, base) if string else 0
        lost += max(_common(data, starts, string, max(string - 1, 0)) - size, 0)
        if lost >= size:
            base, lost, size = string, 0, 0
        shared[string] = size
        written = copy_bytes(data, starts[string] + size, starts[string + 1], out, written)
    return written


@no_alloc
def _decode(data: Bytes, starts: Int64s, shared: Bytes, out: Bytes) -> None:
    base = written = 0
    for string in range(len(shared)):
        if not shared[string]:
            base = starts[string]
        written = copy_bytes(data, base, base + shared[string], out, written)
        written = copy_bytes(data, starts[string], starts[string + 1], out, written)


def pack_front_coded(name: str, strings: Sequence[bytes]) -> dict[str, Array]:
    data = np.frombuffer(b"".join([*strings, bytes(PADDING)]), np.uint8)
    sizes = np.fromiter(map(len, strings), np.int64, len(strings))
    shared, own = np.empty(len(strings), np.uint8), np.empty(len(data), np.uint8)
    written = _share(data, offsets_of(sizes), shared, own)
    return {
        f"{name}.packed": own[:written],
        f"{name}.shared": shared,
        f"{name}.starts": offsets_of(sizes - shared).astype(np.uint32),
    }


class FrontCodedStrings:
    def __init__(self, sections: SectionFile, name: str) -> None:
        self._file, offset = sections.in_place(f"{name}.packed")
        starts, shared = sections[f"{name}.starts"] + np.uint32(offset), sections[f"{name}.shared"]
        bases = np.maximum.accumulate(starts[:-1] * (shared == 0))
        self._starts, self._bases, self._shared = (kept(array).data for array in (starts, bases, shared))

    def __getitem__(self, number: int) -> str:
        file, base, starts = self._file, self._bases[number], self._starts
        return (file[base : base + self._shared[number]] + file[starts[number] : starts[number + 1]]).decode()

    def _decoded(self) -> tuple[Bytes, Int64s]:
        starts, shared = np.array(self._starts, np.int64), np.asarray(self._shared)
        edges = offsets_of(np.diff(starts) + shared)
        out = np.empty(edges[-1] + PADDING, np.uint8)
        _decode(np.frombuffer(self._file, np.uint8), starts, shared, out)
        return out[: edges[-1]], edges

    def all(self) -> list[str]:
        data, edges = self._decoded()
        return split_text(data.tobytes(), edges)

    def lengths(self) -> Int64s:
        """Of each, in characters."""
        data, edges = self._decoded()
        return np.diff(edges - np.searchsorted(np.flatnonzero(data & 0xC0 == 0x80), edges))
