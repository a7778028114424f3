"""WARC source: files such as wget's and Common Crawl's, WACZ packages, and WET files of extracted text."""

import tempfile
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from warcio.timeutils import iso_date_to_datetime

from checkpoint.content_encoding import DecodingError, decode
from checkpoint.log.labels import WARC_PRIVATE, WARC_RENDERED, WARC_ROLE, WARC_SIGNALS
from indexer.codec.container import SectionFile
from indexer.codec.verified import stamp_of_file
from indexer.document import Document, parse_documents
from indexer.errors import IndexInputError
from indexer.kernels.arrays import Int64s
from indexer.kernels.hash_table import key_of
from indexer.sidecar.url_resolver import redirect_keys
from indexer.sources.scan_cache import CachedScan
from indexer.sources.source import OnProblem, SourceItem, SourceScan
from indexer.sources.warc_records import DAMAGE, CompressedAsAWhole, payload_of, record_at, whole_records
from indexer.sources.warc_unpacking import is_wacz, unpack
from parser import Directives, Restrictions, media_kind_of, normalize, resolve, robots_directives
from parser.extractors.registry import EXTRACTOR_VERSION
from parser.restrictions import refuses_ai_input
from parser.sniffing import GZIP_MAGIC

MAX_BODY_BYTES = 256 << 20  # four times what a crawl takes by default
_KEY, _OFFSET, _BODY_OFFSET, _SIZE = range(4)
_SUCCESSES, _GONE, _MOVES = ("200", "203"), ("404", "410"), ("301", "308")
_REDIRECTS = (*_MOVES, "302", "303", "307")
_KINDS = ("response", "revisit", "resource", "conversion")
_COPY = "unpacked.warc"
_MARKUP_PER_TEXT = 3  # bytes of a page for each byte of its text, on documentation


def _url(record: Any) -> str | None:
    return normalize(record.rec_headers.get_header("WARC-Target-URI", "").removeprefix(WARC_RENDERED))


def _content_type(record: Any) -> str:
    return str((record.http_headers or record.rec_headers).get_header("Content-Type", ""))


def _directives(record: Any) -> Directives:
    headers = (record.http_headers or record.rec_headers).headers
    return robots_directives(value for name, value in headers if name.lower() == "x-robots-tag")


def _restrictions(record: Any) -> Restrictions:
    is_private = record.rec_headers.get_header(WARC_PRIVATE) is not None
    no_ai_input = refuses_ai_input(record.rec_headers.get_header(WARC_SIGNALS, ""))
    return _directives(record).restrictions._replace(private=is_private, no_ai_input=no_ai_input)


def _key(record: Any) -> int:
    """The headers hold the record's unique id, and its digest if it has one."""
    return key_of(record.rec_headers.to_str().encode())


def _decoded(body: bytes, codings: str) -> bytes:
    try:
        return decode(body, codings, MAX_BODY_BYTES)
    except DecodingError:
        if body.startswith(GZIP_MAGIC):  # archivers cut long bodies short
            return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, MAX_BODY_BYTES + 1)
        if media_kind_of("", "", body) is None:
            raise
        return body  # some store the decoded body under the headers as they came


def _parse(
    body: bytes, encoding: str, content_type: str, url: str, date: str, restrictions: Restrictions
) -> list[Document]:
    body = _decoded(body, encoding)
    if len(body) > MAX_BODY_BYTES:
        raise ValueError(f"it is larger than {MAX_BODY_BYTES >> 20} MB")
    time = iso_date_to_datetime(date).replace(tzinfo=UTC).timestamp() if date else 0.0
    return list(parse_documents(body, content_type, url, time, restrictions))


@dataclass(frozen=True)
class _Records:
    path: Path
    name: str  # of the user's file, which `path` may be an unpacked copy of
    rows: Int64s

    def __iter__(self) -> Iterator[SourceItem | str]:
        with self.path.open("rb") as file:
            for key, offset, body_offset, _ in self.rows.tolist():
                try:
                    record = record_at(file, offset)
                    holder = record if body_offset == offset else record_at(file, body_offset)
                    body, encoding = payload_of(holder, MAX_BODY_BYTES + 1)
                except DAMAGE:
                    record = None
                if record is None or _key(record) != key:
                    yield f"{self.name} changed while it was being read"
                    return
                url, date = _url(record) or "", record.rec_headers.get_header("WARC-Date", "")
                restrictions = _restrictions(record) | _restrictions(holder)
                parse = partial(_parse, body, encoding, _content_type(holder), url, date, restrictions)
                yield SourceItem(key, f"{url} in {self.name}", parse)


class _RecordTable:
    """Which record holds each URL's page. As in a crawl, the last conclusive answer decides."""

    def __init__(self) -> None:
        self.redirects: dict[str, str] = {}
        self._rows = array("q")
        # By the hash of a URL and of a payload's digest, where a row starts.
        self._current: dict[int, int] = {}
        self._payloads: dict[int, int] = {}

    def add(self, record: Any, offset: int) -> None:
        if record.rec_type not in _KINDS or (url := _url(record)) is None or url.endswith("/robots.txt"):
            return
        if record.rec_headers.get_header(WARC_ROLE):
            return
        page = key_of(url.encode())
        if record.http_headers:
            status = record.http_headers.get_statuscode()
        else:
            status = "" if record.rec_type == "response" else _SUCCESSES[0]
        if status in _REDIRECTS:
            target = resolve(url, record.http_headers.get_header("Location", ""))
            if target and target != url:  # some only drop a tracking parameter
                self.redirects[url] = target
                if status in _MOVES:
                    self._current.pop(page, None)
        elif status in _GONE or (status in _SUCCESSES and _directives(record).noindex):
            self._current.pop(page, None)
        elif status in _SUCCESSES and (body := self._body_of(record, offset, url)):
            self._current[page] = len(self._rows)
            self._rows.extend((_key(record), offset, *body))
            self.redirects.pop(url, None)

    def _body_of(self, record: Any, offset: int, url: str) -> tuple[int, int] | None:
        """The offset and size of the record that holds the page, which for a revisit is an earlier one."""
        digest = record.rec_headers.get_header("WARC-Payload-Digest", "")
        if record.rec_type == "revisit":
            row = self._payloads.get(key_of(digest.encode()))
            return None if row is None else (self._rows[row + _BODY_OFFSET], self._rows[row + _SIZE])
        # The answer to a HEAD request has no payload.
        if record.payload_length == 0 or media_kind_of(_content_type(record), url) is None:
            return None
        if digest:
            self._payloads[key_of(digest.encode())] = len(self._rows)
        return offset, record.length

    def rows(self) -> Int64s:
        rows = np.array(self._rows, np.int64).reshape(-1, _SIZE + 1)
        return rows[np.sort(np.fromiter(self._current.values(), np.int64)) // (_SIZE + 1)]


class WarcSource:
    """An item is a record with a page. Redirects lend their links to the pages that they lead to."""

    def __init__(self, path: Path, cache_folder: Path | None = None) -> None:
        self.name = str(path)
        self._path, self._cache = path, CachedScan(cache_folder, self.name)
        self._last: tuple[object, SourceScan] | None = None
        self._unpacked: tempfile.TemporaryDirectory[str] | None = None  # goes when this source does

    def scan(self, report: OnProblem) -> SourceScan:
        try:
            stamp = [*stamp_of_file(self._path.stat()), EXTRACTOR_VERSION]  # which decides what is a page
            if not self._last or self._last[0] != stamp:
                self._unpacked = None
                found = self._cache.load(stamp) or self._tabulate(stamp)
                for problem in found.notes["problems"]:
                    report(problem)
                rows = found["rows"].reshape(-1, _SIZE + 1)
                batch = partial(self._batch, rows, found.notes["as_a_whole"])
                sizes = rows[:, _SIZE] // _MARKUP_PER_TEXT
                self._last = stamp, SourceScan(rows[:, _KEY], sizes, batch, found["redirects"].reshape(-1, 2))
        except OSError as error:
            raise IndexInputError(f"Cannot read {error.filename or self._path}: {error.strerror}.") from None
        return self._last[1]

    def _batch(self, rows: Int64s, as_a_whole: bool, places: Int64s) -> _Records:
        return _Records(self._unpack([]) if as_a_whole else self._path, self.name, rows[places])

    def _tabulate(self, stamp: list[int]) -> SectionFile:
        problems: list[str] = []
        table = None
        if not is_wacz(self._path):
            with suppress(CompressedAsAWhole):
                table = self._read(self._path, problems)
        as_a_whole = table is None
        table = table or self._read(self._unpack(problems), problems)
        arrays = {"rows": table.rows(), "redirects": redirect_keys(table.redirects)}
        return self._cache.save(stamp, arrays, problems=problems, as_a_whole=as_a_whole)

    def _unpack(self, problems: list[str]) -> Path:
        """A plain copy, made once."""
        if not self._unpacked:
            folder = tempfile.TemporaryDirectory(prefix="seine-warc-")
            unpack(self._path, Path(folder.name, _COPY), problems)
            self._unpacked = folder
        return Path(self._unpacked.name, _COPY)

    def _read(self, path: Path, problems: list[str]) -> _RecordTable:
        table, damage, is_warc = _RecordTable(), list[int](), False
        with path.open("rb") as file:
            for record, offset in whole_records(file, path.stat().st_size, damage):
                table.add(record, offset)
                is_warc = True
        if damage and not is_warc:
            raise IndexInputError(f"{self._path} is not a WARC file.")
        if damage:
            more = f" and in {len(damage) - 1:,} more places" * (len(damage) > 1)
            problems.append(
                f"{self._path} is damaged or cut short at byte {damage[0]:,}{more}; "
                "the records there are left out"
            )
        return table
