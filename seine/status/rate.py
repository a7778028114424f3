"""The crawl's rate over a sliding window, and a lower bound on the time left."""

from collections import deque
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from crawler.status import PaceCause, WaitReason
from seine.status.model import CrawlStatus

_WINDOW_S = 10.0
_MIN_WINDOW_S = 4.0  # for an estimate
_PARTS, _STEADY = 4, 0.5  # of the window: the slowest must have this share of the fastest one's pace
# Pages that a replay brings back were not fetched just now, and time at rest says nothing of the pace.
_AT_WORK = (None, WaitReason.DELAY, WaitReason.PAGE_QUOTA)
# The other pauses may shorten at any moment, so they give no lower bound.
_LASTING = (PaceCause.DELAY, PaceCause.CRAWL_DELAY)


class _Reading(NamedTuple):
    time: float
    pages: int
    done: int  # URLs of any outcome


class RateMeter:
    def __init__(self) -> None:
        self._readings: deque[_Reading] = deque()

    def measure(self, status: CrawlStatus, now: float) -> CrawlStatus:
        """The queue still grows, so the time left is a lower bound. Where none is sound there is none."""
        readings, is_at_work = self._readings, not status.paused and status.wait_reason in _AT_WORK
        if readings and (status.pages < readings[-1].pages or not is_at_work):
            readings.clear()
        readings.append(_Reading(now, status.pages, status.seen - status.queued))
        while now - readings[0].time > _WINDOW_S:
            readings.popleft()
        rate = (status.pages - readings[0].pages) / max(now - readings[0].time, 0.5)
        return replace(status, rate=round(rate, 1), eta_s=self._time_left(status) if is_at_work else None)

    def _time_left(self, status: CrawlStatus) -> int | None:
        """URLs on hosts that are parked or failing may never be fetched, so they do not count."""
        allowed = (status.max_pages or float("inf")) - status.pages
        hosts = (host for host in (*status.busiest, *status.slowed) if host.why in _LASTING)
        bounds = [min(allowed, host.queued) * host.delay_s for host in hosts]
        if status.parked_urls is not None and (pace := self._steady_pace()):
            backing_off = sum(host.queued for host in status.slowed if host.why is PaceCause.BACK_OFF)
            bounds.append(min(allowed, status.queued - status.parked_urls - backing_off) / pace)
        return round(max([0, *bounds])) or None

    def _steady_pace(self) -> float:
        """URLs a second in the fastest part of the window, or 0 if the parts disagree."""
        readings = self._readings
        if len(readings) <= _PARTS or readings[-1].time - readings[0].time < _MIN_WINDOW_S:
            return 0.0
        marks = [readings[part * (len(readings) - 1) // _PARTS] for part in range(_PARTS + 1)]
        paces = [(end.done - start.done) / (end.time - start.time) for start, end in pairwise(marks)]
        return max(paces) if min(paces) >= _STEADY * max(paces) > 0 else 0.0
