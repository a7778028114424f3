"""The fetcher protocol: one request in, one result out."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple, Protocol

from crawler.http.response import FetchError, FetchResult
from crawler.http.routes import Route
from parser import MediaKind

#: Given the Content-Type and, once there is one, the body: its kind, or None if it is of no use.
ContentFilter = Callable[[str, bytes | None], MediaKind | None]


class CookieUse(Enum):
    """What a request does with its site's jar."""

    NONE = auto()
    SEND = auto()  # its caller decides on the response's cookies
    RENEW = auto()  # the same, but those that the jar holds follow the response
    KEEP = auto()  # all the response's cookies enter the jar


class FormPost(NamedTuple):
    body: bytes  # URL-encoded, unless the request has a Content-Type
    referrer: str

    def __repr__(self) -> str:
        return f"FormPost(from {self.referrer})"


class FetchRequest(NamedTuple):
    route: Route
    url: str
    content_filter: ContentFilter
    headers: Mapping[str, str] | None = None
    cookies: CookieUse = CookieUse.SEND
    cut_at: int | None = None  # a longer body is cut there instead of refused
    post: FormPost | None = None
    method: str = ""  # set for a browser's request, which gets the body of any status

    def cookie_header(self, time: float) -> str:
        """To be read at the last moment, as a cookie may change while the request waits for its turn."""
        return "" if self.cookies is CookieUse.NONE else self.route.jar.header_for(self.url, time)


class Fetcher(Protocol):
    async def locate(self, route: Route) -> FetchError | None:
        """Update `route.addresses`: the target's, never a proxy's. Empty if only it knows them."""

    async def fetch(self, request: FetchRequest) -> FetchResult:
        """Ask at once, and follow no redirect. A remote failure is a result, never an exception."""
