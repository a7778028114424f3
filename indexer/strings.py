"""Many strings in a few arrays: plain for quick access, or in compressed frames."""

import threading
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import zstandard

from indexer.arrays import Array, offsets_of
from indexer.sections import Sections

FRAME = 16_384  # about 20 µs to unpack; smaller frames compress much worse


class _Unpacker(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_unpacker = _Unpacker()


def encode(text: str) -> bytes:
    """UTF-8, with a question mark for each lone surrogate, which JSON and file names can hold."""
    return text.encode("utf-8", "replace")


def pack_frames(name: str, data: bytes, frame: int = FRAME) -> dict[str, Array]:
    compress, whole = zstandard.ZstdCompressor(1).compress, memoryview(data)
    frames = [compress(whole[start : start + frame]) for start in range(0, len(data), frame)]
    return {
        name: np.frombuffer(b"".join(frames), np.uint8),
        f"{name}.frames": offsets_of([len(packed) for packed in frames]),
        f"{name}.frame": np.array([frame]),
    }


class Frames:
    """Compressed bytes, of which any range can be read without the rest."""

    def __init__(self, sections: Sections, name: str) -> None:
        self._data, self._starts = sections[name].data, sections[f"{name}.frames"].data
        self._frame = int(sections[f"{name}.frame"][0])

    def _unpack(self, frame: int) -> bytes:
        return _unpacker.decompress(self._data[self._starts[frame] : self._starts[frame + 1]])

    def __getitem__(self, span: slice) -> bytes:
        if span.stop <= span.start:
            return b""
        first, last = span.start // self._frame, (span.stop - 1) // self._frame
        data = self._unpack(first) if first == last else b"".join(map(self._unpack, range(first, last + 1)))
        return data[span.start - first * self._frame : span.stop - first * self._frame]


def pack_strings(name: str, strings: Sequence[str], frame: int = 0) -> dict[str, Array]:
    """The sections of a `Strings`, compressed if `frame` gives a frame size."""
    text = "".join(strings)
    data = encode(text)
    sizes = map(len, strings if len(data) == len(text) else map(encode, strings))
    starts = offsets_of(np.fromiter(sizes, np.int64, len(strings))).astype(np.uint32)
    body = pack_frames(name, data, frame) if frame else {name: np.frombuffer(data, np.uint8)}
    return {**body, f"{name}.starts": starts}


class Strings:
    def __init__(self, sections: Sections, name: str, framed: bool = False) -> None:
        self._data = Frames(sections, name) if framed else sections[name].data
        self._starts = sections[f"{name}.starts"].data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> str:
        return str(self._data[self._starts[number] : self._starts[number + 1]], "utf-8")

    def between(self, first: int, end: int) -> list[str]:
        data = bytes(self._data[self._starts[first] : self._starts[end]])
        spans = pairwise((np.asarray(self._starts[first : end + 1]) - self._starts[first]).tolist())
        if len(text := data.decode()) == len(data):
            return [text[start:stop] for start, stop in spans]
        return [data[start:stop].decode() for start, stop in spans]

    def all(self) -> list[str]:
        return self.between(0, len(self))
