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
        self, member: WorkerContext, fetcher: CurlFetcher, frontier: Frontier, lease: Lease, resumed: bool
    ) -> None:
        self._member, self._frontier, self._lease = member, frontier, lease
        self._orders = member.shared.orders
        self._layout = layout_of(self._orders)
        self._scheduler = HostScheduler(
            member.settings, self._orders, member.slot, fetcher, lease, self._note_of, resumed
        )
        self._journal = RollingLogWriter(member, self._orders.generation)
        self._chores = Maintenance(member, frontier, lease)
        self._reported = ("", 0.0)
        self._at_limit = False
        self._entered = 0
        self._turn_s = 0.0  # a moving mean

    async def run(self) -> None:
        scheduler, idle_s = self._scheduler, 0.0
        try:
            while not self._member.stop.is_set():
                await scheduler.outbox.due()
                if scheduler.crashed:
                    raise scheduler.crashed
                busy = await self._commit()
                # Other workers may send links at any moment, so an idle one looks again soon at first.
                idle_s = 0.0 if busy else min(SYNC_EVERY_S, idle_s * 1.5 + 0.005)
                if not scheduler.gate.in_flight and (
                    not scheduler.held or scheduler.gate.waiting or not busy
                ):
                    scheduler.outbox.send_within(idle_s)
            await scheduler.stop(_GRACE_S)
            await self._commit()
        except (LeaseLost, *REDIS_ERRORS):
            await scheduler.stop(_GRACE_S)
            if monotonic() < self._lease.valid_until:
                await asyncio.to_thread(self._journal.append, *scheduler.take_outcomes())
            raise
        finally:
            await scheduler.stop(0)
            await self._chores.finish()
            self._journal.close()

    async def _note_of(self, host: str) -> tuple[float, float]:
        return await asyncio.to_thread(self._frontier.note_of, host)

    async def _commit(self) -> bool:
        """Returns whether anything happened."""
        member, scheduler, orders = self._member, self._scheduler, self._orders
        began = monotonic()
        await asyncio.sleep(0)  # as long as it takes to handle all that is ready
        self._turn_s += (monotonic() - began - self._turn_s) / 4
        records, widenings = scheduler.take_outcomes()
        wishes = scheduler.wishes(is_saturated=self._turn_s > _SATURATED_TURN_S)
        wishes.tickets, wishes.report = self._tickets(), self._report()
        scheduler.gate.reconsider()  # the outbox has room again
        grant, pages_by_site = await asyncio.to_thread(self._flush, records, widenings, wishes)
        member.slot.pulse()
        version = orders.operator_version
        orders.update(member.shared.control.events)
        if layout_of(orders) != self._layout:
            raise LeaseLost(data_lost=False)
        if orders.operator_version != version:
            scheduler.obey_orders()
        self._frontier.rules_version = orders.rules_version
        self._at_limit = grant.pages >= (orders.rules.max_pages or float("inf"))
        scheduler.requester.crawl_has_pages = grant.pages > 0 or orders.generation > 1
        scheduler.gate.tickets += grant.tickets
        scheduler.gate.reconsider()
        scheduler.accept(grant, pages_by_site)
        working = self._chores.advance(grant, self._at_limit, lambda: scheduler.outbox.send_within(0))
        return bool(records or grant.claims or grant.tickets or working)

    def _flush(
        self, records: Records, widenings: list[tuple[int, str]], wishes: CommitRequest
    ) -> tuple[CommitReply, dict[str, int]]:
        """The blocking half of a commit. The log comes first: Redis never knows what the log does not."""
        if monotonic() >= self._lease.valid_until:
            raise LeaseLost(data_lost=False)
        shared, orders, batch = self._member.shared, self._orders, FrontierUpdate()
        span = self._journal.append(records, widenings)
        if widenings:
            shared.exchange()
        for record, _ in records:
            add_links(batch, record, orders)
            add_completion(batch, record, orders)
        grant = self._frontier.commit(self._lease, batch, span, wishes)
        shared.exchange(grant.events)
        sites = {orders.site_of(claim.host) for claim in grant.claims if claim.host not in wishes.refill}
        return grant, self._frontier.pages_of(sites)

    def _tickets(self) -> tuple[str, int, int, int, int] | None:
        """Keep the tickets that the next moment needs, and no more, as other workers may want them."""
        gate, limit = self._scheduler.gate, self._orders.rules.max_pages
        entered, self._entered = gate.entered - self._entered, gate.entered
        if limit is None:
            gate.tickets = 0
            return None
        wanted = 0 if gate.closed else 2 * (entered + gate.waiting)
        gate.tickets = min(gate.tickets, wanted)
        return (
            self._member.name,
            gate.tickets + gate.in_flight,
            wanted - gate.tickets,
            limit,
            self._orders.count,
        )

    def _report(self) -> tuple[str, str] | None:
        member, settled, now = self._member, self._chores.settled, monotonic()
        if settled == self._reported[0] and now - self._reported[1] < _REPORT_EVERY_S:
            return None
        self._reported = settled, now
        waiting = waiting_for(self._scheduler, self._orders, self._at_limit)
        member.slot.wait_for(waiting)
        report = {"run": member.registration.run, "time": time.time(), "settled": settled, "waiting": waiting}
        report |= {
            "requests": self._scheduler.gate.entered,
            **hosts_and_errors(self._scheduler, self._orders),
        }
        return member.name, json.dumps(report)
