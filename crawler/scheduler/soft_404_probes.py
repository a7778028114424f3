"""Soft 404 probes: requests for URLs that cannot exist, within the scope, robots.txt and the host's pace."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial

from crawler.http.fetcher import CookieUse, FetchRequest
from crawler.http.response import CONTENT, REDIRECTS, ErrorKind, FetchError, Response
from crawler.policy.actions import action_in
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.limiter import RequestLimiter
from crawler.processing.notices import Answer
from crawler.processing.redirects import location_of
from crawler.processing.response import wanted_kind
from crawler.processing.soft_404 import PROBE_PREFIX, Probe, Soft404Detector
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.hosts import Host
from crawler.scheduler.site_access import SiteAccess
from crawler.task import CrawlTask
from parser import TEXT_KINDS, origin_of

_MAX_REQUESTS = 3  # for one name: its redirects, or tries while the host is overloaded
_MAX_NOTICE_BYTES = 2_000_000


class _HostGone(Exception):
    """The host is being handed back, or the worker is stopping."""


class Soft404Prober:
    def __init__(
        self,
        pool: HostPool,
        access: SiteAccess,
        limiter: RequestLimiter,
        detector: Soft404Detector,
        process: Callable[[Host, CrawlTask, Response], None],
        resume: Callable[[Host], None],
    ) -> None:
        self._pool, self._access, self._limiter = pool, access, limiter
        self._detector, self._process, self._resume = detector, process, resume

    def hold(
        self, probe: Probe, host: Host, task: CrawlTask, response: Response
    ) -> Coroutine[None, None, None]:
        """Stop the host's tasks at once. The coroutine probes, passes the response on, and resumes them."""
        host.queue.consumers += 1
        host.queue.awaiting_probe += 1
        return self._process_after(probe, host, task, response)

    async def _process_after(self, probe: Probe, host: Host, task: CrawlTask, response: Response) -> None:
        with suppress(_HostGone):  # the task then goes back to the queue with its host
            async with host.probe_lock:
                if self._detector.is_due(probe):
                    await self._probe(host, probe)
            if self._limiter.counts_pages:  # the page has lost its place under the limit, and needs another
                if await self._limiter.enter(host) is not True:
                    raise _HostGone
                self._limiter.leave(host)
            self._process(host, task, response)
        host.queue.awaiting_probe -= 1
        host.queue.consumers -= 1
        self._resume(host)

    async def _probe(self, host: Host, probe: Probe) -> None:
        answers: list[Answer] = []
        while len(answers) < 2:
            if (answer := await self._get(host, probe.made_up_url())) is None:
                answers.clear()
                break
            answers.append(answer)
        was_redirected = any(PROBE_PREFIX not in answer.url.partition("?")[0] for answer in answers)
        stored = self._detector.learn(probe, answers, was_redirected)
        if stored and (again := await self._get(host, stored.task.url)) and again.url == stored.task.url:
            self._process(host, stored.task._replace(retracts=stored.outcome), again.response)

    async def _get(self, host: Host, url: str) -> Answer | None:
        """The page that a URL leads to within its origin."""
        origin = self._pool.origin(host, url)
        route, content_filter = origin.route, partial(wanted_kind, CrawlTask(url, 0, 1, 0), False)
        for _ in range(_MAX_REQUESTS):
            if not isinstance(robots := origin.robots, RobotsRules) or not robots.allows(url):
                break
            if self._pool.state.scope.reject_reason(url, 0) or action_in(url, route.access.has_login):
                break
            request = FetchRequest(route, url, content_filter, cookies=CookieUse.RENEW)
            if (result := await self._access.fetch_aside(host, origin, request)) is None:
                raise _HostGone
            if isinstance(result, FetchError):
                if result.kind is ErrorKind.HOST and result.status:
                    continue
                break
            if result.status in CONTENT and result.media_kind in TEXT_KINDS:
                return Answer(url, result) if len(result.body) <= _MAX_NOTICE_BYTES else None
            target = location_of(url, result) if result.status in REDIRECTS else None
            if target is None or origin_of(target) != route.origin:
                break
            url = target
        return None
