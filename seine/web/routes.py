"""The routing table: each endpoint's form, response and required rights."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from seine.reports.url_lists import UrlList
from seine.web import documents, download, embedding
from seine.web.api import crawl, crawl_forms, instant, lists, orders, read, requests, responses, search
from seine.web.auth import sign_in
from seine.web.auth.access import Need
from seine.web.auth.seeded_origins import WIDGET_PATH
from seine.web.pages import dashboard, search_page, stored_page


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    need: Need
    handler: Callable[..., Awaitable[web.StreamResponse]]  # takes the request, and the form if there is one
    form: type[requests.Form] | None = None
    gives: Any = None  # the type of its JSON, or a media type
    is_search: bool = False


API = (
    Endpoint("GET", "/api/search", Need.SEARCH, search.search, requests.SearchForm, responses.Results, True),
    Endpoint("GET", "/api/suggest", Need.SEARCH, search.suggest, requests.SuggestForm, responses.Suggestions),
    Endpoint(
        "GET", WIDGET_PATH, Need.SEARCH, instant.instant, requests.InstantForm, responses.InstantResults, True
    ),
    Endpoint("GET", "/api/read", Need.SEARCH, read.read, requests.ReadForm, responses.PagePiece),
    Endpoint("GET", "/s", Need.SEARCH, search.any_word, requests.WordsForm, list[responses.WordHit], True),
    Endpoint("POST", "/search", Need.SEARCH, search.by_term, requests.TermForm, responses.TermResults, True),
    Endpoint("GET", "/documents/{path:.+}", Need.SEARCH, documents.document, gives="*/*"),
    Endpoint("GET", "/healthz", Need.NOTHING, search.health, gives=responses.Health),
    Endpoint("POST", "/crawl", Need.OPERATE, crawl.crawl, requests.CrawlForm, responses.CrawlAccepted),
    Endpoint("POST", "/api/pause", Need.OPERATE, crawl.pause, gives=responses.Paused),
    Endpoint("POST", "/api/resume", Need.OPERATE, crawl.resume, gives=responses.Paused),
    Endpoint("GET", "/api/status", Need.OPERATE, crawl.status, gives=responses.Status),
    Endpoint("GET", "/api/why", Need.OPERATE, crawl.why, requests.WhyForm, responses.Explanation),
    Endpoint("GET", "/api/sites", Need.OPERATE, lists.sites, crawl_forms.SitesForm, crawl_forms.SitesAnswer),
    Endpoint("GET", "/api/urls", Need.OPERATE, lists.urls, crawl_forms.ListForm, UrlList),
    Endpoint("GET", "/api/urls.csv", Need.OPERATE, lists.urls_as_csv, crawl_forms.WholeListForm, "text/csv"),
    Endpoint(
        "POST", "/api/refresh", Need.OPERATE, orders.refresh, crawl_forms.RefreshForm, crawl_forms.OrderTaken
    ),
    *(
        Endpoint(
            "POST",
            f"/api/{order.__name__}",
            Need.OPERATE,
            order,
            crawl_forms.RemoveForm if order is orders.remove else crawl_forms.SiteForm,
            crawl_forms.OrderTaken,
        )
        for order in (orders.retry, orders.accept, orders.remove, orders.block, orders.unblock)
    ),
    Endpoint("GET", "/metrics", Need.OPERATE, crawl.metrics, gives="text/plain"),
    # Chunks keep the earlier text of changed pages until they merge, and the manifest names local paths.
    Endpoint("GET", "/index.tar", Need.OPERATE, download.download, gives="application/x-tar"),
)

PAGES = (
    Endpoint("GET", "/", Need.SEARCH, search_page.search_page, requests.SearchPageForm, is_search=True),
    Endpoint("GET", "/stored", Need.SEARCH, stored_page.stored_page, requests.StoredPageForm),
    Endpoint("GET", "/dashboard", Need.OPERATE, dashboard.dashboard, crawl_forms.DashboardPageForm),
    Endpoint("GET", "/widget.js", Need.NOTHING, embedding.widget_script),
    Endpoint("GET", "/opensearch.xml", Need.NOTHING, embedding.opensearch_description),
    Endpoint(
        "GET", "/opensearch/suggestions", Need.SEARCH, embedding.opensearch_suggestions, requests.SuggestForm
    ),
    Endpoint("GET", "/sign-in", Need.NOTHING, sign_in.sign_in_page),
    Endpoint("POST", "/sign-in", Need.NOTHING, sign_in.sign_in),
    Endpoint("POST", "/sign-out", Need.NOTHING, sign_in.sign_out),
)
