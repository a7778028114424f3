"""Passage tables: where each passage of a chunk lies, and the key of its text."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from indexer.analysis.tokenizer import find_words
from indexer.chunk.reader import ChunkReader
from indexer.codec.compressed_strings import encode
from indexer.codec.container import pack_sections
from indexer.codec.manifest import store
from indexer.codec.verified import open_verified
from indexer.kernels.arrays import Int32s, Int64s
from indexer.vectors.passages import passages_of

SUFFIX = ".passages"
_COLUMNS = ("keys", "docs", "firsts", "ends", "priorities", "headings")


class PassageTable(NamedTuple):
    """A row for each passage, in the order of the text."""

    keys: Int64s
    docs: Int32s
    firsts: Int32s  # the position of its first word
    ends: Int32s
    priorities: Int32s
    headings: Int32s  # its section's, numbered through the chunk, or -1
    documents: int  # in the chunk

    @classmethod
    def open(cls, path: Path) -> Self:
        file = open_verified(path)
        keys, docs, firsts, ends, priorities, headings = (file[name] for name in _COLUMNS)
        return cls(keys, docs, firsts, ends, priorities, headings, file.notes["documents"])


def write_table(chunk: ChunkReader) -> str:
    """Put a chunk's table beside it. Returns the file's name."""
    rows, heading_starts = [], chunk.sections["heading_starts"].tolist()
    for doc, page in enumerate(chunk.documents(range(chunk.size))):
        starts, origin = find_words(encode(page.text))[:, 0].copy(), chunk.stretch(doc, 0, 0)[-1]
        characters = size = 0
        for passage in passages_of(page):
            start = size + len(encode(page.text[characters : passage.start]))
            characters, size = passage.end, start + len(encode(page.text[passage.start : passage.end]))
            first, end = starts.searchsorted(np.array([start, size], starts.dtype)).tolist()
            heading = heading_starts[doc] + passage.heading if passage.heading >= 0 else -1
            rows.append((passage.key, doc, origin + first, origin + end, passage.priority, heading))
    keys, *others = np.array(rows, np.int64).reshape(-1, len(_COLUMNS)).T
    columns = {name: column.astype(np.int32) for name, column in zip(_COLUMNS[1:], others, strict=True)}
    data = pack_sections({"keys": keys, **columns}, documents=chunk.size, private=chunk.sections.is_private)
    return store(chunk.path.parent, data, SUFFIX).name
