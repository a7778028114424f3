"""A view of all instances at one moment, read from Redis: the crawl's status, and whether it is over."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from heapq import nlargest

from msgspec import convert

from checkpoint import Event, Hold, Holds, Outcome
from checkpoint.log.outcome import FAILURES
from crawler.lanes import host_of_queue
from crawler.policy.crawl_state import CrawlState
from crawler.policy.leftovers import finish_of, urls_left
from crawler.policy.scope import RejectReason
from crawler.politeness.health import ParkReason
from crawler.recovery.control_sync import ControlLogSync, rescope_stamp
from crawler.status import NOT_WAITING, Wait, WaitReason, WorkerStatus
from frontier import FrontierStats, Registration, parked_hosts
from frontier.stats import ParkedHost
from seine.status.model import (
    CrawlStatus,
    FailingHost,
    InstanceState,
    InstanceStatus,
    SiteStatus,
    WorkerSummary,
)

_LISTED = 10
_MAX_PARKED = 100  # whose URLs are counted at every look
# An address is named once it has held up this many requests, and this share of all.
_NOTABLE_WAITS, _NOTABLE_SHARE = 10, 0.01
_STARTING = WorkerStatus("", Wait(WaitReason.START, "the workers to start"))


@dataclass(frozen=True)
class ClusterView:
    state: CrawlState
    stats: FrontierStats
    registrations: dict[int, tuple[Registration, bool]]
    reports: dict[str, WorkerStatus]
    held: list[Hold]
    parked: list[ParkedHost]

    @classmethod
    def of(cls, sync: ControlLogSync) -> "ClusterView":
        """Reports are read first: a worker settles only after its work shows in the frontier's counts."""
        state = sync.catch_up()
        registrations = sync.membership.registrations()
        reports = convert(sync.membership.reports(), dict[str, WorkerStatus])
        stats = FrontierStats.of(frontier := sync.frontier(state))
        parked = list(parked_hosts(frontier, _MAX_PARKED)) if stats.parked_hosts else []
        return cls(state, stats, registrations, reports, largest_holds(sync.control.events), parked)

    @property
    def no_work_left(self) -> bool:
        counts = self.stats.counts
        return self.state.rules.ends_at(counts["pages"]) or not counts["open"]

    def is_over(self) -> bool:
        """No work is left, and every worker of every instance has seen that there is none."""
        return not self._instances(InstanceState.MISSING) and all(
            map(self._has_settled, self.state.instances)
        )

    def update(self, status: CrawlStatus) -> CrawlStatus:
        state, stats = self.state, self.stats
        set_aside = stats.named("aside:")
        outcomes = dict((Counter(stats.named("outcome:")) + Counter(set_aside)).most_common())
        in_lanes = {name: outcomes.pop(name) for name in list(outcomes) if "/" in name}
        assets, checks = (
            {name.removeprefix(lane): urls for name, urls in in_lanes.items() if name.startswith(lane)}
            for lane in ("asset/", "check/")
        )
        meanings = {name: Outcome(name).meaning for name in (*outcomes, *assets, *checks)}
        live = [
            report for each in self._instances(InstanceState.RUNNING) for report in self._reports_of(each)
        ]
        wait = self._wait(live)
        reports = [report for each in state.instances for report in self._reports_of(each)]
        growing = [section for report in reports for section in report.growing]
        slowed = (host for each in live for host in each.slowed)
        notable = max(_NOTABLE_WAITS, _NOTABLE_SHARE * stats.counts["visits"])
        return replace(
            status,
            paused=state.paused,
            generation=state.generation,
            scope=state.rules.scope,
            seeds=len(state.seeds),
            blocked=sorted(state.blocked.sites)[:100],
            max_pages=state.rules.max_pages,
            pages=stats.counts["pages"],
            kept=stats.counts["kept"],
            queued=stats.counts["queued"],
            backlog=self._backlog(),
            seen=stats.counts["seen"],
            errors=sum(outcomes.get(name, 0) for name in (*FAILURES, Outcome.CLIENT_ERROR)),
            outcomes=outcomes,
            assets=assets,
            checks=checks,
            set_aside=sum(set_aside.get(name, 0) for name in FAILURES),
            shells=stats.counts["shells"],
            rendered=stats.counts["rendered"],
            partly_rendered=stats.counts["partly_rendered"],
            cuts=stats.cuts,
            meanings=meanings | {rule: RejectReason(rule).meaning for rule in stats.cuts},
            parked_hosts=stats.parked_hosts,
            parked_urls=sum(host.urls for host in self.parked) if stats.parked_hosts <= _MAX_PARKED else None,
            parked=status.parked if status.finished else failing_among(self.parked, self._next_requeue(live)),
            address_waits={
                address: waits for address, waits in stats.address_waits.items() if waits >= notable
            },
            suspended=stats.suspended,
            growing=nlargest(_LISTED, growing, lambda x: x.pages) if stats.counts["queued"] else (),
            hook_errors=[error for report in reports for error in report.hook_errors][:_LISTED],
            exclude=state.rules.exclude,
            waiting=wait.text,
            wait_reason=wait.reason,
            instances=list(map(self._describe, sorted({*range(state.count), *state.roster}))),
            busiest=nlargest(_LISTED, (host for each in live for host in each.busiest), lambda x: x.queued),
            slowed=nlargest(_LISTED, slowed, lambda x: (bool(x.failure), x.delay_s)),
            recent_errors=nlargest(_LISTED, (url for each in live for url in each.errors), lambda x: x.time),
            sites=self._sites(status.finished),
            held=self.held,
        )

    def _sites(self, is_last_look: bool) -> list[SiteStatus]:
        """The last look leaves out those of instances that have yet to record their end, as stale."""
        state = self.state
        late = {x for x in state.instances if is_last_look and not finish_of(state, state.generation, x)}
        return sorted(site_refreshes(state, late).values(), key=lambda x: (not x.failing, x.site))[:100]

    def _backlog(self) -> int:
        """A refresh queues it only for all sites, and only if the page limit leaves room."""
        state, counts = self.state, self.stats.counts
        is_put_off = not state.coverage.takes_backlog or state.rules.ends_at(counts["pages"])
        return max(0, urls_left(state) - counts["queued"]) if is_put_off and not counts["backlog-read"] else 0

    def _next_requeue(self, live: list[WorkerStatus]) -> float | None:
        return max((each.next_requeue for each in live if each.next_requeue), default=None)

    def _has_settled(self, instance: int) -> bool:
        counts = self.stats.counts
        rescoped = rescope_stamp(self.state, counts["lowered"], counts["visits"], counts["aside:suspended"])
        stamp = f"{self.stats.epoch} {rescoped}"
        return self.no_work_left and all(each.settled == stamp for each in self._reports_of(instance))

    def _instances(self, wanted: InstanceState) -> list[int]:
        return [each for each in self.state.instances if self._state_of(each) is wanted]

    def _state_of(self, instance: int) -> InstanceState:
        registration, live = self.registrations.get(instance, (None, False))
        if instance in self.state.retired:
            return InstanceState.RETIRED
        if instance >= self.state.count:
            return InstanceState.REMOVED
        if live:
            return InstanceState.RUNNING
        is_finished = registration and registration.finished and self._has_settled(instance)
        return InstanceState.FINISHED if is_finished else InstanceState.MISSING

    def _reports_of(self, instance: int) -> list[WorkerStatus]:
        """One for each worker. That of an earlier run does not count."""
        if instance not in self.registrations:
            return []
        registration = self.registrations[instance][0]
        reports = (self.reports.get(f"{instance}:{worker}") for worker in range(registration.workers))
        return [each if each and each.run == registration.run else _STARTING for each in reports]

    def _describe(self, instance: int) -> InstanceStatus:
        state = self._state_of(instance)
        workers = [
            WorkerSummary(number, each.wait.text, each.requests, each.hosts, each.in_flight)
            for number, each in enumerate(
                self._reports_of(instance) if state is InstanceState.RUNNING else ()
            )
        ]
        host = self.registrations[instance][0].host_name if instance in self.registrations else None
        return InstanceStatus(instance, host, state, workers)

    def _wait(self, live: list[WorkerStatus]) -> Wait:
        """Why no worker is fetching, or who is missing."""
        waits = [each.wait for each in live if not each.wait.is_idle]
        if waits and NOT_WAITING not in waits:
            return waits[0]
        if missing := ", ".join(map(str, self._instances(InstanceState.MISSING))):
            return Wait(WaitReason.MISSING_INSTANCE, f"instance {missing}, which is not running")
        return NOT_WAITING


def largest_holds(events: Iterable[Event]) -> list[Hold]:
    return nlargest(100, Holds(events).active.values(), lambda hold: hold.lost + hold.withdrawn)


def failing_among(parked: Iterable[ParkedHost], next_try: float | None = None) -> list[FailingHost]:
    failing = nlargest(_MAX_PARKED, (x for x in parked if x.reason == ParkReason.FAILING), lambda x: x.urls)
    return [FailingHost(host_of_queue(host.host), host.detail, host.urls, next_try) for host in failing]


def site_refreshes(state: CrawlState, but_instances: Container[int] = ()) -> dict[str, SiteStatus]:
    """For the seeds' sites: when a generation last covered each without a failure."""
    last_good: dict[str, float] = {}
    failing: dict[str, bool] = {}
    for event in (each for each in state.finishes if each.data.get("instance") not in but_instances):
        last_good |= dict.fromkeys(event.data["good"], event.time)
        failing |= dict.fromkeys(event.data["good"], False) | dict.fromkeys(event.data["failed"], True)
    return {name: SiteStatus(name, last_good.get(name), fails) for name, fails in failing.items()}
