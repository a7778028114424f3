"""What a worker tells `seine status` about itself."""

import heapq
from time import monotonic
from typing import Any

from crawler.policy.crawl_state import CrawlState
from crawler.politeness.hosts import Host
from crawler.scheduler import HostScheduler

_LISTED = 5


def waiting_for(scheduler: HostScheduler, state: CrawlState, at_limit: bool) -> str:
    """Why the worker is not fetching; "" if it is."""
    limiter = scheduler.limiter
    if state.paused:
        return "paused: `seine resume` goes on"
    if scheduler.offline_detector.offline_since is not None:
        return "the network: this machine seems to be offline"
    if limiter.in_flight:
        return ""
    if at_limit:
        return "nothing: --max-pages is reached"
    if not scheduler.held:
        return "work: none of its sites has a URL queued"
    if limiter.waiting:
        return "other workers: they hold the last pages under --max-pages" if state.rules.max_pages else ""
    soonest = min(scheduler.held.values(), key=lambda host: host.site.next_at)
    if (wait_s := soonest.site.next_at - monotonic()) < 0.5:
        return ""
    return f"{soonest.name} in {wait_s:,.0f} s ({_pace_set_by(soonest)})"


def _pace_set_by(host: Host) -> str:
    site = host.site
    if host.failures:
        return "back-off"
    if site.gap_s == site.delay_s:
        return "delay"
    return "Crawl-delay" if site.gap_s == site.crawl_delay_s else "overloaded"


def hosts_and_errors(scheduler: HostScheduler, state: CrawlState) -> dict[str, Any]:
    budget = state.rules.site_budget

    def queued(host: Host) -> int:
        left = host.queued + len(host.tasks) + host.lanes
        return min(left, max(0, budget - host.site.pages)) if budget else left

    def describe(host: Host) -> dict[str, Any]:
        pace = {"delay_s": round(host.site.gap_s, 3), "why": _pace_set_by(host)}
        return {"host": host.name, "queued": queued(host), "pages": host.site.pages} | pace

    held = scheduler.held.values()
    slowed = [host for host in held if host.failures or host.site.gap_s > host.site.delay_s]
    return {
        "hosts": len(held),
        "in_flight": scheduler.limiter.in_flight,
        "busiest": [describe(host) for host in heapq.nlargest(_LISTED, held, key=queued)],
        "slowed": [
            describe(host)
            for host in heapq.nlargest(_LISTED, slowed, key=lambda host: queued(host) * host.site.gap_s)
        ],
        "errors": [
            {"time": visit.time, "url": visit.url, "outcome": visit.outcome, "detail": visit.detail}
            for visit in scheduler.visitor.recent_failures
        ],
    }
