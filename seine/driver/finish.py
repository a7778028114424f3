"""Finishing a generation: its event in the control log, and the final status."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

from checkpoint import EventKind, UrlKind, segments_in, visits_in
from crawler.access.lost_logins import LostLogins
from crawler.policy.leftovers import drain_mark, finish_of, was_drained
from crawler.policy.scope import RejectReason
from crawler.politeness.health import ParkReason
from crawler.recovery.control_sync import ControlLogSync
from frontier import deal, parked_hosts
from parser import host_of
from seine.driver.config import CrawlConfig
from seine.status.cluster_view import failing_among, largest_holds
from seine.status.model import CrawlStatus, Doubt

_LISTED = 10
_MAX_VISITS_READ = 100_000  # to explain a crawl without a page
_MAX_TRACKED_SITES = 1000


def conclude(config: CrawlConfig, sync: ControlLogSync, status: CrawlStatus) -> CrawlStatus:
    """Record the end of this generation."""
    state = sync.state
    parked = list(parked_hosts(sync.frontier(state)))
    left: Counter[ParkReason] = Counter()
    for host in parked:
        if host.reason != ParkReason.MAX_PAGES:  # the summary has what is left at that limit
            left[ParkReason(host.reason)] += host.urls
    failing = {host.host for host in parked if host.reason == ParkReason.FAILING}
    lost_logins = LostLogins(config.folder.run).reasons()
    down = {*failing, *lost_logins}
    refresh = None
    if state.generation > 1:
        from seine.driver.refresh import end_refresh  # a first crawl has no use for the catalogue

        refresh = end_refresh(config, sync, down)
    # An instance without a segment leaves no other trace in a store, so it does not rely on another's event.
    has_trace = finish_of(state, state.generation, config.instance.id) or segments_in([config.folder.pages])
    if status.did_work or state.retries or not (state.finished and has_trace):
        unrefreshed = [*refresh.failed, *refresh.held] if refresh else ()
        _record_finish(config, sync, status, down, unrefreshed)
    return replace(
        status,
        finished=True,
        parked=failing_among(parked),
        left=dict(left),
        lost_logins=lost_logins,
        doubts=_doubts(config, status) if status.assets or status.checks else (),
        no_pages=None if status.pages or (refresh and refresh.pages) else _why_no_pages(config),
        refresh=refresh,
        held=largest_holds(sync.control.events),
    )


def _doubts(config: CrawlConfig, status: CrawlStatus) -> list[Doubt]:
    """Redis counts only outcomes. Their causes are in the log."""
    from crawler.resources.doubts import AMBIGUOUS, doubts_in

    if {*status.assets, *status.checks}.isdisjoint(AMBIGUOUS):
        return []
    return [Doubt(*key, urls) for key, urls in doubts_in(config.folder.pages, status.generation).items()]


def _record_finish(
    config: CrawlConfig,
    sync: ControlLogSync,
    status: CrawlStatus,
    down: Iterable[str],
    unrefreshed: Iterable[str],
) -> None:
    """A seed's site has fared well if it gave a page in this generation and failed to confirm none."""
    state, frontier = sync.state, sync.frontier(sync.state)
    shards = set(deal(state.instances, config.instance.id, 1, 0))
    starts = map(host_of, chain(state.seeds, (url for _, url in state.scope_extensions)))
    covered = islice(filter(state.coverage.selection.covers, starts), _MAX_TRACKED_SITES)
    own = {state.site_of(host) for host in covered if state.shard_of(host) in shards}
    with_pages = {site for site, pages in frontier.pages_of(own).items() if pages}
    failed = set(map(state.site_of, unrefreshed)) | own.intersection(map(state.site_of, down))
    good, bad = sorted(with_pages - failed), sorted(failed)[:_MAX_TRACKED_SITES]
    me, segments = config.instance.id, segments_in([config.folder.pages])
    is_empty = not (status.queued or state.rules.ends_at(status.pages))  # at the limit, links may still wait
    is_drained = is_empty and (state.coverage.takes_backlog or was_drained(state, me, segments))
    sync.control.record(
        EventKind.FINISHED,
        number=state.generation,
        instance=me,
        good=good,
        failed=bad,
        retries=[*state.retries],
        left=status.queued + status.backlog,
        segments=sum(each.generation == state.generation for each in segments),
        drained=drain_mark(state, state.generation, segments) if is_drained else None,
    )


def _why_no_pages(config: CrawlConfig) -> list[str]:
    """The last word on each of the first few URLs."""
    reasons: dict[str, str] = {}
    for visit in islice(visits_in([config.folder.pages]), _MAX_VISITS_READ):
        if visit.kind in (UrlKind.PAGE, UrlKind.LISTING) and (visit.url in reasons or len(reasons) < _LISTED):
            cuts = [RejectReason(rule).meaning for url, rule in visit.cuts if url == visit.location]
            reasons[visit.url] = "; ".join(filter(None, [visit.outcome.meaning, visit.detail, *cuts]))
    return [f"{url}: {reason}" for url, reason in reasons.items()]
