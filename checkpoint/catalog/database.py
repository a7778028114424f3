"""The catalogue's SQLite file: its place, its lock, and a new one in place of one that cannot be trusted."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from checkpoint.atomic import file_mode

#: Count it up with any change to the schema or to the fold. A file of another version is built again.
_VERSION = 7
_CACHE_KB = 32_768
_WAIT_S = 60.0  # for SQLite's own short locks; writers wait for each other on the lock file


def path_for(folders: Sequence[Path]) -> Path:
    """Beside the first folder. Each set of folders, and each other account, has a file of its own."""
    first = folders[0].absolute()
    if len(folders) == 1 and first.stat().st_uid == os.geteuid():
        return first.with_name(f"{first.name}.catalog")
    key = xxh3_64_hexdigest(ascii((os.geteuid(), [str(folder.resolve()) for folder in folders])).encode())
    return first.with_name(f"{first.name}.catalog.{key}")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The right to write, create or delete the file. A kill releases it."""
    descriptor = os.open(_lock_of(path), os.O_RDWR | os.O_CREAT, file_mode(private=True))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def connect(path: Path) -> sqlite3.Connection:
    """Open or create the file, under its lock. Only its owner can read it: it names private pages."""
    if path.exists() and _is_untouched(path):
        with suppress(sqlite3.DatabaseError), ExitStack() as on_failure:
            connection = on_failure.enter_context(closing(_connection(path)))
            if connection.execute("PRAGMA user_version").fetchone()[0] == _mark(path):
                on_failure.pop_all()
                return connection
    delete(path)
    os.close(os.open(path, os.O_CREAT | os.O_EXCL, file_mode(private=True)))  # SQLite's own files follow it
    return _with_schema(_connection(path), _mark(path))


def disconnect(connection: sqlite3.Connection, path: Path) -> None:
    """Close the file, and note in the lock file how it was left."""
    with suppress(OSError), locked(path):
        connection.close()
        if not _is_untouched(path):
            _lock_of(path).write_text(_stamp(path))
    connection.close()


def temporary() -> sqlite3.Connection:
    """A database without a name, which SQLite moves from memory to a temporary file as it grows."""
    return _with_schema(_connection(""), 0)


def delete(path: Path) -> None:
    """Under its lock. Whoever is reading it goes on with the old file."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def discard_catalogs(folder: Path) -> None:
    """Delete those beside a `pages` folder, with all that they know of records that the log has dropped."""
    folder = folder.absolute()
    for lock in folder.parent.glob("*.catalog*-lock"):
        path = lock.with_name(lock.name.removesuffix("-lock"))
        if path.name.startswith(f"{folder.name}.catalog"):
            with suppress(OSError):  # a read-only folder, or another account's lock
                if os.access(lock, os.W_OK):
                    with locked(path):
                        delete(path)
                else:
                    delete(path)


def _lock_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-lock")


def _stamp(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns}"


def _is_untouched(path: Path) -> bool:
    """SQLite has no checksums, so a file that something else wrote to is not used. One in use cannot tell."""
    return Path(f"{path}-wal").exists() or _lock_of(path).read_bytes() == _stamp(path).encode()


def _mark(path: Path) -> int:
    """It differs in a copy of the file, which may have been taken in the middle of a write."""
    return xxh32_intdigest(b"%d %d" % (_VERSION, path.stat().st_ino)) >> 1 | 1


def _connection(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_WAIT_S, isolation_level=None, check_same_thread=False)
    try:
        # A power cut may cost the last transactions, which the log still has.
        connection.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -{_CACHE_KB}; "
            f"PRAGMA journal_size_limit = {_CACHE_KB << 10}"
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _with_schema(connection: sqlite3.Connection, mark: int) -> sqlite3.Connection:
    schema = Path(__file__).with_name("schema.sql").read_text()
    connection.executescript(
        f"PRAGMA journal_mode = WAL; BEGIN; {schema} PRAGMA user_version = {mark}; COMMIT"
    )
    return connection
