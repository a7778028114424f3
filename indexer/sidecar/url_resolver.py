"""URL resolution: the document that a URL leads to, through redirects."""

from collections.abc import Iterable, Mapping

import numpy as np

from checkpoint import fingerprint
from checkpoint.catalog.redirects import VisitKeys, follow_redirects
from indexer.kernels.arrays import Flags, Int32s, Int64s
from indexer.kernels.hash_table import KeyIndex


def fingerprints_of(urls: Iterable[str]) -> Int64s:
    return np.fromiter(map(fingerprint, urls), np.int64)


def redirect_keys(redirects: Mapping[str, str]) -> Int64s:
    """Rows of (from, to), as keys."""
    return np.stack([fingerprints_of(redirects), fingerprints_of(redirects.values())], axis=1)


class UrlResolver:
    def __init__(self, keys: Int64s, live: Flags, redirects: Int64s) -> None:
        docs = np.flatnonzero(live)
        sources, targets = redirects[np.lexsort(redirects.T[::-1])].T
        sources, firsts = np.unique(sources, return_index=True)
        starts = VisitKeys.of(sources)
        ends = follow_redirects(starts, starts, targets[firsts], VisitKeys.of(keys[docs]))
        self._keys = KeyIndex(np.concatenate([keys[docs], sources[ends >= 0]]))
        # Of documents that share a URL, the first counts.
        moved_to = docs[self._keys.firsts[ends[ends >= 0]]]
        self._docs = np.concatenate([docs, moved_to, [-1]]).astype(np.int32)

    def find(self, urls: Iterable[str]) -> Int32s:
        """The live document at each URL, or -1."""
        return self._docs[self._keys.of(fingerprints_of(urls))]
