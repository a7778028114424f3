"""HTML export: each page's body in a numbered file, and a CSV of id, URL and depth."""

import os
import re
from pathlib import Path

from checkpoint import Page
from checkpoint.log.labels import PRIVATE_MARKER
from parser import MediaKind, media_kind_of
from parser.sniffing import OFFICE_TYPES, is_json, office_extension
from seine.exports.output import csv_bytes, folder_output, text_cell
from seine.exports.selection import Selection, any_private

_LISTING = "listing.csv"
_HEADER = csv_bytes([("id", "url", "depth", "file", "content_type")])
_SUFFIXES: dict[MediaKind | None, str] = {
    MediaKind.TEXT: "txt",
    MediaKind.MARKDOWN: "txt",
    MediaKind.PDF: "pdf",
}
_OUR_NAMES = re.compile(
    rf"\d+\.(html|json|txt|pdf|bin|{'|'.join(OFFICE_TYPES)})|{re.escape(_LISTING)}|{re.escape(PRIVATE_MARKER)}"
)


def export(selection: Selection, out: str | None) -> int:
    parts, number = selection.locate(), 0
    with folder_output(out, any_private(parts), _is_export) as create, create(_LISTING) as listing:
        listing.write(_HEADER)
        for number, page in enumerate(selection.pages(parts), 1):
            name = f"{number}.{suffix_of(page)}"
            with create(name) as file:
                file.write(page.body)
            listing.write(csv_bytes([(number, page.url, page.depth, name, text_cell(page.content_type))]))
    return number


def suffix_of(page: Page) -> str:
    if is_json(page.content_type, page.url):
        return "json"
    kind = media_kind_of(page.content_type, page.url, page.body)
    if kind is MediaKind.OFFICE:
        return office_extension(page.content_type, page.url) or "bin"
    return _SUFFIXES.get(kind, "html")


def _is_export(folder: Path) -> bool:
    if not (folder / _LISTING).is_file() or not all(map(_OUR_NAMES.fullmatch, os.listdir(folder))):
        return False
    with (folder / _LISTING).open("rb") as listing:
        return listing.readline() == _HEADER
