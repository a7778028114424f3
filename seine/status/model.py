"""The status of a crawl as a value. Its fields are the keys of `seine status --json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from checkpoint.log.hold import Hold
from crawler.politeness.health import ParkReason
from crawler.status import FailedVisit, GrowingSection, HostStatus, Wait, WaitReason


class RunState(StrEnum):
    RUNNING = auto()
    PAUSED = auto()
    STOPPED = auto()
    FINISHED = auto()
    EMPTY = auto()


class InstanceState(StrEnum):
    RUNNING = auto()
    FINISHED = auto()
    MISSING = auto()
    RETIRED = auto()
    REMOVED = auto()
    UNKNOWN = auto()  # Redis cannot be reached


@dataclass(frozen=True)
class WorkerSummary:
    id: int
    waiting: str
    requests: int
    hosts: int
    in_flight: int


@dataclass(frozen=True)
class InstanceStatus:
    id: int
    host: str | None
    state: InstanceState
    workers: Sequence[WorkerSummary]


@dataclass(frozen=True)
class SiteStatus:
    site: str
    last_good_refresh: float | None
    failing: bool


@dataclass(frozen=True)
class FailingHost:
    host: str
    reason: str
    queued: int
    next_try: float | None = None  # None: with a retry, or the next start


@dataclass(frozen=True)
class FailedSeed:
    url: str
    reason: str


@dataclass(frozen=True)
class Doubt:
    """Assets or link checks that failed for a reason that is no fault of their URLs."""

    lane: str  # "asset" or "check"
    outcome: str
    reason: str
    urls: int


@dataclass(frozen=True)
class RefreshReport:
    pages: int
    added: int
    changed: int
    removed: int
    kept: int  # unconfirmed
    failed: Sequence[str]  # hosts
    held: Sequence[str] = ()  # this instance's sites


@dataclass(frozen=True)
class DiskSpace:
    free_bytes: int
    total_bytes: int


@dataclass(frozen=True)
class CrawlStatus:
    # Of the whole crawl, from Redis
    paused: bool = False
    generation: int = 1
    scope: str = "host"
    seeds: int = 0
    blocked: Sequence[str] = ()
    max_pages: int | None = None
    pages: int = 0
    kept: int = 0  # of those, the ones that a partial refresh has left out; counted near its end
    queued: int = 0
    backlog: int = 0  # URLs that earlier generations left, less those queued now, some of which may be new
    seen: int = 0
    errors: int = 0
    set_aside: int = 0
    shells: int = 0
    rendered: int = 0
    partly_rendered: int = 0
    parked_hosts: int = 0
    parked_urls: int | None = 0  # None if the hosts are too many to count them
    parked: Sequence[FailingHost] = ()  # of those that fail, some with the most URLs
    outcomes: Mapping[str, int] = field(default_factory=dict)
    assets: Mapping[str, int] = field(default_factory=dict)  # by outcome, as are the link checks
    checks: Mapping[str, int] = field(default_factory=dict)
    cuts: Mapping[str, int] = field(default_factory=dict)
    meanings: Mapping[str, str] = field(default_factory=dict)  # of those outcomes and rules
    address_waits: Mapping[str, int] = field(default_factory=dict)  # requests that --per-address held up
    suspended: Mapping[str, int] = field(default_factory=dict)  # URLs, for the shapes with the most
    growing: Sequence[GrowingSection] = ()
    hook_errors: Sequence[str] = ()
    exclude: Sequence[str] = ()
    waiting: str = ""
    wait_reason: WaitReason | None = None
    instances: Sequence[InstanceStatus] = ()
    busiest: Sequence[HostStatus] = ()
    slowed: Sequence[HostStatus] = ()
    recent_errors: Sequence[FailedVisit] = ()
    sites: Sequence[SiteStatus] = ()
    held: Sequence[Hold] = ()  # the largest 100
    # From this folder's driver
    instance: int = 0
    shared: bool = False
    delay_s: float | None = None
    rate: float = 0.0
    eta_s: int | None = None
    worker_pids: Sequence[int] = ()
    failed_seeds: Sequence[FailedSeed] = ()  # the newest 100
    updated: float = 0.0
    # From a driver that reached the end
    finished: bool = False
    did_work: bool = False
    took_s: float | None = None
    left: Mapping[ParkReason, int] = field(default_factory=dict)
    lost_logins: Mapping[str, str] = field(default_factory=dict)  # why, by host
    doubts: Sequence[Doubt] = ()  # this instance's
    no_pages: Sequence[str] | None = None  # why, if there are none
    refresh: RefreshReport | None = None
    # From whoever reads it
    state: RunState = RunState.EMPTY
    incomplete: bool = False  # it is finished, but URLs are left on hosts that fail
    folder: str = ""
    pid: int | None = None
    supervised: bool = False
    disk: DiskSpace | None = None

    @property
    def is_failure(self) -> bool:
        unrefreshed = self.refresh and (self.refresh.failed or self.refresh.held)
        return self.no_pages is not None or bool(self.lost_logins or unrefreshed)

    @property
    def failing_hosts(self) -> list[FailingHost]:
        """Those that are parked, and those that wait out a back-off."""
        backing_off = (host for host in self.slowed if host.failure)
        return [*self.parked, *(FailingHost(x.host, x.failure, x.queued, x.next_try) for x in backing_off)]

    @property
    def unreached(self) -> int:
        """The URLs that a finished crawl has left through no wish of the operator's."""
        return sum(self.left.get(reason, 0) for reason in (ParkReason.FAILING, ParkReason.LOGIN))

    def stalled(self, wait: Wait) -> "CrawlStatus":
        status = replace(self, waiting=wait.text, wait_reason=wait.reason, rate=0.0, eta_s=None)
        is_blind = self.shared and wait.reason is WaitReason.REDIS
        return status.with_running_as(InstanceState.UNKNOWN) if is_blind else status

    def with_running_as(self, state: InstanceState) -> "CrawlStatus":
        """For when the last look at the instances no longer holds."""
        instances = [
            replace(each, state=state, workers=()) if each.state is InstanceState.RUNNING else each
            for each in self.instances
        ]
        return replace(self, instances=instances)
