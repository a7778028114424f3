"""WARC record scanner that resynchronises after damage.

warcio parses each record. Its own iterator is not used, since that neither raises at damage nor gets past it.
"""

import io
import logging
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader

_GZIP_START = b"\x1f\x8b\x08"
_START = b"WARC/"
_MEMBER_START = re.compile(_GZIP_START)
_ANY_START = re.compile(_GZIP_START + rb"|WARC/1\.[01]\r\n")
_BLOCK = 1 << 16
# Two line ends follow a record. Some writers get its length wrong by a byte or two.
_GAP = re.compile(rb".{0,4}?\s*(?=WARC/|\Z)|\r\n\r\n", re.DOTALL)
_GAP_BYTES = 64
_INTERIM = ("100", "102", "103")  # RFC 9110 15.2: the final response follows, in the same record
_LOADER = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
# It would print a URL that has a space, with any control characters that the file gave it.
logging.getLogger("warcio").setLevel(logging.ERROR)

#: What reading a damaged record raises. warcio gives the last for headers that end too soon.
DAMAGE = (ArchiveLoadFailed, EOFError, zlib.error, AttributeError)


class CompressedAsAWhole(Exception):
    """A gzip member holds several records, so they cannot be read singly."""


class _Member(io.RawIOBase):
    """The contents of one gzip member. Reading it all checks it, and leaves the file at its end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._inflater, self._given = file, zlib.decompressobj(16 + zlib.MAX_WBITS), 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._given

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(io.DEFAULT_BUFFER_SIZE)
            data = self._inflater.decompress(packed, len(buffer))
            if self._inflater.eof:
                self._file.seek(-len(self._inflater.unused_data), io.SEEK_CUR)
            elif not packed and not data:
                raise EOFError
        buffer[: len(data)] = data
        self._given += len(data)
        return len(data)


def _open(file: BinaryIO, offset: int) -> tuple[Any, BinaryIO]:
    file.seek(offset)
    is_compressed = file.read(len(_GZIP_START)) == _GZIP_START
    file.seek(offset)
    stream = io.BufferedReader(_Member(file), _BLOCK) if is_compressed else file
    record = _LOADER.parse_record_stream(stream, stream.readline(_GAP_BYTES), known_format="warc")
    if record.length is None:
        raise EOFError
    while (
        record.http_headers and record.http_headers.get_statuscode() in _INTERIM and record.raw_stream.limit
    ):
        record.http_headers = _LOADER.http_parser.parse(record.raw_stream)
        record.payload_length = record.raw_stream.limit
    return record, stream


def record_at(file: BinaryIO, offset: int) -> Any:
    """A warcio record, whose body can be read until the file is used again."""
    return _open(file, offset)[0]


def payload_of(record: Any, max_bytes: int) -> tuple[bytes, str]:
    """A record's body without its chunk framing, and the codings that are still on it.

    warcio's own decoding goes by the case of a header, and by which libraries happen to be installed.
    """
    headers = record.http_headers.headers if record.http_headers else ()
    names = ("content-encoding", "transfer-encoding")  # in the order in which they are applied
    codings = ",".join(value for each in names for name, value in headers if name.lower() == each).lower()
    stream = ChunkedDataReader(record.raw_stream) if "chunked" in codings else record.raw_stream
    return stream.read(max_bytes), codings


def _checked(file: BinaryIO, offset: int, size: int) -> tuple[Any, int]:
    """The record at an offset if it is whole, and where the next one starts."""
    record, stream = _open(file, offset)
    if stream is file:
        end = file.tell() + record.raw_stream.limit
        file.seek(min(end, size))
        if end > size or not (gap := _GAP.match(file.read(_GAP_BYTES))):
            raise EOFError
        return record, end + gap.end()
    while record.raw_stream.read(_BLOCK):
        pass
    if _START in stream.read(_GAP_BYTES):
        raise CompressedAsAWhole
    if stream.read(1) or record.raw_stream.limit:
        raise EOFError
    return record, file.tell()


def _next_start(file: BinaryIO, offset: int, size: int, starts: re.Pattern[bytes]) -> int:
    while offset < size:
        file.seek(offset)
        if found := starts.search(file.read(_BLOCK + _GAP_BYTES)):
            return offset + found.start()
        offset += _BLOCK
    return size


def whole_records(file: BinaryIO, size: int, damage: list[int]) -> Iterator[tuple[Any, int]]:
    """Each record's headers and offset. `damage` is given the offset of each stretch that is passed over."""
    # A gzip member may show its record's bytes as they are, and those must not get round its checksum.
    is_compressed = file.read(len(_GZIP_START)) == _GZIP_START
    starts = _MEMBER_START if is_compressed else _ANY_START
    offset, is_lost = 0, False
    while offset < size:
        try:
            record, end = _checked(file, offset, size)
        except (*DAMAGE, CompressedAsAWhole) as error:
            if is_compressed and isinstance(error, CompressedAsAWhole):
                raise
            if not is_lost:
                damage.append(offset)
            offset, is_lost = _next_start(file, offset + 1, size, starts), True
        else:
            yield record, offset
            offset, is_lost = end, False
