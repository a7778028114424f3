"""Diff of the items that the sources list against those that the chunks hold."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from indexer.chunk.inverter import PARTS
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import VERSION
from indexer.codec.fact_table import read_exclusions
from indexer.kernels.arrays import Flags, Int64s, joined, offsets_of
from indexer.kernels.hash_table import KeyIndex
from indexer.sidecar.writer import DEAD
from indexer.sources import SourceScan
from indexer.write.chunk_task import ITEM_BYTES, LINK_BYTES
from parser.extractors.office import NEEDS_OFFICE_EXTRA, has_office_extra
from parser.extractors.registry import EXTRACTOR_VERSION


def is_current(chunk: ChunkReader, excluded: str) -> bool:
    """Whether it holds what would be read now. Any other is searched until an update replaces it."""
    notes = chunk.sections.notes
    read_with = chunk.sections.version, notes.get("extractors"), notes.get("excluded")
    return read_with == (VERSION, EXTRACTOR_VERSION, excluded)


class ChunkAssignment(NamedTuple):
    """A chunk, and which of its items it answers for."""

    chunk: ChunkReader
    held: Flags

    def item_bytes(self) -> Int64s:
        """Each item's size as a task counts it, so that a chunk that was full is never taken for small."""
        sections = self.chunk.sections
        sizes = self.chunk.text_bytes() + LINK_BYTES * sections["link_counts"]
        return np.bincount(sections["item_of"], sizes, len(self.held)).astype(np.int64) + ITEM_BYTES

    def skipped(self) -> list[str]:
        """Why each held item that could not be read was skipped."""
        reasons, items = self.chunk.skipped, self.chunk.items
        return [reasons[key] for key in items[self.held & np.isin(items, list(reasons))].tolist()]

    def scanned_pdfs(self) -> int:
        """How many held documents are PDFs of images only. Nothing else has a section but no text."""
        sections = self.chunk.sections
        is_empty = np.diff(sections["bounds"])[1::PARTS] == len("\n")
        return int(
            (is_empty & (np.diff(sections["heading_starts"]) > 0) & self.held[sections["item_of"]]).sum()
        )

    def with_exclusions(self) -> int:
        """How many held documents lack parts that their owner keeps out of search."""
        sections = self.chunk.sections
        return int(self.held[sections["item_of"][read_exclusions(sections)]].sum())


class SourceDiff:
    """The items of all sources, end to end. An item's place among them is its precedence."""

    def __init__(self, scans: Sequence[SourceScan]) -> None:
        self._keys = KeyIndex(joined((scan.keys for scan in scans), np.int64)[::-1])  # the last key wins
        self._scans, self._starts = scans, offsets_of([len(scan.keys) for scan in scans])

    def places(self, keys: Int64s) -> Int64s:
        """DEAD for an item that no source lists."""
        backwards = self._keys.of(keys)
        return np.where(backwards < 0, DEAD, self._starts[-1] - 1 - backwards)

    def _places_in(self, chunk: ChunkReader) -> Int64s:
        """A chunk does not answer for the files that it set aside for an extra which is now installed."""
        places = self.places(chunk.items)
        waiting = [key for key, reason in chunk.skipped.items() if reason.endswith(NEEDS_OFFICE_EXTRA)]
        if waiting and has_office_extra():
            places[np.isin(chunk.items, waiting)] = DEAD
        return places

    def _unheld(self) -> Flags:
        unheld = np.zeros(self._starts[-1] + 1, np.bool_)  # the spare flag is the one at DEAD
        unheld[self._starts[-1] - 1 - self._keys.firsts] = True
        return unheld

    def assign(self, chunks: Iterable[ChunkReader]) -> list[ChunkAssignment]:
        """Give each item to the largest chunk that has it. Chunks that get none are left out."""
        unheld, assignments = self._unheld(), []
        for chunk in sorted(chunks, key=lambda chunk: (-len(chunk.items), chunk.path)):
            places = self._places_in(chunk)
            if (held := unheld[places]).any():
                assignments.append(ChunkAssignment(chunk, held))
                unheld[places] = False
        return assignments

    def missing(self, chunks: Iterable[ChunkReader]) -> list[tuple[SourceScan, Int64s]]:
        """The rows of each source that none of the chunks has."""
        unheld = self._unheld()
        for chunk in chunks:
            unheld[self._places_in(chunk)] = False
        parts = np.split(unheld, self._starts[1:])
        return [(scan, np.flatnonzero(part)) for scan, part in zip(self._scans, parts, strict=False)]

    def precedence(self, assignments: Iterable[ChunkAssignment]) -> Int64s:
        """For each document of the chunks, its item's place, or DEAD."""
        return joined(
            (
                np.where(held, self.places(chunk.items), DEAD)[chunk.sections["item_of"]]
                for chunk, held in assignments
            ),
            np.int64,
        )
