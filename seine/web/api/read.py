"""The API endpoint that reads a page as Markdown."""

from typing import TYPE_CHECKING

from aiohttp import web

from seine.web.api import requests
from seine.web.api.errors import HttpError, json_reply
from seine.web.documents import PREFIX, address_of, doc_at
from seine.web.search_executor import QueryCost
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from querier import Searcher


async def read(request: web.Request, form: requests.ReadForm) -> web.Response:
    """Read a page, or one section, as Markdown."""
    service = request.app[SERVICE]

    def job(searcher: "Searcher") -> object:
        from seine.reading.reader import Unreadable

        index, (address, mark, fragment) = searcher.index, form.url.partition("#")
        # The real path of a local file is private, in a question as in an answer.
        doc = doc_at(index, address) if address.startswith(PREFIX) else None
        url = form.url if doc is None else index.url(doc) + mark + fragment
        if doc is None and url.strip().startswith("file:"):
            raise HttpError(404, f"a local file goes by its address under {PREFIX}")
        try:
            piece = service.reader.read(index, url, form.section, form.offset, form.max_chars)
        except Unreadable as refusal:
            raise HttpError(404, str(refusal)) from None
        return piece if doc is None else piece | {"url": address_of(index.local_path(doc))}

    return json_reply(await service.read(job, QueryCost.MEDIUM))
