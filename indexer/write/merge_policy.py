"""Tiered merge policy, which also rewrites chunks that are largely dead.

A chunk stores its documents whole, so a merge is a build whose source is other chunks.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from indexer.chunk.reader import ChunkReader
from indexer.codec.verified import open_verified
from indexer.document import Document
from indexer.kernels.arrays import Int64s, joined, offsets_of
from indexer.sources import SourceItem, SourceScan
from indexer.write.chunk_state import ChunkState
from indexer.write.chunk_task import CHUNK_BYTES

# Chunks merge in fours with others of their size, so a page is rewritten once for each fourfold growth.
_FACTOR = 4
_SMALLEST_TIER_BYTES = 200_000
_MAX_DEAD_SHARE = 0.3


def choose_merge(states: Sequence[ChunkState]) -> list[ChunkState]:
    """Chunks that should be rebuilt together; none if all is well."""
    if wasteful := [
        each for each in states if each.tally.held_bytes < (1 - _MAX_DEAD_SHARE) * each.tally.all_bytes
    ]:
        return wasteful
    tiers = defaultdict[int, list[ChunkState]](list)
    for each in states:
        if (held_bytes := each.tally.held_bytes) < CHUNK_BYTES // _FACTOR:
            tiers[int(math.log(max(held_bytes / _SMALLEST_TIER_BYTES, 1), _FACTOR))].append(each)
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
            open_verified(path, recheck=True)  # or decay would get a new checksum
            chunk = ChunkReader(path)
            owners = chunk.sections["item_of"]
            counts = np.bincount(owners, minlength=len(chunk.items))[places].tolist()
            docs = np.flatnonzero(np.isin(owners, places))
            documents = chunk.documents(docs[np.argsort(owners[docs], kind="stable")].tolist())
            for key, count in zip(chunk.items[places].tolist(), counts, strict=True):
                name, _, problem = chunk.skipped.get(key, "").partition(": ")
                yield SourceItem(
                    key, name, partial(_stored, [next(documents) for _ in range(count)], problem or None)
                )


def scan_of(states: Sequence[ChunkState]) -> SourceScan:
    """The held items, as a source would list them."""
    places = [np.flatnonzero(each.held) for each in states]
    starts = offsets_of(list(map(len, places)))

    def batch(rows: Int64s) -> _StoredItems:
        parts = groupby(rows.tolist(), key=lambda row: int(np.searchsorted(starts, row, "right")) - 1)
        return _StoredItems([(states[n].path, places[n][list(some) - starts[n]]) for n, some in parts])

    keys = joined((each.chunk.items[each.held] for each in states), np.int64)
    return SourceScan(keys, joined((each.item_bytes()[each.held] for each in states), np.int64), batch)
