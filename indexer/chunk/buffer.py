"""Columnar in-memory buffer of one chunk's documents.

Documents are taken apart a few at a time, while they are still in the processor's cache, and then let go.
Those of each language lie together, so that a word's posting lists in several languages never interleave.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cache, lru_cache
from itertools import chain, count
from operator import mul
from typing import NamedTuple
from urllib.parse import unquote

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.inverter import PARTS
from indexer.codec.compressed_strings import FRAME, encode_all
from indexer.document import Document
from parser import BlockRange, Heading, Link, Restrictions, host_of, normalize

_AT_ONCE = 16  # documents; with fewer, setting up the columns costs more than the cache saves
_REMEMBERED_HOSTS = 4096
_SHORT_CHARS = FRAME // 2  # a hit's snippet unpacks such a document whole, and its title with it


class Runs(NamedTuple):
    """Some numbers for each document."""

    counts: list[int]
    values: list[int]


def _url_words(url: str, path: str) -> str:
    """The part of an address that tells what the page is about."""
    if path and url.startswith("file:"):
        return path.partition("/")[2]
    address = url.partition("://")[2] or url
    return unquote(address) if "%" in address else address


def _host(origin: str) -> str:
    """JSON Lines keep their addresses as they were typed, and those need not be web addresses."""
    address = origin[:8].lower().startswith(("http://", "https://")) and normalize(origin)
    return host_of(address) if address else ""


class DocumentBuffer:
    """The columns hold every document only after `flush`."""

    def __init__(self, analyzer: Analyzer) -> None:
        self.other_languages: list[tuple[str, int]] = []  # of the last documents, and how many are in each
        self.items: list[int] = []  # the keys of all that was read, with or without result
        self.item_of: list[int] = []  # the place in `items` of each document's item
        self.skipped: dict[int, str] = {}  # why an item could not be read, by its key
        self.text, self.part_sizes = bytearray(), list[int]()  # a line feed follows each part
        self.urls, self.titles = list[bytes](), list[bytes]()  # a short document's title is left empty
        self.paths, self.canonicals, self.times = list[str](), list[str](), list[float]()
        self.sites, self.url_depths = list[int](), list[int]()
        self.site_numbers = defaultdict[str, int](count().__next__)
        self.links, self.link_numbers = Runs([], []), defaultdict[Link, int](count().__next__)
        self.headings, self.heading_edges = list[str](), Runs([], [])  # start, end, start, ... in characters
        self.heading_levels: list[int] = []
        self.blocks, self.mains = list[Sequence[BlockRange]](), list[tuple[int, int] | None]()
        self.kinds, self.languages, self.published = list[str](), list[str](), list[date | None]()
        self.is_html, self.landmark_edges = list[bool](), Runs([], [])
        self.marked_content: list[Sequence[tuple[int, int]]] = []
        self.restrictions: list[Restrictions] = []
        self.has_exclusions: list[bool] = []
        self._pending: list[Document] = []
        self._held = defaultdict[str, list[tuple[int, Document]]](list)  # by language, with their items
        self._other_language, self._host = cache(analyzer.other_language), lru_cache(_REMEMBERED_HOSTS)(_host)

    def add(self, key: int, documents: Sequence[Document]) -> None:
        self._take([len(self.items)] * len(documents), documents)
        self.items.append(key)

    def add_each(self, keys: Sequence[int], documents: Sequence[Document]) -> None:
        """Items of one document each."""
        self._take(range(len(self.items), len(self.items) + len(keys)), documents)
        self.items += keys

    def _take(self, items: Sequence[int], documents: Sequence[Document]) -> None:
        if any(map(self._other_language, {document.language for document in documents})):
            for item, document in zip(items, documents, strict=True):
                if language := self._other_language(document.language):
                    self._held[language].append((item, document))
                else:
                    self._queue([item], [document])
        else:
            self._queue(items, documents)

    def _queue(self, items: Sequence[int], documents: Sequence[Document]) -> None:
        self.item_of += items
        self._pending += documents
        if len(self._pending) >= _AT_ONCE:
            self._add_pending()

    def flush(self) -> None:
        """No document may be added after this."""
        for language in sorted(self._held):
            held = self._held.pop(language)
            self.other_languages.append((language, len(held)))
            for item, document in held:
                self._queue([item], [document])
        self._add_pending()

    def _add_pending(self) -> None:
        if not self._pending:
            return
        columns, self._pending = list(zip(*self._pending, strict=True)), []
        urls, titles, texts, descriptions, headings, links, canonicals, landmarks, times, paths = columns[:10]
        restrictions, blocks, mains, kinds, languages, published, marked, has_exclusions = columns[10:]
        self._add_text(titles, texts, descriptions, list(map(_url_words, urls, paths)))
        self._add_addresses(urls, paths)
        self._add_structure(headings, landmarks)
        self._add_links(links)
        self.canonicals += [canonical or "" for canonical in canonicals]
        self.times += times
        self.restrictions += restrictions
        self.blocks += blocks
        self.mains += mains
        self.marked_content += marked
        self.kinds += kinds
        self.languages += languages
        self.published += published
        self.has_exclusions += has_exclusions

    def _add_text(self, titles: Sequence[str], texts: Sequence[str], *others: Sequence[str]) -> None:
        parts = [b""] * (PARTS * len(texts))
        for part, column in enumerate([titles, texts, *others]):
            parts[part::PARTS] = encode_all(column)
        self.titles += map(mul, parts[::PARTS], map(_SHORT_CHARS.__lt__, map(len, texts)))
        self.part_sizes += map(len, parts)
        self.text += b"\n".join([*parts, b""])

    def _add_addresses(self, urls: Sequence[str], paths: Sequence[str]) -> None:
        """A page's site is its host; for a local file without a web address, its folder's name."""
        origins = [url[: url.find("/", len("https://")) + 1] or url for url in urls]
        sites = list(map(self._host, origins))
        if any(paths):
            sites = [host or path.partition("/")[0] for host, path in zip(sites, paths, strict=True)]
        self.sites += map(self.site_numbers.__getitem__, sites)
        self.url_depths += [url.count("/") - (url[-1:] == "/") + ("?" in url) - 2 for url in urls]
        self.urls += encode_all(urls)
        self.paths += paths

    def _add_structure(
        self, headings: Sequence[Sequence[Heading]], landmarks: Sequence[Sequence[tuple[int, int]] | None]
    ) -> None:
        if not any(headings) and landmarks.count(None) == len(landmarks):  # plain records, by the million
            self.heading_edges.counts.extend(zeros := [0] * len(headings))
            self.landmark_edges.counts.extend(zeros)
            self.is_html += [False] * len(headings)
            return
        for text, anchor, offset, level in chain.from_iterable(headings):
            self.heading_levels.append(level)
            self.headings.append(f"{anchor}\0{text}")
            self.heading_edges.values.extend((offset, offset + len(text)))
        self.heading_edges.counts.extend([2 * len(some) for some in headings])
        self.landmark_edges.values.extend(chain.from_iterable(chain.from_iterable(filter(None, landmarks))))
        self.landmark_edges.counts.extend([2 * len(some or ()) for some in landmarks])
        self.is_html += [some is not None for some in landmarks]

    def _add_links(self, links: Sequence[Sequence[Link]]) -> None:
        """Each distinct link gets a number. Those marked nofollow are left out."""
        if not any(links):
            self.links.counts.extend([0] * len(links))
            return
        followed = [some and [link for link in some if not link.nofollow] for some in links]
        self.links.values.extend(map(self.link_numbers.__getitem__, chain.from_iterable(followed)))
        self.links.counts.extend(map(len, followed))
