"""URL resolution: the document that a URL leads to, through redirects."""

from collections.abc import Iterable, Mapping

import numpy as np

from checkpoint.catalog.redirects import VisitKeys, follow_redirects
from indexer.chunk.url_keys import fingerprints_of
from indexer.kernels import scratch
from indexer.kernels.arrays import Flags, Int32s, Int64s, joined, places_of
from indexer.kernels.hash_table import KeyIndex


def redirect_keys(redirects: Mapping[str, str]) -> Int64s:
    """Rows of (from, to), as keys."""
    return np.stack([fingerprints_of(redirects), fingerprints_of(redirects.values())], axis=1)


class UrlResolver:
    def __init__(self, keys: Int64s, live: Flags, redirects: Int64s) -> None:
        docs = places_of(live)
        keys = joined((keys[docs[part]] for part in scratch.slices(len(docs))), np.int64)
        sources, targets = redirects[np.lexsort(redirects.T[::-1])].T
        sources, firsts = np.unique(sources, return_index=True)
        # Of documents that share a URL, the first counts.
        self._own = KeyIndex(keys)
        named = self._own.of(redirects.ravel())
        named, starts = np.unique(named[named >= 0]), VisitKeys.of(sources)
        ends = follow_redirects(starts, starts, targets[firsts], VisitKeys.of(keys[named]))
        self._moved = KeyIndex(sources[ends >= 0])
        self._docs = joined([docs, np.array([-1])], np.int32)
        self._moved_to = np.append(docs[named[ends[ends >= 0]]], -1)

    def find(self, urls: Iterable[str]) -> Int32s:
        """The live document at each URL, or -1."""
        keys = fingerprints_of(urls)
        docs: Int32s = self._docs[self._own.of(keys)]
        docs[docs < 0] = self._moved_to[self._moved.of(keys[docs < 0])]
        return docs
