"""Memos of what results show of their pages and sections, since they favour the same ones."""

from dataclasses import dataclass
from typing import Any

from indexer import IndexReader
from indexer.analysis.memo import Memo
from indexer.chunk.reader import ChunkReader
from indexer.read.outline import Headings

_PAGES, _SECTIONS = 32_768, 65_536  # about 20 MB and 45 MB
_MAX_CHARS = 1000


@dataclass(slots=True)
class PageLabel:
    chunk: ChunkReader
    number: int  # in that chunk
    url: str
    title: str
    _description: str | None = None

    def description(self) -> str:
        """Read only for a page that is shown, since it is compressed with the text."""
        if (text := self._description) is None:
            text = self.chunk.description(self.number)
            self._description = text if len(text) <= _MAX_CHARS else None
        return text


@dataclass(slots=True)
class SectionLabel:
    """The top of a page has no heading and no anchor."""

    heading: str
    anchor: str
    words: Any = None  # its `SectionWords`, once a query has been compared with it


class PageMemo(Memo[int, PageLabel]):
    """By document."""

    def __init__(self, index: IndexReader) -> None:
        super().__init__(_PAGES, _MAX_CHARS)
        self._index = index

    def __missing__(self, doc: int) -> PageLabel:
        chunk, number = self._index.locate(doc)
        label = PageLabel(chunk, number, chunk.urls[number], chunk.title(number))
        return self.keep(doc, label, len(label.url) + len(label.title))


class SectionMemo(Memo[tuple[int, int], SectionLabel]):
    """By document, and the section's number there."""

    def __init__(self, headings: Headings) -> None:
        super().__init__(_SECTIONS, _MAX_CHARS)
        self._headings = headings

    def __missing__(self, section: tuple[int, int]) -> SectionLabel:
        heading, anchor = self._headings.name(*section)
        return self.keep(section, SectionLabel(heading, anchor), len(heading) + len(anchor))
