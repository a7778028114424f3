"""Every address of the server, with what it takes, what it gives and who may use it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from seine.web import (
    crawl_api,
    dashboard,
    documents,
    download,
    forms,
    search_api,
    search_page,
    shapes,
    signing_in,
    stored_page,
)
from seine.web.access import Need


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    need: Need
    handler: Callable[..., Awaitable[web.StreamResponse]]  # takes the request, and the form if there is one
    form: type[forms.Form] | None = None
    gives: Any = None  # the type of its JSON, or a media type
    is_search: bool = False


API = (
    Route("GET", "/api/search", Need.SEARCH, search_api.search, forms.Search, shapes.Results, True),
    Route("GET", "/api/suggest", Need.SEARCH, search_api.suggest, forms.Suggest, shapes.Suggestions),
    Route("GET", "/s", Need.SEARCH, search_api.any_word, forms.Words, list[shapes.WordHit], True),
    Route("POST", "/search", Need.SEARCH, search_api.by_term, forms.Term, shapes.TermResults, True),
    Route("GET", "/documents/{path:.+}", Need.SEARCH, documents.document, gives="*/*"),
    Route("GET", "/healthz", Need.NOTHING, search_api.health, gives=shapes.Health),
    Route("POST", "/crawl", Need.OPERATE, crawl_api.crawl, forms.Crawl, shapes.CrawlAccepted),
    Route("POST", "/api/pause", Need.OPERATE, crawl_api.pause, gives=shapes.Paused),
    Route("POST", "/api/resume", Need.OPERATE, crawl_api.resume, gives=shapes.Paused),
    Route("GET", "/api/status", Need.OPERATE, crawl_api.status, gives=shapes.Status),
    Route("GET", "/api/why", Need.OPERATE, crawl_api.why, forms.Why, shapes.Explanation),
    Route("GET", "/metrics", Need.OPERATE, crawl_api.metrics, gives="text/plain"),
    # Chunks keep the earlier text of changed pages until they merge, and the manifest names local paths.
    Route("GET", "/index.tar", Need.OPERATE, download.download, gives="application/x-tar"),
)

PAGES = (
    Route("GET", "/", Need.SEARCH, search_page.search_page, forms.Page, is_search=True),
    Route("GET", "/stored", Need.SEARCH, stored_page.stored_page, forms.Stored),
    Route("GET", "/dashboard", Need.OPERATE, dashboard.dashboard, forms.Dashboard),
    Route("POST", "/sign-in", Need.NOTHING, signing_in.sign_in),
    Route("POST", "/sign-out", Need.NOTHING, signing_in.sign_out),
)
