"""The fetcher protocol: one request in, one result out."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from crawler.http.response import FetchError, FetchResult
from crawler.http.routes import Route
from crawler.task import Cookies
from parser import MediaKind

#: Given the Content-Type and, once there is one, the body: its kind, or None if it is of no use.
ContentFilter = Callable[[str, bytes | None], MediaKind | None]


class FetchRequest(NamedTuple):
    route: Route
    url: str
    content_filter: ContentFilter
    headers: Mapping[str, str] | None = None
    cookies: Cookies = ()
    cut_at: int | None = None  # a longer body is cut there instead of refused


class Fetcher(Protocol):
    async def locate(self, route: Route) -> FetchError | None:
        """Update `route.addresses`: the target's, never a proxy's. Empty if only it knows them."""

    async def fetch(self, request: FetchRequest) -> FetchResult:
        """GET a URL at once, and follow no redirect. A remote failure is a result, never an exception."""
