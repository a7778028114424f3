"""The sieve of a replay: a lossy hash table in numpy that drops the links which Redis is known to have seen.

It never drops another, and whatever it forgets, the seen set catches. So its size is fixed.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from checkpoint.log.identity import unsigned_fingerprints
from crawler.policy.shapes import queues_of
from frontier import FrontierUpdate

_MAX_SLOTS = 1 << 24  # 128 MB
_LOG_BYTES_PER_SLOT = 24  # a link takes about twice that, so the table stays half empty
_PROBES = 4  # neighbours in one cache line
_DEPTH_MIXER = np.int64(0x5851F42D4C957F2D)  # any large odd number


class LinkSieve:
    def __init__(self, log_bytes: int, by_depth: bool) -> None:
        """With `by_depth` a URL passes once for each depth, since the frontier keeps the least."""
        self._slots = min(_MAX_SLOTS, 1 << (log_bytes // _LOG_BYTES_PER_SLOT).bit_length())
        self._table = np.zeros(self._slots + _PROBES, np.int64)
        self._by_depth = by_depth
        self._runs: list[tuple[Sequence[str], int, tuple[bytes, bytes]]] = []

    def note_completions(self, keys: Sequence[int], depths: Sequence[int]) -> None:
        self._insert(self._keys(np.array(keys, np.int64), np.array(depths, np.int64)))

    def collect(self, urls: Sequence[str], depth: int, ends: tuple[bytes, bytes]) -> None:
        self._runs.append((urls, depth, ends))

    def drain_into(self, update: FrontierUpdate) -> None:
        """Of the collected links to pages, add the first to each URL that is not known, in their order."""
        if not self._runs:
            return
        runs, self._runs = self._runs, []
        url_lists, depths, ends = zip(*runs, strict=True)
        urls = list(chain.from_iterable(url_lists))
        run_of = np.repeat(np.arange(len(runs)), list(map(len, url_lists)))
        found = (np.fromiter(unsigned_fingerprints(urls), np.uint64, len(urls)) ^ np.uint64(1 << 63)).view(
            np.int64
        )
        new = self._insert(self._keys(found, np.array(depths, np.int64)[run_of]))
        urls = list(map(urls.__getitem__, new.tolist()))
        columns = found[new].tolist(), urls, map(ends.__getitem__, run_of[new].tolist()), queues_of(urls)
        update.link_all(zip(*columns, strict=True), len(urls))

    def _keys(self, found: NDArray[np.int64], depths: NDArray[np.int64]) -> NDArray[np.int64]:
        return found ^ (depths * _DEPTH_MIXER) if self._by_depth else found

    def _insert(self, keys: NDArray[np.int64]) -> NDArray[np.intp]:
        """Returns the place of the first of each key that was not there, in ascending order."""
        homes = keys & (self._slots - 1)
        held = self._table[homes[:, None] + np.arange(_PROBES)]
        missing = np.flatnonzero((held != keys[:, None]).all(axis=1) | (keys == 0))
        new = np.sort(missing[np.unique(keys[missing], return_index=True)[1]])
        self._table[homes[new] + (held[new] == 0).argmax(axis=1)] = keys[new]  # the first free slot, or home
        return new
