"""Tombstones: the rows of `--since` that tell a downstream index to drop a URL."""

import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any

from checkpoint.catalog.delta import Removal
from seine.exports.output import json_bytes
from seine.exports.scratch import scratch_database

#: What they add to a table's columns.
REMOVAL_COLUMNS = ("removed", "moved_to")


def tombstone(url: str, moved_to: str | None = None) -> dict[str, Any]:
    return {"url": url, "removed": True} | ({"moved_to": moved_to} if moved_to else {})


class Removals:
    """They wait in a temporary file, as a block can remove millions of pages."""

    def __init__(self, removals: Iterable[Removal] | None = None) -> None:
        self.count, self.has_private = 0, False
        if removals is not None:
            self._database = scratch_database("CREATE TABLE removals (url, moved_to, private);")
            weakref.finalize(self, self._database.close)
            self._database.executemany("INSERT INTO removals VALUES (?, ?, ?)", removals)
            totals = self._database.execute("SELECT count(*), total(private) FROM removals").fetchone()
            self.count, self.has_private = totals[0], totals[1] > 0

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if self.count:
            yield from (
                tombstone(*row) for row in self._database.execute("SELECT url, moved_to FROM removals")
            )

    def write_lines(self, file: IO[bytes]) -> None:
        file.writelines(json_bytes(row) + b"\n" for row in self)
