"""The reasons for which a host's queue is left for another try."""

from enum import StrEnum


class ParkReason(StrEnum):
    FAILING = "failing"
    LIMIT = "limit"
    BLOCKED = "blocked"
