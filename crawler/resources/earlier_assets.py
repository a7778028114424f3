"""The assets that earlier generations stored, from which a refresh takes its validators."""

import asyncio
import sqlite3
from pathlib import Path

from checkpoint import Catalog, Segment, Visit
from checkpoint.catalog.resources import ResourceCatalog


class EarlierAssets:
    """A copy of their places in a temporary file, so that the catalogue is not kept open during a crawl."""

    def __init__(self, pages: Path) -> None:
        self._pages = pages
        self._segments: dict[str, Segment] = {}
        self._places: sqlite3.Connection | None = None
        self._lock = asyncio.Lock()

    async def load(self) -> None:
        async with self._lock:
            self._places = self._places or await asyncio.to_thread(self._copy)

    def visit_of(self, key: int) -> Visit | None:
        query = "SELECT segment, offset FROM places WHERE fingerprint = ?"
        row = self._places.execute(query, (key,)).fetchone() if self._places else None
        return self._segments[row[0]].visit_at(row[1]) if row else None

    def _copy(self) -> sqlite3.Connection:
        places = sqlite3.connect("", check_same_thread=False)
        places.execute("CREATE TABLE places (fingerprint INTEGER PRIMARY KEY, segment TEXT, offset INTEGER)")
        with Catalog([self._pages]) as catalog:
            self._segments = {segment.name: segment for segment in catalog.view.on_disk}
            rows = (
                (key, place.segment.name, place.offset) for key, place in ResourceCatalog(catalog).copies()
            )
            places.executemany("INSERT INTO places VALUES (?, ?, ?)", rows)
        return places
