"""Requests to a host for the robots.txt of another, which redirects to it.

They keep the site's pace. They have no part in the crawl of its pages: that it is over its page limit, or is
giving way to other hosts, must not keep anyone's rules from being read. So each such host has a `Host` apart.
"""

import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from time import monotonic

from checkpoint import Outcome
from crawler.http.response import ErrorKind, FetchError, FetchResult, Response
from crawler.policy.crawl_state import CrawlState
from crawler.politeness.hosts import FAILURES_OF_A_KNOWN_HOST, Host, SiteThrottle
from crawler.politeness.limiter import MAX_REST_S
from crawler.politeness.parking import ParkReason
from crawler.processing.redirects import Cookies
from crawler.task import CrawlTask

_REMEMBERED_HOSTS = 2000
_REMEMBERED_RESPONSES = 64  # of up to 500 KB
_RESPONSE_VALID_S = 60.0  # thousands of hosts may lead to one file

#: When a host may next be asked, in Unix time, and its Crawl-delay, as any earlier owner noted them.
NoteReader = Callable[[str], Awaitable[tuple[float, float]]]
Request = Callable[[Host, CrawlTask], Awaitable[FetchResult | None]]


class RedirectTargets:
    def __init__(
        self, state: CrawlState, site_of: Callable[[str], SiteThrottle], note_of: NoteReader
    ) -> None:
        self._state, self._site_of, self._note_of = state, site_of, note_of
        self._hosts: OrderedDict[str, Host] = OrderedDict()
        self._responses: OrderedDict[tuple[str, Cookies], tuple[Response, float]] = OrderedDict()

    async def fetch(self, name: str, hop: CrawlTask, request: Request) -> FetchResult | None:
        """None: not now, as the worker is stopping or the line for this host is too long."""
        if response := self._recall(hop):
            return response
        host = self._host_named(name)
        if host.lanes * host.site.gap_s > MAX_REST_S:
            return None
        host.lanes += 1
        try:
            async with host.robots_turn:
                return self._recall(hop) or await self._in_turn(host, hop, request)
        finally:
            host.lanes -= 1

    def obey_orders(self) -> None:
        self._responses.clear()
        for host in self._hosts.values():
            host.origins.clear()  # whom to trust may have changed
            if self._state.blocked.covers_host(host.name):
                host.park(ParkReason.BLOCKED)

    async def _in_turn(self, host: Host, hop: CrawlTask, request: Request) -> FetchResult | None:
        if not host.served:
            not_before, crawl_delay_s = await self._note_of(host.name)
            host.site.take_note(host.name, not_before - time.time(), crawl_delay_s, monotonic())
        host.served, host.leaving = host.served + 1, None
        if self._state.blocked.covers_host(host.name):
            host.park(ParkReason.BLOCKED)
        elif host.failures >= FAILURES_OF_A_KNOWN_HOST and monotonic() < host.site.next_at:
            host.park(ParkReason.FAILING)
        reply = None if host.leaving else await request(host, hop)
        if reply is None and host.leaving:
            detail = f"robots.txt redirects to {host.name}, which is {host.leaving.partition(' ')[0]}"
            return FetchError(Outcome.NETWORK_ERROR, detail, ErrorKind.FINAL)
        if isinstance(reply, Response):
            self._responses[hop.url, hop.cookies] = reply, monotonic() + _RESPONSE_VALID_S
            if len(self._responses) > _REMEMBERED_RESPONSES:
                self._responses.popitem(last=False)
        return reply

    def _recall(self, hop: CrawlTask) -> Response | None:
        response, expires_at = self._responses.get((hop.url, hop.cookies), (None, 0.0))
        return response if monotonic() < expires_at else None

    def _host_named(self, name: str) -> Host:
        if (host := self._hosts.get(name)) is None:
            host = self._hosts[name] = Host(name, self._site_of(name), is_guest=True)
        self._hosts.move_to_end(name)
        if len(self._hosts) > _REMEMBERED_HOSTS:
            _, oldest = self._hosts.popitem(last=False)
            if oldest.lanes or monotonic() < oldest.site.next_at:
                self._hosts[oldest.name] = oldest
        return host
