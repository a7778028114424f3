"""A lease session, the worker's commit loop: fetch, append to the log, commit to Redis, and again."""

import asyncio
from time import monotonic

from crawler.clock import Clock
from crawler.http.fetcher import Fetcher
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.frontier_updates import live_update
from crawler.recovery.join import WorkerContext, layout_of
from crawler.recovery.log_writer import RollingLogWriter
from crawler.recovery.maintenance import Maintenance
from crawler.scheduler.host_scheduler import HostScheduler
from crawler.scheduler.report import status_of
from crawler.write_buffer import SYNC_EVERY_S, LogBatch
from frontier import REDIS_ERRORS, CommitReply, CommitRequest, FrontierUpdate, Lease, LeaseLost

_GRACE_S = 2.0  # for requests in flight when a session ends
_REPORT_EVERY_S = 0.4
_SATURATED_TURN_S = 0.03  # of the event loop; below that a worker has time to spare


class LeaseSession:
    """Raises LeaseLost, a Redis error or OSError when it cannot go on; the worker then joins again."""

    def __init__(self, context: WorkerContext, fetcher: Fetcher, lease: Lease, resumed: bool) -> None:
        self._context, self._lease, state = context, lease, context.sync.state
        self._scheduler = HostScheduler(
            context.settings, state, context.heartbeat, fetcher, lease, self._politeness_of, resumed, Clock()
        )
        self._log_writer = RollingLogWriter(context, state.generation)
        self._maintenance = Maintenance(context, lease)
        self._reported = ("", 0.0)
        self._at_limit = False
        self._entered = 0
        self._turn_s = 0.0  # a moving mean

    async def run(self) -> None:
        scheduler, idle_s = self._scheduler, 0.0
        try:
            frontier = self._context.sync.frontier(scheduler.state)
            suspended = await asyncio.to_thread(frontier.suspended_shapes, self._lease.shards)
            scheduler.traps.yields.restore(suspended)
            while not self._context.stop.is_set():
                await scheduler.buffer.due()
                if scheduler.consumers.crashed:
                    raise scheduler.consumers.crashed
                busy = await self._commit()
                # Other workers may send links at any moment, so an idle one looks again soon at first.
                idle_s = 0.0 if busy else min(SYNC_EVERY_S, idle_s * 1.5 + 0.005)
                if not scheduler.limiter.in_flight and (
                    not scheduler.pool.held or scheduler.limiter.waiting or not busy
                ):
                    scheduler.buffer.send_within(idle_s)
            await scheduler.stop(_GRACE_S)
            await self._commit()
        except (LeaseLost, *REDIS_ERRORS):
            await scheduler.stop(_GRACE_S)
            if monotonic() < self._lease.valid_until:
                await asyncio.to_thread(self._log_writer.append, scheduler.take_batch())
            raise
        finally:
            await scheduler.stop(0)
            await self._maintenance.finish()
            self._log_writer.close()

    async def _politeness_of(self, host: str) -> tuple[float, float]:
        return await asyncio.to_thread(self._context.sync.frontier(self._scheduler.state).politeness_of, host)

    async def _commit(self) -> bool:
        """Returns whether anything happened."""
        scheduler, began = self._scheduler, monotonic()
        await asyncio.sleep(0)  # as long as it takes to handle all that is ready
        self._turn_s += (monotonic() - began - self._turn_s) / 4
        batch = scheduler.take_batch()
        request = scheduler.commit_request(is_saturated=self._turn_s > _SATURATED_TURN_S)
        request.page_quota, request.report = self._page_quota(), self._report()
        scheduler.limiter.reconsider()  # the buffer has room again
        state, reply, pages_by_site = await self._context.heartbeat.during(
            self._flush, scheduler.state, batch, request
        )
        self._context.heartbeat.beat()
        if layout_of(state) != layout_of(scheduler.state):
            raise LeaseLost(data_lost=False)
        self._at_limit = state.rules.ends_at(reply.pages)
        scheduler.accept(state, reply, pages_by_site)
        self._maintenance.has_revoked |= batch.revokes
        working = self._maintenance.advance(
            state, reply, self._at_limit, lambda: scheduler.buffer.send_within(0)
        )
        return bool(batch.records or reply.claims or reply.page_quota or working)

    def _flush(
        self, state: CrawlState, batch: LogBatch, request: CommitRequest
    ) -> tuple[CrawlState, CommitReply, dict[str, int]]:
        """The blocking half of a commit. The log comes first: Redis never knows what the log does not."""
        if monotonic() >= self._lease.valid_until:
            self._renew(state)
        sync, span = self._context.sync, self._log_writer.append(batch)
        if batch.scope_extensions:
            sync.exchange()
        frontier = sync.frontier(state)
        reply = frontier.commit(self._lease, live_update(batch, state), span, request)
        if self._context.refresh:
            reply = reply._replace(claims=self._context.refresh.screen(reply.claims))
        sites = {state.site_of(claim.host) for claim in reply.claims if claim.host not in request.refill}
        return sync.catch_up(reply.events), reply, frontier.pages_of(sites)

    def _renew(self, state: CrawlState) -> None:
        """A lease that ran out stands until another worker takes its shards, and the commit fails if one has.

        So a worker that is short of CPU keeps its batch, which it might never finish sooner.
        """
        sync = self._context.sync
        reply = sync.frontier(state).commit(self._lease, FrontierUpdate(), None, CommitRequest())
        if layout_of(sync.catch_up(reply.events)) != layout_of(state):
            self._lease.valid_until = 0.0
            raise LeaseLost(data_lost=False)

    def _page_quota(self) -> tuple[str, int, int, int, int] | None:
        """Keep the quota that the next moment needs, and no more, as other workers may want it."""
        limiter, limit = self._scheduler.limiter, self._scheduler.state.rules.max_pages
        entered, self._entered = limiter.entered - self._entered, limiter.entered
        if limit is None:
            limiter.page_quota = 0
            return None
        wanted = 0 if limiter.closed else 2 * (entered + limiter.waiting + limiter.booking)
        limiter.page_quota = min(limiter.page_quota, wanted)
        return (
            self._context.name,
            limiter.page_quota + limiter.in_flight,
            wanted - limiter.page_quota,
            limit,
            self._scheduler.state.count,
        )

    def _report(self) -> tuple[str, str] | None:
        context, settled, now = self._context, self._maintenance.settled, monotonic()
        if settled == self._reported[0] and now - self._reported[1] < _REPORT_EVERY_S:
            return None
        self._reported = settled, now
        run, next_requeue = context.registration.run, self._maintenance.next_requeue
        return context.report(status_of(self._scheduler, run, settled, self._at_limit, next_requeue))
