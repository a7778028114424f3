"""The whole crawl at one moment, as Redis shows it: the content of `seine status`, and whether it is over."""

import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from checkpoint import Outcome
from checkpoint.log.outcome import FAILURES
from crawler import ControlLogSync, CrawlState
from crawler.policy.scope import RejectReason
from crawler.recovery.control_sync import rescope_stamp
from frontier import FrontierStats, Registration

#: How a worker's reason for waiting begins when it has nothing to fetch.
IDLE = ("work:", "nothing:")

_LISTED = 10
_RATE_OVER_S = 10.0

Report = dict[str, Any]


@dataclass(frozen=True)
class Overview:
    state: CrawlState
    stats: FrontierStats
    registrations: dict[int, tuple[Registration, bool]]
    reports: dict[str, Report]

    @classmethod
    def of(cls, sync: ControlLogSync) -> "Overview":
        """Reports are read first: a worker settles only after its work shows in the survey."""
        state = sync.catch_up()
        registrations, reports = sync.membership.registrations(), sync.membership.reports()
        return cls(state, FrontierStats.of(sync.frontier()), registrations, reports)

    @property
    def pages(self) -> int:
        return self.stats.counts["pages"]

    @property
    def at_limit(self) -> bool:
        return self.pages >= (self.state.rules.max_pages or float("inf"))

    @property
    def no_work_left(self) -> bool:
        return self.at_limit or not self.stats.counts["open"]

    def is_over(self) -> bool:
        """No work is left, and every worker of every instance has seen that there is none."""
        return all(
            self._instance_state(each) != "missing" and self._has_settled(each)
            for each in self.state.instances
        )

    def _has_settled(self, instance: int) -> bool:
        counts = self.stats.counts
        stamp = f"{self.stats.epoch} {rescope_stamp(self.state, counts['lowered'], counts['visits'])}"
        return self.no_work_left and all(each.get("settled") == stamp for each in self._reports_of(instance))

    def as_status(self) -> dict[str, Any]:
        state, stats = self.state, self.stats
        set_aside = stats.named("aside:")
        outcomes = stats.named("outcome:") | set_aside
        instances = [self._describe(instance) for instance in sorted({*range(state.count), *state.roster})]
        live = [
            report
            for each in state.instances
            if self._instance_state(each) == "running"
            for report in self._reports_of(each)
        ]

        def gathered(name: str, by: str) -> list[Report]:
            return sorted(
                (item for report in live for item in report.get(name, ())), key=lambda item: -item[by]
            )[:_LISTED]

        return {
            "paused": state.paused,
            "generation": state.generation,
            "scope": state.rules.scope,
            "seeds": len(state.seeds),
            "blocked": sorted(state.blocked.sites)[:100],
            "max_pages": state.rules.max_pages,
            "pages": self.pages,
            "queued": stats.counts["queued"],
            "seen": stats.counts["seen"],
            "errors": sum(
                urls for name, urls in outcomes.items() if name in {*FAILURES, Outcome.CLIENT_ERROR}
            ),
            "outcomes": outcomes,
            "set_aside": sum(urls for name, urls in set_aside.items() if name in FAILURES),
            "shells": stats.counts["shells"],
            "cuts": stats.cuts,
            "meanings": {name: Outcome(name).meaning for name in outcomes}
            | {rule: RejectReason(rule).meaning for rule in stats.cuts},
            "parked_hosts": stats.parked_hosts,
            "waiting": self._waiting(live),
            "instances": instances,
            "busiest": gathered("busiest", "queued"),
            "slowed": gathered("slowed", "delay_s"),
            "recent_errors": gathered("errors", "time"),
            "sites": _sites(state),
        }

    def _instance_state(self, instance: int) -> str:
        registration, live = self.registrations.get(instance, (None, False))
        if instance in self.state.retired:
            return "retired"
        if instance >= self.state.count:
            return "removed"
        if live:
            return "running"
        return (
            "finished"
            if registration and registration.finished and self._has_settled(instance)
            else "missing"
        )

    def _reports_of(self, instance: int) -> list[Report]:
        """One for each worker; empty for a worker that has not reported in this run."""
        if instance not in self.registrations:
            return []
        registration = self.registrations[instance][0]
        reports = (self.reports.get(f"{instance}:{worker}", {}) for worker in range(registration.workers))
        return [report if report.get("run") == registration.run else {} for report in reports]

    def _describe(self, instance: int) -> dict[str, Any]:
        state = self._instance_state(instance)
        workers = [
            {"id": number, "waiting": report.get("waiting", "its start")}
            | {name: report.get(name, 0) for name in ("requests", "hosts", "in_flight")}
            for number, report in enumerate(self._reports_of(instance) if state == "running" else ())
        ]
        host = self.registrations[instance][0].host_name if instance in self.registrations else None
        return {"id": instance, "host": host, "state": state, "workers": workers}

    def _waiting(self, live: list[Report]) -> str:
        """Why no worker is fetching, or who is missing; "" while all goes well."""
        reasons = [report.get("waiting", "the workers to start") for report in live]
        telling = [reason for reason in reasons if not reason.startswith(IDLE)]
        if telling and all(telling):
            return str(telling[0])
        missing = [str(each) for each in self.state.instances if self._instance_state(each) == "missing"]
        return f"instance {', '.join(missing)}, which is not running" if missing else ""


def _sites(state: CrawlState) -> list[dict[str, Any]]:
    """For the seeds' sites: when a generation last covered each without a failure."""
    sites: dict[str, dict[str, Any]] = {}
    for event in state.finishes:
        for name in event.data["good"]:
            sites[name] = {"site": name, "last_good_refresh": event.time, "failing": False}
        for name in event.data["failed"]:
            sites.setdefault(name, {"site": name, "last_good_refresh": None})["failing"] = True
    return sorted(sites.values(), key=lambda site: (not site["failing"], site["site"]))[:100]


class Speedometer:
    """Pages a second over the last few seconds."""

    def __init__(self) -> None:
        self._readings: deque[tuple[float, int]] = deque()

    def measure(self, status: dict[str, Any]) -> dict[str, Any]:
        """The rate and the time left. The queue still grows, so that is a lower bound."""
        now, pages, readings = time.monotonic(), status["pages"], self._readings
        if readings and (
            pages < readings[-1][1] or "replay" in status["waiting"] or "start" in status["waiting"]
        ):
            readings.clear()  # pages that a replay brings back were not fetched just now
        readings.append((now, pages))
        while now - readings[0][0] > _RATE_OVER_S:
            readings.popleft()
        rate = (pages - readings[0][1]) / max(now - readings[0][0], 0.5)
        left = min(status["queued"], (status["max_pages"] or float("inf")) - pages)
        slowest_s = max(
            (min(left, host["queued"]) * host["delay_s"] for host in status["busiest"] + status["slowed"]),
            default=0,
        )
        return {"rate": round(rate, 1), "eta_s": round(max(left / rate if rate else 0, slowest_s)) or None}
