"""Scheduling requests to the hosts that other hosts' robots.txt files redirect to.

They keep the site's pace, but have no part in the crawl of its pages: that it is over its page limit, or is
giving way to other hosts, must not keep anyone's rules from being read. So each has a `Host` apart.
"""

from collections import OrderedDict
from collections.abc import Awaitable, Callable

from checkpoint import Outcome
from crawler.clock import Clock
from crawler.http.fetcher import FetchRequest
from crawler.http.response import ErrorKind, FetchError, FetchResult, Response
from crawler.politeness.health import TRIES_OF_A_KNOWN_HOST, Park, ParkReason
from crawler.politeness.limiter import MAX_REST_S
from crawler.robots.loader import robots_request
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.hosts import Host, HostState
from crawler.task import CrawlTask
from parser import host_of

_REMEMBERED_HOSTS = 2000
_REMEMBERED_RESPONSES = 64  # of up to 500 KB
_RESPONSE_VALID_S = 60.0  # thousands of hosts may lead to one file

#: When a host may next be asked, in Unix time, and its Crawl-delay, as any earlier owner logged them.
PolitenessReader = Callable[[str], Awaitable[tuple[float, float]]]


class RedirectTargets:
    def __init__(
        self,
        pool: HostPool,
        request: Callable[[Host, FetchRequest], Awaitable[FetchResult | None]],
        politeness_of: PolitenessReader,
        clock: Clock,
    ) -> None:
        self._pool, self._request, self._politeness_of, self._clock = pool, request, politeness_of, clock
        self._hosts: OrderedDict[str, Host] = OrderedDict()
        self._responses: OrderedDict[tuple[str, int], tuple[Response, float]] = OrderedDict()

    async def fetch(self, hop: CrawlTask) -> FetchResult | None:
        """None: not now, as the worker is stopping or the line for this host is too long."""
        if response := self._cached(hop):
            return response
        host = self._remember(host_of(hop.url))
        if host.queue.consumers * host.site.gap_s > MAX_REST_S:
            return None
        host.queue.consumers += 1
        try:
            async with host.robots_lock:
                return self._cached(hop) or await self._in_turn(host, hop)
        finally:
            host.queue.consumers -= 1

    def reconfigure(self) -> None:
        self._responses.clear()
        for host in self._hosts.values():
            host.origins.clear()  # whom to trust may have changed
            if self._pool.state.blocked.covers_host(host.name):
                host.park(Park(ParkReason.BLOCKED))

    async def _in_turn(self, host: Host, hop: CrawlTask) -> FetchResult | None:
        now, unix_time = self._clock
        if not host.queue.served:
            not_before, crawl_delay_s = await self._politeness_of(host.name)
            host.site.take_over(host.name, not_before - unix_time(), crawl_delay_s, now())
        host.queue.served += 1
        host.state, host.parked_for, result = HostState.ACTIVE, None, None
        if self._pool.state.blocked.covers_host(host.name):
            host.park(Park(ParkReason.BLOCKED))
        elif host.health.failures >= TRIES_OF_A_KNOWN_HOST and now() < host.site.next_at:
            host.park(Park(ParkReason.FAILING))
        else:
            result = await self._request(host, robots_request(self._pool.origin(host, hop.url).route, hop))
        if result is None and host.parked_for:
            detail = f"robots.txt redirects to {host.name}, which is {host.parked_for.reason}"
            return FetchError(Outcome.NETWORK_ERROR, detail, ErrorKind.FINAL)
        if isinstance(result, Response):
            self._responses[hop.url, hop.cookie_hops] = result, now() + _RESPONSE_VALID_S
            if len(self._responses) > _REMEMBERED_RESPONSES:
                self._responses.popitem(last=False)
        return result

    def _cached(self, hop: CrawlTask) -> Response | None:
        response, expires_at = self._responses.get((hop.url, hop.cookie_hops), (None, 0.0))
        return response if self._clock.now() < expires_at else None

    def _remember(self, name: str) -> Host:
        if (host := self._hosts.get(name)) is None:
            host = self._hosts[name] = Host(name, self._pool.site_of(name), counts_pages=False)
        self._hosts.move_to_end(name)
        if len(self._hosts) > _REMEMBERED_HOSTS:
            _, oldest = self._hosts.popitem(last=False)
            if oldest.queue.consumers or self._clock.now() < oldest.site.next_at:
                self._hosts[oldest.name] = oldest
        return host
