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


def layout_of(state: CrawlState) -> tuple[object, ...]:
    """What a lease is taken under. When it changes the worker joins again."""
    return state.edition, tuple(state.instances), state.rules.max_depth is None


@dataclass
class WorkerContext:
    """One worker's place in the crawl."""

    settings: CrawlSettings
    registration: Registration
    worker: int
    heartbeat: Heartbeat
    sync: ControlLogSync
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
        instance, state = self.registration.instance, self.sync.state
        return Replay(self.settings, frontier, state, instance, share, self.check_in)

    def release(self) -> None:
        if self.lease and not self.sync.frontier().release(self.lease):
            self.lost_epoch = self.lease.epoch
        self.lease = None

    def join(self) -> tuple[Frontier, Lease, bool]:
        """Replay and lease. Also returns whether any of the worker's sites may have been asked before."""
        self.release()
        self.say_waiting("the log to be replayed")
        state, me = self.sync.catch_up(), self.registration
        frontier = self.sync.frontier()
        if me.instance not in state.instances or me.count != state.count:
            self.pause(f"instance {me.instance} to be restarted: it is no longer one of {state.count}")
            raise LeaseLost(data_lost=False)
        stages = _ReplayBarrier(self, layout_of(state))
        replay = self.replay(frontier)
        if lost := replay.unbacked():
            self.sync.control.record(EventKind.REBUILD, reason=f"{lost} is missing or shorter than it was")
            raise LeaseLost(data_lost=False)
        replay.completions()
        stages.reach(1)
        replay.links()
        stages.reach(2)
        if not replay.segments:
            self.sync.membership.note_rescoped(
                frontier.edition, self.rescope_name, rescope_stamp(state, 0, 0)
            )
        self.lease = lease = Lease(stages.epoch)
        shards = deal(state.instances, me.instance, me.workers, self.worker)
        while not frontier.acquire(lease, shards, me.machine, me.run, self.worker):
            stages.check_layout()
            self.pause("another worker's lease on its sites to end")
        return (
            frontier,
            lease,
            self.heartbeat.used_before or len(state.roster) > 1 or bool(frontier.offsets()),
        )

    @property
    def rescope_name(self) -> str:
        return f"{self.name}/{self.registration.workers}"

    def say_waiting(self, reason: str) -> None:
        """Tell this machine's `status` and, if Redis is there, the others'."""
        self.heartbeat.wait_for(reason)
        report = {"run": self.registration.run, "time": time.time(), "settled": "", "waiting": reason}
        with suppress(*REDIS_ERRORS):
            self.sync.membership.report(self.name, json.dumps(report))

    def pause(self, reason: str, seconds: float = _POLL_S) -> None:
        self.say_waiting(reason)
        self.stop.wait(seconds)
        self.check_in()


class _ReplayBarrier:
    """The barriers of a replay: all instances' marks, then all their links, and only then any lease."""

    def __init__(self, context: WorkerContext, layout: tuple[object, ...]) -> None:
        self._context, self._layout = context, layout
        me, state = context.registration, context.sync.state
        self._team = f"{me.run}/{','.join(map(str, state.instances))}"
        self._edition = state.edition
        roster = context.sync.membership
        self.epoch = roster.reach_stage(
            self._edition, me, context.worker, self._team, 0, lost_epoch=context.lost_epoch
        ).epoch
        context.lost_epoch = None

    def check_layout(self) -> None:
        if layout_of(self._context.sync.catch_up()) != self._layout:
            raise LeaseLost(data_lost=False)

    def reach(self, stage: int) -> None:
        context, me = self._context, self._context.registration
        began = time.monotonic()
        while True:
            self.check_layout()
            stages = context.sync.membership.reach_stage(
                self._edition, me, context.worker, self._team, stage, epoch=self.epoch
            )
            if stages.epoch != self.epoch:
                raise LeaseLost(data_lost=False)
            behind = sorted(
                each for each in context.sync.state.roster if stages.by_instance.get(each, 0) < stage
            )
            if stages.team_ready and not behind:
                return
            others = [each for each in behind if each != me.instance]
            reason = "the other workers to replay their logs"
            if others:
                names = ", ".join(map(str, others))
                reason = f"instance {names} to replay its log: start it, or `seine retire` it"
            context.pause(reason, min(0.5, 0.005 + (time.monotonic() - began) / 10))
