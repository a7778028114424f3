"""API endpoints for search and suggestions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from aiohttp import web
from msgspec.json import encode

from querier import Match, Rank, Syntax
from seine.web.api import requests
from seine.web.api.errors import HttpError, json_reply
from seine.web.completion import completions_of
from seine.web.documents import as_served
from seine.web.facets import facet_counts
from seine.web.search_executor import QueryCost, load_of
from seine.web.service import SERVICE

if TYPE_CHECKING:
    from querier import Searcher


async def _cached(
    request: web.Request,
    form: requests.Form,
    job: "Callable[[Searcher], object]",
    load: QueryCost,
    origin: str = "",
) -> bytes:
    """The JSON of what the job gives, from the shared cache if it is there."""
    service = request.app[SERVICE]
    cache, key = service.cache, ""
    if cache.is_usable:
        key = origin + type(form).__name__ + form.model_dump_json()
        found = await cache.get((await service.searcher(origin)).version + key)
        service.metrics.cache.labels("miss" if found is None else "hit").inc()
        if found is not None:
            return found
    version, body = await service.read(
        lambda searcher: (searcher.version, encode(job(searcher))), load, origin
    )
    if key:
        cache.put(version + key, body)
    return body


def _warned(request: web.Request, form: requests.Form, body: bytes) -> web.Response:
    """A JSON object, with `warnings` if there are any. They are this request's, so no cache has them."""
    if warnings := requests.warnings_about(request, form):
        body = b'%s,"warnings":%s}' % (body[:-1], encode(warnings))
    return json_reply(body)


async def search(request: web.Request, form: requests.SearchForm) -> web.Response:
    """Search the index."""

    def job(searcher: "Searcher") -> object:
        options = vars(form).copy()
        query, counts = options.pop("q"), options.pop("counts")
        results = searcher.search(query, **options)
        fields = as_served(results).as_json()
        return fields | {"counts": facet_counts(searcher, results, options)} if counts else fields

    service = request.app[SERVICE]
    origin = await service.origins.confinement_of(request)
    body = await _cached(request, form, job, load_of(form.q, form.offset + form.limit, form.partial), origin)
    if service.recorder and form.limit and not form.offset:
        service.recorder.note(form.q, is_empty=b'"hits":[]' in body, is_typing=form.partial, origin=origin)
    return _warned(request, form, body)


async def suggest(request: web.Request, form: requests.SuggestForm) -> web.Response:
    """Complete the last word, and correct the spelling if it cannot be completed."""

    def job(searcher: "Searcher") -> object:
        completions = completions_of(searcher, form.q, form.limit)
        correction = None if completions else searcher.correct(form.q)
        return {"query": form.q, "suggestions": completions, "correction": correction}

    service = request.app[SERVICE]
    origin = await service.origins.confinement_of(request)
    return _warned(request, form, encode(await service.read(job, load_of(form.q), origin)))


async def any_word(request: web.Request, form: requests.WordsForm) -> web.Response:
    """The pages with any of the words, ranked by `weighted`."""

    def job(searcher: "Searcher") -> object:
        results = searcher.search(
            form.word, limit=form.limit, match=Match.ANY, syntax=Syntax.WORDS, rank=Rank.WEIGHTED
        )
        return [
            {"title": hit.title, "desc": hit.description or hit.snippet, "url": hit.url}
            for hit in as_served(results).hits
        ]

    return json_reply(await _cached(request, form, job, load_of(form.word, form.limit)))


async def by_term(request: web.Request, form: requests.TermForm) -> web.Response:
    """The pages for a query, ranked by `tfidf`; 404 if there is none."""

    def job(searcher: "Searcher") -> object:
        results = as_served(searcher.search(form.term, limit=form.limit, rank=Rank.TFIDF))
        hits = [
            {
                "URL": hit.url,
                "TITLE": hit.title,
                "DESCRIPTION": hit.description or hit.snippet,
                "TFIDF": hit.score,
            }
            for hit in results.hits
        ]
        return {"HITS": hits, "TERM": form.term} if results.total else None

    body = await _cached(request, form, job, load_of(form.term, form.limit))
    if body == b"null":
        raise HttpError(404, "No results found")
    return json_reply(body)


async def health(request: web.Request) -> web.Response:
    """Whether the server is up. While it is `starting`, searches wait."""
    state = request.app[SERVICE].index.state
    return json_reply({"status": state}, 503 if state == "failing" else 200)
