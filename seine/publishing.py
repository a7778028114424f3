"""What the `store`, `publish` and `sql` settings add to a crawl, an index update and a server.

The crawl's driver imports this module, so whatever needs the indexer is imported on use.
"""

import os
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from checkpoint.offload import Uploader
from checkpoint.store import Store
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import Settings


def store_of(folder: Folder, settings: Settings) -> Store:
    if settings.store is None:
        raise BadInput("no store is set: give s3://BUCKET/PREFIX, or set SEINE_STORE")
    return Store.at(settings.store, folder.root)


class Offloader(Uploader):
    """Moves a crawl's sealed segments to its store. `push` blocks."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        super().__init__(folder.pages, store_of(folder, settings))

    def check(self) -> None:
        """Fail now, not hours into a crawl, if the store cannot be written and read."""
        name = f"probe-{os.urandom(4).hex()}"
        self._store.put(name, BytesIO(b"seine"))
        self._store.delete(name)


def after_index_update(home: Folder, logs: Sequence[Path], chunks: Path, settings: Settings) -> None:
    """Publish the chunks, which the caller has locked, and bring the SQL mirror up to date."""
    if settings.publish:
        from seine.chunk_store import publish

        publish(chunks, store_of(home, settings))
    if settings.sql and logs:
        from seine.exports.selection import Selection
        from seine.exports.sql import mirror, setting_url

        mirror(
            Selection([Folder(pages.parent) for pages in logs], workers=1), setting_url(settings.sql, home)
        )


def pull_chunks(folder: Folder, settings: Settings) -> bool:
    """Fetch what is new in the store's index, unless this folder builds its own. Returns whether any was."""
    if settings.store is None:
        return False
    from seine.chunk_store import pull

    return pull(store_of(folder, settings), folder.chunks)
