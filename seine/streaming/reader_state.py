"""A reader's state: the version of each page that it has finished, in SQLite.

It names pages and no places in the log, so a compaction, a repair or a late verdict cannot make it skip one.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from checkpoint.atomic import file_mode
from seine.errors import BadInput, Failure
from seine.folder import Folder

_VERSION = 1
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
_ROWS_AT_ONCE = 1000
_TABLE = "CREATE TABLE IF NOT EXISTS finished (fingerprint INTEGER PRIMARY KEY, version INTEGER, url TEXT)"
# Each page is a commit, which is one small write and no sync. It outlasts a kill; a power cut may undo the
# last ones, whose pages then come again.
_DURABLE = (
    "PRAGMA page_size = 1024; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; "
    "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 10000"
)


def reader_file(folder: Folder, name: str) -> Path:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise BadInput(f"reader should be a name of up to 64 letters, digits, _, . and -, not {name!r}")
    return folder.root / "readers" / f"{name}.sqlite"


class ReaderState:
    """Without a path it lasts as long as this object, in a small cache and an unlinked file."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._db = _connect("")
        self._db.executescript(f"PRAGMA journal_mode = OFF; {_TABLE}; BEGIN")

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The other methods work inside this, which keeps a name to one reader at a time."""
        if (path := self._path) is None:
            yield
            return
        path.parent.mkdir(exist_ok=True)
        if not path.exists():  # closing a descriptor would free this process's lock on it
            os.close(os.open(path, os.O_CREAT, file_mode(private=True)))  # it names private pages
        self._db.close()
        db = self._db = _connect(path)
        try:
            db.executescript(_DURABLE)
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _VERSION:
                raise BadInput(f"{path} has format {version}, from a newer Seine; this one reads {_VERSION}")
            db.executescript(f"{_TABLE}; PRAGMA user_version = {_VERSION}")
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise BadInput(f"the reader {path.stem!r} is in use: end its loop, or name another") from None
            raise Failure(f"cannot use {path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise Failure(f"{path} is damaged ({error}): delete it, and every page comes again") from None
        finally:
            db.close()

    def has_finished(self, fingerprint: int, version: int) -> bool:
        query = "SELECT version FROM finished WHERE fingerprint = ?"
        return bool(self._db.execute(query, (fingerprint,)).fetchone() == (version,))

    def finish(self, fingerprint: int, version: int, url: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO finished VALUES (?, ?, ?)", (fingerprint, version, url))

    def forget(self, fingerprint: int) -> None:
        self._db.execute("DELETE FROM finished WHERE fingerprint = ?", (fingerprint,))

    def finished(self) -> Iterator[tuple[int, str]]:
        """Fingerprints and URLs, which may be forgotten on the way."""
        after: float = float("-inf")
        query = "SELECT fingerprint, url FROM finished WHERE fingerprint > ? ORDER BY 1 LIMIT ?"
        while rows := self._db.execute(query, (after, _ROWS_AT_ONCE)).fetchall():
            yield from rows
            after = rows[-1][0]


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
