"""Export output: stdout, an atomically replaced file or folder, and JSON and CSV escaping."""

import csv
import gzip
import io
import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from checkpoint.atomic import atomic_write, file_mode
from checkpoint.log.labels import PRIVATE_MARKER
from seine.errors import BadInput
from seine.folder import Folder
from seine.terminal import printable

#: zlib's own default. On HTML, level 9 takes twice the time to save a hundredth.
GZIP_LEVEL = 6

# JSON allows these raw, but a terminal obeys the controls and some readers end a line at the separators.
# YAML, which reads JSON's strings, refuses the last two.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# A negative number is no formula. A plus sign is kept as text, as it may begin a telephone number.
_FORMULA = re.compile(r'[ "]*(?!-[0-9]+(?:[.,][0-9]+)*%?$)[=+@-]')


def file_path(out: str | None) -> Path | None:
    """The regular file or folder that OUT names, if it does not name stdout, a pipe or a device."""
    if out is None or out in ("-", "/dev/stdout"):
        return None
    if "://" in out:
        raise BadInput("OUT must be a file on this machine, not a URL")
    path = Path(os.path.expanduser(out))  # which leaves a name like ~draft.csv as it is
    return None if path.exists() and not (path.is_file() or path.is_dir()) else path.resolve()


def refuse_crawl_files(out: str | None, folders: Sequence[Folder]) -> None:
    """An export may lie in a crawl folder, but not in place of anything that the crawl keeps there."""
    path = file_path(out)
    for folder in folders:
        kept = (
            folder.pages,
            folder.chunks,
            folder.redis,
            folder.queues,
            folder.run,
            folder.settings_file,
            folder.env_file,
        )
        if path and any(path.is_relative_to(each.resolve()) for each in kept):
            raise BadInput(f"{path} belongs to the crawl itself: export to another place")


def earlier_output(out: str | None) -> Path | None:
    """The file or folder that OUT names, if there is something in it."""
    path = file_path(out)
    if path is None or not path.exists():
        return None
    return path if (any(path.iterdir()) if path.is_dir() else path.stat().st_size) else None


def draft_of(path: Path) -> Path:
    """A name beside `path` to write under. Missing folders are made."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {path.parent}: {error.strerror}") from error
    if not os.access(path.parent, os.W_OK):
        raise BadInput(f"cannot write to the folder {path.parent}")
    return path.with_name(f".seine-export-{os.urandom(4).hex()}")


@contextmanager
def replacing(path: Path, private: bool) -> Iterator[IO[bytes]]:
    if path.is_dir():
        raise BadInput(f"{path} is a folder: name a file")
    with atomic_write(path, draft_of(path), mode=file_mode(private)) as file:
        if path.exists() and not private:
            shutil.copymode(path, file.name)
        yield file


@contextmanager
def _opened(out: str | None, private: bool) -> Iterator[IO[bytes]]:
    """Only its owner can read a `private` file, even one that the shell has opened as stdout."""
    if path := file_path(out):
        with replacing(path, private) as file:
            yield file
    elif out is None or out in ("-", "/dev/stdout"):
        with suppress(OSError):  # it may be another account's, or no file at all
            if private and stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
                os.fchmod(sys.stdout.fileno(), file_mode(private))
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with open(out, "wb") as device:
            yield device


@contextmanager
def binary_output(out: str | None, private: bool) -> Iterator[IO[bytes]]:
    with _opened(out, private) as file:
        if file.isatty():
            raise BadInput("this format is not text: name a file, or redirect the output")
        yield file


@contextmanager
def text_output(out: str | None, private: bool) -> Iterator[IO[bytes]]:
    """A file for UTF-8 text, compressed if its name ends in `.gz`."""
    with _opened(out, private) as file:
        if out and out.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", GZIP_LEVEL, file) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


@contextmanager
def folder_output(
    out: str | None, private: bool, is_export: Callable[[Path], bool]
) -> Iterator[Callable[[str], BinaryIO]]:
    """A function that creates files, by relative path, in a folder that replaces OUT once it is whole."""
    if (folder := file_path(out)) is None:
        raise BadInput("this format is a folder of files: name one as OUT")
    _require_replaceable(folder, is_export)
    draft, retired = draft_of(folder), draft_of(folder)
    opener = partial(os.open, mode=file_mode(private))

    def make(place: str) -> None:
        if not os.path.isdir(place):
            make(os.path.dirname(place))
            os.mkdir(place, 0o700 if private else 0o777)
            if private:  # in each folder, so that a part of the export is marked too
                open(f"{place}/{PRIVATE_MARKER}", "xb", opener=opener).close()

    def create(name: str) -> BinaryIO:
        make(os.path.dirname(path := f"{draft}/{name}"))
        return open(path, "xb", opener=opener)

    try:
        yield create
        _require_replaceable(folder, is_export)
        if folder.exists():
            if not private:
                shutil.copymode(folder, draft)
            folder.rename(retired)
        draft.rename(folder)
        shutil.rmtree(retired, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _require_replaceable(folder: Path, is_export: Callable[[Path], bool]) -> None:
    """Only an empty folder or an earlier export is replaced, never a user's own files."""
    if folder.is_file():
        raise BadInput(f"{folder} is a file: name a folder")
    if Path.cwd().is_relative_to(folder):
        raise BadInput("the export would replace the working folder: name a folder inside it")
    if folder.exists() and os.listdir(folder) and not is_export(folder):
        raise BadInput(f"{folder} holds files that are not from an export: name a new or empty folder")


def count_files(folder: str) -> int:
    with os.scandir(folder) as entries:
        return sum(
            count_files(each.path) if each.is_dir(follow_symlinks=False) else each.name != PRIVATE_MARKER
            for each in entries
        )


def write_all(file: IO[bytes], pieces: Iterable[bytes]) -> int:
    """Returns how many pieces there were."""
    written = 0
    for piece in pieces:
        file.write(piece)
        written += 1
    return written


def iso_format(moment: date) -> str:
    """A day, or a time in UTC to the second."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if isinstance(moment, datetime) else moment.isoformat()


_encode_json = json.JSONEncoder(ensure_ascii=False, default=iso_format).encode


def json_bytes(value: Any) -> bytes:
    """JSON on one line, with letters of every script as they are."""
    text = _encode_json(value)
    if not text.isascii() or "\x7f" in text:
        text = _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text.encode()


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Rows of RFC 4180 CSV."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def text_cell(text: str) -> str:
    """Text from a page or a server, with an apostrophe before what a spreadsheet would run as a formula.

    A spreadsheet that expects semicolons starts a new cell at each one, so those count as starts too.
    """
    if text.isprintable() and ";" not in text and text[:1] not in ' "=+-@':
        return text
    pieces = printable(text).split(";")
    return ";".join("'" * bool(_FORMULA.match(piece)) + piece for piece in pieces)
