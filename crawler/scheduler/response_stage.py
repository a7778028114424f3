"""The response stage: responses are parsed in batches, after any wait for the browser, a probe or a hook."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol

from crawler.heartbeat import Heartbeat
from crawler.http.response import Response
from crawler.politeness.limiter import RequestLimiter
from crawler.processing.effects import Effects
from crawler.processing.pipeline import VisitPipeline
from crawler.rendering.selection import RenderSelector
from crawler.rendering.values import MAX_TABS
from crawler.scheduler.consumers import Consumers
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.host_requests import HUNGRY_WAIT_S
from crawler.scheduler.hosts import Host
from crawler.scheduler.parse_ahead import ParseAhead
from crawler.scheduler.site_access import SiteAccess
from crawler.scheduler.soft_404_probes import Soft404Prober
from crawler.scheduler.trap_guard import TrapGuard
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from crawler.write_buffer import SYNC_EVERY_S, WriteBuffer

if TYPE_CHECKING:
    from crawler.scheduler.hook_stage import HookStage
    from crawler.scheduler.render_queue import RenderQueue
    from crawler.scheduler.subrequests import Subrequests

_MAX_PENDING = 96  # responses that wait to be processed
_MAX_PENDING_BYTES = 4 << 20


class _Scheduler(Protocol):
    pool: HostPool
    limiter: RequestLimiter
    buffer: WriteBuffer
    traps: TrapGuard
    consumers: Consumers
    hooks: "HookStage | None"

    def apply(self, host: Host, task: CrawlTask, effects: Effects) -> None: ...


class ResponseStage:
    def __init__(
        self,
        scheduler: _Scheduler,
        settings: CrawlSettings,
        pipeline: VisitPipeline,
        access: SiteAccess,
        heartbeat: Heartbeat,
        new_subrequests: Callable[[], "Subrequests"],
    ) -> None:
        self._pool, self._limiter, self._buffer = scheduler.pool, scheduler.limiter, scheduler.buffer
        self._traps, self._consumers, self._apply = scheduler.traps, scheduler.consumers, scheduler.apply
        self._hooks, self._is_ordered = scheduler.hooks, bool(scheduler.hooks and scheduler.hooks.order)
        self._settings, self._pipeline, self._heartbeat = settings, pipeline, heartbeat
        self._new_subrequests = new_subrequests
        self._prober = Soft404Prober(
            self._pool, access, self._limiter, pipeline.soft_404s, self.add, self._consumers.start
        )
        self.selector = RenderSelector(settings)
        self.pending: list[tuple[Host, CrawlTask, Response]] = []
        self._bytes = 0
        self._ahead = ParseAhead() if settings.has_spare_core else None

    @cached_property
    def renders(self) -> "RenderQueue":
        from crawler.scheduler.render_queue import RenderQueue

        return RenderQueue(
            self._settings,
            self.selector,
            self._pool,
            self._limiter,
            self._new_subrequests(),
            self._after_render,
        )

    async def close(self) -> None:
        if self._ahead:
            self._ahead.close()
        if "renders" in self.__dict__:
            await self.renders.close()

    def add(self, host: Host, task: CrawlTask, response: Response) -> None:
        """Responses wait for each other, except under a page limit or a delay that may end before the commit.

        Fetching many pages and then parsing many is faster than taking turns, as the code of each stays in
        the processor's caches.
        """
        self.pending.append((host, task, response))
        self._bytes += len(response.body)
        is_full = len(self.pending) >= _MAX_PENDING or self._bytes >= _MAX_PENDING_BYTES
        gap_s = host.site.gap_s
        if is_full or 0 < gap_s < 2 * SYNC_EVERY_S or self._limiter.counts_pages or self._is_ordered:
            self.process()
        elif self._ahead and not gap_s:
            self._ahead.add(task, response)

    def process(self) -> None:
        pending, self.pending, self._bytes = self.pending, [], 0
        for host, task, response in pending:
            self._heartbeat.beat(parsing=task.fingerprint)  # a hang of the helper is this page's doing too
            parsed = self._ahead.take(response) if self._ahead else response
            if need := self.selector.need(host.name, task, response):
                if not self._limiter.closed:
                    self._consumers.spawn(self.renders.add(need, host, task, response))
                continue
            effects = self._pipeline.process(self._pool.state, task, parsed)
            if effects.probe:
                self._consumers.spawn(self._prober.hold(effects.probe, host, task, response))
            elif self._hooks and not host.lane:
                self._hooks.review(host, response, effects, partial(self._conclude, host, task, response))
            else:
                self._conclude(host, task, response, effects)
        self._heartbeat.beat()

    def _conclude(self, host: Host, task: CrawlTask, response: Response, effects: Effects) -> None:
        self._apply(host, task, self._traps.observe(self._pool.state, response, effects))
        visit = effects.visit if self._pool.state.rules.scans_pages and not host.lane else None
        if visit and (scan := self._pipeline.resources.scan_after(self._pool.state, task, response, visit)):
            self._buffer.add(scan)

    def _after_render(self, host: Host, task: CrawlTask, result: Response | Effects) -> None:
        if isinstance(result, Response):
            self.pending.append((host, task, result))
            self.process()
        else:
            self._apply(host, task, result)
        self._consumers.start(host)
        if host.queue.rendering < MAX_TABS:  # its links may be all that is left to do
            self._buffer.send_within(HUNGRY_WAIT_S)
