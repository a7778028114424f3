"""Generation diff: the pages that were added, changed and removed, and those that nothing was heard of."""

from collections import Counter
from dataclasses import dataclass

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.rows import ChangeKind
from checkpoint.log.control import EventKind
from checkpoint.log.outcome import MAX_REDIRECTS, Outcome

_OUR_LIMITS = (Outcome.TOO_LARGE, Outcome.UNREADABLE, Outcome.ACTION)  # no fault of the site
_REDIRECTS = (Outcome.MOVED, Outcome.REDIRECT)


@dataclass(frozen=True)
class GenerationDiff:
    pages: int
    added: int
    changed: int
    removed: int
    unconfirmed: Counter[str]  # by host, the pages that stay only because nothing was heard of them
    failed: set[str]  # the hosts that were asked for such a page


def diff_generation(catalog: Catalog, generation: int) -> GenerationDiff:
    query = "SELECT kind, count(*) FROM changes WHERE generation > 1 AND generation = ? GROUP BY kind"
    kinds = Counter(dict(catalog.rows(query, generation)))
    joins = (event for event in catalog.view.events if event.kind is EventKind.JOINED)
    is_shared = (newest := max(joins, default=None)) is not None and newest.data["count"] > 1
    unconfirmed: Counter[str] = Counter()
    failed = set()
    for host, outcome, was_tried, pages, key in catalog.rows(
        "SELECT host, outcome, tried = ?1, count(*), CASE WHEN outcome IN (?2, ?3) THEN fingerprint END "
        "FROM urls WHERE segment IS NOT NULL AND confirmed < ?1 GROUP BY 1, 2, 3, 5",
        generation,
        *_REDIRECTS,
    ):
        if not (is_shared and key and _leads_elsewhere(catalog, key, generation)):
            unconfirmed[host] += pages
            if was_tried and outcome not in _OUR_LIMITS:
                failed.add(host)
    removed = kinds[ChangeKind.MOVED] + kinds[ChangeKind.REMOVED]
    return GenerationDiff(
        catalog.page_count(), kinds[ChangeKind.ADDED], kinds[ChangeKind.CHANGED], removed, unconfirmed, failed
    )


def _leads_elsewhere(catalog: Catalog, key: int, generation: int) -> bool:
    """Whether a URL redirects to a host that these logs never asked, and so to another instance's."""
    hop = (
        "SELECT target, target_host FROM visits WHERE fingerprint = ? AND generation = ? AND target NOT NULL"
    )
    for _ in range(MAX_REDIRECTS):
        if not (hops := catalog.rows(hop, key, generation)):
            break
        key, host = hops[-1]
        if not catalog.rows("SELECT 1 FROM urls WHERE host = ? AND tried = ? LIMIT 1", host, generation):
            return True
    return False
