"""Crawl source: the current pages of one or more crawl logs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import checkpoint
from checkpoint import Damage, SegmentSelection
from checkpoint.catalog.pages import redirects_in, selections_in
from indexer.document import parse_documents
from indexer.errors import IndexInputError
from indexer.kernels.arrays import Int64s, joined, offsets_of
from indexer.sources.source import ItemBatch, OnProblem, SourceItem, SourceScan

_TEXT_BYTES = 10_000  # the catalogue has no sizes; a documentation page has about 8 KB of text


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


class CrawlSource:
    """Several folders are read as one log, in which the newest visit of a URL decides."""

    name = "the crawl"

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._damages: list[Damage] = []
        self._catalog = checkpoint.Catalog(folders, self._damages.append)
        self._last: tuple[object, SourceScan] | None = None

    def _stamp(self) -> object:
        files = set()
        for folder in self._folders:
            if not folder.is_dir():
                raise IndexInputError.missing(folder.parent)
            for entry in os.scandir(folder):
                with suppress(FileNotFoundError):
                    files.add((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
        return files

    def scan(self, report: OnProblem) -> SourceScan:
        stamp = self._stamp()
        if not self._last or self._last[0] != stamp:
            with self._catalog as catalog:
                selections, redirects = selections_in(catalog), redirects_in(catalog)
            keys = joined((each.versions for each in selections), np.int64)
            self._last = (
                stamp,
                SourceScan(keys, np.full(len(keys), _TEXT_BYTES), partial(_batch, selections), redirects),
            )
        while self._damages:
            report(str(self._damages.pop()))
        return self._last[1]
