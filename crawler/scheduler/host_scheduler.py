"""The host scheduler: it takes each claimed task up to its response, and applies the effects of its visit."""

import asyncio
from collections import deque
from collections.abc import Mapping
from functools import partial
from math import inf
from typing import TYPE_CHECKING

from checkpoint import Outcome, UrlKind, Visit
from checkpoint.log.outcome import FAILURES, HAS_PAGE
from crawler.clock import Clock
from crawler.heartbeat import Heartbeat
from crawler.http.fetcher import Fetcher
from crawler.http.response import FetchError, Response
from crawler.policy.crawl_state import CrawlState
from crawler.politeness.limiter import RequestLimiter
from crawler.politeness.polite_fetcher import PoliteFetcher
from crawler.processing.default_sitemap import is_guess, without_failure
from crawler.processing.effects import Effects
from crawler.processing.pipeline import VisitPipeline
from crawler.processing.retries import after_error, without_robots
from crawler.robots.remote import RemoteRobotsFetches
from crawler.scheduler.consumers import Consumers
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.host_requests import HostRequests
from crawler.scheduler.hosts import Host
from crawler.scheduler.large_listings import LargeListings, may_be_large_listing
from crawler.scheduler.redirect_targets import PolitenessReader
from crawler.scheduler.response_stage import ResponseStage
from crawler.scheduler.site_access import SiteAccess
from crawler.scheduler.trap_guard import TrapGuard
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from crawler.write_buffer import LogBatch, WriteBuffer
from frontier import CommitReply, CommitRequest, Lease
from parser import MediaKind

if TYPE_CHECKING:
    from crawler.scheduler.hook_stage import HookStage
    from crawler.scheduler.subrequests import Subrequests


class HostScheduler:
    """Lives as long as one lease. Each host has its own coroutines, so a slow one holds up no other."""

    def __init__(
        self,
        settings: CrawlSettings,
        state: CrawlState,
        heartbeat: Heartbeat,
        fetcher: Fetcher,
        lease: Lease,
        politeness_of: PolitenessReader,
        resumed: bool,
        clock: Clock,
    ) -> None:
        self.state, self.clock, self._heartbeat = state, clock, heartbeat
        self._settings, self._politeness_of = settings, politeness_of
        self.buffer = WriteBuffer(clock)
        self.limiter = RequestLimiter(state, lease, self.buffer, clock, resumed)
        self.fetcher = PoliteFetcher(fetcher, self.limiter, clock)
        self.pool = HostPool(settings, state, clock, resumed)
        hooks = settings.hooks.hooks if settings.hooks else ()
        self._pipeline = VisitPipeline(state, settings.pages, heartbeat.poisoned, hooks)
        self.traps = TrapGuard(self.buffer)
        self._remote = RemoteRobotsFetches(state, lease.shards, self.buffer, clock)
        parts = self.pool, self.fetcher, self.limiter, self.buffer, self._pipeline, self._remote
        self._requests = HostRequests(*parts, politeness_of, settings.run, clock)
        self._access = SiteAccess(self.pool, self._requests, settings, clock)
        self.recent_failures: deque[Visit] = deque(maxlen=10)
        self.consumers = Consumers(self.limiter, self.buffer, self._visit)
        self.hooks: HookStage | None = None
        if state.rules.hooks or state.rules.no_keep:
            from crawler.scheduler import hook_stage

            self.hooks = hook_stage.HookStage(self, settings)
        self._order = self.hooks.order if self.hooks else None
        self._large_listings = LargeListings()
        self._responses = ResponseStage(
            self, settings, self._pipeline, self._access, heartbeat, self._new_subrequests
        )

    def _new_subrequests(self) -> "Subrequests":
        from crawler.scheduler.subrequests import Subrequests

        return Subrequests(
            self._settings, self.pool, self._requests, self._remote, self._politeness_of, self.clock
        )

    def take_batch(self) -> LogBatch:
        self._responses.process()
        return self.buffer.take()

    def commit_request(self, is_saturated: bool) -> CommitRequest:
        """To go with the batch that was just taken."""
        usual = partial(self.pool.commit_request, self.limiter.closed, is_saturated)
        request = self._order.commit_request(usual) if self._order else usual()
        self._remote.add_to(request)
        self.limiter.slots.add_to(request)
        return request

    def accept(self, state: CrawlState, reply: CommitReply, pages_by_site: Mapping[str, int]) -> None:
        """Go on after a commit, which is the only time that the snapshot of the state is replaced."""
        is_reconfigured, retries = state.operator_version != self.state.operator_version, self.state.retries
        self.state = self.limiter.state = self.pool.state = state
        if is_reconfigured:
            self._requests.targets.reconfigure()
            self.pool.reconfigure()
            for key in state.retries.keys() - retries.keys():
                self.pool.expire_robots(set(state.retries[key]))
        self.fetcher.may_wait = self._settings.unattended or reply.pages > 0 or state.generation > 1
        self.limiter.page_quota += reply.page_quota
        self.limiter.parks_pages = state.rules.scans_pages and reply.pages >= (state.rules.max_pages or inf)
        self.limiter.reconsider()
        self.limiter.slots.deliver(reply)
        self._remote.deliver(reply)
        for fetch in () if self.limiter.closed else reply.remote_fetches:
            self.consumers.spawn(
                self._remote.run(
                    fetch, self._requests.follow, lambda text: self._responses.renders.subrequests.serve(text)
                )
            )
        for claim in reply.claims:
            self.consumers.start(host := self.pool.accept(claim, pages_by_site))
            if self._order:
                self._order.sort(host)

    async def stop(self, grace_s: float) -> None:
        """Let requests in flight finish for a moment, then end all coroutines."""
        self.limiter.closed = True
        deadline = self.clock.now() + grace_s
        while (self.limiter.in_flight or self._responses.pending) and self.clock.now() < deadline:
            self._responses.process()  # now, as they may have hooks to wait for
            await asyncio.sleep(0.01)
        await self.consumers.cancel()
        await self._responses.close()
        if self.hooks:
            await self.hooks.close()

    async def _visit(self, host: Host, task: CrawlTask) -> None:
        pipeline, (now, unix_time) = self._pipeline, self.clock
        if host.lane:
            task = await self._prepare_resource(host, task)
        elif task.depth and task.url in self.state.seeds:
            task = task._replace(depth=0)  # it was queued as a link before it became a seed
        if effects := pipeline.screen(self.state, task, unix_time()):
            return self.apply(host, task, effects)
        if self.hooks and not await self.hooks.admit(host, task):
            return None
        if effects := self.traps.screen(self.state, task, not host.origins, unix_time()):
            host.queue.is_draining = True
            return self.apply(host, task, effects)
        origin = self.pool.origin(host, task.target)
        if now() >= origin.expires_at:
            await self._requests.load_robots(host, origin, task)
        if (robots := origin.robots) is None or not host.is_active:
            return None
        if isinstance(robots, FetchError):
            is_guessed, has_other = task.url in self.state.guessed, host.other_scheme_may_work(task.target)
            return self.apply(host, task, without_robots(task, robots, unix_time(), is_guessed, has_other))
        if task.chain:
            host.queue.is_under_way = True
        if (private := origin.route.access.has_login) or robots.has_signals:
            task = task._replace(private=private, content_signals=robots.content_signals(task.target))
        if task.kind == UrlKind.LISTING:
            task = task._replace(is_guess=is_guess(task, robots))
        request = pipeline.request(task, origin.route, robots, unix_time())
        if isinstance(request, Effects):
            return self.apply(host, task, request)
        if host.lane:
            request = request._replace(content_filter=pipeline.resources.content_filter(self.state, task))
        elif request.headers and self._responses.selector.ignores_validators(host.name, task):
            request = request._replace(headers=None)
        result = await self._access.fetch(host, origin, task, request)
        if isinstance(result, Response):
            if self.state.rules.check_links and result.media_kind is not MediaKind.HTML:
                task = await self._with_document_links(host, task, result)
            if may_be_large_listing(result) and not host.lane:
                result = await self._large_listings.read(task.url, result)
            self._responses.add(host, task, result)
        elif result:
            self.apply(host, task, after_error(task, result, host.health, unix_time()))
            await self._requests.probe(host, origin, robots, result)
        return None

    async def _prepare_resource(self, host: Host, task: CrawlTask) -> CrawlTask:
        resources = self._pipeline.resources
        if task.kind == UrlKind.SCAN:  # it parses a stored page, and waits for no request
            host.queue.is_draining = True
            await asyncio.sleep(0)
            if self.state.rules.check_links:
                task = await resources.with_document_links(task, None)
            self._heartbeat.beat(parsing=task.fingerprint)
        elif task.kind == UrlKind.ASSET and self.state.generation > 1:
            await resources.earlier_assets.load()
        return resources.with_validators(task)

    async def _with_document_links(self, host: Host, task: CrawlTask, response: Response) -> CrawlTask:
        self.limiter.stay(host)
        try:
            return await self._pipeline.resources.with_document_links(task, response)
        finally:
            self.limiter.end_stay(host)

    def apply(self, host: Host, task: CrawlTask, effects: Effects) -> None:
        if task.is_guess:
            effects = without_failure(task, effects)
        if effects.scope_extension:
            self.buffer.scope_extensions.append(effects.scope_extension)
        if visit := effects.visit:
            for hop in () if visit.outcome is Outcome.REDIRECT_LOOP else task.held_back:
                self.buffer.add(hop)
            self.buffer.add(visit, effects.body)
            if visit.outcome in HAS_PAGE:
                self.limiter.count_page(host)
                host.good_url = visit.url
            elif not host.lane and (visit.outcome in FAILURES or visit.outcome is Outcome.CLIENT_ERROR):
                self.recent_failures.append(visit)
        if effects.retry:
            self.consumers.retry(host, effects.retry, effects.retry_after_s)
        if effects.clears_failures:
            host.health = host.health._replace(failures=0)
        if effects.park:
            host.park(effects.park)
