"""Scope narrowing: a seed's redirect widens the scope only while it lasts."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from checkpoint import MAX_REDIRECTS, Catalog, Outcome, SegmentWriter, Visit, fingerprint
from checkpoint.catalog.holds import DOUBT_S
from checkpoint.catalog.rows import REDIRECTING, WITH_PAGE, VisitRow
from crawler.policy.crawl_state import CrawlState, ScopeExtension
from crawler.policy.scope import RejectReason
from parser import host_of, without_www

_BATCH = 10_000
_PAGES_OF_SITE = "FROM urls WHERE host IN (?1, 'www.' || ?1) AND segment IS NOT NULL"


def ended_extensions(catalog: Catalog, state: CrawlState) -> list[ScopeExtension]:
    """Those whose seed has led to a page by another way in this generation. A failure proves nothing."""
    ended = []
    for seed, url in state.scope_extensions:
        chain = list(_chain_from(catalog, seed, state.generation))
        if not chain or chain[-1].finding not in WITH_PAGE:
            continue
        if all(hop.target != fingerprint(url) for hop in chain) and _is_believed(catalog, chain[-1], url):
            ended.append((seed, url))
    return ended


def _chain_from(catalog: Catalog, key: int | None, generation: int) -> Iterator[VisitRow]:
    query = "SELECT * FROM visits WHERE fingerprint = ? AND generation = ? ORDER BY time DESC LIMIT 1"
    for _ in range(MAX_REDIRECTS + 1):
        if not (rows := catalog.rows(query, key, generation)):
            return
        yield (hop := VisitRow._make(rows[0]))
        if hop.finding not in REDIRECTING:
            return
        key = hop.target


def _is_believed(catalog: Catalog, end: VisitRow, url: str) -> bool:
    """A notice at the seed must not cost the site that it led to.

    So the seed's new place must be the older, have half as many different pages, or have lasted a week.
    """
    here, there = without_www(end.host), without_www(host_of(url))
    if here == there:  # two folders of one site are judged by the age of their first pages
        now, before = catalog.state_of(end.fingerprint), catalog.state_of(fingerprint(url))
        return bool(now and now.segment and _is_established(now.added, before.added if before else 0.0))
    query = f"SELECT count(DISTINCT digest), min(added) {_PAGES_OF_SITE}"
    ((pages, added),), ((pages_before, added_before),) = catalog.rows(query, here), catalog.rows(query, there)
    if pages_before <= 1 or not pages:
        return bool(pages_before <= pages)
    return _is_established(added, added_before) or bool(pages > 1 and 2 * pages >= pages_before)


def _is_established(added: float, rival_added: float) -> bool:
    return added < rival_added or time.time() - added >= DOUBT_S


def log_exclusions(
    catalog: Catalog, state: CrawlState, urls: Iterable[str], pages: Path, instance: int
) -> None:
    """End the pages that only these targets kept in scope, as their next visits would."""
    writer = SegmentWriter.create(pages, state.generation, instance)
    try:
        for site in {without_www(host_of(url)) for url in urls}:
            places = catalog.rows(f"SELECT segment, offset {_PAGES_OF_SITE}", site)
            stored = (catalog.place(*place).visit() for place in places)
            excluded = (_excluded(visit) for visit in stored if not state.scope.covers(visit.url))
            while batch := [(visit, None) for visit in islice(excluded, _BATCH)]:
                writer.append(batch)
    finally:
        writer.seal()


def _excluded(stored: Visit) -> Visit:
    return Visit(
        stored.url,
        stored.fingerprint,
        Outcome.EXCLUDED,
        time.time(),
        stored.depth,
        stored.referrer,
        detail=f"{RejectReason.SCOPE.meaning}, as the seed no longer redirects here",
        private=stored.private,
    )
