"""Which document an address leads to, through redirects."""

from collections.abc import Iterable, Mapping

import numpy as np

from checkpoint import fingerprint
from indexer.arrays import Flags, Int32s, Int64s, places_in

_MAX_HOPS = 10  # as many as the crawler follows


def keys_of(urls: Iterable[str]) -> Int64s:
    return np.fromiter(map(fingerprint, urls), np.int64)


def redirect_keys(redirects: Mapping[str, str]) -> Int64s:
    """Rows of (from, to), as keys."""
    return np.stack([keys_of(redirects), keys_of(redirects.values())], axis=1)


class Addresses:
    def __init__(self, keys: Int64s, live: Flags, redirects: Int64s) -> None:
        docs = np.flatnonzero(live)
        docs = docs[np.argsort(keys[docs])]
        self._keys, self._docs = keys[docs], np.append(docs, -1).astype(np.int32)
        self._sources, self._targets = redirects[np.lexsort(redirects.T[::-1])].T.copy()

    def find(self, urls: Iterable[str]) -> Int32s:
        """The live document at each address, or -1."""
        keys = keys_of(urls)
        docs, lost = np.full(len(keys), -1, np.int32), np.arange(len(keys))
        for _ in range(_MAX_HOPS + 1):
            docs[lost] = self._docs[places_in(self._keys, keys)]
            hops = places_in(self._sources, keys)
            onward = (docs[lost] < 0) & (hops >= 0)
            lost, keys = lost[onward], self._targets[hops[onward]]
        return docs
