"""Loading robots.txt through redirects and retries, by RFC 9309 2.3. It doubles as a host's health check."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

from crawler.http.fetcher import CookieUse, FetchRequest
from crawler.http.response import REDIRECTS, ErrorKind, FetchError, FetchResult, Response, RobotsFile
from crawler.http.routes import Route
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.limiter import HostView
from crawler.processing.redirects import location_of
from crawler.robots.remote import RemoteRobotsFetches, RobotsResult
from crawler.task import CrawlTask
from parser import MediaKind, host_of

#: Makes one hop's request in its host's turn. None: not now.
FetchHop = Callable[[CrawlTask], Awaitable[FetchResult | None]]

MAX_ROBOTS_REDIRECTS = 5  # 2.3.1.2


def robots_request(route: Route, hop: CrawlTask) -> FetchRequest:
    return FetchRequest(
        route, hop.url, lambda *_: MediaKind.TEXT, None, CookieUse.KEEP, RobotsRules.MAX_BYTES + 1
    )


def _next_hop(hop: CrawlTask, response: Response) -> CrawlTask | None:
    if response.status not in REDIRECTS or (target := location_of(hop.url, response)) is None:
        return None
    sets_cookie = bool(response.headers.get(b"set-cookie"))
    onward = hop._replace(url=target, cookie_hops=hop.cookie_hops + sets_cookie)
    return None if onward == hop else onward


class RobotsLoader:
    def __init__(self, remote: RemoteRobotsFetches) -> None:
        self._remote = remote

    async def load(self, url: str, host: HostView, fetch: FetchHop, scheme_is_guess: bool) -> RobotsResult:
        """If the scheme is a guess, one refusal of HTTPS is answer enough."""
        for tries in count(1):
            result = await self.follow(url, MAX_ROBOTS_REDIRECTS, fetch)
            if (
                not isinstance(result, FetchError)
                or result.kind in (ErrorKind.HOPELESS, ErrorKind.FINAL)
                or (scheme_is_guess and result.may_lack_https)
                or max(tries, host.health.failures) >= host.health.max_tries
            ):
                break
            if result.kind is ErrorKind.URL:
                await asyncio.sleep(tries)
        return result

    async def follow(self, url: str, redirects_left: int, fetch: FetchHop) -> RobotsResult:
        """A redirect may lead anywhere. Each hop waits for its own host, and passes the address guard."""
        hop = CrawlTask(url, 0, 0, 0)
        while self._remote.owns(host_of(hop.url)):
            if not isinstance(result := await fetch(hop), Response):
                return result
            if not (redirects_left and (onward := _next_hop(hop, result))):
                return RobotsFile(result.status, result.header_block, result.body)
            hop, redirects_left = onward, redirects_left - 1
        return await self._remote.ask(hop.url, redirects_left)
