"""Deltas: what a reader of the current pages at some time needs, to have those of now.

A delta may repeat a page or a removal that the reader has, but lacks none.
"""

from collections.abc import Callable, Iterator
from math import ceil, floor
from typing import NamedTuple

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.rows import ChangeKind, labels_from
from checkpoint.log.control import EventKind

_ROWS_AT_ONCE = 1000


class Removal(NamedTuple):
    url: str
    moved_to: str | None
    private: bool


def removals_in(catalog: Catalog, covers: Callable[[str], bool], since: float) -> Iterator[Removal]:
    """The URLs without a page that may have had one at a time, or after it."""
    query = (
        "SELECT fingerprint, host FROM urls WHERE fingerprint > ? AND segment IS NULL "
        "AND touched AND touched >= ? ORDER BY 1 LIMIT ?"
    )
    after: float = float("-inf")
    while rows := catalog.rows(query, after, since, _ROWS_AT_ONCE):
        yield from (_removal(catalog, key) for key, host in rows if covers(host))
        after = rows[-1][0]


def _removal(catalog: Catalog, key: int) -> Removal:
    labels = catalog.rows("SELECT DISTINCT labels FROM visits WHERE fingerprint = ?", key)
    is_private = any(labels_from(text).private for (text,) in labels)
    if not (history := catalog.history_of(key)):
        return Removal(catalog.visits_of(key)[0].visit().url, None, is_private)
    last = history[-1]
    moved_to = last.place.visit().location if last.kind is ChangeKind.MOVED else None
    return Removal((last.earlier or last.place).visit().url, moved_to, is_private)


def erased_since(catalog: Catalog, since: float) -> list[str]:
    """The blocked sites whose removals a delta lacks, as compaction has dropped their URLs.

    A reader that starts from 0 has no page to remove.
    """
    return sorted({site for site, time in erasures_in(catalog) if time >= since > 0})


def erasures_in(catalog: Catalog) -> Iterator[tuple[str, float]]:
    for event in catalog.view.events:
        if event.kind is EventKind.ERASED:
            yield from event.data["sites"].items()


def watermark(catalog: Catalog, logged_until: float) -> float:
    """A time, in whole milliseconds, before which no change falls that this snapshot lacks.

    `logged_until` is one before which every visit was in the log when the snapshot was taken. An event is
    dated before it is written, so the clock alone would not do.
    """
    newest: float = catalog.rows("SELECT coalesce(max(touched), 0) FROM urls")[0][0]
    newest = max([newest, *(time for _, time in erasures_in(catalog))])
    return min(ceil(newest * 1000 + 0.01), floor(logged_until * 1000)) / 1000
