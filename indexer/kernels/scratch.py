"""Scratch arrays: small ones on the heap, and large ones mapped from nameless temporary files.

The system can write a mapped array out when it needs the room, so arrays with a value for each page or link
do not add to a process's own memory. A file goes with its last view, or with the process.
"""

import math
import mmap
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from indexer.errors import IndexFailure

LARGE_BYTES = 16 << 20  # no column of an index of a million pages is mapped, but for the widest
SLICE_ROWS = 1 << 20  # worked on at once; their temporaries take tens of megabytes
MAX_KEPT_BYTES = 128 << 20  # of readers' tables on the heap, for all indexes of a process
_SLAB_BYTES = 64 << 20  # further tables share files of this size, since each map holds a descriptor
_TINY_BYTES = 4096  # not worth counting
_ALIGNMENT = 64


def _folder() -> str | None:
    """TMPDIR, or else /var/tmp, since /tmp is often memory itself. None leaves it to `tempfile`."""
    return os.environ.get("TMPDIR") or ("/var/tmp" if os.access("/var/tmp", os.W_OK) else None)


@contextmanager
def needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IndexFailure(
            f"A large index needs scratch files in {_folder() or 'the temporary folder'}: "
            f"{error.strerror}. Set TMPDIR to a folder on a disk with room."
        ) from None


def temporary_file() -> IO[bytes]:
    """It has no name, and only its owner may read it."""
    import tempfile  # a search of a small index would wait for it

    with needing_room():
        return tempfile.TemporaryFile(dir=_folder())


def _mapped(size_bytes: int) -> NDArray[np.uint8]:
    with needing_room(), temporary_file() as file:
        if sys.platform == "linux":  # a write to a hole on a full disk would be SIGBUS
            os.posix_fallocate(file.fileno(), 0, size_bytes)
        file.truncate(size_bytes)
        return np.frombuffer(mmap.mmap(file.fileno(), size_bytes), np.uint8)


def is_mapped(array: NDArray[Any]) -> bool:
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return isinstance(owner, mmap.mmap)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size_bytes = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    if size_bytes < LARGE_BYTES:
        return np.zeros(shape, dtype)
    return _mapped(size_bytes).view(dtype).reshape(shape)


def full(shape: int | tuple[int, ...], values: Any, dtype: DTypeLike) -> NDArray[Any]:
    """`values` is one for all, or an array to copy."""
    array = zeros(shape, dtype)
    array[...] = values
    return array


def slices(size: int) -> Iterator[slice]:
    """Cut so many rows into pieces whose temporaries are small."""
    return (slice(start, min(start + SLICE_ROWS, size)) for start in range(0, size, SLICE_ROWS))


class Spool:
    """A flat array that is written piece by piece, and then read once it is whole."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.size = 0
        self._dtype, self._pieces = np.dtype(dtype), list[NDArray[Any]]()
        self._file: IO[bytes] | None = None

    def append(self, values: NDArray[Any]) -> None:
        """They must not change afterwards."""
        self._pieces.append(values.reshape(-1))
        self.size += values.size
        if self.size * self._dtype.itemsize >= LARGE_BYTES:
            if not self._file:
                self._file = temporary_file()
                weakref.finalize(self, self._file.close)
            with needing_room():
                for piece in self._pieces:
                    self._file.write(np.ascontiguousarray(piece, self._dtype).view(np.uint8).data)
                self._file.flush()
            self._pieces = []

    def array(self) -> NDArray[Any]:
        if self._file:
            with self._file:
                return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)
        pieces, self._pieces = [np.zeros(0, self._dtype), *self._pieces], []
        return np.concatenate(pieces, dtype=self._dtype, casting="unsafe")


class _Tables:
    """Counts the tables on the heap, and lays those over the limit side by side in slabs."""

    def __init__(self) -> None:
        self._heap_bytes, self._freed = 0, deque[int]()  # a finalizer must not wait for the lock
        self.leave_slab()

    def leave_slab(self) -> None:
        self._lock, self._room = threading.Lock(), np.zeros(0, np.uint8)

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        size_bytes = array.nbytes
        with self._lock:
            while self._freed:
                self._heap_bytes -= self._freed.popleft()
            if self._heap_bytes + size_bytes <= MAX_KEPT_BYTES:
                self._heap_bytes += size_bytes
                array = array if array.flags.owndata else array.copy()
                weakref.finalize(array, self._freed.append, size_bytes)
                return array
            if size_bytes > len(self._room):
                self._room = _mapped(max(size_bytes, _SLAB_BYTES))
            place = self._room[:size_bytes].view(array.dtype).reshape(array.shape)
            self._room = self._room[size_bytes + -size_bytes % _ALIGNMENT :]
        place[...] = array
        return place


_TABLES = _Tables()
os.register_at_fork(after_in_child=_TABLES.leave_slab)  # or both processes would fill the same one


def kept(array: NDArray[Any]) -> NDArray[Any]:
    """The same values, for a reader to hold as long as its index is open. It must not change them.

    The result is writable all the same, since numba would compile each kernel again for a read-only array.
    """
    if array.flags.writeable and is_mapped(array):
        return array
    return array.copy() if array.nbytes < _TINY_BYTES else _TABLES.keep(array)
