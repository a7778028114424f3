"""Verification marks: a file is checked against its checksum once, and again only when it has changed.

A mark is the file's inode, size and times, kept under its name in a folder beside it. Decay that leaves these
alone is found by `recheck`, which merges, link analysis and `seine verify` ask for.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from indexer.codec.container import SectionFile
from indexer.errors import CorruptIndexError

_MARKS = "verified"
# A smaller file is checked in less time than a mark takes, and can be replaced within a tick of its clock.
_MIN_BYTES = 1 << 18
_MAX_UNWRITTEN = 100_000
_unwritten: dict[Path, str] = {}  # this process's marks, for folders that it cannot write


def stamp_of_file(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _mark_of(path: Path) -> str:
    """Empty for a file that gets none."""
    with suppress(FileNotFoundError):
        if (status := path.stat()).st_size >= _MIN_BYTES:
            return str(stamp_of_file(status))
    return ""


def _is_marked(path: Path, mark: str) -> bool:
    with suppress(OSError):
        if (path.parent / _MARKS / path.name).read_bytes() == mark.encode():
            return bool(mark)
    return _unwritten.get(path) == mark


def _set_mark(path: Path, mark: str) -> None:
    try:
        (path.parent / _MARKS).mkdir(exist_ok=True)
        (path.parent / _MARKS / path.name).write_text(mark)  # one that is torn matches nothing
    except OSError:
        if len(_unwritten) >= _MAX_UNWRITTEN:
            _unwritten.clear()
        _unwritten[path] = mark


def open_verified(path: Path, *, recheck: bool = False, writable: bool = False) -> SectionFile:
    """Raises `CorruptIndexError`, and then so does every later call, until the file is replaced."""
    mark = _mark_of(path)
    is_marked = _is_marked(path, mark)
    if is_marked and not recheck:
        with suppress(CorruptIndexError, ValueError, KeyError):  # the header or the table has decayed
            return SectionFile.open(path, verify=False, writable=writable)
    try:
        file = SectionFile.open(path, writable=writable)
    except CorruptIndexError:
        _unwritten.pop(path, None)
        with suppress(OSError):
            (path.parent / _MARKS / path.name).unlink()
        raise
    if mark and not is_marked:
        _set_mark(path, mark)
    return file


def require_sound(path: Path) -> None:
    """As `open_verified`, but a file that has its mark is not even opened."""
    if not _is_marked(path, _mark_of(path)):
        open_verified(path)


def sweep_marks(folder: Path, files: Collection[str]) -> None:
    """Delete those of all other files."""
    with suppress(OSError):
        for name in os.listdir(folder / _MARKS):
            if name not in files:
                (folder / _MARKS / name).unlink()
