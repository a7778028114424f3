"""Index directory: the write lock, chunk files, and garbage collection."""

import fcntl
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from indexer.chunk.reader import SUFFIX, ChunkReader
from indexer.codec.container import PARTIAL
from indexer.codec.manifest import NAME, Manifest, store
from indexer.codec.verified import require_sound, sweep_marks
from indexer.errors import CorruptIndexError, IndexInputError
from indexer.read.joint_sidecars import sweep_joint_sidecars
from indexer.sources import OnProblem, scan_cache
from indexer.write import bookmark, url_table

_LOCK, _CATCH_UP_LOCK = "builder.lock", "analysis.lock"
_OURS = re.compile(
    rf"({Manifest.FILE_NAME.pattern}|[0-9a-f]{{16}}({scan_cache.SUFFIX}|{url_table.SUFFIX}))(\S*{PARTIAL})?"
)


class IndexDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path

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

    @contextmanager
    def catching_up(self) -> Iterator[Callable[[], bool]]:
        """Ask followers not to sweep, since a process is at work on the chunks. Gives a test for a sweep."""
        with (self.path / _CATCH_UP_LOCK).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield lambda: not os.fstat(lock.fileno()).st_nlink

    def is_catching_up(self) -> bool:
        if (self.path / _CATCH_UP_LOCK).exists():
            with suppress(BlockingIOError), self.catching_up():
                return False
            return True
        return False

    def read_manifest(self, report: OnProblem) -> Manifest | None:
        """None if it, its sidecar or its deletions are damaged."""
        try:
            manifest = Manifest.read(self.path)
            for name in manifest.files[len(manifest.chunks) :] if manifest else ():
                require_sound(self.path / name)
        except CorruptIndexError as damage:
            report(f"{damage}; rebuilding it")
            return None
        return manifest

    def has_sound_chunks(self, manifest: Manifest) -> bool:
        with suppress(CorruptIndexError):
            for name in manifest.chunks:
                require_sound(self.path / name)
            return True
        return False

    def open_chunks(self, manifest: Manifest | None, report: OnProblem) -> dict[str, ChunkReader]:
        """The sound ones by name, in the manifest or not."""
        names = {
            path.name for path in self.path.glob(f"*{SUFFIX}") if Manifest.FILE_NAME.fullmatch(path.name)
        }
        chunks = {}
        for name in sorted(names.union(manifest.chunks if manifest else ())):
            try:
                chunks[name] = ChunkReader(self.path / name)
            except CorruptIndexError as damage:
                report(f"{damage}; rebuilding it")
        return chunks

    def add(self, data: bytes) -> ChunkReader:
        return ChunkReader(store(self.path, data, SUFFIX))

    def drop_bookmark(self) -> None:
        (self.path / bookmark.NAME).unlink(missing_ok=True)

    def sweep(self, manifest: Manifest) -> None:
        """Delete what the manifest does not name. An open index keeps its files for as long as it needs."""
        (self.path / _CATCH_UP_LOCK).unlink(missing_ok=True)
        caches = url_table.file_name(manifest.sidecar), *map(scan_cache.file_name, manifest.sources)
        names = {path.name for path in self.path.iterdir()}
        for name in filter(_OURS.fullmatch, names.difference(manifest.files, caches)):
            (self.path / name).unlink(missing_ok=True)
            names.remove(name)
        sweep_marks(self.path, names)
        sweep_joint_sidecars(self.path, manifest.sidecar)
