"""The outlines of an index's pages as flat arrays: where sections start, and what is no content."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from indexer.chunk.inverter import PARTS
from indexer.chunk.reader import ChunkReader
from indexer.chunk.structure import merged_ranges
from indexer.codec.postings_reader import GAP
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Int32s, Int64s, owners_of
from indexer.read.index_reader import IndexReader

HEADING_ROW = np.dtype(
    [
        ("position", np.int32),
        ("number", np.int32),  # in its chunk
        ("words", np.uint8),
        ("chars", np.uint8),
        ("level", np.uint8),
    ],
    align=True,
)
_CHARS_A_WORD = 7  # with its space


class Outline(NamedTuple):
    """Every heading that is not a menu's."""

    starts: Int64s  # of each document's rows
    headings: Array

    @classmethod
    def of(cls, index: IndexReader) -> Self:
        starts, rows = scratch.zeros(index.size + 1, np.int64), scratch.Spool(HEADING_ROW)
        for chunk, span in index.spans():
            starts[1:][span], own = _headings(chunk)
            rows.append(own)
        return cls(np.cumsum(starts, out=starts), rows.array())


class Headings:
    """An index's outline, read when it is first needed."""

    def __init__(self, index: IndexReader) -> None:
        self._index = index

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self._index)

    @cached_property
    def most_on_a_page(self) -> int:
        return int(np.diff(self.outline.starts).max(initial=0))

    @cached_property
    def _numbers(self) -> tuple[memoryview, memoryview]:
        starts, rows = self.outline
        return starts.data, scratch.full(len(rows), rows["number"], np.int32).data

    def name(self, doc: int, section: int) -> tuple[str, str]:
        """The text and anchor of a page's nth heading. Section 0, the top of the page, has neither."""
        if not section:
            return "", ""
        starts, numbers = self._numbers
        return self._index.locate(doc)[0].heading(numbers[starts[doc] + section - 1])


def _headings(chunk: ChunkReader) -> tuple[Int64s, Array]:
    sections = chunk.sections
    docs = owners_of(sections["heading_starts"])
    rows = np.empty(len(docs), HEADING_ROW)
    rows["position"] = _positions(chunk, docs, sections["heading_words"])
    rows["number"], rows["level"] = np.arange(len(docs)), chunk.heading_levels()
    if "heading_sizes" in sections:
        rows["words"], rows["chars"] = sections["heading_sizes"], sections["heading_chars"]
    else:  # format 1 has only the words of all of a page's headings together
        words = np.ceil(sections["heading_lengths"][docs] / np.bincount(docs)[docs])
        rows["words"], rows["chars"] = words.clip(0, 255), (words * _CHARS_A_WORD).clip(0, 255)
    kept = ~chunk.is_menu_heading()
    return np.bincount(docs[kept], minlength=chunk.size), rows[kept]


def _positions(chunk: ChunkReader, docs: Array, words: Array) -> Int64s:
    """Of words of these documents' bodies, which are numbered through the chunk."""
    positions: Int64s = words.astype(np.int64) - chunk.sections["firsts"][::PARTS][docs] + GAP
    return positions


def without_content(index: IndexReader) -> tuple[Int32s, Int32s]:
    """As `boilerplate_starts` and `boilerplate`, with each page's menus and contents lists added."""
    if not any("menu_words" in chunk.sections for chunk in index.chunks):
        return index.boilerplate_starts, index.boilerplate
    starts, spool = scratch.zeros(index.size + 1, np.int32), scratch.Spool(np.int32)
    for chunk, span in index.spans():
        own = index.boilerplate_starts[span.start : span.stop + 1]
        ranges = owners_of(own - own[0]).astype(np.int64)[:, None] << 32 | index.boilerplate[own[0] : own[-1]]
        if "menu_words" in chunk.sections:
            words = chunk.sections["menu_words"].reshape(-1, 2)
            docs = chunk.sections["firsts"][::PARTS].searchsorted(words[:, :1], "right") - 1
            ranges = np.concatenate([ranges, docs << 32 | _positions(chunk, docs, words)])
            ranges = merged_ranges(ranges[ranges[:, 0].argsort(kind="stable")])
        starts[1:][span] = np.bincount(ranges[:, 0] >> 32, minlength=chunk.size)
        spool.append(ranges & 0xFFFFFFFF)
    return np.cumsum(starts, out=starts), spool.array().reshape(-1, 2)
