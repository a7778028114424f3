"""Queue files: pages of a spool, each compressed alone, behind an index whose hash is the file's name.

A file is the length of its index, the index as msgpack `[[page, length, checksum], ...]`, and the pages.
"""

import errno
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import msgpack
import zstandard
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from frontier.errors import QueueFileLost

_INDEX_LENGTH = struct.Struct(">H")
_STUB = struct.Struct(">2xIH2xI")  # page, offset, length: see `lua/blocks.lua`
_CACHED_INDEXES = 512
_CACHED_PAGES = 512  # of 16 KB

SpoolPages = Sequence[tuple[int, bytes]]  # each with its number


def is_stub(element: bytes) -> bool:
    return element[8:9] == b"*"


def page_of(stub: bytes) -> int:
    return int(_STUB.unpack(stub)[0])


def encode_file(spool: int, pages: SpoolPages) -> tuple[str, bytes]:
    """The file's name and its content."""
    compressor = zstandard.ZstdCompressor(level=1)
    frames = {page: compressor.compress(content) for page, content in pages}
    index = msgpack.packb([(page, len(frame), xxh3_64_intdigest(frame)) for page, frame in frames.items()])
    content = b"".join([_INDEX_LENGTH.pack(len(index)), index, *frames.values()])
    return f"{spool}-{xxh3_64_hexdigest(index)}.queue", content


def read_block(path: Path, stub: bytes) -> bytes | None:
    """None if the file was never given the stub's page."""
    page, offset, length = _STUB.unpack(stub)
    return _page(path, page)[offset : offset + length] if page in _index(path) else None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb", buffering=0) as file:
            yield file
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EIO):
            raise QueueFileLost(path) from error
        raise


@lru_cache(_CACHED_INDEXES)
def _index(path: Path) -> dict[int, tuple[int, int, int]]:
    """Each page's offset, length and checksum."""
    with _opened(path) as file:
        index = file.read(int.from_bytes(file.read(_INDEX_LENGTH.size)))
    if not path.stem.endswith(xxh3_64_hexdigest(index)):
        raise QueueFileLost(path)
    places, offset = {}, _INDEX_LENGTH.size + len(index)
    for page, length, checksum in msgpack.unpackb(index):
        places[page] = offset, length, checksum
        offset += length
    return places


@lru_cache(_CACHED_PAGES)
def _page(path: Path, page: int) -> bytes:
    offset, length, checksum = _index(path)[page]
    with _opened(path) as file:
        frame = os.pread(file.fileno(), length, offset)
    if xxh3_64_intdigest(frame) != checksum:
        raise QueueFileLost(path)
    return zstandard.decompress(frame)
