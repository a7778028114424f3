"""Crawl source: the current pages of one or more crawl logs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xxhash

import checkpoint
from checkpoint import Damage, SegmentSelection
from checkpoint.catalog.feed import CursorExpired, cursor_of, feed_since
from checkpoint.catalog.pages import redirects_in, stream_selections
from checkpoint.log.bodies import stored_size
from indexer.document import parse_documents
from indexer.errors import IndexInputError
from indexer.kernels.arrays import Int64s, joined, offsets_of
from indexer.kernels.scratch import Spool
from indexer.sources.source import ItemBatch, OnProblem, SourceChanges, SourceItem, SourceScan

# The catalogue has no sizes. A documentation page has about 8 KB of text, and no page has more than its body.
_TEXT_BYTES, _MIN_TEXT_BYTES = 10_000, 1_000
_SAMPLED_FROM, _SAMPLE = 500, 8  # pages of one segment
# By count alone, a few hundred PDFs would be one worker's task. More pages than this make ten tasks anyway.
_MAX_WEIGHED = 2_000
_STORED_PER_TEXT = 2  # as the file source guesses


@dataclass(frozen=True)
class PageBatch:
    selections: list[SegmentSelection]

    def __iter__(self) -> Iterator[SourceItem | str]:
        for selection in self.selections:
            keys = dict(zip(selection.fingerprints.tolist(), selection.versions.tolist(), strict=True))
            damages: list[Damage] = []
            for page in checkpoint.read_pages(selection, damages.append):
                parse = partial(
                    parse_documents,
                    page.body,
                    page.content_type,
                    page.url,
                    page.time,
                    page.labels.restrictions,
                )
                yield SourceItem(keys[checkpoint.fingerprint(page.url)], page.url, parse)
            yield from (f"{damage}; the next crawl fetches it again" for damage in damages)


def _batch(selections: Sequence[SegmentSelection], rows: Int64s) -> ItemBatch:
    starts = offsets_of(list(map(len, selections)))
    picks = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return PageBatch(
        [selections[n].take(picked - starts[n]) for n, picked in enumerate(picks) if len(picked)]
    )


def _text_bytes(selection: SegmentSelection) -> int:
    """A guess for each of its pages. One that is far too high makes small chunks, which must be merged."""
    if len(selection) < _SAMPLED_FROM or selection.segment.moved_to():
        return _TEXT_BYTES
    sample, sizes = selection.take(slice(None, None, len(selection) // _SAMPLE)), []
    with suppress(OSError):  # reading the pages reports it
        sizes = [min(len(page.body), _TEXT_BYTES) for page in checkpoint.read_pages(sample)]
    return max(sum(sizes) // len(sizes), _MIN_TEXT_BYTES) if sizes else _TEXT_BYTES


def _sizes(selection: SegmentSelection, weigh: bool) -> Int64s:
    """With `weigh`, a large body counts by its size. Records are read only in a segment of large bodies."""
    sizes, segment = np.full(len(selection), _text_bytes(selection), np.int64), selection.segment
    with suppress(Exception):  # a damaged record can raise anything, and reading the pages reports it
        if weigh and (most := segment.bodies_path.stat().st_size // _STORED_PER_TEXT) > sizes.sum():
            stored = [stored_size(segment.visit_at(offset)) for offset in selection.offsets.tolist()]
            sizes = np.clip(np.array(stored, np.int64) // _STORED_PER_TEXT, sizes, most)
    return sizes


def _spooled(selections: Iterable[SegmentSelection]) -> list[SegmentSelection]:
    """The same, with their columns in one scratch array."""
    spool, heads = Spool(np.int64), []
    for each in selections:
        spool.append(np.stack([each.offsets, each.fingerprints, each.digests, each.label_keys]))
        heads.append((each.segment, each.labels, spool.size))
    blocks = np.split(spool.array(), [end for *_, end in heads])
    return [
        SegmentSelection(segment, offsets, fingerprints, digests, label_keys, labels)
        for (segment, labels, _), block in zip(heads, blocks, strict=False)
        for offsets, fingerprints, digests, label_keys in [block.reshape(4, -1)]
    ]


def _scan_of(selections: Sequence[SegmentSelection], catalog: checkpoint.Catalog) -> SourceScan:
    keys = joined((each.versions for each in selections), np.int64)
    sizes = joined((_sizes(each, len(keys) <= _MAX_WEIGHED) for each in selections), np.int64)
    blocks = xxhash.xxh3_64_hexdigest(ascii(sorted(catalog.view.blocked.sites)).encode())
    return SourceScan(keys, sizes, partial(_batch, selections), cursor=cursor_of(catalog), blocks=blocks)


@dataclass(frozen=True, eq=False)
class CrawlFeed:
    """The `ChangeFeed` of a catalogue."""

    catalog: checkpoint.Catalog

    def listing(self) -> SourceScan:
        with self.catalog as catalog:
            return replace(
                _scan_of(_spooled(stream_selections(catalog)), catalog), redirects=redirects_in(catalog)
            )

    def changes(self, cursor: str, limit: int) -> SourceChanges | None:
        selections, gone = list[SegmentSelection](), list[Int64s]()
        with self.catalog as catalog, suppress(CursorExpired):
            for batch in feed_since(catalog, cursor):
                selections += batch.pages
                gone.append(batch.gone)
                if sum(map(len, selections)) + sum(map(len, gone)) > limit:
                    return None
            urls = joined((each.fingerprints for each in selections), np.int64)
            return SourceChanges(_scan_of(selections, catalog), urls, joined(gone, np.int64))
        return None

    def redirects(self) -> Int64s:
        with self.catalog as catalog:
            return redirects_in(catalog)


class CrawlSource:
    """Several folders are read as one log, in which the newest visit of a URL decides."""

    name = "the crawl"

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._report: OnProblem = lambda _: None
        self._catalog = checkpoint.Catalog(folders, lambda damage: self._report(str(damage)))
        self._last: tuple[object, CrawlFeed] | None = None

    def _stamp(self) -> object:
        files = set()
        for folder in self._folders:
            if not folder.is_dir():
                raise IndexInputError.missing(folder.parent)
            for entry in os.scandir(folder):
                with suppress(FileNotFoundError):
                    files.add((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
        return files

    def scan(self, report: OnProblem) -> CrawlFeed:
        self._report, stamp = report, self._stamp()
        if not self._last or self._last[0] != stamp:
            self._last = stamp, CrawlFeed(self._catalog)
        return self._last[1]
