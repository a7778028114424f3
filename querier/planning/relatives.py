"""Look-up of a page's copies and versions."""

from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

from indexer import IndexReader
from indexer.kernels.arrays import Int32s


class _Members:
    """The inverse of an array that gives each document its set's leader, or -1."""

    def __init__(self, leaders: Int32s) -> None:
        docs = np.flatnonzero(leaders >= 0).astype(np.int32)
        self._leaders, self._docs = leaders.data, docs[np.argsort(leaders[docs], kind="stable")].data

    def __call__(self, doc: int) -> list[int]:
        docs, leader_of = self._docs, self._leaders.__getitem__
        first = bisect_left(docs, leader := leader_of(doc), key=leader_of)
        return docs[first : bisect_right(docs, leader, first, key=leader_of)].tolist()


class Relatives:
    def __init__(self, index: IndexReader) -> None:
        self._index = index
        self.families = (
            index.versions.families if index.versions else np.broadcast_to(np.int32(-1), index.size)
        )
        self.exist = bool(index.versions or (index.groups >= 0).any())

    @cached_property
    def copies(self) -> _Members:
        """Gives a page's group with the page itself, or nothing."""
        return _Members(self._index.groups)

    @cached_property
    def versions(self) -> _Members:
        """The same for its versions."""
        return _Members(self.families)

    def age(self, doc: int, named: frozenset[int] = frozenset()) -> int:
        """-1 for a version that the query names, 0 for a current page, and more for older ones."""
        if not (versions := self._index.versions):
            return 0
        family, age = self.families.item(doc), int(versions.ages.item(doc))
        return -1 if family >= 0 and age in named else 0 if family == doc else age

    def label(self, doc: int) -> str:
        versions = self._index.versions
        return versions.labels[versions.ages[doc]] if versions and self.families[doc] >= 0 else ""
