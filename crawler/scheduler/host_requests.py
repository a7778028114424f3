"""Requests to a host, and what their results do to it: its health, its pace and its robots.txt."""

from functools import partial
from pathlib import Path

from checkpoint import HostPoliteness
from crawler.clock import Clock
from crawler.http.fetcher import FetchRequest
from crawler.http.response import ErrorKind, FetchError, FetchResult, Response
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.addresses import Deferral
from crawler.politeness.health import Park
from crawler.politeness.limiter import RequestLimiter
from crawler.politeness.polite_fetcher import PoliteFetcher
from crawler.processing.pipeline import VisitPipeline
from crawler.robots.issuers import IssuerLoader
from crawler.robots.loader import RobotsLoader, robots_request
from crawler.robots.remote import RemoteRobotsFetches
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.hosts import Host, HostState, Origin
from crawler.scheduler.redirect_targets import PolitenessReader, RedirectTargets
from crawler.task import CrawlTask
from crawler.write_buffer import WriteBuffer
from parser import host_of

HUNGRY_WAIT_S = 0.02  # for the commit that brings a worker more to do

_FAILURES_BEFORE_PROBE = 3  # in a row
_ROBOTS_VALID_S = 24 * 3600.0  # RFC 9309 2.4
_ROBOTS_ERROR_VALID_S = 60.0
_POSTPONE_S = 2.0, 300.0  # first and longest


class HostRequests:
    def __init__(
        self,
        pool: HostPool,
        fetcher: PoliteFetcher,
        limiter: RequestLimiter,
        buffer: WriteBuffer,
        pipeline: VisitPipeline,
        remote: RemoteRobotsFetches,
        politeness_of: PolitenessReader,
        run_folder: Path,
        clock: Clock,
    ) -> None:
        self._pool, self._fetcher, self._limiter, self._buffer = pool, fetcher, limiter, buffer
        self._pipeline, self._clock = pipeline, clock
        self._robots = RobotsLoader(remote)
        self.targets = RedirectTargets(pool, self.request, politeness_of, clock)
        self.follow = partial(self._robots.follow, fetch=self.targets.fetch)
        self._issuers = IssuerLoader(self.follow, run_folder, clock)

    async def request(self, host: Host, request: FetchRequest) -> FetchResult | None:
        """Make a request in the host's turn, and adjust its health and pace. None: nothing was asked."""
        result, started_at = await self._fetcher.fetch(host, request)
        if isinstance(result, Deferral):
            host.defer(result.wait_s)
            self._buffer.send_within(HUNGRY_WAIT_S)  # its place is free for another
            return None
        site, health, host.queue.is_under_way = host.site, host.health, True
        if isinstance(result, Response):
            if health.failures or not health.has_answered:
                host.health = health._replace(has_answered=True, failures=0)
            if site.slowdown_s:
                site.recover()
        elif isinstance(result, Park):
            host.park(result)
            return None
        elif result and result.certificates:
            if await self._issuers.complete(request.route, result.certificates):
                return await self.request(host, request)
        elif result and result.kind not in (ErrorKind.FINAL, ErrorKind.URL, ErrorKind.HOPELESS):
            now = self._clock.now()
            if started_at >= health.failed_at:  # requests that were in flight together count as one failure
                host.health = health._replace(
                    failures=health.failures + 1, failed_at=now, cause=result.detail
                )
                if result.status in (429, 503):
                    site.slow_down()
            site.back_off(now, max(result.retry_after_s or 0.0, host.health.backoff_s))
            self.log_politeness(host)
        return result

    async def load_robots(self, host: Host, origin: Origin, task: CrawlTask) -> None:
        """Bring `origin.robots` up to date, unless the host is to be handed back first."""

        async def fetch(hop: CrawlTask) -> FetchResult | None:
            if host_of(hop.url) != host.name:
                return await self.targets.fetch(hop)
            return await self.request(host, robots_request(self._pool.origin(host, hop.url).route, hop))

        url, site, (now, unix_time) = f"{origin.route.origin}/robots.txt", host.site, self._clock
        async with host.robots_lock:
            if now() < origin.expires_at or not host.is_active:
                return
            failures = host.health.failures
            file = await self._robots.load(url, host, fetch, task.target in self._pool.state.guessed)
        if file is None:
            if host.is_active and not self._limiter.closed:  # the owner of a hop's host is down, or busy
                host.state = HostState.YIELDING
                host.postponed_s = min(max(2 * host.postponed_s, _POSTPONE_S[0]), _POSTPONE_S[1])
            return
        host.postponed_s = 0.0
        if isinstance(file, FetchError):
            origin.robots, origin.expires_at = file, now() + _ROBOTS_ERROR_VALID_S
            return
        host.health = host.health._replace(failures=failures)  # this one file says little of the pages
        robots, visit = self._pipeline.process_robots(self._pool.state, url, task.depth, file, unix_time())
        origin.robots, origin.expires_at, before_s = robots, now() + _ROBOTS_VALID_S, site.crawl_delay_s
        site.set_crawl_delay(host.name, 0.0)
        site.set_crawl_delay(origin.route.origin, robots.crawl_delay_s or 0.0)
        if before_s or site.crawl_delay_s:
            site.rest(now(), site.gap_s)
            self.log_politeness(host)
        self._buffer.add(visit, file.body or None)  # for `why`, about URLs that nothing links to

    async def probe(self, host: Host, origin: Origin, robots: RobotsRules, error: FetchError) -> None:
        """Tell a dead host from a broken part of one, which must not keep the rest from being crawled.

        A host that takes no connections is judged by its robots.txt, and any other by a page that has worked.
        An answer ends the run of failures. A host that asks us to slow down is not asked more.
        """
        failures, name = host.health.failures, origin.route.origin
        if not failures or failures % _FAILURES_BEFORE_PROBE or error.kind is ErrorKind.URL:
            return
        if error.kind is not ErrorKind.HOST:
            origin.expires_at = float("-inf")
        elif error.status != 429 and error.retry_after_s is None and not host.is_probed:
            url = host.good_url if host.good_url.startswith(name) else f"{name}/"
            is_in_scope = url == host.good_url or not self._pool.state.scope.reject_reason(url, 0)
            if is_in_scope and robots.allows(url):
                host.is_probed = True
                await self.request(host, FetchRequest(origin.route, url, lambda *_: None))
                host.is_probed = False

    def log_politeness(self, host: Host, is_urgent: bool = True) -> None:
        """Log what the host's next owner must know and, if urgent, sync it before the next request is due."""
        not_before = self._clock.unix_time() + host.site.next_at - self._clock.now()
        self._buffer.add(HostPoliteness(host.name, host.site.crawl_delay_s, not_before, (*host.entry_urls,)))
        if is_urgent:
            self._buffer.send_within(0.01)
