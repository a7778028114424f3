"""What a worker knows of the hosts that it owns. Times are monotonic, and are passed in."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from crawler.http.response import FetchError
from crawler.http.routes import Route
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.parking import ParkReason
from crawler.task import CrawlTask

FAILURES_OF_A_KNOWN_HOST = 5  # in a row, before it counts as down: 15 s of back-offs

_MAX_BACKOFF_S = 16.0
_FIRST_SLOWDOWN_S = 0.1
_MAX_SLOWDOWN = 8  # times the delay
_PUT_OFF_S = 2.0, 300.0  # first and longest
_RECOVERY = 0.8  # each good answer leaves this much of a slowdown


@dataclass(eq=False)
class SiteThrottle:
    """Hosts that share a delay and a page budget.

    No request starts before `next_at`, which only ever moves forward: by `gap_s` when a request starts and
    again when it ends, and further when the server asks for a rest.
    """

    name: str
    delay_s: float
    per_host: int
    crawl_delay_s: float = 0.0  # the longest of `crawl_delays_s`
    crawl_delays_s: dict[str, float] = field(default_factory=dict)  # by origin; by host if from a note
    slowdown_s: float = 0.0  # a longer delay, since the server said that it is overloaded
    next_at: float = 0.0
    active: int = 0  # requests in flight
    pages: int = 0  # stored in this generation
    held_hosts: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # requests that must wait do so in line
    freed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def gap_s(self) -> float:
        return max(self.delay_s, self.crawl_delay_s, self.slowdown_s)

    @property
    def concurrency(self) -> int:
        return 1 if self.crawl_delay_s or self.slowdown_s else self.per_host

    def rest(self, now: float, seconds: float) -> None:
        self.next_at = max(self.next_at, now + seconds)

    def begin(self, now: float) -> None:
        self.active += 1
        self.rest(now, self.gap_s)

    def end(self, now: float) -> None:
        self.active -= 1
        self.rest(now, self.gap_s)
        self.freed.set()

    def set_crawl_delay(self, source: str, seconds: float) -> None:
        self.crawl_delays_s.pop(source, None)
        if seconds:
            self.crawl_delays_s[source] = seconds
        self.crawl_delay_s = max(self.crawl_delays_s.values(), default=0.0)

    def take_note(self, host: str, wait_s: float, crawl_delay_s: float, now: float) -> None:
        """Go by what the host told an earlier owner, until its robots.txt is read again."""
        self.rest(now, wait_s)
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


@dataclass(slots=True)
class Origin:
    """A host under one scheme, which has a robots.txt of its own."""

    name: str
    route: Route
    robots: RobotsRules | FetchError | None = None
    expires_at: float = 0.0


@dataclass(eq=False)
class Host:
    """A host is held from its claim until it is handed back; what was learnt of it is kept longer."""

    name: str
    site: SiteThrottle
    is_guest: bool = False  # see guests.py
    origins: dict[bool, Origin] = field(default_factory=dict)  # by whether it is https
    tasks: deque[CrawlTask] = field(default_factory=deque)
    lanes: int = 0  # coroutines that work through `tasks`
    retrying: int = 0  # tasks that wait out a back-off
    queued: int = 0  # in Redis, when last told
    holds: int = 0  # times that it was handed back
    served: int = 0  # tasks since it was claimed
    asked_at: int = 0  # `served` when more tasks were last asked for
    leaving: str | None = None  # set to stop its lanes: a reason to park it, or "" to take it again later
    put_off_s: float = 0.0  # how long it is to wait once it is handed back
    answered: bool = False
    probing: bool = False
    good_url: str = ""  # the last that gave a page
    failures: int = 0  # in a row, of the kind that blames the host
    failed_at: float = 0.0
    robots_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def note_failure(self, started_at: float, now: float, retry_after_s: float | None) -> None:
        """Back off. Requests that were in flight together count as one failure."""
        if started_at >= self.failed_at:
            self.failures += 1
            self.failed_at = now
        self.site.rest(now, max(retry_after_s or 0.0, min(_MAX_BACKOFF_S, 2.0 ** (self.failures - 1))))

    def put_off(self) -> None:
        """Hand it back, for twice as long as the last time, so that it does not take another host's place."""
        self.leaving, self.put_off_s = "", min(max(2 * self.put_off_s, _PUT_OFF_S[0]), _PUT_OFF_S[1])

    def park(self, parking: ParkReason, detail: str = "") -> None:
        self.leaving = f"{parking} {detail}".rstrip()
        self.site.freed.set()
