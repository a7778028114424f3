"""The crawl's rate over a sliding window, and the time left."""

from collections import deque
from dataclasses import replace

from crawler.status import PaceCause, WaitReason
from seine.status.model import CrawlStatus

_WINDOW_S = 10.0
# Pages that a replay brings back were not fetched just now.
_RESTORING = (WaitReason.START, WaitReason.REPLAY, WaitReason.PEER_REPLAY)
# These pauses may shorten at any moment, so they give no lower bound.
_PASSING = (PaceCause.ADDRESS, PaceCause.SLOW)


class RateMeter:
    def __init__(self) -> None:
        self._readings: deque[tuple[float, int]] = deque()

    def measure(self, status: CrawlStatus, now: float) -> CrawlStatus:
        """The queue still grows, so the time left is a lower bound."""
        pages, readings = status.pages, self._readings
        if readings and (pages < readings[-1][1] or status.wait_reason in _RESTORING):
            readings.clear()
        readings.append((now, pages))
        while now - readings[0][0] > _WINDOW_S:
            readings.popleft()
        rate = (pages - readings[0][1]) / max(now - readings[0][0], 0.5)
        left = min(status.queued, (status.max_pages or float("inf")) - pages)
        hosts = (host for host in (*status.busiest, *status.slowed) if host.why not in _PASSING)
        by_host = [min(left, host.queued) * host.delay_s for host in hosts]
        eta_s = round(max([left / rate if rate else 0, *by_host]))
        return replace(status, rate=round(rate, 1), eta_s=eta_s or None)
