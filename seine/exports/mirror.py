"""A mirror: a folder of pages and assets that a browser opens from disk, without scripts."""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from jinja2 import Template

from checkpoint import Page
from parser.assets.css import decode_css, rewrite_css
from parser.assets.svg import static_svg
from parser.html.dom.static_copy import static_html
from parser.sniffing import OFFICE_TYPES, media_type
from parser.suffixes import ASSET_SUFFIXES, DOWNLOAD_SUFFIXES
from seine.exports.archived import Archived
from seine.exports.html import suffix_of
from seine.exports.mirror_links import LinksFrom, MirrorFiles
from seine.exports.output import count_files, csv_bytes, folder_output
from seine.exports.selection import Selection

_INDEX, _LISTING = "index.html", "listing.csv"
_HEADER = csv_bytes([("file", "url")])
_MAX_STARTS = 1000
_CHARSET_RULE = re.compile(r'^@charset "[^"]*";')
_SUFFIX_BY_SUBTYPE = {"svg+xml": "svg", "jpeg": "jpg", "x-icon": "ico", "vnd.microsoft.icon": "ico"}
_ALL_SUFFIXES = tuple(
    f".{name}"
    for name in sorted({*ASSET_SUFFIXES, *DOWNLOAD_SUFFIXES, *OFFICE_TYPES, "html", "json", "txt", "pdf"})
)


def export(selection: Selection, out: str | None) -> int:
    written = 0
    starts: list[tuple[str, str]] = []
    with (
        closing(Archived(selection)) as archived,
        folder_output(out, archived.is_private, _is_mirror) as create,
        closing(MirrorFiles(archived, _suffixes(selection, archived), _ALL_SUFFIXES)) as files,
        create(_LISTING) as listing,
    ):
        listing.write(_HEADER)
        for is_page, page in _everything(selection, archived):
            if not (path := files.names.path_of(page.url)):
                continue
            try:
                file = create(path)
            except FileExistsError:  # an asset that is a page too
                continue
            with file:
                file.write(_content(page, LinksFrom(files, path)))
            listing.write(csv_bytes([(path, page.url)]))
            written += is_page
            if is_page and len(starts) < _MAX_STARTS and not (page.depth and starts):
                starts.append((quote(path), page.url))
        with create(_INDEX) as file:
            template = Template(Path(__file__).with_name("mirror.html").read_text(), autoescape=True)
            file.write(template.render(starts=starts, pages=written).encode())
        selection.account = archived.account()
    return written


def _everything(selection: Selection, archived: Archived) -> Iterator[tuple[bool, Page]]:
    pages = ((True, page) for page in selection.pages(archived.pages))
    return chain(pages, ((False, asset) for asset in selection.pages(archived.assets, "assets")))


def _suffixes(selection: Selection, archived: Archived) -> Iterator[tuple[str, str]]:
    """A link needs its target's name, and that may depend on the body. So every body is read twice."""
    for is_page, page in _everything(selection, archived):
        if suffix := suffix_of(page) if is_page else _asset_suffix(page):
            yield page.url, f".{suffix}"


def _asset_suffix(asset: Page) -> str | None:
    """A browser goes by a file's suffix. An asset of any other type, such as a script, is left out."""
    subtype = media_type(asset.content_type)[0].partition("/")[2]
    named = asset.url.partition("?")[0].rpartition(".")[2].lower()
    typed = _SUFFIX_BY_SUBTYPE.get(subtype, subtype)
    if "script" in subtype or "json" in subtype:
        return None
    if named in DOWNLOAD_SUFFIXES and typed not in ASSET_SUFFIXES:
        return named
    # An image of no stated type is sniffed, whatever kind of image its suffix names.
    untyped = "png" if subtype in ("", "octet-stream") and named not in ("js", "mjs", "wasm") else None
    return next((each for each in (typed, named) if each in ASSET_SUFFIXES), untyped)


def _content(page: Page, links: LinksFrom) -> bytes:
    """What is done to a file follows from its suffix, as does what a browser will do with it."""
    if links.path.endswith(".html"):
        return static_html(page.body, page.content_type, page.url, links)
    if links.path.endswith(".svg"):
        return static_svg(page.body, lambda href: links.href(page.url, href))
    if links.path.endswith(".css"):
        text = _CHARSET_RULE.sub("", decode_css(page.body, page.content_type))
        rewritten = rewrite_css(text, lambda href, is_mask: links.href(page.url, href, inlined=is_mask))
        return rewritten.encode(errors="replace")  # a sheet has the encoding of its page
    return page.body


def _is_mirror(folder: Path) -> bool:
    """Whether the folder has a listing of ours, and no file that it does not name."""
    if not (folder / _LISTING).is_file():
        return False
    with (folder / _LISTING).open("rb") as file:
        if file.readline() != _HEADER:
            return False
        rows = csv.reader(io.TextIOWrapper(file, "utf-8", "replace", newline=""))
        listed = sum(os.path.isfile(f"{folder}/{row[0]}") for row in rows if row)
    return count_files(str(folder)) == listed + 1 + (folder / _INDEX).is_file()
