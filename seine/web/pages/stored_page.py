"""The stored copy of a page: the text and headings that the index holds. None of its markup gets here."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from aiohttp import web

from querier import Marks
from seine.web.api import requests
from seine.web.api.errors import HttpError
from seine.web.documents import PREFIX, path_of
from seine.web.pages.highlight import Pieces, pieces_of
from seine.web.pages.rendering import frame_of, page_of
from seine.web.search_executor import QueryCost
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from indexer import Document, IndexReader
    from querier import Searcher

PART_CHARS = 200_000  # a book comes in parts, each of which a browser lays out at once


@dataclass(frozen=True)
class _Line:
    pieces: Pieces
    is_heading: bool
    is_chrome: bool  # in the page's menus, header or footer


def _local_doc(index: "IndexReader", path: str) -> int | None:
    for chunk, base in zip(index.chunks, index.bases, strict=False):
        for doc, each in enumerate(chunk.paths.all(), base):
            if each == path and index.live[doc]:
                return doc
    return None


def _find(index: "IndexReader", url: str) -> "Document | None":
    doc = _local_doc(index, path_of(url)) if url.startswith(PREFIX) and url != PREFIX else index.find(url)
    if doc is None:
        return None
    chunk, number = index.locate(doc)
    return next(chunk.documents([number]))


def _lines(document: "Document", start: int, end: int, mark: Callable[[str], Marks]) -> Iterator[_Line]:
    headings = {heading.offset for heading in document.headings}
    edges = [edge for span in document.landmarks or () for edge in span]
    offset = start
    for text in document.text[start:end].split("\n"):
        if text.strip():
            yield _Line(pieces_of(text, mark(text)), offset in headings, bisect_right(edges, offset) % 2 == 1)
        offset += len(text) + 1


def _end_of_part(text: str, start: int) -> int:
    limit = start + PART_CHARS
    if limit >= len(text):
        return len(text)
    return text.rfind("\n", start + PART_CHARS // 2, limit) + 1 or text.rfind(" ", start, limit) + 1 or limit


async def stored_page(request: web.Request, form: requests.StoredPageForm) -> web.Response:
    values = frame_of(request)

    def job(searcher: "Searcher") -> web.Response:
        document = _find(searcher.index, form.url)
        if document is None:
            raise HttpError(404, "the index has no copy of this page")
        if document.restrictions.noarchive:
            raise HttpError(404, "the owner of this page asks that no stored copy be shown")
        mark, end = searcher.marker(form.q), _end_of_part(document.text, form.start)
        lines = groupby(_lines(document, form.start, end, mark), lambda line: line.is_chrome)
        runs = [(is_chrome, list(run)) for is_chrome, run in lines]
        more = end if end < len(document.text) else 0
        found = {
            "form": form,
            "document": document,
            "title": pieces_of(document.title, mark(document.title)),
            "runs": runs,
            "more": more,
        }
        return page_of("stored.html", values | found, scripts=False)

    return await request.app[SERVICE].read(job, QueryCost.MEDIUM)
