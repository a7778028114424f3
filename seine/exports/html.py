"""HTML export: each page's body in a numbered file, and a CSV of id, URL and depth."""

import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import BinaryIO

from checkpoint import Page
from checkpoint.atomic import file_mode
from checkpoint.log.labels import PRIVATE_MARKER
from parser import MediaKind, media_kind_of
from parser.sniffing import OFFICE_TYPES, office_extension
from seine.errors import BadInput
from seine.exports.output import csv_bytes, draft_of, file_path, text_cell
from seine.exports.selection import Selection, any_private

_LISTING = "listing.csv"
_HEADER = csv_bytes([("id", "url", "depth", "file", "content_type")])
_SUFFIXES: dict[MediaKind | None, str] = {
    MediaKind.TEXT: "txt",
    MediaKind.MARKDOWN: "txt",
    MediaKind.PDF: "pdf",
}
_OUR_NAMES = re.compile(
    rf"\d+\.(html|txt|pdf|bin|{'|'.join(OFFICE_TYPES)})|{re.escape(_LISTING)}|{re.escape(PRIVATE_MARKER)}"
)


def export(selection: Selection, out: str | None) -> int:
    if (folder := file_path(out)) is None:
        raise BadInput("this format is a folder of files: name one, as in `seine export html pages-html`")
    _require_replaceable(folder)
    parts = selection.locate()
    draft, retired = draft_of(folder), draft_of(folder)
    number, private = 0, any_private(parts)

    def create(name: str) -> BinaryIO:
        return open(draft / name, "wb", opener=partial(os.open, mode=file_mode(private)))

    try:
        draft.mkdir(0o700 if private else 0o777)
        if private:
            create(PRIVATE_MARKER).close()
        with create(_LISTING) as listing:
            listing.write(_HEADER)
            for number, page in enumerate(selection.pages(parts), 1):
                name = f"{number}.{_suffix(page)}"
                with create(name) as file:
                    file.write(page.body)
                listing.write(csv_bytes([(number, page.url, page.depth, name, text_cell(page.content_type))]))
        _require_replaceable(folder)
        if folder.exists():
            if not private:
                shutil.copymode(folder, draft)
            folder.rename(retired)
        draft.rename(folder)
        shutil.rmtree(retired, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return number


def _suffix(page: Page) -> str:
    kind = media_kind_of(page.content_type, page.url, page.body)
    if kind is MediaKind.OFFICE:
        return office_extension(page.content_type, page.url) or "bin"
    return _SUFFIXES.get(kind, "html")


def _require_replaceable(folder: Path) -> None:
    """Only an empty folder or an earlier export is replaced, never a user's own files."""
    if folder.is_file():
        raise BadInput(f"{folder} is a file: name a folder")
    if folder == Path.cwd():
        raise BadInput("the export would replace the working folder: name a folder inside it")
    if not folder.exists() or not (names := os.listdir(folder)):
        return
    if _LISTING in names and all(map(_OUR_NAMES.fullmatch, names)):
        with (folder / _LISTING).open("rb") as listing:
            if listing.readline() == _HEADER:
                return
    raise BadInput(f"{folder} holds files that are not from an export: name a new or empty folder")
