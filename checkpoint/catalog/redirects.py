"""Whether a redirect arrives anywhere. A page moves only once its new place is known to stand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAX_HOPS = 10


class VisitKeys(NamedTuple):
    """URLs, each with a generation in which it was visited."""

    fingerprints: NDArray[np.int64]
    generations: NDArray[np.int32]

    def take(self, mask: NDArray[np.bool_]) -> "VisitKeys":
        return VisitKeys(self.fingerprints[mask], self.generations[mask])

    def among(self, others: "VisitKeys") -> NDArray[np.bool_]:
        """Which of these were reached by one of the others, in the same generation or a later one."""
        order = np.lexsort((others.generations, others.fingerprints))
        if not len(order):
            return np.zeros(len(self.fingerprints), bool)
        newest = order[others.fingerprints[order].searchsorted(self.fingerprints, "right") - 1]
        same_url: NDArray[np.bool_] = others.fingerprints[newest] == self.fingerprints
        return same_url & (others.generations[newest] >= self.generations)


def arriving(sources: VisitKeys, targets: NDArray[np.int64], ends: VisitKeys) -> NDArray[np.bool_]:
    """Which redirects, from `sources` to `targets`, lead to one of `ends`, directly or through each other."""
    wanted = VisitKeys(targets, sources.generations)
    arrives = wanted.among(ends.take(np.isin(ends.fingerprints, targets)))
    for _ in range(_MAX_HOPS):
        further = wanted.among(sources.take(arrives)) & ~arrives
        if not further.any():
            break
        arrives |= further
    return arrives
