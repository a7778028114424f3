"""The stored copy of a page: the text and headings that the index holds. None of its markup gets here."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from aiohttp import web

from seine.web import forms
from seine.web.documents import PREFIX, path_of
from seine.web.marking import Marker, Pieces
from seine.web.rendering import frame_of, page_of
from seine.web.replies import Refusal
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from indexer import Document, Index
    from querier import Searcher

PART_CHARS = 200_000  # a book comes in parts, each of which a browser lays out at once


@dataclass(frozen=True)
class _Line:
    pieces: Pieces
    is_heading: bool
    is_chrome: bool  # in the page's menus, header or footer


def _local_doc(index: "Index", path: str) -> int | None:
    for chunk, span in index.spans():
        for doc, each in enumerate(chunk.paths.all(), span.start):
            if each == path and index.live[doc]:
                return doc
    return None


def _find(index: "Index", url: str) -> "Document | None":
    doc = _local_doc(index, path_of(url)) if url.startswith(PREFIX) and url != PREFIX else index.find(url)
    for chunk, span in index.spans():
        if doc is not None and doc < span.stop:
            return next(chunk.documents([doc - span.start]))
    return None


def _lines(document: "Document", start: int, end: int, mark: Marker) -> Iterator[_Line]:
    headings = {heading.offset for heading in document.headings}
    edges = [edge for span in document.chrome or () for edge in span]
    offset = start
    for text in document.text[start:end].split("\n"):
        if text.strip():
            yield _Line(mark(text), offset in headings, bisect_right(edges, offset) % 2 == 1)
        offset += len(text) + 1


def _end_of_part(text: str, start: int) -> int:
    limit = start + PART_CHARS
    if limit >= len(text):
        return len(text)
    return text.rfind("\n", start + PART_CHARS // 2, limit) + 1 or text.rfind(" ", start, limit) + 1 or limit


async def stored_page(request: web.Request, form: forms.Stored) -> web.Response:
    values = frame_of(request)

    def job(searcher: "Searcher") -> web.Response:
        document = _find(searcher.index, form.url)
        if document is None:
            raise Refusal(404, "the index has no copy of this page")
        mark, end = Marker(searcher.index.analyzer, form.q), _end_of_part(document.text, form.start)
        lines = groupby(_lines(document, form.start, end, mark), lambda line: line.is_chrome)
        runs = [(is_chrome, list(run)) for is_chrome, run in lines]
        more = end if end < len(document.text) else 0
        found = {
            "form": form,
            "document": document,
            "title": mark(document.title),
            "runs": runs,
            "more": more,
        }
        return page_of("stored.html", values | found, scripts=False)

    return await request.app[SERVICE].read(job, heavy=True)
