"""Link analysis: anchor text and PageRank."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from indexer.chunk.multi_reader import MultiChunkReader
from indexer.codec.compressed_strings import Strings
from indexer.codec.link_table import LinkTable
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, joined, offsets_of, owners_of, run_starts
from indexer.kernels.counter import KeyCounter
from indexer.kernels.hash_table import keys_of
from indexer.kernels.jit import no_alloc
from indexer.sidecar.url_resolver import UrlResolver

_DAMPING = 0.85  # Brin and Page
_ROUNDS = 40  # the error shrinks by the damping each round, to about 0.1%
_UNIT = 1 << 30  # ranks are summed as integers, so the order of the documents cannot change them
_MAX_TEXTS = 32  # distinct anchor texts kept for a page, the commonest first
_MAX_TEXT_CHARS = 200  # longer ones are cards and teasers, not names
_MAX_REPEATS = 4  # a text counts once more for each fourfold rise in the pages that use it


@dataclass(frozen=True)
class LinkSignals:
    pagerank: Array  # float32, with a mean of 1 over live documents
    anchor_texts: list[bytes]  # by document


@no_alloc
def _pass_on(shares: Int64s, starts: Int64s, targets: Int32s, received: Int64s) -> None:
    for doc in range(len(shares)):
        for link in range(starts[doc], starts[doc + 1]):
            received[targets[link]] += shares[doc]


def pagerank(degrees: Int64s, targets: Int32s, live: Flags) -> Array:
    """`targets` holds each document's links in turn. A page with none passes its rank to all."""
    ranks, starts = live * _UNIT, offsets_of(degrees)
    for _ in range(_ROUNDS if len(targets) else 0):
        received = np.zeros(len(live), np.int64)
        _pass_on((ranks * _DAMPING / np.maximum(degrees, 1)).astype(np.int64), starts, targets, received)
        ranks = received + live * (_UNIT - int(received.sum()) // int(live.sum()))
    return (ranks / _UNIT).astype(np.float32)


class _Anchors:
    """Counts, for each page, how many other pages call it by each text."""

    def __init__(self) -> None:
        self._texts: dict[int, bytes] = {}
        self._counter = KeyCounter(key_columns=2)  # the page, and the key of the text

    def add(self, targets: Int32s, texts: Strings, counts: Int64s) -> None:
        used = np.intersect1d(np.flatnonzero(counts), texts.filled(), assume_unique=True)
        names = [
            name if len(name) <= _MAX_TEXT_CHARS else name.decode()[:_MAX_TEXT_CHARS].encode()
            for name in texts.encoded(used)
        ]
        keys = keys_of(names)
        self._texts.update(zip(keys.tolist(), names, strict=True))
        self._counter.add(targets[used], keys, counts=counts[used])

    def texts(self, size: int) -> list[bytes]:
        targets, keys, counts = self._counter.totals()
        order = np.lexsort((-counts, targets))
        order = order[np.arange(len(order)) - np.searchsorted(targets, targets) < _MAX_TEXTS]
        repeats = np.minimum(1 + np.log2(counts[order]) // 2, _MAX_REPEATS).astype(np.int64)
        order, texts = np.repeat(order, repeats), [b""] * size
        firsts = np.flatnonzero(run_starts(targets[order]))
        names = list(map(self._texts.__getitem__, keys[order].tolist()))
        for doc, (first, end) in zip(
            targets[order[firsts]].tolist(), pairwise([*firsts.tolist(), len(names)]), strict=True
        ):
            texts[doc] = b"\n".join(names[first:end])
        return texts


def follow_links(pages: MultiChunkReader, live: Flags, resolver: UrlResolver) -> LinkSignals:
    anchors, degrees, edges = _Anchors(), np.zeros(pages.size, np.int64), []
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
    return LinkSignals(pagerank(degrees, joined(edges, np.int32), live), anchors.texts(pages.size))
