"""The one way to a request: past the site's delay, and past whatever holds up the whole worker."""

import asyncio
from collections import deque
from time import monotonic

from crawler.policy.crawl_state import CrawlState
from crawler.politeness.hosts import Host
from crawler.politeness.parking import ParkReason
from crawler.write_buffer import WriteBuffer
from frontier import Lease

MAX_IN_FLIGHT = 1000
MAX_REST_S = 600.0  # a host that asks for a longer rest is parked until it is over

_TICKET_WAIT_S = 0.005


class RequestLimiter:
    """Between `enter` and `leave` a request holds a place at its site and, under a page limit, a ticket."""

    def __init__(self, state: CrawlState, lease: Lease, buffer: WriteBuffer) -> None:
        self._state = state
        self._lease = lease
        self._buffer = buffer
        self._line: deque[asyncio.Future[None]] = deque()  # requests that their site would take now
        self.closed = False
        self.in_flight = 0
        self.entered = 0
        self.page_quota = 0  # unused

    def is_open(self, now: float) -> bool:
        return (
            now < self._lease.valid_until
            and self._buffer.fullness < 2
            and self.in_flight < MAX_IN_FLIGHT
            and not (self.closed or self._state.paused)
            and (self.page_quota > 0 or self._state.rules.max_pages is None)
        )

    @property
    def counts_pages(self) -> bool:
        rules = self._state.rules
        return bool(rules.max_pages or rules.site_budget)

    @property
    def waiting(self) -> int:
        return len(self._line)

    def reconsider(self) -> None:
        """Wake as many waiting requests as can start."""
        if self._line and self.is_open(monotonic()):
            page_quota = self.page_quota if self._state.rules.max_pages else MAX_IN_FLIGHT
            for _ in range(min(len(self._line), page_quota, MAX_IN_FLIGHT - self.in_flight)):
                if not (turn := self._line.popleft()).done():
                    turn.set_result(None)

    def try_enter(self, host: Host) -> bool:
        site, now = host.site, monotonic()
        budget = None if host.is_guest else self._state.rules.site_budget
        if now < site.next_at or site.active >= site.concurrency or host.leaving is not None:
            return False
        if not self.is_open(now) or (budget and site.pages + site.active >= budget):
            return False
        site.begin(now)
        self.in_flight += 1
        self.entered += 1
        self.page_quota -= 1
        return True

    async def enter(self, host: Host) -> bool:
        """Wait for the host's turn. False means that the host is to be handed back instead."""
        site = host.site
        async with site.turn:
            while not self.try_enter(host):
                wait_s = site.next_at - monotonic()
                budget = None if host.is_guest else self._state.rules.site_budget
                if budget and site.pages >= budget:
                    host.park(ParkReason.LIMIT)
                elif wait_s > max(MAX_REST_S, site.gap_s):
                    host.park(ParkReason.FAILING, f"it asked for a rest of {wait_s / 60:,.0f} minutes")
                if host.leaving is not None or self.closed:
                    return False
                if wait_s > 0:
                    await asyncio.sleep(min(wait_s + 0.001, 1.0))
                elif site.active >= site.concurrency or (budget and site.pages + site.active >= budget):
                    site.freed.clear()
                    await site.freed.wait()
                elif not self.is_open(monotonic()):
                    await self._wait_for_change()
        return True

    def leave(self, host: Host) -> None:
        """The ticket is free again, unless `count_page` follows before anything else runs."""
        host.site.end(monotonic())
        self.page_quota += 1
        self.in_flight -= 1
        if self._line:
            asyncio.get_running_loop().call_soon(self.reconsider)

    def count_page(self, host: Host) -> None:
        host.site.pages += 1
        self.page_quota -= 1

    async def _wait_for_change(self) -> None:
        if self.page_quota <= 0 and self._buffer.records:
            self._buffer.send_within(_TICKET_WAIT_S)
        self._line.append(turn := asyncio.get_running_loop().create_future())
        await turn
