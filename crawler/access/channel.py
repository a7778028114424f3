"""The channel protocol: what a cookie or login session may do with a host."""

from collections.abc import Awaitable, Sequence
from typing import Protocol

from crawler.http.fetcher import CookieUse, FetchRequest, FormPost
from crawler.http.response import FetchResult
from crawler.politeness.health import Park


class HostChannel(Protocol):
    """A result of None means that nothing was asked, as the host or the worker is stopping."""

    @property
    def entry_urls(self) -> Sequence[str]:
        """What this or an earlier owner of the host has remembered."""

    def remember(self, url: str) -> None:
        """Log a URL that the host's next owner must ask for before any page."""

    def covers(self, url: str) -> bool:
        """Whether the crawl's scope allows a request for it."""

    def send(self, request: FetchRequest) -> Awaitable[FetchResult | None]:
        """Make a visit's own request."""

    async def ask(self, url: str, cookies: CookieUse, post: FormPost | None = None) -> FetchResult | None:
        """Make a request to the same host that is no visit, past its robots.txt like any other."""

    def park(self, park: Park) -> None: ...
