"""The stored copy of a page: the text and structure that the index holds. None of its markup gets here."""

from bisect import bisect_right
from typing import TYPE_CHECKING

from aiohttp import web

from seine.web.api import requests
from seine.web.api.errors import HttpError
from seine.web.documents import PREFIX, doc_at
from seine.web.pages.highlight import pieces_of
from seine.web.pages.rendering import frame_of, page_of
from seine.web.pages.stored_blocks import part_edges, runs_of
from seine.web.search_executor import QueryCost
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from indexer import Document, IndexReader
    from querier import Searcher


def _find(index: "IndexReader", url: str) -> tuple[int, "Document"]:
    doc = doc_at(index, url) if url.startswith(PREFIX) else index.find(url)
    if doc is None:
        raise HttpError(404, "the index has no copy of this page")
    chunk, number = index.locate(doc)
    document = next(chunk.documents([number]))
    if document.restrictions.noarchive:
        raise HttpError(404, "the owner of this page asks that no stored copy be shown")
    return doc, document


async def stored_page(request: web.Request, form: requests.StoredPageForm) -> web.Response:
    values = frame_of(request)

    def job(searcher: "Searcher") -> web.Response:
        doc, document = _find(searcher.index, form.url)
        mark, edges = searcher.marker(form.q), part_edges(document)
        match = None if form.part else searcher.match_offset(form.q, doc, match=form.match, **form.filters())
        part = min(form.part or bisect_right(edges, match or 0), len(edges) - 1)
        runs = runs_of(document, edges[part - 1], edges[part], mark, match)
        content = (block for run in runs if not run.is_navigation for block in run.blocks)
        found = {
            "form": form,
            "document": document,
            "title": pieces_of(document.title, mark(document.title)),
            "has_own_title": any(block.kind == "heading" and block.number == 1 for block in content),
            "runs": runs,
            "part": part,
            "parts": len(edges) - 1,
        }
        return page_of("stored.html", values | found, scripts=False)

    return await request.app[SERVICE].read(job, QueryCost.MEDIUM)
