"""Documents in order of URL, by a merge sort that holds one run's strings at a time."""

import heapq
from collections.abc import Iterator
from itertools import compress

import numpy as np

from indexer.chunk.multi_reader import MultiChunkReader
from indexer.kernels import scratch
from indexer.kernels.arrays import Flags, Int32s, Int64s, array_of, joined

_STRING_BYTES = 128  # what a URL costs beside its characters, while it is sorted
RUN_BYTES = 128 << 20
_MAX_SIZE = (1 << 23) - 1  # the bits that are left in a rank's key


def _sorted_runs(pages: MultiChunkReader, live: Flags) -> Iterator[Int32s]:
    urls, first, size_bytes = list[str](), 0, 0
    for chunk, span in pages.spans():
        own = list(compress(chunk.urls.all(), live[span].tolist()))
        urls += own
        size_bytes += sum(map(len, own)) + _STRING_BYTES * len(own)
        if size_bytes >= RUN_BYTES or span.stop == pages.size:
            places = sorted(range(len(urls)), key=urls.__getitem__)
            order = array_of(places, np.int32)
            yield (np.flatnonzero(live[first : span.stop])[order] + first).astype(np.int32)
            urls, first, size_bytes = [], span.stop, 0


def in_url_order(pages: MultiChunkReader, live: Flags) -> Int32s:
    """The live documents."""
    runs = list(_sorted_runs(pages, live))
    if len(runs) < 2:
        return joined(runs, np.int32)
    merged = heapq.merge(*(run.data for run in runs), key=pages.url)
    parts = scratch.slices(sum(map(len, runs)))
    return joined((np.fromiter(merged, np.int32, part.stop - part.start) for part in parts), np.int32)


def url_ranks(pages: MultiChunkReader, by_url: Int32s) -> Int32s:
    """Ranks that put shallow and short addresses first, however the pages lie in chunks."""
    sizes = joined((chunk.urls.lengths() for chunk, _ in pages.spans()), np.int32)

    def keys_in(part: slice) -> Int64s:
        docs = by_url[part]
        keys: Int64s = pages.url_depths[docs].astype(np.int64) << 23 | np.minimum(sizes[docs], _MAX_SIZE)
        keys <<= 32
        keys |= np.arange(part.start, part.stop)
        return keys

    keys = joined(map(keys_in, scratch.slices(len(by_url))), np.int64)
    keys.sort()
    ranks = scratch.full(pages.size, len(by_url), np.int32)
    for part in scratch.slices(len(by_url)):
        ranks[by_url[keys[part] & 0xFFFFFFFF]] = np.arange(part.start, part.stop)
    return ranks
