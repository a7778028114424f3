"""Connected components of documents, by union-find."""

from collections.abc import Iterable

import numpy as np

from indexer.kernels import scratch
from indexer.kernels.arrays import Int32s, Int64s
from indexer.kernels.jit import inlined, no_alloc

Pairs = Int64s  # rows of two documents


@inlined
def _root(parents: Int32s, doc: int) -> int:
    if parents[doc] < 0:
        parents[doc] = doc
    while parents[doc] != doc:
        parents[doc] = parents[parents[doc]]
        doc = parents[doc]
    return doc


@no_alloc
def _unite(pairs: Pairs, ranks: Int64s, parents: Int32s) -> None:
    for row in range(len(pairs)):
        first, second = _root(parents, pairs[row, 0]), _root(parents, pairs[row, 1])
        if ranks[first] < ranks[second]:
            parents[second] = first
        else:
            parents[first] = second
    for doc in range(len(parents)):
        if parents[doc] >= 0:
            parents[doc] = _root(parents, doc)


def components(tables: Iterable[Pairs], ranks: Int64s) -> Int32s:
    """For each document in a pair, the lowest-ranked one that pairs join it to; -1 for the others."""
    parents = scratch.full(len(ranks), -1, np.int32)
    for pairs in tables:
        if len(pairs):
            _unite(np.ascontiguousarray(pairs, np.int64), ranks, parents)
    return parents
