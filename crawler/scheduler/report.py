"""A scheduler's status report: what it waits for, and its busiest and slowest hosts."""

from dataclasses import replace
from heapq import nlargest

from crawler.scheduler.host_scheduler import HostScheduler
from crawler.scheduler.hosts import Host
from crawler.status import NOT_WAITING, FailedVisit, HostStatus, PaceCause, Wait, WaitReason, WorkerStatus

_LISTED = 5


def status_of(
    scheduler: HostScheduler, run: str, settled: str, at_limit: bool, next_requeue: float | None = None
) -> WorkerStatus:
    budget, held = scheduler.state.rules.site_budget, scheduler.pool.held.values()

    def queued(host: Host) -> int:
        left = host.queue.backlog + len(host.queue.tasks) + host.queue.consumers + host.queue.retrying
        return min(left, max(0, budget - host.site.pages)) if budget else left

    def describe(host: Host) -> HostStatus:
        pause_s = round(host.site.gap_s + host.site.address_wait_s, 3)
        status = HostStatus(host.name, queued(host), host.site.pages, pause_s, _pace_cause(host))
        if not host.health.failures:
            return status
        next_try = scheduler.clock.unix_time() + max(0.0, host.site.next_at - scheduler.clock.now())
        return replace(status, failure=host.health.cause, next_try=next_try)

    def urgency(host: Host) -> tuple[bool, float]:
        return bool(host.health.failures), queued(host) * host.site.gap_s

    slowed = [
        host
        for host in held
        if host.health.failures or host.site.address_wait_s or host.site.gap_s > host.site.delay_s
    ]
    return WorkerStatus(
        run,
        _wait(scheduler, at_limit),
        settled,
        requests=scheduler.limiter.entered,
        hosts=len(held),
        in_flight=scheduler.limiter.in_flight,
        busiest=list(map(describe, nlargest(_LISTED, held, key=queued))),
        slowed=list(map(describe, nlargest(_LISTED, slowed, key=urgency))),
        errors=[
            FailedVisit(each.time, each.url, each.outcome, each.detail) for each in scheduler.recent_failures
        ],
        growing=scheduler.traps.growing(scheduler.state),
        next_requeue=next_requeue,
        hook_errors=list(scheduler.hooks.errors.values()) if scheduler.hooks else (),
    )


def _wait(scheduler: HostScheduler, at_limit: bool) -> Wait:
    limiter, state, held = scheduler.limiter, scheduler.state, scheduler.pool.held
    if state.paused:
        return Wait(WaitReason.PAUSED, "paused: `seine resume` goes on")
    if scheduler.fetcher.offline.offline_since is not None:
        return Wait(WaitReason.NETWORK, "the network: this machine seems to be offline")
    if limiter.in_flight:
        return NOT_WAITING
    if at_limit:
        return Wait(WaitReason.PAGE_LIMIT, "nothing: --max-pages is reached")
    if not held:
        return Wait(WaitReason.NO_WORK, "work: none of its sites has a URL queued")
    if limiter.waiting and state.rules.max_pages:
        return Wait(WaitReason.PAGE_QUOTA, "other workers: they hold the last pages under --max-pages")
    soonest = min(held.values(), key=lambda host: host.site.next_at)
    if limiter.waiting or (wait_s := soonest.site.next_at - scheduler.clock.now()) < 0.5:
        return NOT_WAITING
    return Wait(WaitReason.DELAY, f"{soonest.name} in {wait_s:,.0f} s ({_pace_cause(soonest)})")


def _pace_cause(host: Host) -> PaceCause:
    site = host.site
    if host.health.failures:
        return PaceCause.BACK_OFF
    if site.gap_s == site.delay_s:
        return PaceCause.ADDRESS if site.address_wait_s else PaceCause.DELAY
    if site.gap_s == site.crawl_delay_s:
        return PaceCause.CRAWL_DELAY
    return PaceCause.SLOW if site.gap_s == site.slow_pause_s else PaceCause.OVERLOADED
