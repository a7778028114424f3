"""Which document an address leads to, through redirects."""

from collections.abc import Iterable, Mapping

import numpy as np

from checkpoint import fingerprint
from indexer.kernels.arrays import Flags, Int32s, Int64s
from indexer.kernels.hash_table import KeyIndex

_MAX_HOPS = 10  # as many as the crawler follows


def fingerprints_of(urls: Iterable[str]) -> Int64s:
    return np.fromiter(map(fingerprint, urls), np.int64)


def redirect_keys(redirects: Mapping[str, str]) -> Int64s:
    """Rows of (from, to), as keys."""
    return np.stack([fingerprints_of(redirects), fingerprints_of(redirects.values())], axis=1)


class UrlResolver:
    def __init__(self, keys: Int64s, live: Flags, redirects: Int64s) -> None:
        docs = np.flatnonzero(live)
        self._keys, self._docs = KeyIndex(keys[docs]), np.append(docs, -1).astype(np.int32)
        sources, self._targets = redirects[np.lexsort(redirects.T[::-1])].T
        self._sources = KeyIndex(sources)

    def find(self, urls: Iterable[str]) -> Int32s:
        """The live document at each address, or -1."""
        keys = fingerprints_of(urls)
        docs, lost = np.full(len(keys), -1, np.int32), np.arange(len(keys))
        for _ in range(_MAX_HOPS + 1):
            docs[lost] = self._docs[self._keys.of(keys)]
            hops = self._sources.of(keys)
            onward = (docs[lost] < 0) & (hops >= 0)
            lost, keys = lost[onward], self._targets[hops[onward]]
        return docs
