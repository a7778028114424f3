"""A block store: text and string tables in zstd frames, with a trained dictionary."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
import zstandard

from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, offsets_of
from indexer.kernels.scratch import kept

# With a dictionary, such frames compress as well as 16 KB ones without, and unpack in a third of the time.
FRAME = 4096
LARGE_FRAME = 1 << 20  # for strings that are read all at once
_DICTIONARY_BYTES = 131_072
_SAMPLES, _SAMPLE_BYTES = 800, 2048  # about 30 ms of training
_MIN_TRAINED_BYTES = 262_144  # less text would not earn back its dictionary

# Frames from which a little was read, of all chunks: results favour the same pages, and their headings.
_RECENT: OrderedDict[int, bytes] = OrderedDict()  # the least recently read first
_MAX_RECENT = 16_384  # 64 MB
_SERIALS = count(0, 1 << 32)


class _Unpacker(threading.local):
    """A decompressor keeps state, so each thread has its own."""

    def __init__(self, dictionary: zstandard.ZstdCompressionDict | None) -> None:
        self.decompress = zstandard.ZstdDecompressor(dictionary).decompress


def encode(text: str) -> bytes:
    """UTF-8, with a question mark for each lone surrogate, which JSON and file names can hold."""
    return text.encode("utf-8", "replace")


def encode_all(texts: Sequence[str]) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError:
        return list(map(encode, texts))


def split_text(data: bytes, starts: Array) -> list[str]:
    """The strings that lie end to end in `data`."""
    spans = pairwise(starts.tolist())
    if len(text := data.decode()) == len(data):
        return [text[start:stop] for start, stop in spans]
    return [data[start:stop].decode() for start, stop in spans]


def _train(data: memoryview, frame: int) -> zstandard.ZstdCompressionDict | None:
    if frame > FRAME or len(data) < _MIN_TRAINED_BYTES:
        return None
    starts = range(0, len(data), max(len(data) // _SAMPLES, _SAMPLE_BYTES))
    samples: list[Any] = [bytes(data[start : start + _SAMPLE_BYTES]) for start in starts]
    size = min(_DICTIONARY_BYTES, len(data) // 32)
    try:
        return zstandard.train_dictionary(size, samples, k=256, d=8, f=18, steps=1, split_point=1.0, level=1)
    except zstandard.ZstdError:
        return None  # the text is too uniform to learn from


def pack_frames(name: str, data: memoryview, frame: int = FRAME) -> dict[str, Array]:
    dictionary = _train(data, frame)
    compress = zstandard.ZstdCompressor(1, dictionary, write_dict_id=False).compress
    frames = [compress(data[start : start + frame]) for start in range(0, len(data), frame)]
    sections: dict[str, Array] = {
        f"{name}.packed": np.frombuffer(b"".join(frames), np.uint8),
        f"{name}.frames": offsets_of(list(map(len, frames))),
        f"{name}.frame": np.array([frame]),
    }
    if dictionary:
        sections[f"{name}.dictionary"] = np.frombuffer(dictionary.as_bytes(), np.uint8)
    return sections


class BlockStore:
    """Compressed bytes, of which any range can be read without the rest."""

    def __init__(self, sections: SectionFile, name: str) -> None:
        self._data, self._starts = sections[f"{name}.packed"].data, sections[f"{name}.frames"].data
        self._frame, trained = int(sections[f"{name}.frame"][0]), f"{name}.dictionary"
        self._serial = next(_SERIALS)
        self._unpacker = _Unpacker(
            zstandard.ZstdCompressionDict(sections[trained].tobytes()) if trained in sections else None
        )

    def _unpack(self, frame: int) -> bytes:
        return self._unpacker.decompress(self._data[self._starts[frame] : self._starts[frame + 1]])

    def _recent(self, frame: int) -> bytes:
        try:
            _RECENT.move_to_end(key := self._serial + frame)
            return _RECENT[key]
        except KeyError:  # also if another thread has just dropped it
            while len(_RECENT) >= _MAX_RECENT:
                _RECENT.popitem(last=False)
            data = _RECENT[key] = self._unpack(frame)
            return data

    def __getitem__(self, span: slice) -> bytes:
        start, size, frame = span.start, span.stop - span.start, self._frame
        if size <= 0:
            return b""
        first, start = divmod(start, frame)
        if size > frame or frame > FRAME:
            data = b"".join(map(self._unpack, range(first, first - (start + size) // -frame)))
        elif start + size > frame:
            data = self._recent(first) + self._recent(first + 1)
        else:
            data = self._recent(first)
        return data[start : start + size]


def pack_strings(name: str, strings: Sequence[str], frame: int = LARGE_FRAME) -> dict[str, Array]:
    """The sections of a `Strings`."""
    text = "".join(strings)
    data = encode(text)
    sizes = map(len, strings if len(data) == len(text) else encode_all(strings))
    starts = offsets_of(
        np.fromiter(sizes, np.int64, len(strings)) if data else np.zeros(len(strings), np.int64)
    )
    return {**pack_frames(name, memoryview(data), frame), f"{name}.starts": starts.astype(np.uint32)}


class Strings:
    def __init__(self, sections: SectionFile, name: str) -> None:
        self._data, self._starts = BlockStore(sections, name), kept(sections[f"{name}.starts"]).data

    def __getitem__(self, number: int) -> str:
        return self._data[self._starts[number] : self._starts[number + 1]].decode()

    def between(self, first: int, end: int) -> list[str]:
        starts = np.asarray(self._starts[first : end + 1]) - self._starts[first]
        return split_text(self._data[self._starts[first] : self._starts[end]], starts)

    def all(self) -> list[str]:
        return self.between(0, len(self._starts) - 1)

    def encoded(self, numbers: Array) -> list[bytes]:
        """The UTF-8 of many of them."""
        starts = np.asarray(self._starts)
        data, spans = (
            self._data[0 : self._starts[-1]],
            zip(starts[numbers].data, starts[numbers + 1].data, strict=True),
        )
        return [data[start:stop] for start, stop in spans]

    def filled(self) -> Array:
        """The numbers of those that are not empty."""
        return np.flatnonzero(np.diff(self._starts))
