"""A host as its owner knows it: its state, its queue, its health and its origins."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto

from crawler.access.cookie_session import CookieSession
from crawler.http.response import FetchError
from crawler.http.routes import Route
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.health import HostHealth, Park
from crawler.politeness.throttle import SiteThrottle
from crawler.task import CrawlTask


class HostState(Enum):
    """IDLE -> ACTIVE -> (YIELDING) -> (PARKED) -> IDLE. Requests start only while a host is ACTIVE."""

    IDLE = auto()  # not held: its URLs are in the frontier
    ACTIVE = auto()
    YIELDING = auto()  # it is handed back when its consumers end, and claimed again later
    PARKED = auto()  # the same, but the frontier keeps it until it is requeued


@dataclass(slots=True)
class Origin:
    """A host under one scheme, which has a robots.txt of its own."""

    route: Route
    robots: RobotsRules | FetchError | None = None
    expires_at: float = float("-inf")
    cookies: CookieSession = field(default_factory=CookieSession)


@dataclass(slots=True)
class HostQueue:
    """The claimed tasks of a host. It lasts from the claim until the host is handed back."""

    tasks: deque[CrawlTask] = field(default_factory=deque)
    consumers: int = 0  # coroutines that work through `tasks`
    awaiting_probe: int = 0  # responses, which count as consumers; no other task starts meanwhile
    retrying: int = 0  # tasks that wait out a back-off
    rendering: int = 0  # responses in the render queue, which count as `retrying` too
    is_backed_up: bool = False  # with those, so no other task starts
    tabs: asyncio.Semaphore | None = None  # its places in the line for the browser
    backlog: int = 0  # in Redis, when last told
    is_growing: bool = False  # the backlog was then longer than before
    is_draining: bool = False  # tasks were suspended since then, which takes no time
    served: int = 0
    is_under_way: bool = False  # its tasks may have tries or hops, which handing it back would forget
    deferred_s: float = 0.0  # how long it is to wait for a place at its address, once it is handed back
    refilled_at: int = 0  # `served` when more tasks were last asked for


@dataclass(eq=False, slots=True)
class Host:
    name: str
    site: SiteThrottle
    counts_pages: bool = True  # against the site's budget; see redirect_targets.py
    lane: str = ""  # the name of its queue, if that holds no pages; see crawler/lanes.py
    state: HostState = HostState.IDLE
    parked_for: Park | None = None
    queue: HostQueue = field(default_factory=HostQueue)
    health: HostHealth = field(default_factory=HostHealth)
    origins: dict[bool, Origin] = field(default_factory=dict)  # by whether it is https
    postponed_s: float = 0.0  # how long it is to wait once it is handed back
    is_probed: bool = False
    good_url: str = ""  # the last that gave a page
    entry_urls: list[str] = field(default_factory=list)  # what fills its cookie jar
    robots_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    probe_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def in_lane(self, lane: str) -> "Host":
        """It has a queue and a health of its own, and shares the pace, robots.txt and cookies."""
        shared = Host(self.name, self.site, False, lane, origins=self.origins, entry_urls=self.entry_urls)
        shared.robots_lock = self.robots_lock
        return shared

    @property
    def queue_name(self) -> str:
        return self.lane or self.name

    @property
    def is_active(self) -> bool:
        return self.state is HostState.ACTIVE

    @property
    def may_be_deferred(self) -> bool:
        return (self.counts_pages or bool(self.lane)) and not self.queue.is_under_way

    def defer(self, wait_s: float) -> None:
        if self.is_active:
            self.state, self.queue.deferred_s = HostState.YIELDING, wait_s

    def park(self, park: Park) -> None:
        self.state, self.parked_for = HostState.PARKED, park
        self.site.freed.set()

    def other_scheme_may_work(self, url: str) -> bool:
        is_https = url.startswith("https")
        if other := self.origins.get(not is_https):
            return isinstance(other.robots, RobotsRules)
        return any(task.url.startswith("https") != is_https for task in self.queue.tasks)
