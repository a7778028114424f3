"""Tables on disk for the length of an export, so that memory stays flat."""

import sqlite3
from collections.abc import Iterator, Sequence

from checkpoint import SegmentSelection, Visit


def scratch_database(schema: str) -> sqlite3.Connection:
    """SQLite keeps one without a name in a small cache, and beyond that in an unlinked file of mode 600."""
    database = sqlite3.connect("", check_same_thread=False)
    database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return database


def located_visits(parts: Sequence[SegmentSelection]) -> Iterator[tuple[int, int, Visit]]:
    """The number of each page's part, its place in that, and its visit. No body is read."""
    for number, part in enumerate(parts):
        places = {offset: place for place, offset in enumerate(part.offsets.tolist())}
        for offset, _, record in part.segment.records():
            if offset in places and isinstance(record, Visit):
                yield number, places[offset], record
