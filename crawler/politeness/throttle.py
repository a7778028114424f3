"""Per-site throttling: delay, Crawl-delay, concurrency and slow-down. Times are monotonic, and passed in."""

import asyncio
from dataclasses import dataclass, field

from crawler.politeness.addresses import Allowance

_FIRST_SLOWDOWN_S = 0.1
_MAX_SLOWDOWN = 8  # times the delay
_RECOVERY = 0.8  # each good answer leaves this much of a slowdown
_SLOW_ANSWER_S = 2.0  # a healthy server answers sooner, from any continent
_MAX_SLOW_PAUSE_S = 30.0  # on top of the delay; Heritrix's longest pause


@dataclass(eq=False)
class SiteThrottle:
    """Hosts that share a delay and a page budget.

    No request starts before `next_at`, which only ever moves forward: by `gap_s` when a request starts and
    again when it ends, and further when the server asks for a rest.
    """

    name: str
    delay_s: float
    per_host: int
    address_gap_s: float = 0.0  # how much of its address's time a request takes; 0 without that limit
    allowance: Allowance | None = None  # of the address that was last asked
    address_wait_s: float = 0.0  # how long that held up the last request
    crawl_delay_s: float = 0.0  # the longest of `crawl_delays_s`
    crawl_delays_s: dict[str, float] = field(default_factory=dict)  # by origin; by host if taken over
    slowdown_s: float = 0.0  # a longer delay, since the server said that it is overloaded
    answer_s: float = 0.0  # a moving mean of how long its answers take
    slow_pause_s: float = 0.0  # a longer delay, since they take long
    next_at: float = 0.0
    active: int = 0  # requests in flight
    pages: int = 0  # stored in this generation
    held_hosts: int = 0
    backed_off_until: float = 0.0  # the part of `next_at` that the server asked for
    twin: "SiteThrottle | None" = None  # see `without_delay`
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # requests that must wait do so in line
    freed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def gap_s(self) -> float:
        return max(self.delay_s, self.crawl_delay_s, self.slowdown_s, self.slow_pause_s)

    @property
    def concurrency(self) -> int:
        return 1 if self.crawl_delay_s or self.slowdown_s else self.per_host

    def rest(self, now: float, seconds: float) -> None:
        self.next_at = max(self.next_at, now + seconds)

    def back_off(self, now: float, seconds: float) -> None:
        for each in filter(None, (self, self.twin)):
            each.backed_off_until = max(each.backed_off_until, now + seconds)
            each.rest(now, seconds)

    def without_delay(self) -> "SiteThrottle":
        """A throttle for the requests of rendered pages. The two share their concurrency and back-offs."""
        if self.twin is None:
            self.twin = SiteThrottle(self.name, 0.0, self.per_host, self.address_gap_s, twin=self)
            self.twin.active, self.twin.freed = self.active, self.freed
            self.twin.next_at = self.backed_off_until
        return self.twin

    def begin(self, now: float) -> None:
        self.active += 1
        if self.twin:
            self.twin.active += 1
        self.rest(now, self.gap_s)

    def end(self, now: float) -> None:
        self.active -= 1
        if self.twin:
            self.twin.active -= 1
        self.rest(now, self.gap_s)
        self.freed.set()

    def note_answer(self, now: float, took_s: float) -> None:
        """A slow server gets one delay for each second that it takes to answer."""
        self.answer_s += (took_s - self.answer_s) / 2
        self.slow_pause_s = 0.0
        if self.answer_s > _SLOW_ANSWER_S:
            self.slow_pause_s = min(self.delay_s * self.answer_s, self.delay_s + _MAX_SLOW_PAUSE_S)
            self.rest(now, self.slow_pause_s)

    def set_crawl_delay(self, source: str, seconds: float) -> None:
        self.crawl_delays_s.pop(source, None)
        if seconds:
            self.crawl_delays_s[source] = seconds
        self.crawl_delay_s = max(self.crawl_delays_s.values(), default=0.0)

    def take_over(self, host: str, wait_s: float, crawl_delay_s: float, now: float) -> None:
        """Go by what the host told an earlier owner, until its robots.txt is read again."""
        self.back_off(now, wait_s)
        if crawl_delay_s > self.crawl_delay_s:
            self.rest(now, crawl_delay_s)
        if crawl_delay_s:
            self.set_crawl_delay(host, crawl_delay_s)

    def slow_down(self) -> None:
        most_s = _MAX_SLOWDOWN * max(self.delay_s, self.crawl_delay_s, 0.5)
        self.slowdown_s = min(most_s, max(2 * self.gap_s, _FIRST_SLOWDOWN_S))

    def recover(self) -> None:
        eased = self.slowdown_s * _RECOVERY
        self.slowdown_s = eased if eased > max(self.delay_s, _FIRST_SLOWDOWN_S / 10) else 0.0
