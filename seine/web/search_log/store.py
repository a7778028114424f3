"""Counts of searches by day, in a SQLite file that any number of server processes write."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from checkpoint.atomic import file_mode
from seine.errors import Failure
from seine.folder import Folder

KEPT_DAYS = 30
MAX_ROWS = 100_000  # one for each query and day: about 5 MB
PAUSE_S = 5.0  # a slow typist's, between two letters
_KEYSTROKE_S = 1.5
_WAIT_S = 2.0  # for another process's write
_DAY_S = 86_400


class NotedSearch(NamedTuple):
    origin: str
    query: str
    at: float
    is_typing: bool
    is_empty: bool


class SearchCount(NamedTuple):
    query: str
    origin: str  # the seeded site that searched its own pages, or "" for the whole index
    searches: int
    empty: int  # of these, how many found nothing
    last_day: str  # as 2026-01-31, in UTC


def path_in(folder: Folder) -> Path:
    return folder.root / "searches.db"


@cache
def _statement(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text()


def add_searches(folder: Folder, searches: Sequence[NotedSearch], due: float, trim: bool = False) -> bool:
    """Store these, and count all from before `due`. Returns whether later ones wait. Raises `Failure`."""
    path = path_in(folder)
    try:
        folder.root.mkdir(parents=True, exist_ok=True)
        if not path.exists():  # closing a descriptor would drop the locks of this process's readers
            os.close(os.open(path, os.O_CREAT, file_mode(private=True)))
        with (
            closing(sqlite3.connect(path, timeout=_WAIT_S, isolation_level="IMMEDIATE")) as database,
            database,
        ):
            # The times of single searches must not linger in free pages.
            database.executescript(f"PRAGMA secure_delete = ON; {_statement('schema')}")
            database.executemany("INSERT INTO recent VALUES (?, ?, ?, ?, ?)", searches)
            database.execute(
                _statement("settle"), {"due": due, "pause_s": PAUSE_S, "keystroke_s": _KEYSTROKE_S}
            )
            database.execute("DELETE FROM recent WHERE at < ?", (due,))
            if trim:
                _trim(database)
            return database.execute("SELECT 1 FROM recent").fetchone() is not None
    except (OSError, sqlite3.Error) as error:
        raise _unusable(path, error) from None


def _trim(database: sqlite3.Connection) -> None:
    """Past the limit, the rarest go first, and of those the oldest."""
    database.execute("DELETE FROM counts WHERE day < ?", (_first_day(),))
    if (excess := database.execute("SELECT count(*) FROM counts").fetchone()[0] - MAX_ROWS) > 0:
        rarest = "SELECT origin, query, day FROM counts ORDER BY searches, day LIMIT ?"
        database.execute(f"DELETE FROM counts WHERE (origin, query, day) IN ({rarest})", (excess,))


def top_searches(
    folder: Folder, *, empty: bool = False, limit: int = 50, offset: int = 0
) -> list[SearchCount]:
    """The most frequent; with `empty`, of those that found nothing the last time. Raises `Failure`."""
    path = path_in(folder)
    # Beside max(), SQLite takes a bare column from the row that has the maximum.
    query = f"""
        SELECT query, origin, sum(searches), sum(empty), date(max(day) * {_DAY_S}, 'unixepoch') FROM counts
        WHERE day >= ? GROUP BY origin, query HAVING is_empty >= ?
        ORDER BY {4 if empty else 3} DESC, 5 DESC, query LIMIT ? OFFSET ?
    """
    try:
        if not path.exists():
            return []
        with closing(sqlite3.connect(path, timeout=_WAIT_S)) as database:
            database.executescript(_statement("schema"))  # its first writer may not have got so far
            return [
                SearchCount(*row) for row in database.execute(query, (_first_day(), empty, limit, offset))
            ]
    except (OSError, sqlite3.Error) as error:
        raise _unusable(path, error) from None


def _first_day() -> int:
    return int(time.time() // _DAY_S) - KEPT_DAYS + 1


def _unusable(path: Path, error: Exception) -> Failure:
    return Failure(f"cannot use the record of searches, {path}: {getattr(error, 'strerror', None) or error}")
