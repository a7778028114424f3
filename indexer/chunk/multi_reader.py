"""Multi-chunk reader: one range of document numbers, dead documents included."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from indexer.chunk.reader import ChunkReader, Passage
from indexer.codec.fact_table import Categories, read_categories, read_kinds, read_published
from indexer.codec.postings_reader import FIELDS
from indexer.document import Document
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Int32s, joined, offsets_of


def expiries_of(chunks: Sequence[ChunkReader]) -> Array:
    """When each document leaves the index, in Unix time; infinity for most."""
    columns = (
        np.full(chunk.size, np.inf) if chunk.restrictions.is_empty else chunk.restrictions.expiries()
        for chunk in chunks
    )
    return joined(columns, np.float64)


class MultiChunkReader:
    def __init__(self, chunks: Sequence[ChunkReader]) -> None:
        self.chunks = chunks
        self.bases: list[int] = offsets_of([chunk.size for chunk in chunks]).tolist()
        self.size = self.bases[-1]
        self.lengths: Int32s = scratch.zeros((FIELDS, self.size), np.int32)
        for chunk, span in self.spans():
            self.lengths[:, span] = chunk.lengths()
        self.url_depths = self.column("url_depths", np.uint8)
        sites = [read_categories(chunk.sections, "site") for chunk in chunks]
        self.site_names, self.sites = Categories.united(sites)

    @cached_property
    def kinds(self) -> Categories:
        return Categories.united([read_kinds(chunk.sections) for chunk in self.chunks])

    @cached_property
    def languages(self) -> Categories:
        return Categories.united([read_categories(chunk.sections, "language") for chunk in self.chunks])

    @cached_property
    def published(self) -> Int32s:
        """Each document's day as an ordinal, or NO_DATE."""
        return joined((read_published(chunk.sections) for chunk in self.chunks), np.int32)

    @property
    def is_private(self) -> bool:
        """Whether any document, dead or live, was fetched with a login."""
        return any(chunk.sections.is_private for chunk in self.chunks)

    @property
    def lacks_restrictions(self) -> bool:
        """Whether a chunk is of format 1, which did not store them."""
        return any(chunk.sections.version == 1 for chunk in self.chunks)

    def column(self, name: str, dtype: type[np.generic]) -> Array:
        """One section of every chunk, end to end."""
        return joined((chunk.sections[name] for chunk, _ in self.spans()), dtype)

    def spans(self) -> Iterator[tuple[ChunkReader, slice]]:
        """Each chunk, and which documents it holds."""
        for number, chunk in enumerate(self.chunks):
            yield chunk, slice(self.bases[number], self.bases[number + 1])
            chunk.sections.release()  # a pass over a large index must not keep all of it in memory

    def locate(self, doc: int) -> tuple[ChunkReader, int]:
        """A document's chunk, and its number there."""
        number = bisect_right(self.bases, doc) - 1
        return self.chunks[number], int(doc) - self.bases[number]

    def url(self, doc: int) -> str:
        number = bisect_right(self.bases, doc) - 1  # `locate`, without its call: every hit asks for this
        return self.chunks[number].urls[doc - self.bases[number]]

    def title(self, doc: int) -> str:
        return ChunkReader.title(*self.locate(doc))

    def description(self, doc: int) -> str:
        return ChunkReader.description(*self.locate(doc))

    def text(self, doc: int) -> str:
        return ChunkReader.text(*self.locate(doc))

    def local_path(self, doc: int) -> str:
        """For a local file its folder's name and its path, with slashes. Empty for other documents."""
        chunk, doc = self.locate(doc)
        return chunk.paths[doc]

    def passage(self, doc: int, first: int, last: int) -> Passage:
        """The words at positions `first` to `last`, clamped to the body."""
        return ChunkReader.passage(*self.locate(doc), int(first), int(last))

    def document(self, doc: int) -> Document:
        """The address, title, text and description."""
        return Document(self.url(doc), self.title(doc), self.text(doc), self.description(doc))
