"""A polite request: it waits for its turn, and what comes back adjusts the host's pace."""

import time
from collections.abc import Mapping, Sequence
from time import monotonic

from checkpoint import HostPoliteness
from crawler.http.client import CurlFetcher
from crawler.http.response import ErrorKind, FetchError, FetchResult
from crawler.http.transfer import ContentFilter
from crawler.policy.crawl_state import CrawlState
from crawler.politeness.hosts import Host, Origin
from crawler.politeness.limiter import RequestLimiter
from crawler.politeness.offline import OfflineDetector
from crawler.write_buffer import WriteBuffer

_OFFLINE_RETRY_S = 3.0


class PoliteFetcher:
    def __init__(
        self,
        fetcher: CurlFetcher,
        limiter: RequestLimiter,
        buffer: WriteBuffer,
        state: CrawlState,
        link: OfflineDetector,
    ) -> None:
        self._fetcher = fetcher
        self._limiter = limiter
        self._buffer = buffer
        self._state = state
        self._offline_detector = link
        self.crawl_has_pages = False

    @property
    def is_closed(self) -> bool:
        return self._limiter.closed

    def origin(self, host: Host, https: bool) -> Origin:
        if (origin := host.origins.get(https)) is None:
            name = f"{'https' if https else 'http'}://{host.name}"
            route = self._fetcher.route(name, trusted=self._state.trusts(host.name))
            origin = host.origins[https] = Origin(name, route)
        return origin

    async def request(
        self,
        host: Host,
        origin: Origin,
        url: str,
        content_filter: ContentFilter,
        headers: Mapping[str, str] | None = None,
        cookies: Sequence[tuple[str, str]] = (),
        cut_at: int | None = None,
    ) -> FetchResult | None:
        """None means that the host is being handed back, and nothing was asked."""
        limiter = self._limiter
        while limiter.try_enter(host) or await limiter.enter(host):
            started_at = monotonic()
            try:
                reply = await self._fetcher.fetch(origin.route, url, content_filter, headers, cookies, cut_at)
            finally:
                limiter.leave(host)
            if not isinstance(reply, FetchError):
                self._offline_detector.note_answer()
                host.answered, host.failures = True, 0
                if host.site.slowdown_s:
                    host.site.recover()
                return reply
            now = monotonic()
            if not self._offline_detector.excuses(
                reply.kind, host.name, host.answered, self.crawl_has_pages, now
            ):
                self._note_failure(host, reply, started_at, now)
                return reply
            host.site.rest(now, _OFFLINE_RETRY_S)
        return None

    def note_pace(self, host: Host) -> None:
        """Log what the host's next owner must respect, and sync it before the next request is due."""
        site = host.site
        self._buffer.add(
            HostPoliteness(host.name, site.crawl_delay_s, time.time() + site.next_at - monotonic())
        )
        self._buffer.send_within(0.01)

    def _note_failure(self, host: Host, failure: FetchError, started_at: float, now: float) -> None:
        if failure.status:
            self._offline_detector.note_answer()
        if failure.kind in (ErrorKind.FINAL, ErrorKind.URL, ErrorKind.HOPELESS):
            return
        if failure.status in (429, 503) and started_at >= host.failed_at:
            host.site.slow_down()
        host.note_failure(started_at, now, failure.retry_after_s)
        self.note_pace(host)
