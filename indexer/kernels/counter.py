"""External key counting: runs that are sorted by owner, then summed a range of owners at a time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Int64s
from indexer.kernels.hash_table import KeyIndex

_MIX = 0x2545F4914F6CDD1D
_SAMPLES = 64  # of the owners of a slice's worth of rows, by which the ranges are cut
_OWNER, _KEY, _COUNT = range(3)


class KeyCounter:
    """Counts the keys of each owner, such as a site's lines. Memory grows only with one owner's keys."""

    def __init__(self, values: int = 0) -> None:
        """A key may come with so many further `values`, of which the first are kept."""
        self._width, self._spool, self._edges = _COUNT + 1 + values, scratch.Spool(np.int64), [0]

    def add(self, owners: Array, keys: Array, counts: Array, *values: Array) -> None:
        """An owner is a number of 31 bits."""
        order = np.sort(owners.astype(np.int64) << 32 | np.arange(len(owners))) & 0xFFFFFFFF
        self._spool.append(np.stack([column[order] for column in (owners, keys, counts, *values)]))
        self._edges.append(self._spool.size)

    def totals(self) -> Iterator[Int64s]:
        """Tables with a column for each distinct key, and the rows that `add` takes. Call it once.

        All keys of an owner are in one table, and each table has higher owners than the one before.
        """
        spooled = self._spool.array()
        runs = [spooled[start:end].reshape(self._width, -1) for start, end in pairwise(self._edges)]
        step = max(scratch.SLICE_ROWS // _SAMPLES, 1)
        # Each run is sampled from another offset, so that short ones count too.
        samples = (
            run[_OWNER, -first // self._width % step :: step]
            for run, first in zip(runs, self._edges, strict=False)
        )
        cuts = np.unique(np.sort(np.concatenate([[0], *samples]))[:: scratch.SLICE_ROWS // step])
        for owners in pairwise([*cuts.tolist(), 1 << 31] if runs else []):
            pieces = [run[:, slice(*run[_OWNER].searchsorted(owners))] for run in runs]
            yield _summed(np.concatenate(pieces, axis=1))


def _summed(table: Int64s) -> Int64s:
    firsts = KeyIndex(table[_OWNER] * _MIX + table[_KEY]).firsts
    distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
    summed = table.take(distinct, axis=1)
    summed[_COUNT] = np.bincount(firsts, table[_COUNT])[distinct]
    return summed
