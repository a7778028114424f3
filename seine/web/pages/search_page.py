"""The search page. It is rendered here alone: its script fetches it again and swaps in what changed."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from aiohttp import web

from querier import MAX_QUERY_CHARS, QueryError, SearchHit, SearchResults
from seine.web.api import requests
from seine.web.completion import completions_of, results_as_meant
from seine.web.documents import as_served
from seine.web.facets import MAX_VALUES, facet_counts
from seine.web.pages.highlight import Pieces, pieces_of
from seine.web.pages.rendering import frame_of, page_of
from seine.web.search_executor import load_of
from seine.web.service import SERVICE, Service

if TYPE_CHECKING:
    from querier import Searcher

PER_PAGE = 10
_COMPLETIONS = 6


@dataclass(frozen=True)
class _Shown:
    hit: SearchHit
    title: Pieces
    snippet: Pieces


def page_numbers(current: int, last: int) -> list[int | None]:
    """The first page, the last, and those around this one. None is a gap."""
    middle = min(max(current, 3), last - 2)
    wanted = sorted({1, last, *range(max(1, middle - 1), min(last, middle + 1) + 1), min(current, last)})
    numbers: list[int | None] = []
    for before, number in zip([0, *wanted], wanted, strict=False):
        numbers += (
            [number] if number == before + 1 else [before + 1 if number == before + 2 else None, number]
        )
    return numbers


def _answer(searcher: "Searcher", form: requests.SearchPageForm) -> dict[str, Any]:
    options: dict[str, Any] = {"limit": PER_PAGE, "match": form.match, **form.filters()}

    def search(query: str, page: int = form.page) -> SearchResults:
        return searcher.search(query, offset=(page - 1) * PER_PAGE, **options)

    completions = completions_of(searcher, form.q, _COMPLETIONS) if form.typing else []
    if form.as_typed:
        results = search(form.q)
    else:
        results = results_as_meant(form.q, search, lambda: completions or completions_of(searcher, form.q, 1))
    last_page = max(1, -(-min(results.total, requests.MAX_OFFSET) // PER_PAGE))
    if form.page > last_page:
        results = search(results.query, last_page)
    mark, page = searcher.marker(results.query), min(form.page, last_page)
    return {
        "results": results,
        "is_replaced": results.query.casefold() != form.q.casefold(),
        "hits": [
            _Shown(
                hit,
                pieces_of(hit.title, mark(hit.title)),
                pieces_of(hit.snippet or hit.description, hit.marks),
            )
            for hit in as_served(results).hits
        ],
        "completions": [text for text in completions if text.casefold() != form.q.casefold()],
        "facets": facet_counts(searcher, results, options),
        "chosen": {name: searcher.filter_value(name, value) for name, value in form.filters().items()},
        "has_dates": bool(searcher.index.published.any()),
        "wider": searcher.count_wider(results, **options),
        "page": page,
        "last_page": last_page,
        "page_numbers": page_numbers(page, last_page),
    }


def _index_values(searcher: "Searcher", form: requests.SearchPageForm) -> dict[str, Any]:
    sites = searcher.sites()
    values = {
        "pages": searcher.pages,
        "site_total": len(sites),
        "sites": list(islice(sites.items(), MAX_VALUES)),
    }
    try:
        return values | (_answer(searcher, form) if form.q.strip() and searcher.pages else {})
    except QueryError as error:
        return values | {"problem": str(error)}


async def _is_first_index_coming(service: Service) -> bool:
    searcher = service.index.searcher
    if not searcher or searcher.pages or not service.jobs.is_following:
        return False
    return not searcher.index.built or bool((await service.monitor.status()).pages)


async def search_page(request: web.Request, form: requests.SearchPageForm) -> web.Response:
    service = request.app[SERVICE]
    values: dict[str, Any] = frame_of(request) | {
        "form": form,
        "max_typed": MAX_QUERY_CHARS + 1,  # enough to be told of the limit, and it still fits in an address
        "state": service.index.state,
        "is_growing": service.monitor.is_crawling or service.jobs.wants_crawl,
        "may_change": service.monitor.was_crawling_lately or service.jobs.wants_crawl,
        "is_indexing": await _is_first_index_coming(service),
        "has_egg": form.q.strip(' "').casefold().split() == ["team", "socket"],
        "pages": 0,
        "site_total": 0,
        "sites": [],
        "completions": [],
        "results": None,
        "problem": "",
    }
    if service.index.state != "ok":
        return page_of("search.html", values, 503 if service.index.state == "failing" else 200)

    def job(searcher: "Searcher") -> tuple[SearchResults | None, web.Response]:
        found = _index_values(searcher, form)
        return found.get("results"), page_of(
            "search.html", values | found, 400 if "problem" in found else 200
        )

    results, response = await service.read(job, load_of(form.q, form.page * PER_PAGE))
    if service.recorder and results and form.page == 1 and not form.again:
        service.recorder.note(form.q, is_empty=not results.total, is_typing=form.typing)
    return response
