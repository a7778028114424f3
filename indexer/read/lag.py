"""Carrying a sidecar over to the documents that have come and gone since it was made.

Which pages are found, and their order by URL and by title, are exact. A new page has no anchor text, copies
or boilerplate yet, and has the PageRank and the versions of the page that it replaces.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.inverter import LIST_SECTIONS, invert_texts
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import SectionFile, pack_sections
from indexer.codec.link_table import LinkTable
from indexer.codec.term_dictionary import TermDictionary
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, joined, offsets_of, rows_of

T = TypeVar("T")

_NO_PAGE = -1


class _Overlay(SectionFile):
    """A sidecar with other values for some sections. Each is worked out when it is asked for."""

    def __init__(self, sidecar: SectionFile, sections: Mapping[str, Callable[[], Array]]) -> None:
        vars(self).update(vars(sidecar))
        self._overlaid = sections

    def __getitem__(self, name: str) -> Array:
        section = self._overlaid.get(self._prefix + name)
        return section() if section else super().__getitem__(name)


@lru_cache(maxsize=8)
def _memory_of(_sidecar: str) -> list[dict[Hashable, Any]]:
    """What the last opening over this sidecar worked out for each chunk."""
    return [{}]


def _link_words(chunk: ChunkReader, docs: Int64s, analyzer: Analyzer) -> list[SectionFile]:
    """The texts of these documents' links as inverted lists, if they have any."""
    links = LinkTable(chunk.sections)
    used = np.unique(links.numbers[rows_of(links.starts[docs], links.starts[docs + 1] - links.starts[docs])])
    if not (texts := list(set(filter(None, links.texts.encoded(used))))):
        return []
    return [SectionFile(pack_sections(invert_texts(texts, analyzer)[0], LIST_SECTIONS))]


class LaggingSidecar:
    """`chunks` begin with those of the sidecar, which `name` stands for. Live documents may share a URL."""

    def __init__(
        self, sidecar: SectionFile, name: str, chunks: Sequence[ChunkReader], live: Flags, analyzer: Analyzer
    ) -> None:
        self._sidecar, self._chunks, self._analyzer = sidecar, chunks, analyzer
        self._bases: list[int] = offsets_of([chunk.size for chunk in chunks]).tolist()
        self._by_url, self._live = sidecar["by_url"], scratch.full(len(live), live, np.bool_)
        memory = _memory_of(name)
        self._known, self._used = memory[0], dict[Hashable, Any]()
        was_live = self._padded("live", False)
        self._new, self._places, self._earlier = self._placed(np.flatnonzero(live & ~was_live))
        removed = was_live & ~self._live
        removed[self._earlier[self._earlier != _NO_PAGE]] = False
        lists = [
            part
            for chunk, docs, _ in self._by_chunk(np.flatnonzero(removed))
            for part in self._remembered(_link_words, chunk, docs, analyzer)
        ]
        #: The words that removed pages have in their links. Until the next analysis, no anchor text has them.
        self.muted = TermDictionary((part, 0) for part in lists) if lists else None
        memory[0] = self._used

    def sections(self) -> SectionFile:
        starts = self._sidecar["boilerplate_starts"]
        sections: dict[str, Callable[[], Array]] = {
            "live": lambda: self._live,
            "by_url": lambda: self._inserted(self._by_url, self._places, self._new),
            "by_title": self._by_title,
            "groups": lambda: self._led(self._padded("groups", _NO_PAGE)),
            "families": lambda: self._families,
            "ages": lambda: np.where(self._families < 0, 0, self._inherited("ages", 0)),
            "pagerank": self._pagerank,
            "anchor_lengths": lambda: self._padded("anchor_lengths", 0),
            "templates": lambda: self._padded("templates", 0),
            "boilerplate_starts": lambda: self._padded("boilerplate_starts", starts[-1], extra=1),
        }
        return _Overlay(self._sidecar, sections)

    def _remembered(self, work: Callable[..., T], chunk: ChunkReader, docs: Int64s, *rest: object) -> T:
        key = work.__name__, chunk.path, docs.tobytes()
        self._used[key] = result = self._known[key] if key in self._known else work(chunk, docs, *rest)
        return result

    def _by_chunk(self, docs: Int64s) -> Iterator[tuple[ChunkReader, Int64s, int]]:
        """Ascending documents, by their numbers in each chunk that has any, and that chunk's base."""
        runs = np.split(docs, docs.searchsorted(self._bases[1:]))
        for chunk, run, base in zip(self._chunks, runs, self._bases, strict=False):
            if len(run):
                yield chunk, run - base, base

    def _locate(self, doc: int) -> tuple[ChunkReader, int]:
        number = bisect_left(self._bases, doc + 1) - 1
        return self._chunks[number], doc - self._bases[number]

    def _url(self, doc: int) -> str:
        chunk, own = self._locate(doc)
        return chunk.urls[own]

    def _look_up(self, chunk: ChunkReader, docs: Int64s) -> Int32s:
        """Rows of each document's place in the sidecar's order by URL, and the one with its URL there."""
        by_url, found = self._by_url.data, np.empty((len(docs), 2), np.int32)
        wanted = sorted(zip(map(chunk.urls.__getitem__, docs.tolist()), range(len(docs)), strict=True))
        ranges = [(0, len(wanted), 0, len(by_url))]
        while ranges:  # the place of the middle URL bounds the search for those on either side
            first, end, low, high = ranges.pop()
            if first < end:
                url, row = wanted[middle := (first + end) // 2]
                place = bisect_left(by_url, url, low, high, key=self._url)
                is_there = place < len(by_url) and self._url(by_url[place]) == url
                found[row] = place, by_url[place] if is_there else _NO_PAGE
                ranges += (first, middle, low, place), (middle + 1, end, place, high)
        return found

    def _placed(self, docs: Int64s) -> tuple[Int64s, Int64s, Int64s]:
        """New documents in order of URL, each one's place, and the one that it replaces.

        Of two with one URL, as several folders may have, the one that was fetched earlier dies.
        """
        runs = list(self._by_chunk(docs))
        found = (self._remembered(self._look_up, chunk, own).ravel() for chunk, own, _ in runs)
        places, earlier = joined(found, np.int64).reshape(-1, 2).T
        times = joined((chunk.sections["times"][own] for chunk, own, _ in runs), np.float64).clip(0)
        urls = [chunk.urls[doc] for chunk, own, _ in runs for doc in own.tolist()]
        newest = {urls[row]: row for row in np.argsort(times, kind="stable").tolist()}
        rows = np.array([newest[url] for url in sorted(newest)], np.int64)
        is_kept, times_of = np.ones(len(rows), np.bool_), lru_cache(lambda chunk: chunk.sections["times"])
        contested = np.flatnonzero((earlier[rows] != _NO_PAGE) & self._live[earlier[rows]])
        for number in contested[np.argsort(earlier[rows[contested]])].tolist():
            chunk, own = self._locate(rival := earlier.item(row := rows.item(number)))
            is_kept[number] = (times[row], docs[row]) > (max(times_of(chunk)[own], 0), rival)
            self._live[rival] = not is_kept[number]
        rows = rows[is_kept]
        self._live[docs], self._live[docs[rows]] = False, True
        return docs[rows], places[rows], earlier[rows]

    def _padded(self, name: str, value: object, extra: int = 0) -> Array:
        column = self._sidecar[name]
        padded = scratch.full(len(self._live) + extra, value, column.dtype)
        padded[: len(column)] = column
        return padded

    def _inherited(self, name: str, value: object) -> Array:
        column, replaces = self._padded(name, value), self._earlier != _NO_PAGE
        column[self._new] = value
        column[self._new[replaces]] = column[self._earlier[replaces]]
        return column

    def _inserted(self, order: Int32s, places: Int64s, docs: Int64s) -> Int32s:
        merged = np.insert(order, places, docs)
        return joined([merged[self._live[merged]]], np.int32)

    def _by_title(self) -> Int32s:
        order, keys = (
            self._sidecar["by_title"],
            joined((chunk.sections["title_keys"] for chunk in self._chunks), np.int64),
        )
        docs = self._new[np.argsort(keys[self._new], kind="stable")]
        return self._inserted(order, keys[order].searchsorted(keys[docs], "right"), docs)

    def _led(self, leaders: Int32s) -> Int32s:
        """A group loses its dead members, and is dissolved if its leader is one."""
        leaders[~(self._live & self._live[leaders])] = _NO_PAGE
        return leaders

    @cached_property
    def _families(self) -> Int32s:
        successors, replaces = np.arange(len(self._live) + 1, dtype=np.int32), self._earlier != _NO_PAGE
        successors[self._earlier[replaces]], successors[-1] = self._new[replaces], _NO_PAGE
        return self._led(successors[self._inherited("families", _NO_PAGE)])

    def _pagerank(self) -> Array:
        """A page at a new URL has the least there is, like one that nothing links to."""
        ranks = self._sidecar["pagerank"]
        column = self._inherited("pagerank", ranks.min(where=self._sidecar["live"], initial=1))
        column[~self._live] = 0
        return column
