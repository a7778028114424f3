"""The request limiter: a site's delay and concurrency, its address's slots, page limits and back-pressure."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from math import inf
from typing import Protocol

from crawler.clock import Clock
from crawler.http.routes import Route
from crawler.policy.crawl_state import CrawlState
from crawler.politeness.addresses import (
    BOOK_AHEAD_S,
    COMMIT_MARGIN_S,
    SLOT_VALID_S,
    AddressSlots,
    Allowance,
    Deferral,
)
from crawler.politeness.health import HostHealth, Park, ParkReason
from crawler.politeness.throttle import SiteThrottle
from crawler.write_buffer import SYNC_EVERY_S, WriteBuffer
from frontier import Lease

MAX_IN_FLIGHT = 1000
MAX_REST_S = 600.0  # a host that asks for a longer rest is parked until it is over

_COMMIT_WAIT_S = 0.005

#: Looks up where a request will go. None: the look-up failed, so no server will be asked.
Locator = Callable[[], Awaitable[Route | None]]


class HostView(Protocol):
    """What may be read of a host outside the scheduler. Requests book their turns in its site's throttle."""

    @property
    def name(self) -> str: ...
    @property
    def site(self) -> SiteThrottle: ...
    @property
    def health(self) -> HostHealth: ...
    @property
    def is_active(self) -> bool: ...
    @property
    def counts_pages(self) -> bool: ...
    @property
    def may_be_deferred(self) -> bool: ...
    @property
    def lane(self) -> str: ...


class RequestLimiter:
    """Between `enter` and `leave` a request holds a place at its site, and a page of the worker's quota."""

    def __init__(
        self, state: CrawlState, lease: Lease, buffer: WriteBuffer, clock: Clock, resumed: bool = False
    ) -> None:
        self.state = state
        self.slots = AddressSlots(clock, resumed)
        self._lease, self._buffer, self._now = lease, buffer, clock.now
        self._line: deque[asyncio.Future[None]] = deque()  # requests that their site would take now
        self.closed = False
        self.in_flight = 0
        self.booking = 0  # requests that wait for a slot at their address, or for its time
        self.entered = 0
        self.page_quota = 0  # unused; it matters only under --max-pages
        self.parks_pages = False  # that limit is reached, and the crawl goes on with what counts as no page

    def is_open(self, now: float, needs_quota: bool = True) -> bool:
        return (
            now < self._lease.valid_until
            and self._buffer.fullness < 2
            and self.in_flight < MAX_IN_FLIGHT
            and not (self.closed or self.state.paused)
            and (self.page_quota > 0 or self.state.rules.max_pages is None or not needs_quota)
        )

    @property
    def counts_pages(self) -> bool:
        rules = self.state.rules
        return bool(rules.max_pages or rules.site_budget)

    @property
    def waiting(self) -> int:
        return len(self._line)

    def reconsider(self) -> None:
        """Wake as many waiting requests as can start."""
        if self._line and (self.parks_pages or self.is_open(self._now())):
            is_limited = self.state.rules.max_pages and not self.parks_pages
            page_quota = self.page_quota if is_limited else MAX_IN_FLIGHT
            for _ in range(min(len(self._line), page_quota, MAX_IN_FLIGHT - self.in_flight)):
                if not (turn := self._line.popleft()).done():
                    turn.set_result(None)

    def try_enter(self, host: HostView) -> bool:
        """Takes no slot, so a site with an `address_gap_s` must `enter`."""
        site, now = host.site, self._now()
        budget = host.counts_pages and self.state.rules.site_budget
        if now < site.next_at or site.active >= site.concurrency or not host.is_active:
            return False
        if not self.is_open(now, host.counts_pages) or (budget and site.pages + site.active >= budget):
            return False
        site.begin(now)
        self.in_flight += 1
        self.entered += 1
        self.page_quota -= 1
        return True

    async def enter(self, host: HostView, locate: Locator | None = None) -> bool | Park | Deferral:
        """Wait for the host's turn and, given `locate`, for a slot at its address.

        False means that the host or the worker is stopping, so nothing is asked.
        """
        site, allowance, slot_at = host.site, None, -inf
        async with site.turn:
            while True:
                now = self._now()
                lacks_slot = locate and now > slot_at + SLOT_VALID_S
                address_at = max(slot_at, allowance.next_at) if allowance else now
                if not lacks_slot and now >= address_at and self.try_enter(host):
                    if allowance:
                        allowance.begin(now)
                        if site.address_wait_s:
                            self.slots.waits[allowance.addresses[0]] += 1
                    return True
                wait_s, ahead_s = site.next_at - now, BOOK_AHEAD_S if lacks_slot else 0.0
                budget = host.counts_pages and self.state.rules.site_budget
                if budget and site.pages >= budget:
                    return Park(ParkReason.LIMIT)
                if self.parks_pages and host.counts_pages:
                    return Park(ParkReason.MAX_PAGES)
                if wait_s > max(MAX_REST_S, site.gap_s):
                    return Park(ParkReason.FAILING, f"it asked for a rest of {wait_s / 60:,.0f} minutes")
                if not host.is_active or self.closed:
                    return False
                if wait_s > ahead_s:
                    await asyncio.sleep(min(wait_s - ahead_s + 0.001, 1.0))
                elif site.active >= site.concurrency or (budget and site.pages + site.active >= budget):
                    site.freed.clear()
                    await site.freed.wait()
                elif wait_s <= 0 and not self.is_open(now, host.counts_pages):
                    # The line moves only as the quota allows.
                    is_in_line = host.counts_pages or not self.state.rules.max_pages
                    await (self._wait_for_change() if is_in_line else asyncio.sleep(SYNC_EVERY_S))
                elif not (locate and lacks_slot):
                    await asyncio.sleep(max(address_at - now, 0) + 0.001)
                elif route := await locate():
                    allowance = site.allowance = self.slots.allowance(route, site.address_gap_s)
                    if host.may_be_deferred and (deferral := allowance.deferral(self._now())):
                        return deferral
                    slot_at = await self._wait_for_slot(site, allowance)
                else:
                    locate = allowance = None

    def leave(self, host: HostView) -> None:
        """The page returns to the quota, unless `count_page` follows before anything else runs."""
        host.site.end(self._now())
        self._give_back_page()

    def _give_back_page(self) -> None:
        self.page_quota += 1
        self.in_flight -= 1
        if self._line:
            asyncio.get_running_loop().call_soon(self.reconsider)

    def stay(self, host: HostView) -> None:
        """Keep a response's place under the page limits while it is decided whether it counts as a page."""
        host.site.active += 1
        self.in_flight += 1
        self.page_quota -= 1

    def end_stay(self, host: HostView) -> None:
        """As `leave`, but the site's delay does not start again."""
        host.site.active -= 1
        host.site.freed.set()
        self._give_back_page()

    def count_page(self, host: HostView) -> None:
        host.site.pages += 1
        self.page_quota -= 1

    async def _wait_for_change(self) -> None:
        if self.page_quota <= 0 and self._buffer.records:
            self._buffer.send_within(_COMMIT_WAIT_S)
        self._line.append(turn := asyncio.get_running_loop().create_future())
        await turn

    async def _wait_for_slot(self, site: SiteThrottle, allowance: Allowance) -> float:
        now = self._now()
        ready_at = max(now, site.next_at)
        slot = self.slots.book(allowance, ready_at, is_quick=site.gap_s < BOOK_AHEAD_S)
        if not slot.done():
            needed_in_s = max(ready_at, allowance.leased_until) - now - COMMIT_MARGIN_S
            self._buffer.send_within(
                max(needed_in_s, site.gap_s / 4 if self.in_flight else 0, _COMMIT_WAIT_S)
            )
        self.booking += 1
        try:
            slot_at = await slot
            site.address_wait_s = 0.0
            if slot_at > max(ready_at, now := self._now()):
                site.address_wait_s = slot_at - ready_at
                await asyncio.sleep(slot_at - now)
        finally:
            self.booking -= 1
        return slot_at
