"""WARC 1.1: a response record for each page, each its own gzip member, and a CDXJ index."""

import gzip
import json
import re
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from http.client import responses
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urlsplit

from warcio import StatusAndHeaders, WARCWriter

from checkpoint import Page
from checkpoint.log.labels import WARC_PRIVATE, WARC_SIGNALS, robots_tags_in
from parser import origin_of
from seine.errors import BadInput
from seine.exports.output import GZIP_LEVEL, binary_output, file_path, replacing
from seine.exports.selection import Selection, any_private

# A page's body comes after transfer and content decoding, so headers about the bytes on the wire would
# mislead a reader. They are kept under the prefix that Common Crawl gives them.
_WIRE_PREFIX = "X-Crawler-"
_FRAMING = frozenset({"content-length", "transfer-encoding"})
_ENCODING = frozenset({"content-encoding", "content-md5", "digest", "content-digest", "repr-digest"})
_WWW = re.compile(r"^www\d*\.")
# WARC 1.1 wants a target URI by RFC 3986, which forbids some characters that browsers send as they are.
_NOT_IN_URIS = re.compile(r"[^\w.~!$&'()*+,;=:@/?%-]|%(?![0-9A-Fa-f]{2})", re.ASCII)
_KEPT_IN_KEYS = "!\"$&'()*+,/:;<=>?@[\\]^`{|}"


class _ServedHeaders(StatusAndHeaders):  # type: ignore[misc]
    """Headers written with their own bytes; warcio would percent-encode those beyond ASCII."""

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        self.headers_buff = self.to_bytes(encoding="latin-1")


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    path = file_path(out)
    name = path.name if path else ""
    compressed = not name.lower().endswith(".warc")
    written = 0
    # The index must be sorted. A database without a name is a temporary file, so that takes no memory.
    with closing(sqlite3.connect("")) as lines, ExitStack() as outputs:
        lines.execute("CREATE TABLE lines (line BLOB)")
        index = path and outputs.enter_context(replacing(_index_path(path), any_private(parts)))
        file = outputs.enter_context(binary_output(out, any_private(parts)))
        offset = file.write(_warcinfo(name, compressed))
        for record, key, fields in selection.map_pages(partial(_response, compressed), parts):
            fields |= {"length": str(len(record)), "offset": str(offset), "filename": name}
            lines.execute("INSERT INTO lines VALUES (?)", [f"{key} {json.dumps(fields)}\n".encode()])
            offset += file.write(record)
            written += 1
        if index:
            index.writelines(line for (line,) in lines.execute("SELECT line FROM lines ORDER BY line"))
    return written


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


def _response(compressed: bool, page: Page) -> tuple[bytes, str, dict[str, str]]:
    """A page's record, and the key and fields of its line in the index."""
    time = datetime.fromtimestamp(page.time, UTC)
    status = f"{page.status} {responses.get(page.status, 'Unknown')}"
    writer, uri = _writer(), _target_uri(page.url)
    labels = {WARC_PRIVATE: "true" * page.labels.private, WARC_SIGNALS: page.labels.content_signals}
    record = writer.create_warc_record(
        uri,
        "response",
        payload=BytesIO(page.body),
        length=len(page.body),
        http_headers=_ServedHeaders(status, _headers_of(page), protocol="HTTP/1.1"),
        warc_headers_dict={"WARC-Date": f"{time:%Y-%m-%dT%H:%M:%S.%fZ}"}
        | {name: value for name, value in labels.items() if value},
    )
    fields = {
        "url": uri,
        "mime": page.content_type.partition(";")[0].strip().lower() or "unk",
        "status": str(page.status),
        "digest": record.rec_headers.get_header("WARC-Payload-Digest"),
    }
    return _record_bytes(writer, record, compressed), f"{surt(page.url)} {time:%Y%m%d%H%M%S}", fields


def _target_uri(url: str) -> str:
    origin = origin_of(url)  # the brackets of an IPv6 host stay
    return origin + _NOT_IN_URIS.sub(lambda found: quote(found[0]), url.removeprefix(origin))


def _headers_of(page: Page) -> list[tuple[str, str]]:
    served = page.headers
    if robots_tags_in(page.header_block) != page.labels.robots_tags:  # a refresh found others
        served = [(name, value) for name, value in served if name.lower() != "x-robots-tag"]
        served += [("X-Robots-Tag", value) for value in page.labels.robots_tags]
    encoded = any(name.lower() == "content-encoding" for name, _ in served)
    stale = _FRAMING | _ENCODING if encoded else _FRAMING
    headers = [(_WIRE_PREFIX * (name.lower() in stale) + name, value) for name, value in served]
    return [*headers, ("Content-Length", str(len(page.body)))]


def surt(url: str) -> str:
    """The key under which replay tools look a URL up: `org,example)/path?a=1&b=2`."""
    parts = urlsplit(url)
    host = ",".join(reversed(_WWW.sub("", parts.hostname or "").rstrip(".").split(".")))
    port = f":{parts.port}" if parts.port else ""
    path = re.sub("/+", "/", _plain(parts.path)).removesuffix("/") or "/"
    query = "&".join(sorted(_plain(parts.query).split("&"), key=lambda field: field.split("=", 1)))
    return f"{host}{port}){path}{'?' * bool(query)}{query}"


def _plain(text: str) -> str:
    """One spelling for all the ways of escaping a text."""
    data = text.encode()
    while (unescaped := unquote_to_bytes(data)) != data:
        data = unescaped
    return quote(data, _KEPT_IN_KEYS).lower()
