"""Uploading, publishing and SQL mirroring, for the `store`, `publish` and `sql` settings.

The crawl's driver imports this module, so whatever needs the indexer is imported on use.
"""

import os
import time
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

from checkpoint.maintenance.offload import Uploader
from checkpoint.remote.object_store import ObjectStore, StoreError
from seine.errors import BadInput
from seine.extras import explaining_extras
from seine.folder import Folder
from seine.privacy import migrate_privacy
from seine.settings import Settings

_RETRY_S = 30


def object_store(folder: Folder, settings: Settings) -> ObjectStore:
    if settings.store is None:
        raise BadInput("no store is set: give s3://BUCKET/PREFIX, or set SEINE_STORE")
    return ObjectStore.at(settings.store, folder.root)


class Offloader(Uploader):
    """Moves a crawl's sealed segments to its store. `push` blocks."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        migrate_privacy(folder)
        super().__init__(folder.pages, object_store(folder, settings))

    def check(self) -> None:
        """Fail now, not hours into a crawl, if the store cannot be written and read."""
        name = f"probe-{os.urandom(4).hex()}"
        self._store.put(name, BytesIO(b"seine"))
        self._store.delete(name)


class Copies:
    """The published chunks and the SQL mirror, which follow the index."""

    def __init__(self, home: Folder, chunks: Path) -> None:
        self._home, self._chunks = home, chunks
        self._behind = True
        self._retry_at = 0.0

    def catch_up(
        self, changed: bool, logs: Sequence[Path], settings: Settings, report: Callable[[str], None] | None
    ) -> None:
        """Call it after each update, with the chunks locked. A failure is raised, or given to `report`."""
        self._behind |= changed
        if not self._behind or (report and time.monotonic() < self._retry_at):
            return
        try:
            self._send(logs, settings)
            self._behind = False
        except Exception as error:
            if not (report and hasattr(error, "exit_code")):
                raise
            self._retry_at = time.monotonic() + _RETRY_S
            report(f"{error}; trying again later")

    def _send(self, logs: Sequence[Path], settings: Settings) -> None:
        if settings.publish:
            from seine.storage.chunk_store import publish

            publish(self._chunks, object_store(self._home, settings))
        if settings.sql and logs:
            from seine.exports.selection import Selection

            with explaining_extras(settings.sql):
                from seine.exports.sql import mirror, setting_url

            crawls = [Folder(pages.parent) for pages in logs]
            mirror(Selection(crawls, workers=1), setting_url(settings.sql, self._home))


def pull_chunks(folder: Folder, settings: Settings) -> bool:
    """Fetch what is new in the store's index, unless this folder builds its own. Returns whether any was."""
    if settings.store is None:
        return False
    from indexer import IndexFailure
    from seine.storage.chunk_store import pull

    try:
        return pull(object_store(folder, settings), folder.chunks)
    except IndexFailure as error:  # what the store holds is damaged, or from a later release
        raise StoreError(str(error)) from error
