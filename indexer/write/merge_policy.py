"""Merging small chunks, and rewriting those that are largely dead or hold a removed page.

A chunk stores its documents whole, so a merge is a build whose source is other chunks.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, groupby
from pathlib import Path

import numpy as np

from indexer.chunk.reader import ChunkReader
from indexer.document import Document
from indexer.kernels.arrays import Int64s, joined, offsets_of
from indexer.sources import SourceItem, SourceScan
from indexer.write.chunk_task import CHUNK_BYTES
from indexer.write.diff import ChunkAssignment

# Chunks merge in fours with others of their size, so a page is rewritten once for each fourfold growth.
_FACTOR = 4
_SMALLEST_TIER_BYTES = 200_000
_MAX_DEAD_SHARE = 0.3


def with_removed_pages(holdings: Sequence[ChunkAssignment]) -> list[ChunkAssignment]:
    """The chunks that have the text of an address that is no longer indexed.

    An index is downloaded and published, so a page that was deleted or blocked must not linger in its files.
    """
    dead = [set() if each.held.all() else set(_urls(each, held=False)) for each in holdings]
    removed = set[str]().union(*dead)
    for holding in holdings:
        if removed:
            removed.difference_update(_urls(holding, held=True))
    return [holding for holding, urls in zip(holdings, dead, strict=True) if not removed.isdisjoint(urls)]


def _urls(holding: ChunkAssignment, *, held: bool) -> Iterator[str]:
    chosen = holding.held[holding.chunk.sections["item_of"]] == held
    return compress(holding.chunk.urls.all(), chosen.tolist())


def choose_merge(holdings: Sequence[ChunkAssignment]) -> list[ChunkAssignment]:
    """Chunks that should be rebuilt together; none if all is well."""
    tiers = defaultdict[int, list[ChunkAssignment]](list)
    for holding in holdings:
        sizes = holding.item_bytes()
        live_bytes = int(sizes[holding.held].sum())
        if live_bytes < (1 - _MAX_DEAD_SHARE) * sizes.sum():
            return [holding]
        if live_bytes < CHUNK_BYTES // _FACTOR:
            tiers[int(math.log(max(live_bytes / _SMALLEST_TIER_BYTES, 1), _FACTOR))].append(holding)
    return next((tiers[tier] for tier in sorted(tiers) if len(tiers[tier]) >= _FACTOR), [])


def _stored(documents: list[Document], problem: str | None) -> list[Document]:
    if problem is not None:
        raise ValueError(problem)
    return documents


@dataclass(frozen=True)
class _StoredItems:
    parts: list[tuple[Path, Int64s]]

    def __iter__(self) -> Iterator[SourceItem]:
        for path, places in self.parts:
            chunk = ChunkReader(path)
            owners = chunk.sections["item_of"]
            counts = np.bincount(owners, minlength=len(chunk.items))[places].tolist()
            documents = chunk.documents(np.flatnonzero(np.isin(owners, places)).tolist())
            for key, count in zip(chunk.items[places].tolist(), counts, strict=True):
                name, _, problem = chunk.set_aside.get(key, "").partition(": ")
                yield SourceItem(
                    key, name, partial(_stored, [next(documents) for _ in range(count)], problem or None)
                )


def items_of(holdings: Sequence[ChunkAssignment]) -> SourceScan:
    """The held items, as a source would list them."""
    places = [np.flatnonzero(holding.held) for holding in holdings]
    starts = offsets_of(list(map(len, places)))

    def batch(rows: Int64s) -> _StoredItems:
        parts = groupby(rows.tolist(), key=lambda row: int(np.searchsorted(starts, row, "right")) - 1)
        return _StoredItems(
            [(holdings[n].chunk.path, places[n][list(some) - starts[n]]) for n, some in parts]
        )

    keys = joined((holding.chunk.items[holding.held] for holding in holdings), np.int64)
    return SourceScan(
        keys, joined((holding.item_bytes()[holding.held] for holding in holdings), np.int64), batch
    )
