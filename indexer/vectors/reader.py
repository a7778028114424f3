"""Vector reader: exact nearest-neighbour search over the passages of an index's live pages."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from indexer.codec.manifest import VECTORS_NAME, VectorManifest, stamp_of
from indexer.errors import CorruptIndexError
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, joined, offsets_of, owners_of
from indexer.kernels.jit import no_alloc
from indexer.read.index_reader import IndexReader
from indexer.vectors.model import open_model
from indexer.vectors.store import VectorFile, quantised
from indexer.vectors.table import PassageTable

#: The similarity of a page that has no vector yet.
NO_VECTOR = -100.0


class Nearest(NamedTuple):
    """For each document."""

    similarities: Array  # of its best passage: 0 for an unrelated text, and 1 for the same
    passages: Int32s  # that passage's row in `VectorReader.places`


@no_alloc
def _dot_products(rows: Array, query: Array, products: Array) -> None:
    for row in range(len(rows)):
        vector, total = rows[row], np.int32(0)
        for column in range(len(query)):
            total = np.int32(total + np.int32(vector[column]) * np.int32(query[column]))
        products[row] = total


@no_alloc
def _best_of_each(cosines: Array, rows: Int32s, docs: Int32s, best: Array, passages: Int32s) -> None:
    for passage in range(len(rows)):
        if cosines[rows[passage]] > best[docs[passage]]:
            best[docs[passage]], passages[docs[passage]] = cosines[rows[passage]], passage


def compile_kernels() -> None:
    """Call each with the types that a search gives it. This needs no model."""
    rows, cosines, places = np.zeros((1, 2), np.int8), np.zeros(1, np.float32), np.zeros(1, np.int32)
    rows.flags.writeable = False  # as a file's are
    _dot_products(rows, rows[0].copy(), cosines)
    _best_of_each(cosines, places, places, cosines, places)


class _Part(NamedTuple):
    manifest: VectorManifest
    tables: dict[Path, PassageTable]  # by chunk
    files: list[VectorFile]


def _open_part(folder: Path) -> _Part | None:
    while True:
        stamp = stamp_of(folder, VECTORS_NAME)
        try:
            if not (manifest := VectorManifest.read(folder)):
                return None
            tables = {
                folder / chunk: PassageTable.open(folder / name) for chunk, name in manifest.tables.items()
            }
            return _Part(manifest, tables, [VectorFile.open(folder / name) for name in manifest.vectors])
        except CorruptIndexError:
            if stamp_of(folder, VECTORS_NAME) == stamp:  # or else a writer has only swept the file away
                raise


class VectorReader:
    """A snapshot for any number of threads. Raises `IndexFailure`.

    Scores of two models cannot be compared, so the first folder's is used, and the others are in `unused`.
    """

    def __init__(self, index: IndexReader, folders: Sequence[Path]) -> None:
        opened = {folder: part for folder in folders if (part := _open_part(folder))}
        if not opened:
            raise CorruptIndexError(f"{folders[0] / VECTORS_NAME} is missing")
        home, (manifest, _, _) = next(iter(opened.items()))
        self.unused = [folder for folder, part in opened.items() if part.manifest.model != manifest.model]
        parts = [part for folder, part in opened.items() if folder not in self.unused]
        self.model, self._baseline = open_model(home / manifest.model), manifest.baseline
        self.version = xxhash.xxh3_64_hexdigest(repr([part.manifest for part in parts]).encode())
        self._files, self._size = [file for part in parts for file in part.files], index.size
        self._starts = offsets_of([len(file.keys) for file in self._files]).tolist()
        self._scales = joined((file.scales for file in self._files), np.float32)

        by_chunk = {path: table for part in parts for path, table in part.tables.items()}
        found = [
            (by_chunk.get(chunk.path), base) for chunk, base in zip(index.chunks, index.bases, strict=False)
        ]
        tables = [table._replace(docs=table.docs + base) for table, base in found if table]
        docs = joined((table.docs for table in tables), np.int32)
        firsts = joined((table.firsts for table in tables), np.int32)
        ends = joined((table.ends for table in tables), np.int32)
        rows = self._rows_of(joined((table.keys for table in tables), np.int64))
        kept = (rows >= 0) & index.live[docs] & ~_is_boilerplate(index, docs, firsts, ends)
        headings = joined((table.headings for table in tables), np.int32)
        self._rows, self._docs = rows[kept], docs[kept]
        #: Of each passage: its first position, its end, and its heading's number in the chunk.
        self.places = np.stack([firsts, ends, headings], axis=1)[kept]

    def _rows_of(self, wanted: Int64s) -> Int32s:
        """Where each key's vector is in all the files, or -1."""
        keys = joined((file.keys for file in self._files), np.int64)
        order = np.argsort(keys)
        places = keys[order].searchsorted(wanted)
        is_held = np.append(keys[order], -1)[places] == wanted
        return np.where(is_held, np.append(order, -1)[places], -1).astype(np.int32)

    def nearest(self, text: str) -> Nearest:
        query, cosines = quantised(self.model.query(text)), np.empty(len(self._scales), np.float32)
        for file, start in zip(self._files, self._starts, strict=False):
            _dot_products(file.rows, query, cosines[start:])
        cosines *= self._scales / max(float(np.linalg.norm(query)), 1.0)
        nearest = Nearest(np.full(self._size, NO_VECTOR, np.float32), np.zeros(self._size, np.int32))
        _best_of_each(self._similarities(cosines), self._rows, self._docs, *nearest)
        return nearest

    def likeness(self, nearest: Nearest, docs: Int32s) -> Array:
        """The similarity of each two of these pages' best passages. It is 0 for a page without a vector."""
        vectors = np.zeros((len(docs), self.model.dimensions), np.int8)
        held = np.flatnonzero(nearest.similarities[docs] != NO_VECTOR)
        rows, scales = self._rows[nearest.passages[docs[held]]], np.zeros(len(docs))
        for file, start in zip(self._files, self._starts, strict=False):
            is_here = (start <= rows) & (rows < start + len(file.keys))
            vectors[held[is_here]] = file.rows[rows[is_here] - start]
        scales[held] = self._scales[rows]
        products = np.empty((len(docs), len(docs)), np.float32)
        vectors.flags.writeable = False  # as a file's are, so that one compiled kernel serves both
        for vector, row in zip(vectors.copy(), products, strict=True):
            _dot_products(vectors, vector, row)
        return self._similarities(products * np.outer(scales, scales))

    def _similarities(self, cosines: Array) -> Array:
        return (cosines - self._baseline) / (1 - self._baseline)


def _is_boilerplate(index: IndexReader, docs: Int32s, firsts: Int32s, ends: Int32s) -> Flags:
    """Which passages are mostly lines that their site repeats."""
    owners = owners_of(index.boilerplate_starts).astype(np.int64)
    starts, stops = np.vstack([np.full(2, -1), owners[:, None] << 32 | index.boilerplate]).T
    covered = np.cumsum(stops - starts)

    def covered_before(positions: Int32s) -> Array:
        places = docs.astype(np.int64) << 32 | positions
        last = starts.searchsorted(places, "right") - 1
        words: Array = covered[last] - np.maximum(stops[last] - places, 0)
        return words

    mostly: Flags = 2 * (covered_before(ends) - covered_before(firsts)) > ends - firsts
    return mostly
