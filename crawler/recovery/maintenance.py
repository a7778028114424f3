"""Background jobs of a lease: admitting seeds and revisits, requeueing failures and rescoping cut links."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic, time

from checkpoint import Outcome, fingerprint
from checkpoint.log.outcome import FAILURES
from crawler.policy.crawl_state import CrawlState
from crawler.policy.retriable import RETRIABLE
from crawler.politeness.health import ParkReason
from crawler.recovery.control_sync import rescope_stamp
from crawler.recovery.frontier_updates import SET_ASIDE
from crawler.recovery.join import Stopped, WorkerContext
from crawler.recovery.rescoping import rescope
from crawler.recovery.resource_updates import RESOURCES_SET_ASIDE
from frontier import REDIS_ERRORS, CommitReply, FrontierUpdate, Lease, LeaseLost, Part, deal
from parser import host_of

_FIRST_REQUEUE_S = 600.0  # what failed is tried again after this long, then after twice as long, and so on
_SEEDS_PER_CALL = 10_000


class Maintenance:
    """Runs one job at a time, in a thread, while commits go on.

    `settled` is the stamp of the state in which the worker has no job left. The crawl is over when no host
    is open and every worker has settled on the current stamp.
    """

    def __init__(self, context: WorkerContext, lease: Lease) -> None:
        self._context, self._lease = context, lease
        self._running: asyncio.Future[None] | None = None
        self._admitted: set[str] = set()
        self._retried: set[str] = set()
        self._operator_version = -1
        self._began = monotonic()
        self._requeue_after_s = _FIRST_REQUEUE_S
        self._rescoped = ""
        self.settled = ""
        self.has_revoked = False  # a suspension, whose URLs are still set aside

    @property
    def next_requeue(self) -> float:
        """The Unix time at which what has failed is tried again, if the crawl still runs."""
        return round(time() + self._began + self._requeue_after_s - monotonic())

    def advance(
        self, state: CrawlState, reply: CommitReply, at_limit: bool, on_done: Callable[[], None]
    ) -> bool:
        """Start the next job if one is due. Returns whether the worker's state changed."""
        if self._running:
            if not self._running.done():
                return False
            done, self._running = self._running, None
            done.result()
            return True  # this reply may be older than the job's work
        frontier, before = self._context.sync.frontier(state), self.settled
        stamp = rescope_stamp(state, reply.lowered, reply.visits, reply.suspended)
        self.settled, refresh, is_dry = "", self._context.refresh, at_limit or not reply.open_hosts
        job: Callable[[], None] | None = None
        if state.operator_version != self._operator_version:
            self._operator_version = state.operator_version
            job = partial(self._admit, state, [seed for seed in state.seeds if seed not in self._admitted])
        elif self.has_revoked:
            self.has_revoked = False
            job = partial(frontier.requeue, self._lease, [Outcome.SUSPENDED])
        elif reply.open_hosts and monotonic() - self._began > self._requeue_after_s:
            self._requeue_after_s *= 2
            job = partial(self._take_up_waiting, state, at_limit, reply.suspended > 0)
        elif refresh and refresh.has_step(is_dry):
            job = partial(refresh.step, is_dry)
        elif not (reply.open_hosts or at_limit or self._rescoped == stamp):
            job = partial(self._rescope, state, stamp, reply.suspended > 0)
        elif is_dry:
            self.settled = f"{self._lease.epoch} {stamp}"
        if job:
            self._running = asyncio.get_running_loop().run_in_executor(None, job)
            self._running.add_done_callback(lambda _: on_done())
        return self.settled != before

    async def finish(self) -> None:
        """Wait for the running job. If it failed, the next lease does it again."""
        if self._running:
            with suppress(Stopped, LeaseLost, *REDIS_ERRORS):
                await self._running

    def _admit(self, state: CrawlState, seeds: list[str]) -> None:
        """Admit the seeds of the worker's shards, and give all that was left out another try."""
        context, me = self._context, self._context.registration
        frontier = context.sync.frontier(state)
        shards = set(deal(state.instances, me.instance, me.workers, context.worker))
        own = [seed for seed in seeds if state.shard_of(host_of(seed)) in shards]
        for first in range(0, len(own), _SEEDS_PER_CALL):
            context.check_in()
            update = FrontierUpdate(requeues=True)
            batch = own[first : first + _SEEDS_PER_CALL]
            for seed in context.refresh.wanted_among(batch) if context.refresh else batch:
                update.link(fingerprint(seed), seed, 0, 0)
            frontier.apply(update, None, Part.LINKS)
        self._admitted.update(seeds)
        frontier.requeue(self._lease, [*ParkReason, *SET_ASIDE, *RESOURCES_SET_ASIDE])
        if sites := [site for key in state.retries.keys() - self._retried for site in state.retries[key]]:
            frontier.requeue(self._lease, RETRIABLE, [*sites, *(f"www.{site}" for site in sites)])
            self._retried.update(state.retries)

    def _take_up_waiting(self, state: CrawlState, at_limit: bool, has_suspended: bool) -> None:
        """Failures and links that were left out cannot wait for the end of a crawl that may have none."""
        context = self._context
        context.sync.frontier(state).requeue(self._lease, [ParkReason.FAILING, *FAILURES - {Outcome.LOGIN}])
        if not at_limit:
            take_up = context.refresh.take_up_backlog if context.refresh else rescope
            take_up(context.log_share(state), has_suspended)

    def _rescope(self, state: CrawlState, stamp: str, has_suspended: bool) -> None:
        context, edition = self._context, state.edition
        if context.sync.membership.rescoped(edition, context.rescope_name) != stamp:
            (context.refresh.rescope if context.refresh else rescope)(context.log_share(state), has_suspended)
            context.sync.membership.note_rescoped(edition, context.rescope_name, stamp)
        self._rescoped = stamp
