"""The seeds that gave no page, and why, from the catalogue."""

import json
from collections.abc import Iterator

from checkpoint import MAX_REDIRECTS, Catalog, Visit, fingerprint
from crawler.policy.crawl_state import CrawlState
from crawler.policy.retriable import SEED_FAILURES
from seine.status.model import FailedSeed

_ENDS_OF_SEEDS = f"""
WITH RECURSIVE hop(seed, key, hops) AS (
    SELECT key, value, 0 FROM json_each(?)
    UNION ALL
    SELECT seed, (SELECT target FROM visits WHERE fingerprint = key ORDER BY generation DESC, time DESC),
        hops + 1
    FROM hop CROSS JOIN urls ON fingerprint = key
    WHERE outcome IN ('moved', 'redirect') AND hops < {MAX_REDIRECTS}
)
SELECT seed, key FROM hop CROSS JOIN urls ON fingerprint = key
WHERE segment IS NULL AND outcome IN {tuple(map(str, SEED_FAILURES))} ORDER BY seed DESC
"""


def reason_of(visit: Visit) -> str:
    return "; ".join(filter(None, [visit.outcome.meaning, visit.detail]))


def failed_seeds(catalog: Catalog, state: CrawlState) -> Iterator[FailedSeed]:
    """The newest first. A seed whose earlier page is kept has not failed, nor has a blocked one."""
    seeds = list(state.seeds)
    for number, key in catalog.rows(_ENDS_OF_SEEDS, json.dumps(list(map(fingerprint, seeds)))):
        seed, end = seeds[number], catalog.last_visit(key)
        if end and not state.blocked.covers_url(seed):
            is_same = end.url.partition(":")[2] == seed.partition(":")[2]
            yield FailedSeed(seed, ("" if is_same else f"it leads to {end.url}: ") + reason_of(end))
