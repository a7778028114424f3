"""Indexed local files: their addresses on this server, and serving them."""

import asyncio
import os
from pathlib import PurePath
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote_to_bytes

from aiohttp import web
from aiohttp.abc import AbstractStreamWriter

from parser import reads_as_utf8
from querier import SearchHit, SearchResults
from seine.web.api.errors import NOTHING_ALLOWED, POLICY, HttpError
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from indexer import IndexReader

PREFIX = "/documents/"

# The sandbox gives a document an origin of its own, and stops scripts, forms and refreshes.
_SANDBOXED = f"sandbox; {NOTHING_ALLOWED}; style-src 'unsafe-inline'; img-src data:"
_PDF = "application/pdf"
# Browsers show no PDF in a sandbox. Their viewers keep a PDF's scripts from our origin anyway.
_PDF_POLICY = "script-src 'none'; frame-ancestors 'none'"


def address_of(path: str) -> str:
    return PREFIX + quote(os.fsencode(path))


def path_of(address: str) -> str:
    return os.fsdecode(unquote_to_bytes(os.fsencode(address.removeprefix(PREFIX))))


def doc_at(index: "IndexReader", address: str) -> int | None:
    """The live document that has this address here."""
    path = path_of(address)
    for chunk, base in zip(index.chunks if path else (), index.bases, strict=False):
        for doc, each in enumerate(chunk.paths.all(), base):
            if each == path and index.live[doc]:
                return doc
    return None


def _served(hit: SearchHit) -> SearchHit:
    if hit.copies:
        hit = hit._replace(
            copies=tuple(
                each._replace(url=address_of(each.path), path="") if each.path else each
                for each in hit.copies
            )
        )
    if not hit.path:
        return hit
    address = address_of(hit.path)
    sections = tuple(each._replace(link=address + each.link.removeprefix(hit.url)) for each in hit.sections)
    return hit._replace(
        url=address, link=address + hit.link.removeprefix(hit.url), path="", sections=sections
    )


def as_served(results: SearchResults) -> SearchResults:
    """Local files under their addresses here: a page cannot link to file:, and real paths are private."""
    return results._replace(hits=[_served(hit) if hit.path or hit.copies else hit for hit in results.hits])


class _ExactFile(web.FileResponse):
    """aiohttp would rather send a NAME.gz beside the file, which is not an indexed document."""

    async def prepare(self, request: web.BaseRequest) -> AbstractStreamWriter | None:
        headers = [
            (name, value) for name, value in request.headers.items() if name.lower() != "accept-encoding"
        ]
        return await super().prepare(request.clone(headers=headers))


async def document(request: web.Request) -> web.StreamResponse:
    """An indexed file of a local folder."""
    path = path_of(request.rel_url.raw_path)
    file = await request.app[SERVICE].read(lambda searcher: searcher.index.local_file(path))
    if file is None:
        raise HttpError(404, "there is no such document in the index")
    from indexer.sources.files import CONTENT_TYPES  # loaded with the index by now

    kind = CONTENT_TYPES.get(PurePath(path).suffix.lower(), "text/plain")
    # Browsers detect the other encodings, but never this one.
    is_utf8 = kind.startswith("text/") and await asyncio.to_thread(lambda: reads_as_utf8(file.read_bytes()))
    headers = {
        "Content-Type": f"{kind}; charset=utf-8" if is_utf8 else kind,
        POLICY: _PDF_POLICY if kind == _PDF else _SANDBOXED,
        "X-DNS-Prefetch-Control": "off",
    }
    return _ExactFile(file, headers=headers)
