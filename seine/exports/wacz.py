"""WACZ 1.1.1: a ZIP file of the WARC, its index and a list of pages, with the hash of each."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from checkpoint.parsed.page import ParsedPage
from checkpoint.parsed.views import View
from seine.exports.archived import Archived
from seine.exports.output import binary_output, iso_format, json_bytes
from seine.exports.selection import Selection
from seine.exports.warc import WarcWriter

_WARC = "data.warc.gz"
_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}


def export(selection: Selection, out: str | None) -> int:
    listed: list[dict[str, Any]] = []
    with (
        closing(Archived(selection)) as archived,
        closing(WarcWriter(_WARC, compressed=True)) as warc,
        binary_output(out, archived.is_private) as file,
        ZipFile(file, "w") as package,
    ):
        # Replay tools read the WARC by offsets, so the ZIP must not compress it again.
        with _member(package, f"archive/{_WARC}", ZIP_STORED, listed) as write:
            pages = warc.write(selection, archived, write)
        # It is CDXJ, which pywb finds only under this name.
        with _member(package, "indexes/index.cdx", ZIP_DEFLATED, listed) as write:
            for line in warc.index():
                write(line)
        with _member(package, "pages/pages.jsonl", ZIP_DEFLATED, listed) as write:
            write(json_bytes(_PAGES_HEADER) + b"\n")
            for line in selection.map_parsed(_page_line, archived.pages, View.TEXT):
                write(line)
        facts = {"created": iso_format(datetime.now(UTC)), "software": f"Seine {version('seine')}"}
        manifest = {"profile": "data-package", "wacz_version": "1.1.1", **facts, "resources": list(listed)}
        with _member(package, "datapackage.json", ZIP_DEFLATED, listed) as write:
            write(json_bytes(manifest))
        with _member(package, "datapackage-digest.json", ZIP_DEFLATED, []) as write:
            write(json_bytes({"path": "datapackage.json", "hash": listed[-1]["hash"]}))
        selection.account = archived.account()
    return pages


@contextmanager
def _member(
    package: ZipFile, path: str, compression: int, listed: list[dict[str, Any]]
) -> Iterator[Callable[[bytes], int]]:
    """A function that writes to a new member, which is added to `listed` at the end."""
    info, digest = ZipInfo(path, time.localtime()[:6]), hashlib.sha256()
    info.compress_type = compression
    with package.open(info, "w", force_zip64=True) as file:

        def write(data: bytes) -> int:
            digest.update(data)
            return file.write(data)

        yield write
    name = path.rpartition("/")[2]
    listed.append(
        {"name": name, "path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": info.file_size}
    )


def _page_line(page: ParsedPage) -> bytes:
    return json_bytes({"url": page.url, "ts": page.time, "title": page.title or page.url}) + b"\n"
