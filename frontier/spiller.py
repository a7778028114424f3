"""Spilling: moving an instance's spools to queue files, and deleting the files that are spent."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from hashlib import sha1
from pathlib import Path
from time import monotonic

from frontier.client import Frontier
from frontier.errors import QueueFileLost
from frontier.queue_files import SpoolPages, encode_file
from frontier.shards import SHARDS

#: A spent file is kept for so long, since a Redis that restarts from its last snapshot may need it again.
SPENT_KEPT_S = 600.0

_FILE_PAGES = 256  # 4 MB before compression
_FILE_BYTES = _FILE_PAGES << 14
_ROUND_BYTES = 16 << 20


class Spiller:
    """The one writer of an instance's queue files. It needs no lease, so it also works during a replay."""

    def __init__(self) -> None:
        self._spent_at: dict[Path, float] = {}

    def spill(self, frontier: Frontier, shards: Collection[int]) -> bool:
        """Write the largest spools until those of `shards` are within their share. False if they were."""
        connection, folder = frontier.connection, frontier.backlog.folder / frontier.edition
        sizes = {
            int(spool): int(size)
            for partition in connection.partitions
            for spool, size in connection.client.hgetall(frontier.key(partition, "spooled")).items()
            if int(spool) % SHARDS in shards
        }
        excess = min(_ROUND_BYTES, sum(sizes.values()) - frontier.backlog.spool_bytes * len(shards) // SHARDS)
        chosen = defaultdict(list)
        for spool in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if excess > 0:
                chosen[spool % len(connection.partitions)].append(spool)
                excess -= min(sizes[spool], _FILE_BYTES)
        for partition, spools in chosen.items():
            arguments = {"edition": frontier.edition, "file_pages": _FILE_PAGES}
            files = _write(folder, connection.run("spill", partition, arguments | {"spools": spools}))
            connection.run("spill", partition, arguments | {"files": files})
        return bool(chosen)

    def sweep(
        self,
        frontier: Frontier,
        shards: Collection[int],
        is_superseded: Callable[[str], bool],
        kept_s: float = SPENT_KEPT_S,
    ) -> None:
        """Delete what Redis no longer names. Raises QueueFileLost if it names a file that is not here."""
        root, client = frontier.backlog.folder, frontier.connection.client
        for edition in root.glob("g[0-9]*.*.*"):
            if is_superseded(edition.name):
                shutil.rmtree(edition, ignore_errors=True)
        folder, now = root / frontier.edition, monotonic()
        named = {
            folder / name.decode()
            for partition in frontier.connection.partitions
            for name, _ in client.hscan_iter(frontier.key(partition, "files"), count=5000)
            if int(name.partition(b"-")[0]) % SHARDS in shards
        }
        present = set(folder.glob("*.queue"))
        if lost := named - present:
            raise QueueFileLost(min(lost))
        self._spent_at = {path: self._spent_at.get(path, now) for path in present - named}
        for path, spent_at in self._spent_at.items():
            if now - spent_at >= kept_s:
                path.unlink(missing_ok=True)


def _write(folder: Path, spools: Iterable[tuple[int, SpoolPages]]) -> list[tuple[int, str, dict[int, str]]]:
    """Make a durable file for each spool, or none at all. Returns them as `lua/spill.lua` takes them."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    files = []
    with ExitStack() as undo:
        for spool, pages in (each for each in spools if each[1]):
            name, content = encode_file(spool, pages)
            undo.callback((folder / name).unlink, missing_ok=True)
            (folder / name).write_bytes(content)  # it needs no draft: nothing reads it until Redis names it
            files.append((spool, name, {page: sha1(data).hexdigest() for page, data in pages}))
        # After all are written, so that the file system can do it in one go.
        for path in [*(folder / name for _, name, _ in files), folder, folder.parent]:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        undo.pop_all()
    return files
