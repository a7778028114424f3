"""What is worked out once, when a crawl has come to its end."""

from collections import Counter
from typing import Any

from checkpoint import EventKind, Kind, Outcome, fingerprint, visits_in
from checkpoint.outcome import FAILURES
from crawler import SharedState
from crawler.scope import Cut
from frontier import Parked, deal, parked_hosts
from parser import host_of
from seine.driver.plan import Plan

_LISTED = 10
_MAX_TRACKED_SITES = 1000


def conclude(plan: Plan, shared: SharedState, pages: int, did_work: bool) -> dict[str, Any]:
    """Record the end of this generation, and return what it adds to the status."""
    orders = shared.orders
    parked = sorted(parked_hosts(shared.frontier()), key=lambda host: -host.urls)
    by_reason: Counter[str] = Counter()
    for host in parked:
        by_reason[host.reason.partition(" ")[0]] += host.urls
    failing = {host.host for host in parked if host.reason.startswith("failing")}
    ending: dict[str, Any] = {
        "parked": [_describe(host) for host in parked if host.host in failing][:_LISTED],
        "left": dict(by_reason),
        "no_pages": [] if pages or orders.generation > 1 else _why_no_pages(plan),
        "refresh": None,
    }
    if orders.generation > 1:
        ending["refresh"], failing = _refresh_report(plan, orders.generation, failing)
    shards = set(deal(orders.instances, plan.instance.id, 1, 0))
    hosts = [host_of(seed) for seed, _ in zip(orders.seeds, range(_MAX_TRACKED_SITES), strict=False)]
    own = {orders.site_of(host) for host in hosts if orders.shard_of(host) in shards}
    failed = {orders.site_of(host) for host in failing}
    if did_work or not orders.finished:
        failed = failed if ending["refresh"] else failed & own
        good, bad = sorted(own - failed), sorted(failed)[:_MAX_TRACKED_SITES]
        shared.control.record(EventKind.FINISHED, number=orders.generation, good=good, failed=bad)
    return ending


def _describe(parked: Parked) -> dict[str, Any]:
    return {"host": parked.host, "reason": parked.reason.partition(" ")[2], "queued": parked.urls}


def _why_no_pages(plan: Plan) -> list[str]:
    """The last word on each of the first few URLs."""
    reasons: dict[str, str] = {}
    for visit in visits_in([plan.folder.pages]):
        if visit.kind != Kind.ROBOTS and (visit.url in reasons or len(reasons) < _LISTED):
            cuts = [Cut(rule).meaning for url, rule in visit.cuts if url == visit.location]
            reasons[visit.url] = "; ".join(filter(None, [visit.outcome.meaning, visit.detail, *cuts]))
    return [f"{url}: {reason}" for url, reason in reasons.items()]


def _refresh_report(plan: Plan, generation: int, failing: set[str]) -> tuple[dict[str, Any], set[str]]:
    """What changed, and the hosts whose stored pages could not be confirmed because of a failure."""
    from checkpoint.changes import changes_in

    changes = changes_in([plan.folder.pages], generation)
    failed_urls: set[int] = set()
    attempts: list[tuple[str, int]] = []  # host, and the URL at which the visit of its page ended
    hosts: set[str] = set()
    for visit in visits_in([plan.folder.pages]) if changes.unconfirmed else ():
        if visit.outcome in FAILURES:
            failed_urls.add(visit.fingerprint)
        if visit.fingerprint in changes.unconfirmed:
            hosts.add(host_of(visit.url))
            if visit.prior:
                redirected = visit.outcome in (Outcome.MOVED, Outcome.REDIRECT)
                attempts.append(
                    (host_of(visit.url), fingerprint(visit.location) if redirected else visit.fingerprint)
                )
    failed = (hosts & failing) | {host for host, url in attempts if url in failed_urls}
    report = {"added": changes.added, "changed": changes.changed, "removed": changes.removed}
    return report | {"kept": len(changes.unconfirmed), "failed": sorted(failed)}, failed
