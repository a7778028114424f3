"""The words of the indexed pages, as JSON.

A page's words are those of its title and then of its text, folded as the index folds them but not stemmed.
Postings keep positions by stem only, so they are found again in the text that the chunks store.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import IO

import numpy as np
import zstandard

from checkpoint import blocklist_of
from indexer import Analyzer, IndexReader, open_index
from indexer.analysis.tokenizer import find_words, number_words
from indexer.codec.compressed_strings import encode
from indexer.codec.postings_reader import TEXT
from indexer.kernels.arrays import Int32s
from indexer.kernels.bits import PADDING
from seine.errors import BadInput
from seine.exports.output import json_bytes, text_output
from seine.exports.selection import Selection
from seine.folder import Folder
from seine.privacy import may_hold_unmarked_logins
from seine.terminal import Progress

# Held in memory before they go to a temporary file; about 150 bytes each.
_RUN_ENTRIES = 200_000
_PACKER, _UNPACKER = zstandard.ZstdCompressor(1), zstandard.ZstdDecompressor()


def numbered_words(title: str, text: str, analyzer: Analyzer) -> tuple[list[str], Int32s]:
    """A page's distinct words, and for each position the number of the word that stands there."""
    data = encode(f"{title}\n{text}")
    spans = find_words(data)
    spellings, distinct, _ = number_words(data + bytes(PADDING), spans, len(spans) // 4)
    numbers: dict[str, int] = {}
    folded = analyzer.fold(distinct.decode()).split("\n")[:-1]
    renumbered = np.array([numbers.setdefault(word, len(numbers)) for word in folded], np.int32)
    return list(numbers), renumbered[spellings]


def export_counts(selection: Selection, out: str | None) -> int:
    index, docs = _indexed(selection)
    with text_output(out, _is_private(index, docs, selection)) as file:
        return _write_object(file, ((index.url(doc), [b"%d" % index.lengths[TEXT, doc]]) for doc in docs))


def export_index(selection: Selection, out: str | None) -> int:
    index, docs = _indexed(selection)
    # A database without a name is a temporary file, which sorts the runs in little memory.
    with text_output(out, _is_private(index, docs, selection)) as file, closing(sqlite3.connect("")) as runs:
        runs.execute("CREATE TABLE runs (word TEXT, entries BLOB)")
        for run in _runs(index, docs):
            rows = ((word, _PACKER.compress(", ".join(entries).encode())) for word, entries in run.items())
            runs.executemany("INSERT INTO runs VALUES (?, ?)", rows)
        ordered = runs.execute("SELECT word, entries FROM runs ORDER BY word, rowid")
        return _write_object(file, ((word, _joined(rows)) for word, rows in groupby(ordered, itemgetter(0))))


def _indexed(selection: Selection) -> tuple[IndexReader, Int32s]:
    """The index, and the selected documents in order of URL."""
    index = open_index(selection.chunks)
    if not index.built:
        raise BadInput(f"no index in {', '.join(map(str, selection.chunks))}: run `seine index` first")
    blocked = blocklist_of([folder.pages for folder in selection.folders])  # perhaps since the last update
    covered = np.array(
        [selection.covers(site) and not blocked.covers_host(site) for site in index.site_names], np.bool_
    )
    docs = index.by_url[covered[index.sites[index.by_url]]]
    selection.require_match(len(docs) > 0)
    return index, docs


def _is_private(index: IndexReader, docs: Int32s, selection: Selection) -> bool:
    if index.lacks_restrictions:
        homes = [*selection.folders, *(Folder(path.parent) for path in selection.chunks)]
        if any(map(may_hold_unmarked_logins, homes)):
            return True
    places = map(index.locate, docs.tolist() if index.is_private else ())
    return any(chunk.restrictions[doc].private for chunk, doc in places)


def _runs(index: IndexReader, docs: Int32s) -> Iterator[dict[str, list[str]]]:
    """For some pages at a time, each word's `"URL": [positions]` entries."""
    run: defaultdict[str, list[str]] = defaultdict(list)
    size = 0
    with Progress() as progress:
        for done, doc in enumerate(map(int, docs)):
            url = json_bytes(index.url(doc)).decode()
            words, numbers = numbered_words(index.title(doc), index.text(doc), index.analyzer)
            positions = np.argsort(numbers, kind="stable").tolist()
            start = 0
            for word, end in zip(words, np.bincount(numbers).cumsum().tolist(), strict=True):
                run[word].append(f"{url}: {positions[start:end]}")
                start = end
            size += len(words)
            if size >= _RUN_ENTRIES:
                yield run
                run.clear()
                size = 0
                progress.show(f"read {done:,} of {len(docs):,} pages")
    yield run


def _joined(rows: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    for number, (_, entries) in enumerate(rows):
        yield (b", " if number else b"{") + _UNPACKER.decompress(entries)
    yield b"}"


def _write_object(file: IO[bytes], members: Iterable[tuple[str, Iterable[bytes]]]) -> int:
    """A JSON object with a member on each line, whose value comes in pieces. Returns how many it has."""
    written = 0
    file.write(b"{")
    for name, value in members:
        file.write(b"%s\n%s: " % (b"," if written else b"", json_bytes(name)))
        for piece in value:
            file.write(piece)
        written += 1
    file.write(b"\n}\n")
    return written
