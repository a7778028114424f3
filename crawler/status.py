"""A worker's status report. Programs read its enums; its text is only for people."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple


class WaitReason(StrEnum):
    START = auto()
    REPLAY = auto()  # of this instance's log
    PEER_REPLAY = auto()
    MISSING_INSTANCE = auto()
    LEASE = auto()
    PAUSED = auto()
    DELAY = auto()
    PAGE_QUOTA = auto()
    PAGE_LIMIT = auto()
    NO_WORK = auto()
    NETWORK = auto()
    REDIS = auto()
    DISK = auto()
    RESOURCES = auto()  # file descriptors or memory
    RESTART = auto()  # of the driver
    DRIVER = auto()  # it lives, and has stopped reporting


class Wait(NamedTuple):
    """Why nothing is being fetched."""

    reason: WaitReason | None = None
    text: str = ""  # to follow "waiting for"

    @property
    def is_idle(self) -> bool:
        return self.reason in (WaitReason.NO_WORK, WaitReason.PAGE_LIMIT)


NOT_WAITING = Wait()


class PaceCause(StrEnum):
    DELAY = "delay"
    CRAWL_DELAY = "Crawl-delay"
    BACK_OFF = "back-off"
    OVERLOADED = "overloaded"
    SLOW = "slow answers"
    ADDRESS = "per-address"


@dataclass(frozen=True)
class HostStatus:
    host: str
    queued: int
    pages: int
    delay_s: float
    why: PaceCause
    failure: str = ""  # during a back-off: its cause, and the Unix time at which it ends
    next_try: float | None = None


@dataclass(frozen=True)
class GrowingSection:
    """A part of a site in which most pages link to more of the same."""

    shape: str
    pages: int
    exclude: str  # a glob for it alone, or "" if its URLs have nothing in common


@dataclass(frozen=True)
class FailedVisit:
    time: float
    url: str
    outcome: str
    detail: str


@dataclass(frozen=True)
class WorkerStatus:
    run: str  # of its driver
    wait: Wait = NOT_WAITING
    settled: str = ""  # see `Maintenance`
    requests: int = 0
    hosts: int = 0
    in_flight: int = 0
    busiest: Sequence[HostStatus] = ()
    slowed: Sequence[HostStatus] = ()
    errors: Sequence[FailedVisit] = ()
    growing: Sequence[GrowingSection] = ()
    next_requeue: float | None = None  # the Unix time at which its parked hosts get another try
    hook_errors: Sequence[str] = ()  # the first few that differ, each with a URL
