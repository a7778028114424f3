"""Postings cursor (index stream reader) for Python. Queries use the kernels instead."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indexer.codec.postings_reader import BLOCK, LAST, locate_positions, read_docs, read_positions
from indexer.kernels.arrays import Flags, Int64s


class Occurrence(NamedTuple):
    doc: int
    position: int


class PostingsCursor:
    """Starts on the term's first occurrence in a live document. Each move returns what `get` then does."""

    def __init__(self, blocks: Int64s, live: Flags, max_positions: int, owner: object) -> None:
        self._blocks, self._live = blocks, live
        self._owner = owner  # keeps the blocks mapped
        self._scratch = np.empty(max(BLOCK, max_positions), np.int32)
        self._places = np.empty(BLOCK + 1, np.int64)
        self._block = -1
        self._docs: list[int] = []  # of the block
        self._positions: list[int] = []  # of the current document
        self._at: Occurrence | None = None
        self.seek(0)

    def get(self) -> Occurrence | None:
        """The current occurrence, or None past the last."""
        return self._at

    def positions(self) -> list[int]:
        """Every position of the term in the current document."""
        return self._positions if self._at else []

    def next(self) -> Occurrence | None:
        return self._at and self.seek(self._at.doc, self._at.position + 1)

    def next_document(self) -> Occurrence | None:
        return self._at and self.seek(self._at.doc + 1)

    def seek(self, doc: int, position: int = 0) -> Occurrence | None:
        """Move, forwards or back, to the first occurrence at or after this place."""
        if self._at is None or self._at.doc != doc:
            found = self._enter(doc)
            if found is None:
                self._at = None
                return None
            doc, position = found, position if found == doc else 0
        self._at = Occurrence(doc, position)
        number = bisect_left(self._positions, position)
        if number == len(self._positions):
            return self.seek(doc + 1)
        self._at = Occurrence(doc, self._positions[number])
        return self._at

    def __iter__(self) -> Iterator[tuple[int, list[int]]]:
        """Each document from the current one on, with its positions."""
        while self._at:
            yield self._at.doc, self._positions
            self.next_document()

    def _enter(self, doc: int) -> int | None:
        """Load the positions of the first live document from `doc` on."""
        inside = self._docs and self._docs[0] <= doc <= self._docs[-1]
        first = self._block if inside else int(np.searchsorted(self._blocks[:, LAST], doc))
        for block in range(first, len(self._blocks)):
            if block != self._block:
                self._docs = self._scratch[: read_docs(self._blocks, block, self._scratch)].tolist()
                locate_positions(self._blocks, block, self._places)
                self._block = block
            for posting in range(bisect_left(self._docs, doc), len(self._docs)):
                if self._live[self._docs[posting]]:
                    count = read_positions(self._blocks, block, self._places, posting, self._scratch)
                    self._positions = self._scratch[:count].tolist()
                    return self._docs[posting]
        return None
