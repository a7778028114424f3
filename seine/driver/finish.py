"""What is worked out once, when a crawl has come to its end."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from checkpoint import EventKind, Outcome, UrlKind, segments_in, visits_in
from crawler import ControlLogSync
from crawler.policy.scope import RejectReason
from crawler.politeness.parking import ParkReason
from frontier import ParkedHost, deal, parked_hosts
from parser import host_of
from seine.driver.config import CrawlConfig

_LISTED = 10
_MAX_TRACKED_SITES = 1000
_OUR_LIMITS = (Outcome.TOO_LARGE, Outcome.UNREADABLE)  # no fault of the site


def conclude(config: CrawlConfig, sync: ControlLogSync, pages: int, did_work: bool) -> dict[str, Any]:
    """Record the end of this generation, and return what it adds to the status."""
    state = sync.state
    parked = sorted(parked_hosts(sync.frontier()), key=lambda host: -host.urls)
    by_reason: Counter[str] = Counter()
    for host in parked:
        by_reason[host.reason.partition(" ")[0]] += host.urls
    failing = {host.host for host in parked if host.reason.startswith(ParkReason.FAILING)}
    refresh = _refresh_report(config, state.generation, failing) if state.generation > 1 else None
    if did_work or not state.finished:
        _record_finish(config, sync, failing, refresh["failed"] if refresh else ())
    is_empty = not pages and not (refresh and refresh["pages"])
    return {
        "parked": [_describe(host) for host in parked if host.host in failing][:_LISTED],
        "left": dict(by_reason),
        "no_pages": _why_no_pages(config) if is_empty else None,
        "refresh": refresh,
    }


def _record_finish(
    config: CrawlConfig, sync: ControlLogSync, down: Iterable[str], unrefreshed: Iterable[str]
) -> None:
    """A seed's site has fared well if it gave a page in this generation and failed to confirm none."""
    state, frontier = sync.state, sync.frontier()
    shards = set(deal(state.instances, config.instance.id, 1, 0))
    starts = islice(chain(state.seeds, (url for _, url in state.scope_extensions)), _MAX_TRACKED_SITES)
    own = {state.site_of(host) for host in map(host_of, starts) if state.shard_of(host) in shards}
    with_pages = {site for site, pages in frontier.pages_of(own).items() if pages}
    failed = set(map(state.site_of, unrefreshed)) | own.intersection(map(state.site_of, down))
    good, bad = sorted(with_pages - failed), sorted(failed)[:_MAX_TRACKED_SITES]
    sync.control.record(EventKind.FINISHED, number=state.generation, good=good, failed=bad)


def _describe(parked: ParkedHost) -> dict[str, Any]:
    return {"host": parked.host, "reason": parked.reason.partition(" ")[2], "queued": parked.urls}


def _why_no_pages(config: CrawlConfig) -> list[str]:
    """The last word on each of the first few URLs."""
    reasons: dict[str, str] = {}
    for visit in visits_in([config.folder.pages]):
        if visit.kind != UrlKind.ROBOTS and (visit.url in reasons or len(reasons) < _LISTED):
            cuts = [RejectReason(rule).meaning for url, rule in visit.cuts if url == visit.location]
            reasons[visit.url] = "; ".join(filter(None, [visit.outcome.meaning, visit.detail, *cuts]))
    return [f"{url}: {reason}" for url, reason in reasons.items()]


def _refresh_report(config: CrawlConfig, generation: int, failing: set[str]) -> dict[str, Any]:
    """What changed, and the hosts whose stored pages could not be confirmed because of a failure."""
    from checkpoint.catalog.diff import diff_generation

    changes = diff_generation([config.folder.pages], generation)
    failed = set()
    for segment in segments_in([config.folder.pages]) if changes.unconfirmed else ():
        for visit in segment.visits():
            if visit.fingerprint in changes.unconfirmed:
                was_tried = segment.generation == generation and visit.outcome not in _OUR_LIMITS
                if was_tried or host_of(visit.url) in failing:
                    failed.add(host_of(visit.url))
    report = {name: getattr(changes, name) for name in ("pages", "added", "changed", "removed")}
    return report | {"kept": len(changes.unconfirmed), "failed": sorted(failed)}
