"""From nothing, or from any loss, to a lease. A first start, a crash and a wiped Redis all take this path."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

from checkpoint import EventKind
from crawler.heartbeat import Heartbeat
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.control_sync import ControlLogSync, rescope_stamp
from crawler.recovery.replay import Replay
from crawler.settings import CrawlSettings
from frontier import REDIS_ERRORS, Frontier, Lease, LeaseLost, Registration, deal

_POLL_S = 0.2


class Stopped(Exception):
    """The worker was told to stop."""


def layout_of(orders: CrawlState) -> tuple[object, ...]:
    """What a lease is taken under. When it changes the worker joins again."""
    return orders.edition, tuple(orders.instances), orders.rules.max_depth is None


@dataclass
class WorkerContext:
    """One worker's place in the crawl."""

    settings: CrawlSettings
    registration: Registration
    worker: int
    slot: Heartbeat
    shared: ControlLogSync
    stop: Event
    lease: Lease | None = None
    lost_epoch: str | None = None  # an epoch in which Redis is known to have lost something

    @property
    def name(self) -> str:
        return f"{self.registration.instance}:{self.worker}"

    def check_in(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def replay(self, frontier: Frontier) -> Replay:
        share = self.worker, self.registration.workers
        instance, orders = self.registration.instance, self.shared.orders
        return Replay(self.settings, frontier, orders, instance, share, self.check_in)

    def release(self) -> None:
        if self.lease and not self.shared.frontier().release(self.lease):
            self.lost_epoch = self.lease.epoch
        self.lease = None

    def join(self) -> tuple[Frontier, Lease, bool]:
        """Replay and lease. Also returns whether any of the worker's sites may have been asked before."""
        self.release()
        self.say_waiting("the log to be replayed")
        orders, me = self.shared.catch_up(), self.registration
        frontier = self.shared.frontier()
        if me.instance not in orders.instances or me.count != orders.count:
            self.pause(f"instance {me.instance} to be restarted: it is no longer one of {orders.count}")
            raise LeaseLost(data_lost=False)
        stages = _ReplayBarrier(self, layout_of(orders))
        replay = self.replay(frontier)
        if lost := replay.unbacked():
            self.shared.control.record(EventKind.REBUILD, reason=f"{lost} is missing or shorter than it was")
            raise LeaseLost(data_lost=False)
        replay.marks()
        stages.reach(1)
        replay.links()
        stages.reach(2)
        if not replay.segments:
            self.shared.roster.note_reviewed(frontier.edition, self.review_name, rescope_stamp(orders, 0, 0))
        self.lease = lease = Lease(stages.epoch)
        shards = deal(orders.instances, me.instance, me.workers, self.worker)
        while not frontier.acquire(lease, shards, me.machine, me.run, self.worker):
            stages.check_layout()
            self.pause("another worker's lease on its sites to end")
        return frontier, lease, self.slot.used_before or len(orders.roster) > 1 or bool(frontier.offsets())

    @property
    def review_name(self) -> str:
        return f"{self.name}/{self.registration.workers}"

    def say_waiting(self, reason: str) -> None:
        """Tell this machine's `status` and, if Redis is there, the others'."""
        self.slot.wait_for(reason)
        report = {"run": self.registration.run, "time": time.time(), "settled": "", "waiting": reason}
        with suppress(*REDIS_ERRORS):
            self.shared.roster.report(self.name, json.dumps(report))

    def pause(self, reason: str, seconds: float = _POLL_S) -> None:
        self.say_waiting(reason)
        self.stop.wait(seconds)
        self.check_in()


class _ReplayBarrier:
    """The barriers of a replay: all instances' marks, then all their links, and only then any lease."""

    def __init__(self, member: WorkerContext, layout: tuple[object, ...]) -> None:
        self._member, self._layout = member, layout
        me, orders = member.registration, member.shared.orders
        self._team = f"{me.run}/{','.join(map(str, orders.instances))}"
        self._edition = orders.edition
        roster = member.shared.roster
        self.epoch = roster.reach_stage(
            self._edition, me, member.worker, self._team, 0, lost_epoch=member.lost_epoch
        ).epoch
        member.lost_epoch = None

    def check_layout(self) -> None:
        if layout_of(self._member.shared.catch_up()) != self._layout:
            raise LeaseLost(data_lost=False)

    def reach(self, stage: int) -> None:
        member, me = self._member, self._member.registration
        began = time.monotonic()
        while True:
            self.check_layout()
            stages = member.shared.roster.reach_stage(
                self._edition, me, member.worker, self._team, stage, epoch=self.epoch
            )
            if stages.epoch != self.epoch:
                raise LeaseLost(data_lost=False)
            behind = sorted(
                each for each in member.shared.orders.roster if stages.by_instance.get(each, 0) < stage
            )
            if stages.team_ready and not behind:
                return
            others = [each for each in behind if each != me.instance]
            reason = "the other workers to replay their logs"
            if others:
                names = ", ".join(map(str, others))
                reason = f"instance {names} to replay its log: start it, or `seine retire` it"
            member.pause(reason, min(0.5, 0.005 + (time.monotonic() - began) / 10))
