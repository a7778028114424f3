"""Chunk reader: stored fields and passages. Documents are numbered from 0."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.analysis.tokenizer import find_words
from indexer.chunk.inverter import PARTS
from indexer.chunk.url_keys import fingerprints_of
from indexer.codec.block_table import BlockTable
from indexer.codec.compressed_strings import BlockStore, Strings, pack_strings
from indexer.codec.container import SectionFile, pack_sections
from indexer.codec.fact_table import read_categories, read_exclusions, read_kinds, read_published
from indexer.codec.front_coding import FrontCodedStrings
from indexer.codec.link_table import LinkTable
from indexer.codec.postings_reader import GAP
from indexer.codec.restriction_table import RestrictionTable
from indexer.codec.surface_forms import SurfaceForms
from indexer.codec.verified import open_verified
from indexer.document import Document
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, offsets_of, owners_of
from indexer.kernels.scratch import kept
from parser import Heading

SUFFIX = ".chunk"
MARK_EVERY = 64  # words between two stored byte offsets; a snippet scans at most twice this many spare words
_TITLE, _BODY, _DESCRIPTION = range(3)  # parts of a document
_UNKNOWN_LEVEL = 2  # of a heading in format 1: just below the title


class Passage(NamedTuple):
    text: bytes  # UTF-8, from the first word up to the word after the last
    spans: Int32s  # the start and end in `text` of the word at each position
    first: int  # the position of the first word


class ChunkReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections = sections = open_verified(path)
        self.language: str = sections.notes["language"]
        self.skipped: dict[int, str] = dict(sections.notes["set_aside"])
        self.items: Int64s = sections["items"]
        self.size: int = sections.notes["documents"]
        self.restrictions = RestrictionTable(sections)

    # Each table is unpacked when it is first needed. Memory views give integers faster than arrays do.

    @cached_property
    def urls(self) -> FrontCodedStrings:
        return FrontCodedStrings(self.sections, "urls")

    @cached_property
    def paths(self) -> Strings:
        return Strings(self.sections, "paths")

    @cached_property
    def surface_forms(self) -> SurfaceForms:
        return SurfaceForms(self.sections)

    @cached_property
    def _titles(self) -> FrontCodedStrings:
        return FrontCodedStrings(self.sections, "titles")

    @cached_property
    def _stored(self) -> tuple[BlockStore, memoryview, memoryview, memoryview]:
        bounds, firsts, marks = (kept(self.sections[name]).data for name in ("bounds", "firsts", "marks"))
        return BlockStore(self.sections, "text"), bounds, firsts, marks

    @cached_property
    def _headings(self) -> Strings:
        return Strings(self.sections, "headings")

    def heading(self, number: int) -> tuple[str, str]:
        """The text and the anchor of a heading. They are numbered through the chunk."""
        anchor, _, text = self._headings[number].partition("\0")
        return text, anchor

    def heading_levels(self) -> Array:
        if "heading_levels" in self.sections:
            return self.sections["heading_levels"]
        return np.full(len(self.sections["heading_offsets"]), _UNKNOWN_LEVEL)

    def is_menu_heading(self) -> Flags:
        """For each heading, whether it lies in one of its page's landmarks."""
        sections = self.sections
        edge_docs = np.repeat(np.arange(self.size), np.maximum(sections["chrome_counts"], 0))
        heading_docs = owners_of(sections["heading_starts"]).astype(np.int64)
        edges = edge_docs << 32 | sections["chrome"].astype(np.int64)
        passed = edges.searchsorted(
            heading_docs << 32 | sections["heading_offsets"].astype(np.int64), "right"
        )
        return np.asarray(passed & 1, np.bool_)

    def rename_folders(self, names: Mapping[str, str]) -> None:
        """Let local folders go by other names in `paths`. The file stays as it is."""
        pieces = (path.partition("/") for path in self.paths.all())
        paths = [names.get(name, name) + slash + rest for name, slash, rest in pieces]
        self.paths = Strings(SectionFile(pack_sections(pack_strings("paths", paths))), "paths")

    def url_keys(self) -> Int64s:
        """The fingerprint of each document's URL."""
        if "url_keys" in self.sections:
            return self.sections["url_keys"]
        return fingerprints_of(self.urls.all())  # format 1

    def doc_items(self) -> Int64s:
        """The key of the item that each document came from."""
        return self.items.take(self.sections["item_of"])

    def text_bytes(self) -> Int64s:
        """How much text each document has."""
        return np.diff(self.sections["bounds"][::PARTS]).astype(np.int64)

    def lengths(self) -> Int32s:
        """Words in each document, a row for each field, in the order of the columns of a block."""
        title, body, description, url = np.diff(self.sections["firsts"]).reshape(-1, PARTS).T
        return np.array([title + body, title, self.sections["heading_lengths"], description, url], np.int32)

    def _part(self, doc: int, part: int) -> bytes:
        text, bounds, _, _ = self._stored
        return text[bounds[doc * PARTS + part] : bounds[doc * PARTS + part + 1] - 1]

    def title(self, doc: int) -> str:
        """That of a short document is only stored with its text."""
        return self._titles[doc] or self._part(doc, _TITLE).decode()

    def text(self, doc: int) -> str:
        return self._part(doc, _BODY).decode()

    def description(self, doc: int) -> str:
        return self._part(doc, _DESCRIPTION).decode()

    def stretch(self, doc: int, first: int, last: int) -> tuple[bytes, int, int, int]:
        """Some of the body around positions `first` to `last`, without unpacking the rest of the page.

        Returns its text, how many words there come before those and how many are those, and their position.
        """
        (text, bounds, firsts, marks), body = self._stored, doc * PARTS + _BODY
        origin, body_first, body_end = firsts[body - 1] - GAP, firsts[body], firsts[body + 1]
        if body_first == body_end:
            return b"", 0, 0, body_first - origin
        start, end = first + origin, last + origin + 1
        if not body_first <= start < end <= body_end:
            start = min(max(start, body_first), body_end - 1)
            end = min(max(end, start + 1), body_end)
        mark = start // MARK_EVERY
        low, skipped = marks[mark], start - mark * MARK_EVERY
        if mark * MARK_EVERY <= body_first:
            low, skipped = bounds[body], start - body_first
        data = text[low : min(marks[-(-end // MARK_EVERY)], bounds[body + 1] - 1)]
        return data, skipped, end - start, start - origin

    def passage(self, doc: int, first: int, last: int) -> Passage:
        """The body's words at positions `first` to `last`."""
        data, skipped, size, first = self.stretch(doc, first, last)
        spans, following = find_words(data), skipped + size
        _, _, firsts, _ = self._stored
        is_opening = first == firsts[doc * PARTS + _BODY] - firsts[doc * PARTS] + GAP
        begin = 0 if is_opening else spans.item(skipped, 0)
        stop = spans.item(following, 0) if following < len(spans) else len(data)
        return Passage(data[begin:stop], spans[skipped:following] - begin, first)

    def canonicals(self) -> dict[int, str]:
        """Of the documents that name one."""
        table = Strings(self.sections, "canonicals")
        docs = table.filled().tolist()
        return dict(zip(docs, filter(None, table.all()) if docs else (), strict=True))

    def documents(self, docs: Iterable[int]) -> Iterator[Document]:
        """The documents as they were given, less their nofollow links. Meant for many at a time."""
        table = LinkTable(self.sections)
        links, canonicals, times = table.distinct(), self.canonicals(), self.sections["times"]
        landmark_counts, landmarks = self.sections["chrome_counts"], self.sections["chrome"]
        landmark_starts = offsets_of(np.maximum(landmark_counts, 0))
        offsets, blocks = self.sections["heading_offsets"], BlockTable(self.sections)
        levels = self.heading_levels()
        kinds, languages = read_kinds(self.sections), read_categories(self.sections, "language")
        published, has_exclusions = read_published(self.sections), read_exclusions(self.sections)
        heading_table, heading_starts = self._headings, self.sections["heading_starts"].data
        for doc in docs:
            first, end = heading_starts[doc], heading_starts[doc + 1]
            headings = (heading.partition("\0") for heading in heading_table.between(first, end))
            edges = landmarks[landmark_starts[doc] : landmark_starts[doc + 1]].tolist()
            yield Document(
                self.urls[doc],
                self.title(doc),
                self.text(doc),
                self.description(doc),
                tuple(
                    Heading(text, anchor, offsets.item(n), levels.item(n))
                    for n, (anchor, _, text) in enumerate(headings, first)
                ),
                tuple(map(links.__getitem__, table.numbers_of(doc))),
                canonicals.get(doc),
                tuple(zip(edges[::2], edges[1::2], strict=True)) if landmark_counts[doc] >= 0 else None,
                float(times[doc]),
                self.paths[doc],
                self.restrictions[doc],
                blocks.blocks(doc),
                blocks.declared_main(doc),
                kinds.of(doc),
                languages.of(doc),
                date.fromordinal(day) if (day := published.item(doc)) else None,
                blocks.marked_content(doc),
                has_exclusions.item(doc),
            )
