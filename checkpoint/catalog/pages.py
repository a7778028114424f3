"""The current pages, gone URLs and redirects of a catalogue, as arrays for readers that take them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.rows import labels_from
from checkpoint.catalog.selection import SegmentSelection, labels_among, read_pages
from checkpoint.log.frames import OnDamage, ignore_damage
from checkpoint.log.labels import UNLABELLED
from checkpoint.log.records import Page

_COLUMNS = ("segment", "offset", "fingerprint", "digest", "labels")
_PAGE = np.dtype([(name, "i8") for name in _COLUMNS])


def selections_in(
    catalog: Catalog, covers: Callable[[str], bool] | None = None, since: float = -inf, confirmed_in: int = 0
) -> list[SegmentSelection]:
    """The current pages in the order of the log: of the hosts that `covers` takes, and new `since` a time.

    With `confirmed_in`, only those that this generation has revisited and has no doubt of.
    """
    labels = {0: UNLABELLED}

    @lru_cache(maxsize=1000)
    def key_of(text: str) -> int:
        labels[key := labels_from(text).key] = labels_from(text)
        return key

    def collect(rows: Iterable[Any]) -> NDArray[np.void]:
        wanted = (row for row in rows if covers(row[5])) if covers else rows
        return np.fromiter(((*row[:4], key_of(row[4])) for row in wanted), _PAGE)

    query = f"SELECT {', '.join(_COLUMNS)}, host FROM urls WHERE segment IS NOT NULL AND touched >= ?1"
    query += " AND (NOT ?2 OR (confirmed >= ?2 AND doubt IS NULL))"
    pages = catalog.read(collect, query, since, confirmed_in)
    pages = pages[np.lexsort((pages["offset"], pages["segment"]))]
    selections = [
        SegmentSelection(
            catalog.update.segments[group["segment"][0]],
            group["offset"].copy(),
            group["fingerprint"].copy(),
            group["digest"].copy(),
            group["labels"].copy(),
            labels_among(labels, group["labels"]),
        )
        for group in np.split(pages, np.flatnonzero(np.diff(pages["segment"])) + 1)
        if len(group)
    ]
    return sorted(selections, key=lambda selection: selection.segment)


def gone_in(catalog: Catalog) -> NDArray[np.int64]:
    """The fingerprints of the URLs that are known to hold no page."""
    query = "SELECT fingerprint FROM urls WHERE decided AND segment IS NULL AND outcome != 'unchanged'"
    return catalog.read(lambda rows: np.fromiter((row[0] for row in rows), np.int64), query)


def redirects_in(catalog: Catalog) -> NDArray[np.int64]:
    """Rows of (from, to) for the URLs whose last answer was a redirect that arrives."""
    collect = partial(np.fromiter, dtype=np.dtype((np.int64, 2)))
    return catalog.read(collect, "SELECT fingerprint, redirect FROM urls WHERE redirect IS NOT NULL")


def locate_pages(
    folders: Sequence[Path], on_damage: OnDamage = ignore_damage, covers: Callable[[str], bool] | None = None
) -> list[SegmentSelection]:
    """The current page of every URL in some `pages` folders, less blocked sites. Safe while a crawl runs."""
    with Catalog(folders, on_damage) as catalog:
        return selections_in(catalog, covers)


def current_pages(folders: Sequence[Path], on_damage: OnDamage = ignore_damage) -> Iterator[Page]:
    """Each current page once."""
    for selection in locate_pages(folders, on_damage):
        yield from read_pages(selection, on_damage)
