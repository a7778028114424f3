"""JSON Lines: an object a line, with `url` (or `_id`), `title` and `text`."""

import codecs
import json
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from indexer.arrays import Int64s
from indexer.document import Document
from indexer.errors import Refused
from indexer.sources.source import Entry, Items, Report, key_of
from parser.content import one_line

SUFFIXES = (".jsonl", ".ndjson", ".json")
_OTHER_TEXT_FIELDS = ("body", "content", "contents")  # what other tools call it
_BUFFER = 1 << 20
_KEY, _OFFSET, _SIZE, _NUMBER = range(4)


def _text(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise ValueError(f"its `{name}` is not a string")
    return "" if value is None else str(value)


def _decode(line: bytes) -> object:
    try:
        return from_json(line, cache_strings="keys")  # twice as fast as the standard library
    except ValueError:
        pass  # it also rejects a byte order mark, and half a surrogate pair, which RFC 8259 8.2 allows
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}") from None
    except UnicodeDecodeError:
        raise ValueError("not UTF-8") from None


def _parse(line: bytes, time: float) -> list[Document]:
    record = _decode(line)
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    if not "".join(record).islower():
        record = {name.lower(): value for name, value in record.items()}
    url = _text(record, "url").strip() or _text(record, "_id") or _text(record, "id")
    if not url:
        raise ValueError("it has no `url` or `_id`")
    field = "text" if "text" in record else next(filter(record.__contains__, _OTHER_TEXT_FIELDS), "text")
    if field not in record and "title" not in record:
        raise ValueError("it has no `title` or `text`")
    title = one_line(_text(record, "title"))
    return [Document(url, title, _text(record, field), _text(record, "description"), time=time)]


@dataclass(frozen=True)
class _Lines:
    path: str
    time: float
    rows: Int64s

    def __iter__(self) -> Iterator[Entry | str]:
        with open(self.path, "rb", buffering=_BUFFER) as file:
            for key, offset, size, number in self.rows.tolist():
                file.seek(offset)
                line = file.read(size)
                if key_of(line) != key:
                    yield f"{self.path} changed while it was being read"
                    return
                yield Entry(key, f"{self.path} line {number}", partial(_parse, line, self.time))


class LinesSource:
    """An item is a line, known by its contents, so an edit costs only the lines that it changed."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._last: tuple[object, Items] | None = None

    def scan(self, report: Report) -> Items:
        try:
            status = self._path.stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if not self._last or self._last[0] != stamp:
                rows = self._rows()
                batch = lambda places: _Lines(self.name, status.st_mtime, rows[places])  # noqa: E731
                self._last = stamp, Items(rows[:, _KEY], rows[:, _SIZE], batch)
        except FileNotFoundError:
            raise Refused.missing(self._path) from None
        except OSError as error:
            raise Refused(f"Cannot read {self._path}: {error.strerror}.") from None
        return self._last[1]

    def _rows(self) -> Int64s:
        rows, offset = array("q"), 0
        with self._path.open("rb", buffering=_BUFFER) as file:
            head = file.read(4096).removeprefix(codecs.BOM_UTF8)
            if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise Refused(f"{self._path} is in UTF-16. Save it as UTF-8.")
            if head.lstrip().startswith((b"[", b"{\n", b"{\r")):
                raise Refused(
                    f"{self._path} is JSON, but not JSON Lines: each line must be one whole object."
                )
            if b"}\r{" in head:
                raise Refused(f"{self._path} ends its lines with CR alone. Save it with LF or CRLF.")
            file.seek(0)
            for number, line in enumerate(file, 1):
                if not line.isspace():
                    rows.extend((key_of(line), offset, len(line), number))
                offset += len(line)
        return np.array(rows, np.int64).reshape(-1, _NUMBER + 1)
