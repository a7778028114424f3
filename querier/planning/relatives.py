"""Look-up of a page's copies and versions."""

from functools import cached_property

import numpy as np

from indexer import IndexReader
from indexer.kernels.arrays import Int32s


class _Members:
    """The inverse of an array that gives each document its set's leader, or -1."""

    def __init__(self, leaders: Int32s) -> None:
        docs = np.flatnonzero(leaders >= 0).astype(np.int32)
        self._leaders, self._docs = leaders, docs[np.argsort(leaders[docs], kind="stable")]
        self._keys = leaders[self._docs]

    def __call__(self, doc: int) -> Int32s:
        leader = self._leaders[doc]
        return self._docs[self._keys.searchsorted(leader) : self._keys.searchsorted(leader, "right")]


class Relatives:
    def __init__(self, index: IndexReader) -> None:
        self._index = index
        self.families = index.versions.families if index.versions else np.full(index.size, -1, np.int32)
        self.exist = bool(index.versions or (index.groups >= 0).any())

    @cached_property
    def copies(self) -> _Members:
        """Gives a page's group with the page itself, or nothing."""
        return _Members(self._index.groups)

    @cached_property
    def versions(self) -> _Members:
        """The same for its versions."""
        return _Members(self.families)

    def ages(self, docs: Int32s, named: frozenset[int] = frozenset()) -> Int32s:
        """-1 for a version that the query names, 0 for a current page, and more for older ones."""
        if not (versions := self._index.versions):
            return np.zeros(len(docs), np.int32)
        families, ages = self.families[docs], versions.ages[docs]
        ranks: Int32s = np.where(families == docs, 0, ages)
        if named:
            ranks[(families >= 0) & np.isin(ages, list(named))] = -1
        return ranks

    def label(self, doc: int) -> str:
        versions = self._index.versions
        return versions.labels[versions.ages[doc]] if versions and self.families[doc] >= 0 else ""
