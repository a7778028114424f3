"""A chunk's state in an index: which of its items it answers for, and which of its documents are live."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from indexer.chunk.inverter import PARTS
from indexer.chunk.multi_reader import expiries_of
from indexer.chunk.reader import ChunkReader
from indexer.chunk.url_keys import fingerprints_of
from indexer.codec.fact_table import read_exclusions
from indexer.kernels.arrays import Array, Flags, Int64s, joined, offsets_of
from indexer.write.chunk_task import ITEM_BYTES, LINK_BYTES


class ChunkTally(NamedTuple):
    """What an update must know of a chunk that it does not open. Counts are of held items."""

    held_bytes: int
    all_bytes: int
    set_aside: list[str]  # why each item that could not be read was skipped
    scanned_pdfs: int  # of images only
    with_exclusions: int  # documents that lack parts which their owner keeps out of search
    is_private: bool
    expiry: float  # the first of its live documents'


@dataclass(frozen=True, eq=False)
class ChunkState:
    path: Path
    held: Flags  # by item
    live: Flags  # by document. That of a held item is dead if it has expired, or another has its URL.
    has_removed: bool = False  # whether it stores the text of an address that is no longer indexed

    @classmethod
    def of(cls, chunk: ChunkReader, held: Flags, live: Flags, has_removed: bool = False) -> Self:
        state = cls(chunk.path, held, live, has_removed)
        vars(state)["chunk"] = chunk
        return state

    def knowing(self, tally: ChunkTally) -> Self:
        vars(self)["tally"] = tally
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "chunk"}

    @cached_property
    def chunk(self) -> ChunkReader:
        return ChunkReader(self.path)

    def item_bytes(self) -> Int64s:
        """Each item's size as a task counts it, so that a chunk that was full is never taken for small."""
        sections = self.chunk.sections
        sizes = self.chunk.text_bytes() + LINK_BYTES * sections["link_counts"]
        return np.bincount(sections["item_of"], sizes, len(self.held)).astype(np.int64) + ITEM_BYTES

    @cached_property
    def tally(self) -> ChunkTally:
        chunk, sections, sizes = self.chunk, self.chunk.sections, self.item_bytes()
        held_docs = self.held[sections["item_of"]]
        # Nothing but a scanned PDF has a section and no text.
        is_empty = np.diff(sections["bounds"])[1::PARTS] == len("\n")
        tally = ChunkTally(
            int(sizes[self.held].sum()),
            int(sizes.sum()),
            [chunk.skipped[key] for key in chunk.items[self.held & _is_skipped(chunk)].tolist()],
            int((is_empty & (np.diff(sections["heading_starts"]) > 0) & held_docs).sum()),
            int(held_docs[read_exclusions(sections)].sum()),
            sections.is_private,
            float(expiries_of([chunk]).min(where=self.live, initial=np.inf)),
        )
        sections.release()
        return tally


def _is_skipped(chunk: ChunkReader) -> Flags:
    return np.isin(chunk.items, list(chunk.skipped))


def addresses_in(chunk: ChunkReader) -> tuple[Int64s, Int64s]:
    """The URL's fingerprint and the item's place, for each document and each item that was set aside."""
    skipped = np.flatnonzero(_is_skipped(chunk))
    names = (chunk.skipped[key].partition(": ")[0] for key in chunk.items[skipped].tolist())
    keys = joined([chunk.url_keys(), fingerprints_of(names)], np.int64)
    places = joined([chunk.sections["item_of"], skipped], np.int64)
    chunk.sections.release()
    return keys, places


def live_of(states: Iterable[ChunkState]) -> Flags:
    return joined((state.live for state in states), np.bool_)


def split(values: Array, sizes: Sequence[int]) -> list[Array]:
    """Runs of these sizes."""
    return np.split(values, offsets_of(sizes)[1:])[:-1]
