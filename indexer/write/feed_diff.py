"""Incremental comparison: a change feed's URLs are looked up, and only their chunks are opened."""

import time
from collections.abc import Iterable, Sequence

import numpy as np

from indexer.chunk.multi_reader import expiries_of
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Flags, Int64s, joined, offsets_of, run_starts
from indexer.sources import SourceChanges
from indexer.write.chunk_state import ChunkState
from indexer.write.url_table import find_items


def _unexpired(chunk: ChunkReader, held: Flags) -> Flags:
    live: Flags = held[chunk.sections["item_of"]] & (expiries_of([chunk]) > time.time())
    return live


class FeedDiff:
    """Its arrays have a row for each stored item with a URL that has changed, in the order of the chunks."""

    def __init__(self, states: Sequence[ChunkState], table: SectionFile, changes: SourceChanges) -> None:
        self._states, self._changes = states, changes
        self._urls = joined([changes.urls, changes.gone], np.int64)
        url_of, items = find_items(table, states, self._urls)
        order, bases = np.argsort(items), offsets_of([len(state.held) for state in states])
        self._url_of, owners = url_of[order], bases.searchsorted(items[order], "right") - 1
        self._places = items[order] - bases[owners]
        firsts = np.flatnonzero(run_starts(owners)).tolist()
        self._rows = {
            owners.item(first): slice(first, end)
            for first, end in zip(firsts, [*firsts[1:], len(owners)], strict=False)
        }
        #: The keys of those items.
        self.keys = joined(
            (states[n].chunk.items[self._places[rows]] for n, rows in self._rows.items()), np.int64
        )
        was_held = joined((states[n].held[self._places[rows]] for n, rows in self._rows.items()), np.bool_)
        # A page may have gone back to a version that is still stored. One copy of it is held.
        current = np.flatnonzero(self._url_of < len(changes.urls))
        current = current[self.keys[current] == changes.scan.keys[self._url_of[current]]]
        current = current[np.lexsort((~was_held[current], self._url_of[current]))]
        self._held = np.zeros(len(items), np.bool_)
        self._held[current[run_starts(self._url_of[current])]] = True

    def missing(self) -> Int64s:
        """The rows of the changes' scan that no chunk has."""
        return np.setdiff1d(np.arange(len(self._changes.urls)), self._url_of[self._held])

    def apply(self, built: Iterable[ChunkReader]) -> tuple[list[ChunkState], int]:
        """The states with the chunks of the missing items, and how many live documents have died."""
        states, dropped = list(self._states), 0
        known = {state.path for state in states}  # pages without a document may give the same chunk again
        for chunk in built:
            if chunk.path not in known:
                held = np.ones(len(chunk.items), np.bool_)
                states.append(ChunkState.of(chunk, held, _unexpired(chunk, held)))
        new_urls = joined((state.chunk.url_keys() for state in states[len(self._states) :]), np.int64)
        is_indexed = np.isin(self._urls, new_urls)
        is_indexed[self._url_of[self._held]] = True
        for number, rows in self._rows.items():
            before, places = states[number], self._places[rows]
            chunk, held = before.chunk, before.held.copy()
            held[places] = self._held[rows]
            is_changed = np.isin(chunk.sections["item_of"], places)
            live = np.where(is_changed, _unexpired(chunk, held), before.live)
            has_removed = np.isin(chunk.sections["item_of"], places[~is_indexed[self._url_of[rows]]]).any()
            states[number] = ChunkState.of(chunk, held, live, before.has_removed or bool(has_removed))
            dropped += int((before.live & ~live).sum())
        return states, dropped
