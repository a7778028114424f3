"""Which pages have probably changed, by their history and by the dates in sitemaps and feeds."""

from collections.abc import Sequence

from checkpoint import Catalog
from checkpoint.catalog.rows import UrlState
from checkpoint.log.refresh_selection import DueAt

_RECENT_CHANGES = 5  # so a page that has gone quiet is soon asked for less
_CHECKS_A_CHANGE = 3  # fewer would let more changes overwrite each other unseen
_LEAST_QUIET_S = 12 * 3600.0  # for a page that has never changed
_SPREAD = 0.25  # by which intervals are shortened, or the pages of a first crawl would all fall due together

_LAST_ANSWER = "SELECT max(time) FROM visits WHERE fingerprint = ? AND finding"
_FIRST_VISIT = "SELECT min(time) FROM visits WHERE fingerprint = ?"
_CHANGES = (
    f"SELECT time, generation FROM changes WHERE fingerprint = ? ORDER BY number DESC LIMIT {_RECENT_CHANGES}"
)
_LASTMOD = "SELECT lastmod, generation, has_moved FROM lastmods WHERE fingerprint = ?"


def interval_s(changes: Sequence[float], now: float) -> float:
    """By a page's last few changes, of which its arrival is the first, and by the quiet since then."""
    interval = (now - min(changes)) / len(changes) / _CHECKS_A_CHANGE
    return interval if len(changes) > 1 else max(interval, _LEAST_QUIET_S)


def is_due(catalog: Catalog, url: UrlState, due: DueAt) -> bool:
    key = url.fingerprint
    answered = catalog.rows(_LAST_ANSWER, key)[0][0] or 0.0
    lastmod, announced_in, has_moved = next(iter(catalog.rows(_LASTMOD, key)), (0, 0, False))
    # A new date counts even if it lies before the last visit: it may be that of a draft.
    if answered < lastmod or (has_moved and url.tried < announced_in):
        return True
    changes = catalog.rows(_CHANGES, key) or [(catalog.rows(_FIRST_VISIT, key)[0][0], 0)]
    interval = due.max_interval_s
    if not (has_moved and changes[0][1] <= announced_in):  # or else its dates have told of its last change
        interval = min(interval, interval_s([time for time, _ in changes], due.time))
    return due.time - answered >= interval * (1 - _SPREAD * (key % 256) / 256)
