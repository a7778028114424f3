"""Index directory: the write lock, chunk files, and garbage collection."""

import fcntl
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from indexer.chunk.reader import SUFFIX, ChunkReader
from indexer.codec.container import PARTIAL, SectionFile
from indexer.codec.manifest import NAME, Manifest, store
from indexer.errors import CorruptIndexError, IndexInputError
from indexer.kernels.arrays import Int64s, joined
from indexer.sources import OnProblem, scan_cache

_LOCK = "builder.lock"
_OURS = re.compile(rf"{Manifest.FILE_NAME.pattern}|[0-9a-f]{{16}}{re.escape(scan_cache.SUFFIX)}")


class IndexDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.chunks: dict[str, ChunkReader] = {}  # sound ones, in the manifest or not; each is checked once

    @contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Wait for any other writer. The system releases the lock of one that is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._refuse_a_foreign_manifest()
        with (self.path / _LOCK).open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _refuse_a_foreign_manifest(self) -> None:
        """Many programs have a file of that name. A damaged one of ours lies beside its sidecar."""
        try:
            Manifest.read(self.path)
        except CorruptIndexError:
            if not any(Manifest.FILE_NAME.fullmatch(path.name) for path in self.path.iterdir()):
                raise IndexInputError(
                    f"{self.path / NAME} is not part of an index. Move it away, or choose another folder."
                ) from None

    def open_chunks(self, report: OnProblem) -> Manifest | None:
        """Open every sound chunk. Returns the manifest, unless it or its sidecar is damaged."""
        manifest = None
        names = {
            path.name for path in self.path.glob(f"*{SUFFIX}") if Manifest.FILE_NAME.fullmatch(path.name)
        }
        self.chunks = {name: chunk for name, chunk in self.chunks.items() if name in names}
        try:
            if found := Manifest.read(self.path):
                names.update(found.chunks)
                SectionFile.open(self.path / found.sidecar)
                manifest = found
        except CorruptIndexError as damage:
            report(f"{damage}; rebuilding it")
        for name in sorted(names - self.chunks.keys()):
            try:
                self.chunks[name] = ChunkReader(self.path / name)
            except CorruptIndexError as damage:
                report(f"{damage}; rebuilding it")
        return manifest

    def live_items(self, manifest: Manifest | None) -> Int64s:
        """The items of an index's live documents; none if it is not whole."""
        if not manifest or not self.chunks.keys() >= set(manifest.chunks):
            return np.zeros(0, np.int64)
        items = joined((self.chunks[name].doc_items() for name in manifest.chunks), np.int64)
        return items.compress(SectionFile.open(self.path / manifest.sidecar)["live"])

    def add(self, data: bytes) -> ChunkReader:
        path = store(self.path, data, SUFFIX)
        self.chunks[path.name] = ChunkReader(path)
        return self.chunks[path.name]

    def sweep(self, manifest: Manifest) -> None:
        """Delete what the manifest does not name. An open index keeps its files for as long as it needs."""
        needed = {*manifest.files, *map(scan_cache.file_name, manifest.sources)}
        for path in self.path.iterdir():
            if _OURS.fullmatch(path.name.removesuffix(PARTIAL)) and path.name not in needed:
                self.chunks.pop(path.name, None)
                path.unlink()
