"""Vector writer: embeds the passages that have no vector yet, and erases those whose text is gone.

A vector is kept for as long as a chunk holds its text. Like the index writer it compares keys and keeps no
other state, so after a kill it goes on from what the folder has. Every call needs the folder's lock.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from indexer.chunk.reader import ChunkReader
from indexer.codec.container import PARTIAL, SectionFile
from indexer.codec.manifest import VECTORS_NAME, Manifest, VectorManifest, stamp_of, store
from indexer.errors import CorruptIndexError
from indexer.kernels.arrays import Array, Int64s, joined, offsets_of, owners_of
from indexer.sidecar.deletions import read_live
from indexer.vectors import model
from indexer.vectors.passages import passages_of
from indexer.vectors.store import JOURNAL, SUFFIX, VectorFile, append_to_journal, compacted, seal_journal
from indexer.vectors.table import PassageTable, write_table

_BATCH = 1024  # passages whose pages are read in one pass


def sweep_vectors(folder: Path, manifest: VectorManifest | None) -> None:
    """Delete what the manifest does not name; without one, all that belongs to vectors."""
    for name in () if manifest else (VECTORS_NAME, JOURNAL):
        (folder / name).unlink(missing_ok=True)
    needed = set(manifest.files if manifest else ())
    for path in folder.iterdir():
        if VectorManifest.FILE_NAME.fullmatch(path.name.removesuffix(PARTIAL)) and path.name not in needed:
            path.unlink()


class VectorWriter:
    def __init__(
        self, folder: Path, report: Callable[[str], None], progress: Callable[[str, int, int], None]
    ) -> None:
        self._folder, self._report, self._progress = folder, report, progress
        self.manifest: VectorManifest | None = None
        self._written: VectorManifest | None = None
        self.passages = 0  # distinct ones, of live pages
        self.missing = 0  # of those, without a vector
        self._pending: Iterator[tuple[int, str]] = iter(())
        self._tables: dict[str, tuple[str, PassageTable]] = {}  # by chunk, with its file's name
        self._left_as: object = None

    def _state(self) -> object:
        journal = self._folder / JOURNAL
        size = journal.stat().st_size if journal.exists() else 0
        return stamp_of(self._folder), stamp_of(self._folder, VECTORS_NAME), size

    def install(self, packed: bytes, source: str) -> None:
        """Take this model, once it is seen to work. The vectors of any other are dropped."""
        self.catch_up()
        baseline = model.Embedder(SectionFile(packed), source).baseline()
        name = store(self._folder, packed, model.SUFFIX).name
        tables, self._written = self.manifest.tables if self.manifest else {}, None
        self._commit(VectorManifest(name, source, baseline, tables))

    def catch_up(self) -> None:
        """Commit, if the index has changed or another writer has been here. It needs no model."""
        if self._state() != self._left_as:
            self.commit()

    def commit(self) -> None:
        """Bring the files in line with the index, and let searches see what has been embedded."""
        try:
            self.manifest = self._written = VectorManifest.read(self._folder)
        except CorruptIndexError as damage:
            self.manifest, self._written = self._salvaged(), None
            self._report(f"{damage}; rebuilding it")
        if self.manifest:
            self._commit(self.manifest)
        else:
            self.passages = self.missing = 0
            sweep_vectors(self._folder, None)
        self._left_as = self._state()

    def _salvaged(self) -> VectorManifest | None:
        """Vector files name their model, so only where it came from is lost."""
        paths = (
            path
            for path in self._folder.glob(f"*{model.SUFFIX}")
            if VectorManifest.FILE_NAME.fullmatch(path.name)
        )
        return next((VectorManifest(path.name, "", 0.0) for path in paths), None)

    def _commit(self, before: VectorManifest) -> None:
        folder, index = self._folder, Manifest.read(self._folder) or Manifest("", [], "")
        self._open_tables(index.chunks, before.tables)
        keys = joined((table.keys for _, table in self._tables.values()), np.int64)
        seal_journal(folder, before.model, index.private)
        files = compacted(folder, list(self._vector_files(before.model)), keys, index.private)
        tables = {chunk: name for chunk, (name, _) in self._tables.items()}
        names = sorted(file.name for file in files)
        self.manifest = after = replace(before, tables=tables, vectors=names, private=index.private)
        if after != self._written:
            after.write(folder)
            self._written = after
        sweep_vectors(folder, after)
        self._plan(index, keys, joined((file.keys for file in files), np.int64))
        self._left_as = self._state()

    def _open_tables(self, chunks: list[str], names: dict[str, str]) -> None:
        known, self._tables = self._tables, {}
        for done, chunk in enumerate(chunks):
            if chunk in known and known[chunk][0] == names.get(chunk):
                self._tables[chunk] = known[chunk]
            elif chunk in names:
                try:
                    self._tables[chunk] = names[chunk], PassageTable.open(self._folder / names[chunk])
                except CorruptIndexError as damage:
                    self._report(f"{damage}; rebuilding it")
            if chunk not in self._tables:
                self._progress("Cutting chunks into passages", done, len(chunks))
                name = write_table(ChunkReader(self._folder / chunk))
                self._tables[chunk] = name, PassageTable.open(self._folder / name)

    def _vector_files(self, identity: str) -> Iterator[VectorFile]:
        """The sound ones of this model, in the manifest or not."""
        for path in self._folder.glob(f"*{SUFFIX}"):
            try:
                if (
                    VectorManifest.FILE_NAME.fullmatch(path.name)
                    and (file := VectorFile.open(path)).model == identity
                ):
                    yield file
            except CorruptIndexError as damage:
                self._report(f"{damage}; embedding its passages again")

    def _plan(self, index: Manifest, keys: Int64s, held: Int64s) -> None:
        chunks, tables = list(self._tables), [table for _, table in self._tables.values()]
        owners = owners_of(offsets_of([len(table.keys) for table in tables]))
        docs = joined((table.docs for table in tables), np.int64)
        priorities = joined((table.priorities for table in tables), np.int64)
        bases = offsets_of([table.documents for table in tables])
        live = read_live(self._folder, index) if chunks else np.zeros(0, np.bool_)
        rows = np.flatnonzero(live[bases[owners] + docs])
        rows = rows[np.argsort(priorities[rows], kind="stable")]
        rows = rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
        self.passages, rows = len(rows), rows[~np.isin(keys[rows], held)]
        self.missing = len(rows)
        self._pending = self._texts(chunks, np.stack([owners[rows], docs[rows], keys[rows]], axis=1))

    def _texts(self, chunks: list[str], wanted: Int64s) -> Iterator[tuple[int, str]]:
        """The key and text of each row of chunk, document and key."""
        for start in range(0, len(wanted), _BATCH):
            for owner, group in groupby(wanted[start : start + _BATCH].tolist(), itemgetter(0)):
                by_doc = [(doc, [row[2] for row in rows]) for doc, rows in groupby(group, itemgetter(1))]
                pages = ChunkReader(self._folder / chunks[owner]).documents(doc for doc, _ in by_doc)
                for page, (_, keys) in zip(pages, by_doc, strict=True):
                    texts = {passage.key: passage.text for passage in passages_of(page)}
                    yield from ((key, texts[key]) for key in keys if key in texts)

    def embed(self, seconds: float, threads: int) -> int:
        """Embed for about this long, into the journal. Returns how many passages."""
        self.catch_up()
        if not (self.manifest and self.missing):
            return 0
        embedder, before = model.open_model(self._folder / self.manifest.model), self.missing
        self._left_as = None  # after an interrupt, the passages in flight are no longer pending
        with ThreadPoolExecutor(threads, "embed") as pool:
            vectors = self._embedded(pool, embedder, threads, time.monotonic() + seconds)
            append_to_journal(self._folder, self.manifest.model, self.manifest.private, vectors)
        self._left_as = self._state()
        return before - self.missing

    def _embedded(
        self, pool: ThreadPoolExecutor, embedder: model.Embedder, threads: int, until: float
    ) -> Iterator[tuple[int, Array]]:
        running, has_time = deque[tuple[int, Future[Array]]](), True
        while True:
            while has_time and len(running) < 2 * threads and (wanted := next(self._pending, None)):
                running.append((wanted[0], pool.submit(embedder.passage, wanted[1])))
            if not running:
                return
            key, vector = running.popleft()
            yield key, vector.result()
            self.missing -= 1
            has_time = time.monotonic() < until
