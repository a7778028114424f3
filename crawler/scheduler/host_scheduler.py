"""The host scheduler: per-host consumers take tasks through the pipeline, and apply its effects."""

import asyncio
from collections import deque
from collections.abc import Coroutine, Mapping
from functools import cached_property, partial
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
from crawler.rendering.selection import RenderSelector
from crawler.rendering.values import MAX_TABS
from crawler.robots.remote import RemoteRobotsFetches
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.host_requests import HUNGRY_WAIT_S, HostRequests
from crawler.scheduler.hosts import Host
from crawler.scheduler.redirect_targets import PolitenessReader
from crawler.scheduler.site_access import SiteAccess
from crawler.scheduler.soft_404_probes import Soft404Prober
from crawler.scheduler.trap_guard import TrapGuard
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from crawler.write_buffer import LogBatch, WriteBuffer
from frontier import CommitReply, CommitRequest, Lease

if TYPE_CHECKING:
    from crawler.scheduler.hook_stage import HookStage
    from crawler.scheduler.render_queue import RenderQueue

_MAX_PENDING = 96  # responses that wait to be processed
_MAX_PENDING_BYTES = 4 << 20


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
        self._pipeline = VisitPipeline(state, settings.pages, heartbeat.poisoned)
        self.traps = TrapGuard(self.buffer)
        self._remote = RemoteRobotsFetches(state, lease.shards, self.buffer, clock)
        parts = self.pool, self.fetcher, self.limiter, self.buffer, self._pipeline, self._remote
        self._requests = HostRequests(*parts, politeness_of, settings.run, clock)
        self._access = SiteAccess(self.pool, self._requests, settings, clock)
        parts_of_prober = self.pool, self._access, self.limiter, self._pipeline.soft_404s
        self._prober = Soft404Prober(*parts_of_prober, self._add_pending, self._start_consumers)
        self._selector = RenderSelector(settings)
        self._coroutines: set[asyncio.Task[None]] = set()
        self._pending: list[tuple[Host, CrawlTask, Response]] = []
        self._pending_bytes = 0
        self.recent_failures: deque[Visit] = deque(maxlen=10)
        self.crashed: BaseException | None = None
        self.hooks: HookStage | None = None
        if state.rules.hooks or state.rules.no_keep:
            from crawler.scheduler import hook_stage

            self.hooks = hook_stage.HookStage(self, settings)
        self._order = self.hooks.order if self.hooks else None

    @cached_property
    def _renders(self) -> "RenderQueue":
        from crawler.scheduler.render_queue import RenderQueue
        from crawler.scheduler.subrequests import Subrequests

        parts = self._settings, self.pool, self._requests, self._remote, self._politeness_of, self.clock
        return RenderQueue(
            self._settings, self._selector, self.pool, self.limiter, Subrequests(*parts), self._after_render
        )

    def take_batch(self) -> LogBatch:
        self._process_pending()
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
            self.spawn(
                self._remote.run(
                    fetch, self._requests.follow, lambda text: self._renders.subrequests.serve(text)
                )
            )
        for claim in reply.claims:
            self._start_consumers(host := self.pool.accept(claim, pages_by_site))
            if self._order:
                self._order.sort(host)

    async def stop(self, grace_s: float) -> None:
        """Let requests in flight finish for a moment, then end all coroutines."""
        self.limiter.closed = True
        deadline = self.clock.now() + grace_s
        while (self.limiter.in_flight or self._pending) and self.clock.now() < deadline:
            self._process_pending()  # now, as they may have hooks to wait for
            await asyncio.sleep(0.01)
        for coroutine in self._coroutines:
            coroutine.cancel()
        await asyncio.gather(*self._coroutines, return_exceptions=True)
        if "_renders" in self.__dict__:
            await self._renders.close()
        if self.hooks:
            await self.hooks.close()

    async def _consume(self, host: Host) -> None:
        queue, limiter = host.queue, self.limiter
        try:
            while (
                queue.tasks
                and host.is_active
                and not (limiter.closed or queue.awaiting_probe or queue.is_backed_up)
            ):
                await self._visit(host, queue.tasks.popleft())
                queue.served += 1
        finally:
            queue.consumers -= 1
        self._ask_for_more(host)

    def _ask_for_more(self, host: Host) -> None:
        """The host may have links to follow as soon as they are committed."""
        pause_s = 0.0 if host.queue.is_draining else host.site.gap_s / 4
        self.buffer.send_within(max(pause_s, HUNGRY_WAIT_S if self.limiter.in_flight else 0))

    def resume(self, host: Host) -> None:
        """After a wait that stopped the host's tasks."""
        self._start_consumers(host)
        if not host.queue.tasks:
            self._ask_for_more(host)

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
        elif request.headers and self._selector.ignores_validators(host.name, task):
            request = request._replace(headers=None)
        result = await self._access.fetch(host, origin, task, request)
        if isinstance(result, Response):
            self._add_pending(host, task, result)
        elif result:
            self.apply(host, task, after_error(task, result, host.health, unix_time()))
            await self._requests.probe(host, origin, robots, result)
        return None

    async def _prepare_resource(self, host: Host, task: CrawlTask) -> CrawlTask:
        resources = self._pipeline.resources
        if task.kind == UrlKind.SCAN:  # it parses a stored page, and waits for no request
            host.queue.is_draining = True
            await asyncio.sleep(0)
            self._heartbeat.beat(parsing=task.fingerprint)
        elif task.kind == UrlKind.ASSET and self.state.generation > 1:
            await resources.earlier_assets.load()
        return resources.with_validators(task)

    def _add_pending(self, host: Host, task: CrawlTask, response: Response) -> None:
        """Without a delay or a page limit, responses wait for each other.

        Fetching many pages and then parsing many is faster than taking turns, as the code of each stays in
        the processor's caches.
        """
        self._pending.append((host, task, response))
        self._pending_bytes += len(response.body)
        is_full = len(self._pending) >= _MAX_PENDING or self._pending_bytes >= _MAX_PENDING_BYTES
        if is_full or host.site.gap_s or self.limiter.counts_pages or self._order:
            self._process_pending()

    def _process_pending(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, [], 0
        for host, task, response in pending:
            self._heartbeat.beat(parsing=task.fingerprint)
            if need := self._selector.need(host.name, task, response):
                if not self.limiter.closed:
                    self.spawn(self._renders.add(need, host, task, response))
                continue
            effects = self._pipeline.process(self.state, task, response)
            if effects.probe:
                self.spawn(self._prober.hold(effects.probe, host, task, response))
            elif self.hooks and not host.lane:
                self.hooks.review(host, response, effects, partial(self._conclude, host, task, response))
            else:
                self._conclude(host, task, response, effects)
        self._heartbeat.beat()

    def _conclude(self, host: Host, task: CrawlTask, response: Response, effects: Effects) -> None:
        self.apply(host, task, self.traps.observe(self.state, response, effects))
        visit = effects.visit if self.state.rules.scans_pages and not host.lane else None
        if visit and (scan := self._pipeline.resources.scan_after(self.state, task, response, visit)):
            self.buffer.add(scan)

    def _after_render(self, host: Host, task: CrawlTask, result: Response | Effects) -> None:
        if isinstance(result, Response):
            self._pending.append((host, task, result))
            self._process_pending()
        else:
            self.apply(host, task, result)
        self._start_consumers(host)
        if host.queue.rendering < MAX_TABS:  # its links may be all that is left to do
            self.buffer.send_within(HUNGRY_WAIT_S)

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
            self._retry(host, effects.retry, effects.retry_after_s)
        if effects.clears_failures:
            host.health = host.health._replace(failures=0)
        if effects.park:
            host.park(effects.park)

    def _retry(self, host: Host, task: CrawlTask, wait_s: float) -> None:
        queue = host.queue

        def requeue() -> None:
            if host.queue is queue:  # or else the task went back to Redis with its host
                queue.retrying -= 1
                queue.tasks.append(task)
                self._start_consumers(host)

        queue.retrying += 1
        asyncio.get_running_loop().call_later(wait_s, requeue)

    def _start_consumers(self, host: Host) -> None:
        if host.is_active and not self.limiter.closed:
            for _ in range(min(len(host.queue.tasks), host.site.per_host - host.queue.consumers)):
                host.queue.consumers += 1
                self.spawn(self._consume(host))

    def spawn(self, work: Coroutine[None, None, None]) -> None:
        coroutine = asyncio.create_task(work)
        self._coroutines.add(coroutine)
        coroutine.add_done_callback(self._reap)

    def _reap(self, coroutine: asyncio.Task[None]) -> None:
        self._coroutines.discard(coroutine)
        if not coroutine.cancelled():
            self.crashed = self.crashed or coroutine.exception()
