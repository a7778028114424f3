"""The API endpoint behind the widget: results for half-typed text, by page and section, ready to show."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from aiohttp import web
from pydantic_core import to_json

from querier import SearchHit
from seine.searching.titles import name_in
from seine.web.api import requests
from seine.web.api.errors import json_reply
from seine.web.completion import completions_of, results_as_meant
from seine.web.documents import as_served
from seine.web.pages.highlight import Pieces, pieces_of
from seine.web.pages.rendering import address, href
from seine.web.search_executor import load_of
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from querier import Searcher
    from querier.present.highlighter import Highlighter

_SITE_NAME = re.compile(r" [—–|·:»-]+ (?:(?! [—–|·:»-]+ ).)+$")


def _short_titles(hits: Sequence[SearchHit]) -> list[str]:
    """Without an ending such as " — Acme 2.1 documentation", where several have it."""
    titles = [hit.title or name_in(hit.url) for hit in hits]
    endings = [found[0] if (found := _SITE_NAME.search(title)) else "" for title in titles]
    return [
        title.removesuffix(ending) if endings.count(ending) > 1 else title
        for title, ending in zip(titles, endings, strict=True)
    ]


def _snippet_under(heading: str, hit: SearchHit) -> Pieces:
    """The snippet may begin with the heading, which is shown above it already."""
    text = hit.snippet or hit.description
    cut = len(heading) + 1 if text.startswith(f"{heading} ") else 0
    return pieces_of(text[cut:], [(start - cut, end - cut) for start, end in hit.marks if start >= cut])


def _page(hit: SearchHit, title: str, mark: "Highlighter") -> dict[str, Any]:
    """The best section comes first, and has the snippet."""
    best = (hit.heading or title, hit.link, _snippet_under(hit.heading or title, hit))
    others: list[tuple[str, str, Pieces]] = [
        (heading, link, []) for heading, link in hit.sections if href(link)
    ]
    return {
        "title": title,
        "sections": [
            {
                "heading": pieces_of(heading, mark(heading)),
                "link": href(link) or address("stored", url=hit.url),
                "snippet": snippet,
            }
            for heading, link, snippet in (best, *others)
        ],
    }


async def instant(request: web.Request, form: requests.InstantForm) -> web.Response:
    """Search for text that is still being typed, as the search page does."""
    service = request.app[SERVICE]
    origin = await service.origins.confinement_of(request)

    def job(searcher: "Searcher") -> tuple[int, bytes]:
        options: dict[str, Any] = {"limit": form.limit, "offset": form.offset, **form.filters()}
        search = partial(searcher.search, **options)
        results = results_as_meant(form.q, search, partial(completions_of, searcher, form.q, 1))
        mark = searcher.marker(results.query)
        fields = {name: getattr(results, name) for name in ("query", "total", "estimated", "relaxed")}
        hits = as_served(results).hits
        pages = [_page(hit, title, mark) for hit, title in zip(hits, _short_titles(hits), strict=True)]
        return results.total, to_json(fields | {"pages": pages})

    total, body = await service.read(job, load_of(form.q, form.offset + form.limit), origin)
    if service.recorder and not form.offset:
        service.recorder.note(form.q, is_empty=not total, is_typing=True, origin=origin)
    return json_reply(body)
