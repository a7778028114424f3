"""The verdicts of a refresh on this instance's sites, and its report of what changed."""

import time
from collections.abc import Callable, Collection

from checkpoint import Catalog, ControlLog, EventKind
from checkpoint.catalog.diff import diff_generation
from checkpoint.catalog.verdicts import sites_to_clear, verdict_on
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.control_sync import ControlLogSync
from frontier import deal
from parser import without_www
from seine.driver.config import CrawlConfig
from seine.driver.narrowing import ended_extensions, log_exclusions
from seine.status.model import RefreshReport


def _owned_by(instance: int, state: CrawlState) -> Callable[[str], bool]:
    shards = set(deal(state.instances, instance, 1, 0))
    return lambda site: state.shard_of(site) in shards


def clear_sites(config: CrawlConfig, state: CrawlState) -> None:
    """While the refresh goes on, let the changes of the sites that are out of danger take effect."""
    owns = _owned_by(config.instance.id, state)
    with Catalog([config.folder.pages]) as catalog:
        sites = sites_to_clear(
            catalog, state.generation, lambda site: owns(site) and state.coverage.asks(site)
        )
    if sites:
        ControlLog(config.folder.pages).record(EventKind.CLEAR, generation=state.generation, sites=sites)


def end_refresh(config: CrawlConfig, sync: ControlLogSync, failing: Collection[str]) -> RefreshReport:
    """No worker may be running. After a kill at any point, another call does what is left."""
    state, me, catalog = sync.state, config.instance.id, Catalog([config.folder.pages])
    owns, asks, selection = _owned_by(me, state), state.coverage.asks, state.coverage.selection
    # What an earlier generation left without a verdict waits for one that has asked for all of it again.
    oldest = state.generation if selection.is_partial else 2
    with catalog:
        stems = [
            segment.stem
            for segment in catalog.view.on_disk
            if segment.generation >= oldest
            and (segment.instance == me or segment.instance not in state.instances)
            and not catalog.view.holds.has_verdict(segment.stem)
        ]
        if stems:
            down = set(map(without_www, failing))
            verdict = verdict_on(catalog, state.generation, owns, down, time.time(), asks, selection.by_page)
            sync.control.record(EventKind.VERDICT, segments=stems, **verdict)
    with catalog:
        if ended := ended_extensions(catalog, state):
            sync.control.record(EventKind.NARROW, moves=ended)
            narrowed = state.after(sync.control.events)
            log_exclusions(catalog, narrowed, [url for _, url in ended], config.folder.pages, me)
    with catalog:
        diff, held = diff_generation(catalog, state.generation), catalog.view.holds.active
    sync.exchange()
    failed = diff.failed | {host for host in diff.unconfirmed if host in failing and asks(host)}
    kept = sum(diff.unconfirmed[host] for host in (failed if selection.is_partial else diff.unconfirmed))
    counts = diff.pages, diff.added, diff.changed, diff.removed, kept
    return RefreshReport(*counts, sorted(failed), sorted(site for site in held if owns(site) and asks(site)))
