"""Host health: runs of failures, exponential back-off, and the reasons to park a host."""

from enum import StrEnum
from typing import NamedTuple

_MAX_BACKOFF_S = 16.0
_TRIES_OF_A_NEW_HOST = 3
TRIES_OF_A_KNOWN_HOST = 5  # failures in a row, before it counts as down: 15 s of back-offs


class ParkReason(StrEnum):
    """Why a host's queue is left for another try."""

    FAILING = "failing"
    LIMIT = "limit"
    BLOCKED = "blocked"
    LOGIN = "lost-login"
    MAX_PAGES = "max-pages"  # only while assets or checks keep the crawl going
    SWITCHED_OFF = "switched-off"  # a lane whose flag is no longer on


class Park(NamedTuple):
    reason: ParkReason
    detail: str = ""


class HostHealth(NamedTuple):
    has_answered: bool = False
    failures: int = 0  # in a row, of the kind that blames the host
    failed_at: float = float("-inf")
    cause: str = ""  # of the last failure

    @property
    def backoff_s(self) -> float:
        return min(_MAX_BACKOFF_S, 2.0 ** (self.failures - 1))

    @property
    def max_tries(self) -> int:
        return TRIES_OF_A_KNOWN_HOST if self.has_answered else _TRIES_OF_A_NEW_HOST
