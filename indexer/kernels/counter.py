"""Sort-based key counting, in memory that grows with the distinct keys only."""

import numpy as np

from indexer.kernels.arrays import Array, Int64s, run_starts

_MIN_PENDING_ROWS = 1_000_000  # about 20 MB; summing fewer would only repeat work


class KeyCounter:
    def __init__(self, key_columns: int) -> None:
        self._parts: list[Int64s] = [np.zeros((key_columns + 1, 0), np.int64)]  # the first is summed

    def add(self, *keys: Array, counts: Array) -> None:
        self._parts.append(np.array([*keys, counts], np.int64))
        summed, *pending = (part.shape[1] for part in self._parts)
        if sum(pending) > max(summed // 2, _MIN_PENDING_ROWS):
            self.totals()

    def totals(self) -> Int64s:
        """A row for each column of the sorted distinct keys, and last a row of their counts."""
        table, self._parts = np.concatenate(self._parts, axis=1), []
        table = table[:, np.lexsort(table[-2::-1])]
        firsts = np.flatnonzero(run_starts(*table[:-1]))
        table[-1, firsts] = np.add.reduceat(table[-1], firsts)
        self._parts = [table[:, firsts]]
        return self._parts[0]
