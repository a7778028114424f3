"""Full comparison of the items that the sources list with those that the chunks hold."""

import time
from collections.abc import Iterable, Sequence

import numpy as np

from indexer.chunk.multi_reader import expiries_of
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import VERSION
from indexer.kernels.arrays import Flags, Int64s, joined, offsets_of
from indexer.kernels.hash_table import KeyIndex
from indexer.sidecar.writer import DEAD, survivors
from indexer.sources import SourceScan
from indexer.write.chunk_state import ChunkState, split
from parser.extractors.office import NEEDS_OFFICE_EXTRA, has_office_extra
from parser.extractors.registry import EXTRACTOR_VERSION


def is_current(chunk: ChunkReader, language: str, excluded: str) -> bool:
    """Whether it holds what would be read now. Any other is searched until an update replaces it."""
    notes = chunk.sections.notes
    read_with = chunk.language, chunk.sections.version, notes.get("extractors"), notes.get("excluded")
    return read_with == (language, VERSION, EXTRACTOR_VERSION, excluded)


def can_be_read_now(reason: str) -> bool:
    """Whether an item was set aside for want of an extra that has been installed since."""
    return reason.endswith(NEEDS_OFFICE_EXTRA) and has_office_extra()


def largest_first(chunk: ChunkReader) -> tuple[int, str]:
    return -len(chunk.items), chunk.path.name


def states_of(chunks: Sequence[ChunkReader], held: Sequence[Flags], precedence: Int64s) -> list[ChunkState]:
    """`precedence` is by document: DEAD for those that do not count, and highest for one that has its URL."""
    urls = joined((chunk.url_keys() for chunk in chunks), np.int64)
    is_held = joined(
        (flags[chunk.sections["item_of"]] for chunk, flags in zip(chunks, held, strict=True)), np.bool_
    )
    removed = ~is_held
    if removed.any():
        removed[removed] = KeyIndex(urls[is_held]).of(urls[removed]) < 0
    sizes = [chunk.size for chunk in chunks]
    columns = chunks, held, split(survivors(urls, precedence), sizes), split(removed, sizes)
    return [
        ChunkState.of(chunk, flags, live, bool(gone.any()))
        for chunk, flags, live, gone in zip(*columns, strict=True)
    ]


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
        places = self.places(chunk.items)
        if waiting := [key for key, reason in chunk.skipped.items() if can_be_read_now(reason)]:
            places[np.isin(chunk.items, waiting)] = DEAD
        chunk.sections.release()
        return places

    def _unheld(self) -> Flags:
        unheld = np.zeros(self._starts[-1] + 1, np.bool_)  # the spare flag is the one at DEAD
        unheld[self._starts[-1] - 1 - self._keys.firsts] = True
        return unheld

    def missing(self, chunks: Iterable[ChunkReader]) -> list[tuple[SourceScan, Int64s]]:
        """The rows of each source that none of the chunks has."""
        unheld = self._unheld()
        for chunk in chunks:
            unheld[self._places_in(chunk)] = False
        parts = np.split(unheld, self._starts[1:])
        return [(scan, np.flatnonzero(part)) for scan, part in zip(self._scans, parts, strict=False)]

    def assign(self, analysed: Sequence[ChunkReader], others: Iterable[ChunkReader]) -> list[ChunkState]:
        """Give each item to the first chunk that has it: those that the sidecar covers, then the largest.

        Of the others, those that get none are left out.
        """
        unheld, chunks, held = self._unheld(), [], []
        for number, chunk in enumerate([*analysed, *sorted(others, key=largest_first)]):
            places = self._places_in(chunk)
            if (flags := unheld[places]).any() or number < len(analysed):
                chunks.append(chunk)
                held.append(flags)
                unheld[places] = False
        precedence = np.empty(sum(chunk.size for chunk in chunks), np.int64)
        runs = split(precedence, [chunk.size for chunk in chunks])
        for chunk, flags, run in zip(chunks, held, runs, strict=True):
            run[:] = np.where(flags, self.places(chunk.items), DEAD)[chunk.sections["item_of"]]
            run[expiries_of([chunk]) <= time.time()] = DEAD
        return states_of(chunks, held, precedence)
