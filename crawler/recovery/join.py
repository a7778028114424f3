"""Crash recovery: replay the log, then take a lease. A first start and a wiped Redis take the same path."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from threading import Event
from typing import TYPE_CHECKING

from checkpoint import EventKind
from crawler.heartbeat import Heartbeat
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.control_sync import ControlLogSync, rescope_stamp
from crawler.recovery.log_share import LogShare
from crawler.recovery.replay import Replay
from crawler.settings import CrawlSettings
from crawler.status import Wait, WaitReason, WorkerStatus
from frontier import REDIS_ERRORS, Lease, LeaseLost, Registration, deal

if TYPE_CHECKING:
    from crawler.refresh.refresh import WorkerRefresh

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
    refresh: "WorkerRefresh | None" = None
    lost_epoch: str | None = None  # an epoch in which Redis is known to have lost something

    @property
    def name(self) -> str:
        return f"{self.registration.instance}:{self.worker}"

    def check_in(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def log_share(self, state: CrawlState) -> LogShare:
        share = self.worker, self.registration.workers
        instance, frontier = self.registration.instance, self.sync.frontier(state)
        return LogShare(self.settings, frontier, state, instance, share, self.check_in)

    def release(self) -> None:
        if self.refresh:
            self.refresh.close()
            self.refresh = None
        if self.lease and not self.sync.frontier(self.sync.state).release(self.lease):
            self.lost_epoch = self.lease.epoch
        self.lease = None

    def join(self) -> tuple[Lease, bool]:
        """Replay and lease. Also returns whether any of the worker's sites may have been asked before."""
        self.release()
        self.say_waiting(Wait(WaitReason.REPLAY, "the log to be replayed"))
        state, me = self.sync.catch_up(), self.registration
        frontier = self.sync.frontier(state)
        if me.instance not in state.instances or me.count != state.count:
            text = f"instance {me.instance} to be restarted: it is no longer one of {state.count}"
            self.pause(Wait(WaitReason.PEER_REPLAY, text))
            raise LeaseLost(data_lost=False)
        barrier = _ReplayBarrier(self, layout_of(state))
        share = self.log_share(state)
        if lost := share.unbacked():
            self.sync.control.record(EventKind.REBUILD, reason=f"{lost} is missing or shorter than it was")
            raise LeaseLost(data_lost=False)
        replay = Replay(share)
        replay.completions()
        if state.generation > 1:
            from crawler.refresh.refresh import WorkerRefresh

            self.refresh = WorkerRefresh(share, self.sync.membership, barrier.epoch)
            self.refresh.prepare()
        barrier.reach(1)
        replay.links()
        barrier.reach(2)
        if not (share.segments or self.refresh):
            self.sync.membership.note_rescoped(
                frontier.edition, self.rescope_name, rescope_stamp(state, 0, 0, 0)
            )
        self.lease = lease = Lease(barrier.epoch)
        shards = deal(state.instances, me.instance, me.workers, self.worker)
        while not frontier.acquire(lease, shards, me.machine, me.run, self.worker):
            barrier.check_layout()
            self.pause(Wait(WaitReason.LEASE, "another worker to hand over its sites"))
        is_first_run = state.generation == 1 and not (self.heartbeat.used_before or frontier.offsets())
        return lease, not is_first_run or len(self.sync.state.roster) > 1

    @property
    def rescope_name(self) -> str:
        return f"{self.name}/{self.registration.workers}"

    def report(self, status: WorkerStatus) -> tuple[str, str]:
        """Tell this machine's driver what the worker waits for, and return the report for Redis."""
        self.heartbeat.wait = status.wait
        return self.name, json.dumps(asdict(status))

    def say_waiting(self, wait: Wait) -> None:
        with suppress(*REDIS_ERRORS):
            self.sync.membership.report(*self.report(WorkerStatus(self.registration.run, wait)))

    def pause(self, wait: Wait, seconds: float = _POLL_S) -> None:
        self.say_waiting(wait)
        self.stop.wait(seconds)
        self.check_in()


class _ReplayBarrier:
    """The barriers of a replay: all instances' completions, then all their links, and only then any lease."""

    def __init__(self, context: WorkerContext, layout: tuple[object, ...]) -> None:
        self._context, self._layout = context, layout
        me, state = context.registration, context.sync.state
        self._team = f"{me.run}/{','.join(map(str, state.instances))}"
        self._edition = state.edition
        self.epoch = context.sync.membership.reach_stage(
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
            wait = Wait(WaitReason.REPLAY, "the other workers to replay their logs")
            if others:
                names = ", ".join(map(str, others))
                text = f"instance {names} to replay its log: start it, or `seine retire` it"
                wait = Wait(WaitReason.PEER_REPLAY, text)
            context.pause(wait, min(0.5, 0.005 + (time.monotonic() - began) / 10))
