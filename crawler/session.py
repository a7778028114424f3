"""A worker's life under one lease: fetch, append to the log, commit to Redis, and again."""

import asyncio
import json
import time
from time import monotonic

from crawler.http.client import CurlFetcher
from crawler.recovery.frontier_updates import add_completion, add_links
from crawler.recovery.join import WorkerContext, layout_of
from crawler.recovery.log_writer import RollingLogWriter
from crawler.recovery.maintenance import Maintenance
from crawler.scheduler import HostScheduler
from crawler.status import hosts_and_errors, waiting_for
from crawler.write_buffer import SYNC_EVERY_S, Records
from frontier import REDIS_ERRORS, CommitReply, CommitRequest, Frontier, FrontierUpdate, Lease, LeaseLost

_GRACE_S = 2.0  # for requests in flight when a term ends
_REPORT_EVERY_S = 0.4
_SATURATED_TURN_S = 0.03  # of the event loop; below that a worker has time to spare


class LeaseSession:
    """Raises LeaseLost, a Redis error or OSError when it cannot go on; the worker then joins again."""

    def __init__(
        self, context: WorkerContext, fetcher: CurlFetcher, frontier: Frontier, lease: Lease, resumed: bool
    ) -> None:
        self._context, self._frontier, self._lease = context, frontier, lease
        self._state = context.sync.state
        self._layout = layout_of(self._state)
        self._scheduler = HostScheduler(
            context.settings, self._state, context.heartbeat, fetcher, lease, self._note_of, resumed
        )
        self._log_writer = RollingLogWriter(context, self._state.generation)
        self._maintenance = Maintenance(context, frontier, lease)
        self._reported = ("", 0.0)
        self._at_limit = False
        self._entered = 0
        self._turn_s = 0.0  # a moving mean

    async def run(self) -> None:
        scheduler, idle_s = self._scheduler, 0.0
        try:
            while not self._context.stop.is_set():
                await scheduler.buffer.due()
                if scheduler.crashed:
                    raise scheduler.crashed
                busy = await self._commit()
                # Other workers may send links at any moment, so an idle one looks again soon at first.
                idle_s = 0.0 if busy else min(SYNC_EVERY_S, idle_s * 1.5 + 0.005)
                if not scheduler.limiter.in_flight and (
                    not scheduler.held or scheduler.limiter.waiting or not busy
                ):
                    scheduler.buffer.send_within(idle_s)
            await scheduler.stop(_GRACE_S)
            await self._commit()
        except (LeaseLost, *REDIS_ERRORS):
            await scheduler.stop(_GRACE_S)
            if monotonic() < self._lease.valid_until:
                await asyncio.to_thread(self._log_writer.append, *scheduler.take_outcomes())
            raise
        finally:
            await scheduler.stop(0)
            await self._maintenance.finish()
            self._log_writer.close()

    async def _note_of(self, host: str) -> tuple[float, float]:
        return await asyncio.to_thread(self._frontier.politeness_of, host)

    async def _commit(self) -> bool:
        """Returns whether anything happened."""
        context, scheduler, state = self._context, self._scheduler, self._state
        began = monotonic()
        await asyncio.sleep(0)  # as long as it takes to handle all that is ready
        self._turn_s += (monotonic() - began - self._turn_s) / 4
        records, scope_extensions = scheduler.take_outcomes()
        request = scheduler.request(is_saturated=self._turn_s > _SATURATED_TURN_S)
        request.page_quota, request.report = self._page_quota(), self._report()
        scheduler.limiter.reconsider()  # the outbox has room again
        reply, pages_by_site = await asyncio.to_thread(self._flush, records, scope_extensions, request)
        context.heartbeat.beat()
        version = state.operator_version
        state.update(context.sync.control.events)
        if layout_of(state) != self._layout:
            raise LeaseLost(data_lost=False)
        if state.operator_version != version:
            scheduler.obey_orders()
        self._frontier.rules_version = state.rules_version
        self._at_limit = reply.pages >= (state.rules.max_pages or float("inf"))
        scheduler.requester.crawl_has_pages = reply.pages > 0 or state.generation > 1
        scheduler.limiter.page_quota += reply.page_quota
        scheduler.limiter.reconsider()
        scheduler.accept(reply, pages_by_site)
        working = self._maintenance.advance(reply, self._at_limit, lambda: scheduler.buffer.send_within(0))
        return bool(records or reply.claims or reply.page_quota or working)

    def _flush(
        self, records: Records, scope_extensions: list[tuple[int, str]], request: CommitRequest
    ) -> tuple[CommitReply, dict[str, int]]:
        """The blocking half of a commit. The log comes first: Redis never knows what the log does not."""
        if monotonic() >= self._lease.valid_until:
            raise LeaseLost(data_lost=False)
        sync, state, update = self._context.sync, self._state, FrontierUpdate()
        span = self._log_writer.append(records, scope_extensions)
        if scope_extensions:
            sync.exchange()
        for record, _ in records:
            add_links(update, record, state)
            add_completion(update, record, state)
        reply = self._frontier.commit(self._lease, update, span, request)
        sync.exchange(reply.events)
        sites = {state.site_of(claim.host) for claim in reply.claims if claim.host not in request.refill}
        return reply, self._frontier.pages_of(sites)

    def _page_quota(self) -> tuple[str, int, int, int, int] | None:
        """Keep the tickets that the next moment needs, and no more, as other workers may want them."""
        limiter, limit = self._scheduler.limiter, self._state.rules.max_pages
        entered, self._entered = limiter.entered - self._entered, limiter.entered
        if limit is None:
            limiter.page_quota = 0
            return None
        wanted = 0 if limiter.closed else 2 * (entered + limiter.waiting)
        limiter.page_quota = min(limiter.page_quota, wanted)
        return (
            self._context.name,
            limiter.page_quota + limiter.in_flight,
            wanted - limiter.page_quota,
            limit,
            self._state.count,
        )

    def _report(self) -> tuple[str, str] | None:
        context, settled, now = self._context, self._maintenance.settled, monotonic()
        if settled == self._reported[0] and now - self._reported[1] < _REPORT_EVERY_S:
            return None
        self._reported = settled, now
        waiting = waiting_for(self._scheduler, self._state, self._at_limit)
        context.heartbeat.wait_for(waiting)
        report = {
            "run": context.registration.run,
            "time": time.time(),
            "settled": settled,
            "waiting": waiting,
        }
        report |= {
            "requests": self._scheduler.limiter.entered,
            **hosts_and_errors(self._scheduler, self._state),
        }
        return context.name, json.dumps(report)
