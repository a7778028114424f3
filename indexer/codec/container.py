"""The container format of chunks and sidecars: named arrays behind a version and a checksum."""

import copy
import io
import json
import mmap
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import xxhash
import zstandard

from checkpoint.atomic import atomic_write, file_mode
from checkpoint.open_files import allow_open_files
from indexer.errors import CorruptIndexError, IndexInputError
from indexer.kernels import scratch
from indexer.kernels.arrays import Array
from indexer.kernels.bits import PADDING

VERSION = 2
_LAST_VERSION = 100  # a higher number is a flipped bit
_MAGIC = b"SEINESEC"
_HEADER = struct.Struct("<8sQQ")  # magic, version, checksum of all that follows
_TABLE_SIZE = struct.Struct("<Q")
PARTIAL = ".partial"
_SPARE_FILES = 64
_PLAIN, _ZSTD, _STEPS = range(3)  # how an array is stored


def _mostly_rises(array: Array) -> bool:
    return array.dtype.kind in "iu" and int(np.count_nonzero(array[1:] > array[:-1])) > len(array) * 0.7


def _compress(array: Array) -> tuple[int, bytes]:
    if not _mostly_rises(array):
        return _ZSTD, zstandard.compress(array.view(np.uint8).data, 1)
    # The steps are small, so with their first bytes together, then their second, most are runs of zeros.
    steps = np.diff(array, prepend=array.dtype.type(0)).view(np.uint8).reshape(-1, array.itemsize)
    return _STEPS, zstandard.compress(steps.T.tobytes(), 1)


def _decompress(coding: int, data: memoryview, dtype: np.dtype[Any]) -> Array:
    unpacked = zstandard.decompress(data)
    if coding == _ZSTD:
        return np.frombuffer(unpacked, dtype)
    steps = np.stack(list(np.frombuffer(unpacked, np.uint8).reshape(dtype.itemsize, -1)), axis=1)
    return steps.view(dtype).cumsum(dtype=dtype)


class SectionWriter:
    """Writes a container to an empty file that can seek, and holds no section once it is added."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._checksum, self._offset = file, xxhash.xxh3_64(), _HEADER.size
        self._table: dict[str, tuple[str, int, int, int]] = {}
        file.write(bytes(_HEADER.size))

    def _write(self, data: bytes | memoryview) -> None:
        self._checksum.update(data)
        self._file.write(data)
        self._offset += len(data)

    def add(self, name: str, array: Array, *, plain: bool | None = None) -> None:
        """A `plain` section is read in place, any other is compressed. By default large ones are plain."""
        flat = np.ascontiguousarray(array).reshape(-1)
        if plain is None:
            plain = flat.nbytes >= scratch.LARGE_BYTES
        coding, data = (_PLAIN, flat.view(np.uint8).data) if plain else _compress(flat)
        self._table[name] = (array.dtype.str, self._offset, len(data), coding)
        self._write(data)
        self._write(bytes(PADDING + -len(data) % 8))

    def finish(self, **notes: Any) -> str:
        """Returns the checksum, as `checksum_of` does."""
        contents = json.dumps({"sections": self._table, "notes": notes}).encode()
        self._write(contents + _TABLE_SIZE.pack(len(contents)))
        self._file.seek(0)
        self._file.write(_HEADER.pack(_MAGIC, VERSION, self._checksum.intdigest()))
        self._file.flush()
        return self._checksum.hexdigest()


def pack_sections(arrays: Mapping[str, Array], mapped: tuple[str, ...] = (), **notes: Any) -> bytes:
    """A whole file. Arrays whose names end as one of `mapped` are read in place, others are compressed."""
    out = SectionWriter(file := io.BytesIO())
    for name, array in arrays.items():
        out.add(name, array, plain=name.endswith(mapped))
    out.finish(**notes)
    return file.getvalue()


def checksum_of(data: bytes | mmap.mmap) -> str:
    """The checksum in a file's header, which also serves as its name."""
    return f"{_HEADER.unpack_from(data)[2]:016x}"


def write_whole(path: Path, data: bytes, private: bool = False) -> None:
    """Make `path` hold `data`, durably. At no moment does it hold a part of it."""
    with atomic_write(path, path.with_name(path.name + PARTIAL), mode=file_mode(private)) as file:
        file.write(data)


def check_version(version: int, path: object) -> None:
    if version > VERSION:
        raise IndexInputError(
            f"{path} has format {version}, and this Seine reads format {VERSION}. Upgrade Seine."
        )


class SectionFile:
    """The arrays of one file, by name. Kernels trust them, so a file is checked before it is used."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self._data, self._prefix = data, ""
        end = len(data) - _TABLE_SIZE.size
        contents = json.loads(data[end - _TABLE_SIZE.unpack_from(data, end)[0] : end])
        self._table = contents["sections"]
        self.notes: dict[str, Any] = contents["notes"]
        self.version: int = _HEADER.unpack_from(data)[1]
        self.is_private: bool = self.notes.get("private", False)  # it holds text from behind a login

    @classmethod
    def open(cls, path: Path, *, verify: bool = True, writable: bool = False) -> "SectionFile":
        """Check and map a file. The map outlives the file's name, so an open index survives an update.

        Without `verify`, only the header is checked. `writable` maps it copy-on-write, so that `scratch.kept`
        takes its plain sections as they are.
        """
        try:
            with path.open("rb") as file:
                if os.fstat(file.fileno()).st_size < _HEADER.size:
                    raise CorruptIndexError(f"{path} is cut short")
                allow_open_files(2 * file.fileno() + _SPARE_FILES)  # each map keeps a descriptor
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY if writable else mmap.ACCESS_READ)
        except FileNotFoundError:
            raise CorruptIndexError(f"{path} is missing") from None
        magic, version, checksum = _HEADER.unpack_from(data)
        if magic != _MAGIC or not 1 <= version <= _LAST_VERSION:
            raise CorruptIndexError(f"{path} has a damaged header")
        check_version(version, path)
        if verify and _checksum(data) != checksum:
            raise CorruptIndexError(f"{path} does not match its checksum")
        return cls(data)

    def under(self, prefix: str) -> "SectionFile":
        """The arrays whose names start with `prefix`, by the rest of their names."""
        part = copy.copy(self)
        part._prefix += prefix
        return part

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._table

    def __getitem__(self, name: str) -> Array:
        dtype, offset, size, coding = self._table[self._prefix + name]
        data = memoryview(self._data)[offset : offset + size]
        return np.frombuffer(data, dtype) if coding == _PLAIN else _decompress(coding, data, np.dtype(dtype))

    def in_place(self, name: str) -> tuple[bytes | mmap.mmap, int]:
        """The whole file, whose slices are bytes, and where a mapped array starts in it."""
        return self._data, self._table[self._prefix + name][1]

    def release(self) -> None:
        """Give the mapped pages back to the system. They are read again when they are needed."""
        if isinstance(self._data, mmap.mmap):
            self._data.madvise(mmap.MADV_DONTNEED)


def _checksum(data: mmap.mmap) -> int:
    checksum = xxhash.xxh3_64_intdigest(memoryview(data)[_HEADER.size :])
    data.madvise(mmap.MADV_DONTNEED)  # so that checking an index does not make all of it resident
    return checksum
