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

    def __init__(self, member: WorkerContext, frontier: Frontier, lease: Lease) -> None:
        self._member, self._frontier, self._lease = member, frontier, lease
        self._orders = member.shared.orders
        self._running: asyncio.Future[None] | None = None
        self._admitted: set[str] = set()
        self._operator_version = -1
        self._began = monotonic()
        self._revive_after_s = _FIRST_REVIVAL_S
        self._reviewed = ""
        self.settled = ""

    def advance(self, grant: CommitReply, at_limit: bool, on_done: Callable[[], None]) -> bool:
        """Start the next chore if one is due. Returns whether the worker's state changed."""
        if self._running:
            if not self._running.done():
                return False
            done, self._running = self._running, None
            done.result()
            return True  # this grant may be older than the chore's work
        orders, before = self._orders, self.settled
        stamp = rescope_stamp(orders, grant.lowered, grant.visits)
        self.settled = ""
        chore: Callable[[], None] | None = None
        if orders.operator_version != self._operator_version:
            self._operator_version = orders.operator_version
            chore = partial(self._obey, [seed for seed in orders.seeds if seed not in self._admitted])
        elif grant.open_hosts and monotonic() - self._began > self._revive_after_s:
            self._revive_after_s *= 2
            chore = partial(
                self._frontier.revive, self._lease, [ParkReason.FAILING, *FAILURES - {Outcome.LOGIN}]
            )
        elif not (grant.open_hosts or at_limit or self._reviewed == stamp):
            chore = partial(self._review, stamp)
        elif at_limit or not grant.open_hosts:
            self.settled = f"{self._lease.epoch} {stamp}"
        if chore:
            self._running = asyncio.get_running_loop().run_in_executor(None, chore)
            self._running.add_done_callback(lambda _: on_done())
        return self.settled != before

    async def finish(self) -> None:
        """Wait for the running chore. If it failed, the next lease does it again."""
        if self._running:
            with suppress(Stopped, LeaseLost, *REDIS_ERRORS):
                await self._running

    def _obey(self, seeds: list[str]) -> None:
        """Admit the seeds of the worker's shards, and give all that was left out another try."""
        member, me, orders = self._member, self._member.registration, self._orders
        shards = set(deal(orders.instances, me.instance, me.workers, member.worker))
        own = [seed for seed in seeds if orders.shard_of(host_of(seed)) in shards]
        for first in range(0, len(own), _SEEDS_PER_CALL):
            member.check_in()
            batch = FrontierUpdate()
            for seed in own[first : first + _SEEDS_PER_CALL]:
                batch.link(fingerprint(seed), seed, 0, 0)
            self._frontier.apply(batch, None, Part.LINKS)
        self._admitted.update(seeds)
        self._frontier.revive(self._lease, [*ParkReason, *SET_ASIDE])

    def _review(self, stamp: str) -> None:
        member, edition = self._member, self._frontier.edition
        if member.shared.roster.reviewed(edition, member.review_name) != stamp:
            member.replay(self._frontier).review()
            member.shared.roster.note_reviewed(edition, member.review_name, stamp)
        self._reviewed = stamp
