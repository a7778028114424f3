"""The first half of an update: find what has changed, by a change feed if it can, and build new chunks."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xxhash

from indexer.chunk.reader import ChunkReader
from indexer.codec.manifest import Manifest
from indexer.kernels.arrays import Int64s, joined
from indexer.sidecar import deletions
from indexer.sidecar.writer import DEAD
from indexer.sources import ChangeFeed, SourceScan
from indexer.write import url_table
from indexer.write.bookmark import Bookmark
from indexer.write.chunk_builder import ChunkBuilder
from indexer.write.chunk_state import ChunkState, split
from indexer.write.diff import SourceDiff, can_be_read_now, is_current
from indexer.write.feed_diff import FeedDiff
from parser.extractors.registry import EXTRACTOR_VERSION

Scans = Mapping[str, SourceScan | ChangeFeed]  # by name; at most one is a feed

_MAX_CHANGES = 500_000  # bounds their memory. So many take far longer to read than to find by any means.


class Compared(NamedTuple):
    states: list[ChunkState]
    may_lag: bool  # whether the first of them are the chunks of the sidecar, and it is worth keeping
    cursor: str  # empty if the next update must compare everything
    blocks: str
    read: int
    dropped: int
    redirects: Callable[[], Int64s]


def _rows(redirects: Sequence[Int64s]) -> Int64s:
    return joined((each.ravel() for each in redirects), np.int64).reshape(-1, 2)


def _count(chunks: Sequence[ChunkReader]) -> int:
    return sum(len(chunk.items) for chunk in chunks)


class ChangeFinder:
    def __init__(self, scans: Scans, builder: ChunkBuilder) -> None:
        self._scans, self._builder, self._folder = scans, builder, builder.folder
        self.listed = [scan for scan in scans.values() if isinstance(scan, SourceScan)]
        self.feed = next((scan for scan in scans.values() if not isinstance(scan, SourceScan)), None)

    @cached_property
    def basis(self) -> str:
        """A digest of all that decides what the index holds, apart from the feed."""
        reading = self._builder.language, self._builder.excluded, EXTRACTOR_VERSION, list(self._scans)
        digest = xxhash.xxh3_128(ascii((reading, [len(scan.keys) for scan in self.listed])).encode())
        for scan in self.listed:
            digest.update(np.ascontiguousarray(scan.keys).data)
        return digest.hexdigest()

    def since(self, bookmark: Bookmark, manifest: Manifest) -> Compared | None:
        """By the feed. None if anything else has changed, or a change touches another source's URL."""
        feed, states = self.feed, bookmark.states
        if not (feed and bookmark.cursor and bookmark.basis == self.basis):
            return None
        if any(
            state.tally.expiry <= time.time() or any(map(can_be_read_now, state.tally.set_aside))
            for state in states
        ):
            return None
        if not self._folder.has_sound_chunks(manifest):
            return None
        if not (changes := feed.changes(bookmark.cursor, _MAX_CHANGES)):
            return None
        path = self._folder.path / url_table.file_name(manifest.sidecar)
        diff = FeedDiff(states, url_table.open_table(path, states[: len(manifest.analysed)]), changes)
        if any(np.isin(diff.keys, scan.keys).any() for scan in self.listed):
            return None
        missing, scan = diff.missing(), changes.scan
        built = self._builder.index([(scan, missing)])
        after, dropped = diff.apply(built)
        return Compared(
            after,
            True,
            scan.cursor if _count(built) == len(missing) else "",
            scan.blocks,
            _count(built),
            dropped,
            lambda: _rows([feed.redirects(), *(each.redirects for each in self.listed)]),
        )

    def in_full(self, before: Manifest | None, analysed: Sequence[str], *, rebuild: bool) -> Compared:
        """With every sound chunk of the folder, in a manifest or not. Those of `analysed` stay in front."""
        builder = self._builder
        scans = [each if isinstance(each, SourceScan) else each.listing() for each in self._scans.values()]
        diff, chunks = SourceDiff(scans), self._folder.open_chunks(before, builder.observer.problem)
        dropped = self._dropped(before, chunks, diff)
        kept = {
            name: chunk
            for name, chunk in chunks.items()
            if is_current(chunk, builder.language, builder.excluded) and not rebuild
        }
        built = builder.index(diff.missing(kept.values()))
        unread = diff.missing([*kept.values(), *built])
        pinned = [kept.pop(name) for name in analysed] if kept.keys() >= set(analysed) else []
        fed = next((scan for scan in scans if scan.cursor), None)
        is_whole = not any(len(rows) for scan, rows in unread if scan is fed)
        redirects = _rows([scan.redirects for scan in scans])
        return Compared(
            diff.assign(pinned, [*kept.values(), *built]),
            bool(pinned),
            fed.cursor if fed and is_whole else "",
            fed.blocks if fed else "",
            _count(built),
            dropped,
            lambda: redirects,
        )

    def _dropped(self, before: Manifest | None, chunks: Mapping[str, ChunkReader], diff: SourceDiff) -> int:
        """How many live documents no source lists any longer; none of an index that is not whole."""
        if not before or not chunks.keys() >= set(before.chunks):
            return 0
        own = [chunks[name] for name in before.chunks]
        live = split(deletions.read_live(self._folder.path, before), [chunk.size for chunk in own])
        return sum(
            int((diff.places(chunk.doc_items()[flags]) == DEAD).sum())
            for chunk, flags in zip(own, live, strict=True)
        )
