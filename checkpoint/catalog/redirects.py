"""Redirect resolution: where chains of redirects end, for many URLs at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from checkpoint.log.outcome import MAX_REDIRECTS


class VisitKeys(NamedTuple):
    """URLs, each with a generation in which it was visited."""

    fingerprints: NDArray[np.int64]
    generations: NDArray[np.int32]

    @classmethod
    def of(cls, fingerprints: ArrayLike, generation: int = 0) -> "VisitKeys":
        keys = np.asarray(fingerprints, np.int64)
        return cls(keys, np.full(len(keys), generation, np.int32))

    def take(self, mask: NDArray[np.bool_]) -> "VisitKeys":
        return VisitKeys(self.fingerprints[mask], self.generations[mask])

    def find_in(self, others: "VisitKeys") -> NDArray[np.intp]:
        """For each, the index of one of the others with its URL, in its generation or a later one, or -1."""
        order = np.lexsort((others.generations, others.fingerprints))
        if not len(order):
            return np.full(len(self.fingerprints), -1)
        newest = order[others.fingerprints[order].searchsorted(self.fingerprints, "right") - 1]
        same_url = others.fingerprints[newest] == self.fingerprints
        return np.where(same_url & (others.generations[newest] >= self.generations), newest, -1)


def follow_redirects(
    starts: VisitKeys, sources: VisitKeys, targets: NDArray[np.int64], ends: VisitKeys
) -> NDArray[np.intp]:
    """For each start, the index of the end that it is or that it reaches in `MAX_REDIRECTS` hops, or -1.

    Redirects lead from `sources` to `targets`. A chain stops at its first end.
    """
    # Each target is resolved as a start is, and every round takes all of them one hop further.
    keys = VisitKeys(
        np.append(starts.fingerprints, targets), np.append(starts.generations, sources.generations)
    )
    near = np.isin(ends.fingerprints, keys.fingerprints)
    found = np.append(np.flatnonzero(near), -1)[keys.find_in(ends.take(near))]
    of_starts, of_targets = np.split(found, [len(starts.fingerprints)])
    for _ in range(MAX_REDIRECTS):
        lost, arrived = found < 0, of_targets >= 0
        via = keys.take(lost).find_in(sources.take(arrived))
        if not (via >= 0).any():
            break
        found[lost] = np.append(of_targets[arrived], -1)[via]
    return of_starts
