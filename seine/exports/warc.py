"""WARC 1.1: a record for each page, asset and redirect, each its own gzip member, and a CDXJ index."""

import gzip
import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from http.client import responses
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

from warcio import StatusAndHeaders, WARCWriter

from checkpoint import Page, PageLabels, Visit
from checkpoint.log.labels import WARC_PRIVATE, WARC_RENDERED, WARC_ROLE, WARC_SIGNALS, robots_tags_in
from parser import document_of, origin_of
from seine.errors import BadInput
from seine.exports.archived import Archived
from seine.exports.output import GZIP_LEVEL, binary_output, file_path, replacing
from seine.exports.scratch import scratch_database
from seine.exports.selection import Selection
from seine.exports.surt import surt

# A page's body comes after transfer and content decoding, so headers about the bytes on the wire would
# mislead a reader. They are kept under the prefix that Common Crawl gives them.
_WIRE_PREFIX = "X-Crawler-"
_FRAMING = frozenset({"content-length", "transfer-encoding"})
_ENCODING = frozenset({"content-encoding", "content-md5", "digest", "content-digest", "repr-digest"})
# WARC 1.1 wants a target URI by RFC 3986, which forbids some characters that browsers send as they are.
_NOT_IN_URIS = re.compile(r"[^\w.~!$&'()*+,;=:@/?%-]|%(?![0-9A-Fa-f]{2})", re.ASCII)

#: A record, and the key and fields of its line in the index.
_Entry = tuple[bytes, str, dict[str, str]]


class _ServedHeaders(StatusAndHeaders):  # type: ignore[misc]
    """Headers written with their own bytes; warcio would percent-encode those beyond ASCII."""

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        self.headers_buff = self.to_bytes(encoding="latin-1")


class WarcWriter:
    """Writes the records, and keeps the lines of their index."""

    def __init__(self, name: str, compressed: bool) -> None:
        self._name, self._compressed = name, compressed
        # The index must be sorted, and a temporary file takes no memory for that.
        self._lines = scratch_database("CREATE TABLE lines (uri TEXT UNIQUE, line BLOB)")

    def close(self) -> None:
        self._lines.close()

    def write(self, selection: Selection, archived: Archived, write: Callable[[bytes], int]) -> int:
        """Returns the number of pages. A URI gets one response, even as several routes or an asset too."""
        offset, pages = write(_warcinfo(self._name, self._compressed)), 0

        def add(record: bytes, key: str, fields: dict[str, str]) -> int:
            fields |= {"length": str(len(record)), "offset": str(offset), "filename": self._name}
            row = fields["url"], f"{key} {json.dumps(fields)}\n".encode()
            is_new = self._lines.execute("INSERT OR IGNORE INTO lines VALUES (?, ?)", row).rowcount
            return write(record) if is_new else 0

        for entry, rendered in selection.map_pages(partial(_page_records, self._compressed), archived.pages):
            offset, pages = offset + add(*entry) + write(rendered), pages + 1
        for entry in selection.map_pages(
            partial(_record, self._compressed, "asset"), archived.assets, "assets"
        ):
            offset += add(*entry)
        for visit in archived.redirects():
            offset += add(*_redirect(self._compressed, visit)) if visit.status and "#" not in visit.url else 0
        return pages

    def index(self) -> Iterator[bytes]:
        return (line for (line,) in self._lines.execute("SELECT line FROM lines ORDER BY line"))


def export(selection: Selection, out: str | None) -> int:
    with closing(Archived(selection)) as archived, ExitStack() as outputs:
        path = file_path(out)
        name = path.name if path else ""
        warc = outputs.enter_context(closing(WarcWriter(name, compressed=not name.lower().endswith(".warc"))))
        index = path and outputs.enter_context(replacing(_index_path(path), archived.is_private))
        pages = warc.write(
            selection, archived, outputs.enter_context(binary_output(out, archived.is_private)).write
        )
        if index:
            index.writelines(warc.index())
        selection.account = archived.account()
    return pages


def _index_path(warc: Path) -> Path:
    """The user did not name this file, so it is replaced only if it is the index of the same WARC."""
    path = warc.with_name(re.sub(r"(\.warc)?(\.gz)?$", "", warc.name, flags=re.IGNORECASE) + ".cdxj")
    ending = f'"filename": {json.dumps(warc.name)}}}\n'.encode()
    if path.is_file():
        with path.open("rb") as lines:
            if not all(line.endswith(ending) for line in lines):
                raise BadInput(f"{path} is not the index of {warc.name}: move it, or choose another name")
    return path


def _writer() -> Any:
    # warcio would compress at level 9.
    return WARCWriter(BytesIO(), gzip=False, warc_version="1.1")


def _record_bytes(writer: Any, record: Any, compressed: bool) -> bytes:
    writer.write_record(record)
    data: bytes = writer.out.getvalue()
    return gzip.compress(data, GZIP_LEVEL, mtime=0) if compressed else data


def _warcinfo(name: str, compressed: bool) -> bytes:
    writer = _writer()
    fields = {"software": f"Seine {version('seine')}", "format": "WARC File Format 1.1", "robots": "obey"}
    return _record_bytes(writer, writer.create_warcinfo_record(name, fields), compressed)


def _redirect(compressed: bool, visit: Visit) -> _Entry:
    """No redirect's body is stored. For a page that forwards its reader, a stub that does so stands in."""
    head = visit.url, visit.status, visit.headers, visit.header("Content-Type"), visit.time, visit.depth
    page = Page(*head, b"", b"", PageLabels(bool(visit.private), robots_tags_in(visit.headers)))
    if visit.status >= 300:
        return _record(compressed, "", page)
    stub = f'<meta http-equiv="refresh" content="0; url={html.escape(visit.location)}">'
    return _record(
        compressed, "redirect", page._replace(status=200, content_type="text/html", body=stub.encode())
    )


def _page_records(compressed: bool, page: Page) -> tuple[_Entry, bytes]:
    """The response, and of a rendered page a `conversion` record of its document."""
    response = _record(compressed, "", page)
    if not page.rendered:
        return response, b""
    document, mark, route = page.url.partition("#")
    uri = WARC_RENDERED + _target_uri(document) + mark + _escaped(route)
    writer, fields = _writer(), _warc_fields(page)
    record = writer.create_warc_record(
        uri, "conversion", BytesIO(page.body), len(page.body), page.content_type, warc_headers_dict=fields
    )
    for value in page.labels.robots_tags:  # it has no HTTP headers to carry them
        record.rec_headers.add_header("X-Robots-Tag", value)
    return response, _record_bytes(writer, record, compressed)


def _warc_fields(page: Page, role: str = "") -> dict[str, str]:
    fields = {
        "WARC-Date": f"{datetime.fromtimestamp(page.time, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        WARC_PRIVATE: "true" * page.labels.private,
        WARC_SIGNALS: page.labels.content_signals,
        WARC_ROLE: role,
    }
    return {name: value for name, value in fields.items() if value}


def _record(compressed: bool, role: str, page: Page) -> _Entry:
    """What no server sent is no `response`, but a `resource`."""
    page, url = page.as_served(), document_of(page.url)
    time = datetime.fromtimestamp(page.time, UTC)
    status = f"{page.status} {responses.get(page.status, 'Unknown')}"
    writer, uri, is_stub = _writer(), _target_uri(url), role == "redirect"
    record = writer.create_warc_record(
        uri,
        "resource" if is_stub else "response",
        payload=BytesIO(page.body),
        length=len(page.body),
        warc_content_type=page.content_type if is_stub else "",
        http_headers=None if is_stub else _ServedHeaders(status, _headers_of(page), protocol="HTTP/1.1"),
        warc_headers_dict=_warc_fields(page, role),
    )
    fields = {
        "url": uri,
        "mime": page.content_type.partition(";")[0].strip().lower() or "unk",
        "status": str(page.status),
        "digest": record.rec_headers.get_header("WARC-Payload-Digest"),
    }
    return _record_bytes(writer, record, compressed), f"{surt(url)} {time:%Y%m%d%H%M%S}", fields


def _target_uri(url: str) -> str:
    origin = origin_of(url)  # the brackets of an IPv6 host stay
    return origin + _escaped(url.removeprefix(origin))


def _escaped(text: str) -> str:
    return _NOT_IN_URIS.sub(lambda found: quote(found[0]), text)


def _headers_of(page: Page) -> list[tuple[str, str]]:
    served = page.headers
    if robots_tags_in(page.header_block) != page.labels.robots_tags:  # a refresh found others
        served = [(name, value) for name, value in served if name.lower() != "x-robots-tag"]
        served += [("X-Robots-Tag", value) for value in page.labels.robots_tags]
    encoded = any(name.lower() == "content-encoding" for name, _ in served)
    stale = _FRAMING | _ENCODING if encoded else _FRAMING
    headers = [(_WIRE_PREFIX * (name.lower() in stale) + name, value) for name, value in served]
    return [*headers, ("Content-Length", str(len(page.body)))]
