"""WARC files, such as wget's and Common Crawl's, and Common Crawl's WET files of extracted text."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import brotli
import numpy as np
import zstandard
from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.timeutils import iso_date_to_datetime

from indexer.arrays import Int64s
from indexer.document import Document, parse_documents
from indexer.errors import Refused
from indexer.sources.source import Entry, Items, Report, key_of
from parser import format_of, normalize, resolve, robots_directives

MAX_BODY_BYTES = 256 << 20  # four times what a crawl takes by default
_KEY, _OFFSET, _SIZE = range(3)
_REDIRECTS = ("301", "302", "303", "307", "308")
_MARKUP_PER_TEXT = 3  # bytes of a page for each byte of its text, on documentation


def _url(record: Any) -> str | None:
    return normalize(record.rec_headers.get_header("WARC-Target-URI", ""))


def _content_type(record: Any) -> str:
    return str((record.http_headers or record.rec_headers).get_header("Content-Type", ""))


def _holds_page(record: Any, url: str) -> bool:
    if url.endswith("/robots.txt") or format_of(_content_type(record), url) is None:
        return False
    if record.rec_type != "response":
        return record.rec_type in ("resource", "conversion")
    if not record.http_headers or record.http_headers.get_statuscode() not in ("200", "203"):
        return False
    tags = (value for name, value in record.http_headers.headers if name.lower() == "x-robots-tag")
    return not robots_directives(tags).noindex


def _key(record: Any) -> int:
    """The headers hold the record's unique id, and its digest if it has one."""
    return key_of(record.rec_headers.to_str().encode())


def _parse(body: bytes, encoding: str, content_type: str, url: str, date: str) -> list[Document]:
    # warcio has undone chunks, gzip and deflate. Browser-based archivers also record these two.
    if encoding == "br":
        body = brotli.Decompressor().process(body, output_buffer_limit=MAX_BODY_BYTES + 1)
    elif encoding == "zstd":
        body = zstandard.ZstdDecompressor().stream_reader(body).read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        raise ValueError(f"it is larger than {MAX_BODY_BYTES >> 20} MB")
    time = iso_date_to_datetime(date).replace(tzinfo=UTC).timestamp() if date else 0.0
    return list(parse_documents(body, content_type, url, time))


@dataclass(frozen=True)
class _Records:
    path: Path
    rows: Int64s

    def __iter__(self) -> Iterator[Entry | str]:
        with self.path.open("rb") as file:
            for key, offset, _ in self.rows.tolist():
                file.seek(offset)
                try:
                    record = next(WARCIterator(file), None)
                except ArchiveLoadFailed:
                    record = None
                if record is None or _key(record) != key:
                    yield f"{self.path} changed while it was being read"
                    return
                url, headers = _url(record) or "", record.http_headers
                encoding = headers.get_header("Content-Encoding", "").lower() if headers else ""
                body = record.content_stream().read(MAX_BODY_BYTES + 1)
                date = record.rec_headers.get_header("WARC-Date", "")
                parse = partial(_parse, body, encoding, _content_type(record), url, date)
                yield Entry(key, f"{url} in {self.path.name}", parse)


class WarcSource:
    """An item is a record with a page. Redirects lend their links to the pages that they lead to."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._last: tuple[object, Items] | None = None

    def scan(self, report: Report) -> Items:
        try:
            status = self._path.stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
            if not self._last or self._last[0] != stamp:
                with self._path.open("rb") as file:
                    self._last = stamp, self._items(file, status.st_size, report)
        except OSError as error:
            raise Refused(f"Cannot read {self._path}: {error.strerror}.") from None
        return self._last[1]

    def _items(self, file: BinaryIO, size: int, report: Report) -> Items:
        found, redirects = array("q"), dict[str, str]()
        for record, offset in self._whole_records(file, size, report):
            if (url := _url(record)) is None:
                continue
            if _holds_page(record, url):
                found.extend((_key(record), offset, record.length))
                redirects.pop(url, None)
            elif record.http_headers and record.http_headers.get_statuscode() in _REDIRECTS:
                redirects[url] = resolve(url, record.http_headers.get_header("Location", "")) or url
        rows = np.array(found, np.int64).reshape(-1, _SIZE + 1)
        sizes = rows[:, _SIZE] // _MARKUP_PER_TEXT
        return Items(rows[:, _KEY], sizes, lambda places: _Records(self._path, rows[places]), redirects)

    def _whole_records(self, file: BinaryIO, size: int, report: Report) -> Iterator[tuple[Any, int]]:
        """Each record's headers and offset, up to any damage, about which warcio says nothing."""
        records, sound_until = WARCIterator(file), 0
        try:
            for record in records:
                offset = records.get_record_offset()
                if record.length is None or record.raw_stream.limit:
                    break
                sound_until = records.offset
                yield record, offset
        except (ArchiveLoadFailed, AttributeError) as error:  # the latter for headers that end too soon
            if "non-chunked gzip" in str(error):
                raise Refused(
                    f"{self._path} is compressed as a whole, so its records cannot be read singly. "
                    "Unpack it with gunzip."
                ) from None
        if size and not sound_until:
            raise Refused(f"{self._path} is not a WARC file.")
        if sound_until < size:
            report(f"{self._path} is damaged or cut short at byte {sound_until:,}; the rest is left out")
