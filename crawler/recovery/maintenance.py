"""The work of a lease that is not fetching: admitting seeds, trying failures again, reviewing cut links."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic

from checkpoint import Outcome, fingerprint
from checkpoint.log.outcome import FAILURES
from crawler.politeness.parking import ParkReason
from crawler.recovery.control_sync import rescope_stamp
from crawler.recovery.frontier_updates import SET_ASIDE
from crawler.recovery.join import Stopped, WorkerContext
from frontier import REDIS_ERRORS, CommitReply, Frontier, FrontierUpdate, Lease, LeaseLost, Part, deal
from parser import host_of

_FIRST_REVIVAL_S = 600.0  # what failed is tried again after this long, then after twice as long, and so on
_SEEDS_PER_CALL = 10_000


class Maintenance:
    """Runs one chore at a time, in a thread, while commits go on.

    `settled` is the stamp of the state in which the worker has no chore left. The crawl is over when no host
    is open and every worker has settled on the current stamp.
    """

    def __init__(self, context: WorkerContext, frontier: Frontier, lease: Lease) -> None:
        self._context, self._frontier, self._lease = context, frontier, lease
        self._state = context.sync.state
        self._running: asyncio.Future[None] | None = None
        self._admitted: set[str] = set()
        self._operator_version = -1
        self._began = monotonic()
        self._revive_after_s = _FIRST_REVIVAL_S
        self._rescoped = ""
        self.settled = ""

    def advance(self, reply: CommitReply, at_limit: bool, on_done: Callable[[], None]) -> bool:
        """Start the next chore if one is due. Returns whether the worker's state changed."""
        if self._running:
            if not self._running.done():
                return False
            done, self._running = self._running, None
            done.result()
            return True  # this grant may be older than the chore's work
        state, before = self._state, self.settled
        stamp = rescope_stamp(state, reply.lowered, reply.visits)
        self.settled = ""
        job: Callable[[], None] | None = None
        if state.operator_version != self._operator_version:
            self._operator_version = state.operator_version
            job = partial(self._obey, [seed for seed in state.seeds if seed not in self._admitted])
        elif reply.open_hosts and monotonic() - self._began > self._revive_after_s:
            self._revive_after_s *= 2
            job = partial(
                self._frontier.requeue, self._lease, [ParkReason.FAILING, *FAILURES - {Outcome.LOGIN}]
            )
        elif not (reply.open_hosts or at_limit or self._rescoped == stamp):
            job = partial(self._rescope, stamp)
        elif at_limit or not reply.open_hosts:
            self.settled = f"{self._lease.epoch} {stamp}"
        if job:
            self._running = asyncio.get_running_loop().run_in_executor(None, job)
            self._running.add_done_callback(lambda _: on_done())
        return self.settled != before

    async def finish(self) -> None:
        """Wait for the running chore. If it failed, the next lease does it again."""
        if self._running:
            with suppress(Stopped, LeaseLost, *REDIS_ERRORS):
                await self._running

    def _obey(self, seeds: list[str]) -> None:
        """Admit the seeds of the worker's shards, and give all that was left out another try."""
        context, me, state = self._context, self._context.registration, self._state
        shards = set(deal(state.instances, me.instance, me.workers, context.worker))
        own = [seed for seed in seeds if state.shard_of(host_of(seed)) in shards]
        for first in range(0, len(own), _SEEDS_PER_CALL):
            context.check_in()
            update = FrontierUpdate()
            for seed in own[first : first + _SEEDS_PER_CALL]:
                update.link(fingerprint(seed), seed, 0, 0)
            self._frontier.apply(update, None, Part.LINKS)
        self._admitted.update(seeds)
        self._frontier.requeue(self._lease, [*ParkReason, *SET_ASIDE])

    def _rescope(self, stamp: str) -> None:
        context, edition = self._context, self._frontier.edition
        if context.sync.membership.rescoped(edition, context.rescope_name) != stamp:
            context.replay(self._frontier).rescope()
            context.sync.membership.note_rescoped(edition, context.rescope_name, stamp)
        self._rescoped = stamp
