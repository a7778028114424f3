"""Link analysis: anchor text and PageRank."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from indexer.chunk.multi_reader import MultiChunkReader
from indexer.codec.compressed_strings import Strings
from indexer.codec.link_table import LinkTable
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, array_of, offsets_of, owners_of, run_starts
from indexer.kernels.counter import KeyCounter
from indexer.kernels.hash_table import KeyIndex, keys_of
from indexer.kernels.jit import no_alloc
from indexer.sidecar.text_lists import NumberedText
from indexer.sidecar.url_resolver import UrlResolver

_DAMPING = 0.85  # Brin and Page
_ROUNDS = 40  # the error shrinks by the damping each round, to about 0.1%
_UNIT = 1 << 30  # ranks are summed as integers, so the order of the documents cannot change them
_MAX_TEXTS = 32  # distinct anchor texts kept for a page, the commonest first
_MAX_TEXT_CHARS = 200  # longer ones are cards and teasers, not names
_MAX_REPEATS = 4  # a text counts once more for each fourfold rise in the pages that use it
_SIZE_BITS = 10  # of a text's place, for its size: a character has up to four bytes
_ROWS_AT_ONCE = 65_536  # whose texts are Python objects


@dataclass(frozen=True)
class LinkSignals:
    pagerank: Array  # float32, with a mean of 1 over live documents
    anchor_texts: Iterator[NumberedText]  # of the documents that have any


@no_alloc
def _pass_on(ranks: Int64s, degrees: Int32s, targets: Int32s, received: Int64s) -> None:
    first = 0
    for doc in range(len(ranks)):
        share = int(ranks[doc] * _DAMPING / max(degrees[doc], 1))
        for link in range(first, first + degrees[doc]):
            received[np.uint32(targets[np.uint64(link)])] += share
        first += degrees[doc]


def pagerank(degrees: Array, targets: Int32s, live: Flags) -> Array:
    """`targets` holds each document's links in turn. A page with none passes its rank to all."""
    ranks, degrees, pages = live * _UNIT, degrees.astype(np.int32, copy=False), int(live.sum())
    for _ in range(_ROUNDS if len(targets) else 0):
        received = np.zeros(len(live), np.int64)  # on the heap, since each round writes all over it
        _pass_on(ranks, degrees, targets, received)
        ranks = np.add(received, _UNIT - int(received.sum()) // pages, out=received, where=live)
    return (ranks / _UNIT).astype(np.float32)


class _Anchors:
    """Counts, for each page, how many other pages call it by each text."""

    def __init__(self) -> None:
        self._texts = scratch.Spool(np.uint8)  # each chunk's distinct ones
        self._counter = KeyCounter(values=1)  # a text's place: its first byte above its size

    def add(self, targets: Int32s, texts: Strings, counts: Int64s) -> None:
        used = np.intersect1d(np.flatnonzero(counts), texts.filled(), assume_unique=True)
        names = [
            name if len(name) <= _MAX_TEXT_CHARS else name.decode()[:_MAX_TEXT_CHARS].encode()
            for name in texts.encoded(used)
        ]
        keys = keys_of(names)
        firsts = KeyIndex(keys).firsts
        distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
        names = list(map(names.__getitem__, distinct.tolist()))
        sizes, places = array_of(list(map(len, names)), np.int64), np.zeros(len(keys), np.int64)
        places[distinct] = self._texts.size + offsets_of(sizes)[:-1] << _SIZE_BITS | sizes
        self._texts.append(np.frombuffer(b"".join(names), np.uint8))
        self._counter.add(targets[used], keys, counts[used], places[firsts])

    def texts(self) -> Iterator[NumberedText]:
        data = self._texts.array().data
        for targets, keys, counts, places in self._counter.totals():
            order = np.lexsort((keys, -counts, targets))
            targets = targets[order]
            order = order[kept := np.arange(len(order)) - np.searchsorted(targets, targets) < _MAX_TEXTS]
            repeats = np.minimum(1 + np.log2(counts[order]) // 2, _MAX_REPEATS).astype(np.int64)
            yield from _joined_texts(data, targets[kept].repeat(repeats), places[order].repeat(repeats))


def _joined_texts(data: memoryview, targets: Int64s, places: Int64s) -> Iterator[NumberedText]:
    """The texts at `places`, a line each, for each of the sorted `targets`."""
    cuts = np.unique(np.searchsorted(targets, targets[::_ROWS_AT_ONCE])).tolist()
    for low, high in pairwise([*cuts, len(targets)]):
        starts, sizes = np.divmod(places[low:high], 1 << _SIZE_BITS)
        names = [data[start:end] for start, end in zip(starts.data, (starts + sizes).data, strict=True)]
        firsts = np.flatnonzero(run_starts(targets[low:high]))
        edges = pairwise([*firsts.tolist(), len(names)])
        for doc, (first, end) in zip(targets[low + firsts].data, edges, strict=True):
            yield doc, b"\n".join(names[first:end]), ""


def follow_links(pages: MultiChunkReader, live: Flags, resolver: UrlResolver) -> LinkSignals:
    anchors, degrees, edges = _Anchors(), scratch.zeros(pages.size, np.int32), scratch.Spool(np.int32)
    for chunk, span in pages.spans():
        links = LinkTable(chunk.sections)
        found = resolver.find(links.urls)[links.targets]
        sources, targets = owners_of(links.starts).astype(np.int64) + span.start, found[links.numbers]
        counted = live[sources] & (targets >= 0) & (targets != sources)
        anchors.add(found, links.texts, np.bincount(links.numbers[counted]))
        pairs = np.sort((sources << 32 | targets)[counted])
        pairs = pairs[run_starts(pairs)]
        degrees[span] = np.bincount((pairs >> 32) - span.start, minlength=chunk.size)
        edges.append(pairs.astype(np.int32))
    return LinkSignals(pagerank(degrees, edges.array(), live), anchors.texts())
