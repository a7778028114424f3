"""The current pages, gone URLs and redirects of a catalogue, as arrays."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.rows import labels_from
from checkpoint.catalog.selection import SegmentSelection, labels_among, read_pages
from checkpoint.log.frames import OnDamage, ignore_damage
from checkpoint.log.labels import UNLABELLED, PageLabels
from checkpoint.log.records import Page

BATCH = 50_000  # pages, which take some 15 MB as rows
PAGE_COLUMNS = "segment, offset, fingerprint, digest, labels"

_PAGE = np.dtype([(name, "i8") for name in PAGE_COLUMNS.split(", ")])
_PAGES = "FROM urls WHERE segment IS NOT NULL"
_WANTED = "touched >= ?1 AND (NOT ?2 OR (confirmed >= ?2 AND doubt IS NULL))"


def _arrays_of(rows: Iterable[Any]) -> tuple[NDArray[np.void], dict[int, PageLabels]]:
    labels = {0: UNLABELLED}

    @lru_cache(maxsize=1000)
    def key_of(text: str) -> int:
        labels[key := labels_from(text).key] = labels_from(text)
        return key

    return np.fromiter(((*row[:4], key_of(row[4])) for row in rows), _PAGE), labels


def selections_from(catalog: Catalog, rows: Iterable[Any]) -> list[SegmentSelection]:
    """In the order of the log, from rows that start with `PAGE_COLUMNS`."""
    pages, labels = _arrays_of(rows)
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


def stream_selections(
    catalog: Catalog, covers: Callable[[str], bool] | None = None, since: float = -inf, confirmed_in: int = 0
) -> Iterator[SegmentSelection]:
    """The current pages in the order of the log: of the hosts that `covers` takes, and new `since` a time.

    With `confirmed_in`, only those that this generation has revisited and has no doubt of. Memory is bounded,
    so a segment's pages may come in several selections.
    """
    ranks = "(SELECT id, row_number() OVER (ORDER BY name) AS rank FROM segments)"
    query = f"SELECT {PAGE_COLUMNS}, host FROM urls CROSS JOIN {ranks} ON id = segment WHERE {_WANTED}"
    for rows in catalog.batches(f"{query} ORDER BY rank, offset", since, confirmed_in, size=BATCH):
        yield from selections_from(catalog, (row for row in rows if not covers or covers(row[5])))


def selections_in(
    catalog: Catalog, covers: Callable[[str], bool] | None = None, since: float = -inf, confirmed_in: int = 0
) -> list[SegmentSelection]:
    """What `stream_selections` gives, all at once: one for each segment, at 32 bytes a page."""

    def collect(rows: Iterable[Any]) -> list[SegmentSelection]:
        return selections_from(catalog, (row for row in rows if not covers or covers(row[5])))

    return catalog.read(collect, f"SELECT {PAGE_COLUMNS}, host {_PAGES} AND {_WANTED}", since, confirmed_in)


def selections_of(catalog: Catalog, fingerprints: ArrayLike) -> list[SegmentSelection]:
    """The current pages among some URLs."""
    query = f"SELECT {PAGE_COLUMNS} {_PAGES} AND fingerprint IN (SELECT value FROM json_each(?))"
    keys = json.dumps(np.asarray(fingerprints, np.int64).tolist())
    return catalog.read(partial(selections_from, catalog), query, keys)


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
    with Catalog(folders, on_damage) as catalog:
        for selection in stream_selections(catalog):
            yield from read_pages(selection, on_damage)
