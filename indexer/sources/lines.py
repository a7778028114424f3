"""JSON Lines source: an object a line, with `url` (or `_id`), `title` and `text`."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from indexer.codec.verified import stamp_of_file
from indexer.errors import IndexInputError
from indexer.kernels.arrays import Int64s, offsets_of, run_starts
from indexer.kernels.hash_table import keys_of
from indexer.sources.line_records import parse_lines, unread_date
from indexer.sources.source import ItemGroup, OnProblem, SourceItem, SourceScan

SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_LINE_BYTES = 512 << 20  # room for the longest document with every character escaped
_BLOCK = 1 << 17  # bytes of lines that are handled together, and stay in the processor's cache meanwhile
_KEY, _OFFSET, _SIZE, _NUMBER = range(4)


@dataclass(frozen=True)
class _Lines:
    path: str
    time: float
    rows: Int64s

    def __iter__(self) -> Iterator[ItemGroup | str]:
        cuts = np.flatnonzero(run_starts(self.rows[:, _OFFSET] // _BLOCK))
        with open(self.path, "rb") as file:
            for rows in np.split(self.rows, cuts)[1:]:
                starts = rows[:, _OFFSET] - file.seek(rows[0, _OFFSET])
                ends = (starts + rows[:, _SIZE]).tolist()
                data = file.read(ends[-1])
                lines = [data[start:end] for start, end in zip(starts.tolist(), ends, strict=True)]
                if (keys_of(lines) != rows[:, _KEY]).any():
                    yield f"{self.path} changed while it was being read"
                    return
                singly = partial(_singly, self.path, self.time, rows, lines)
                yield ItemGroup(rows[:, _KEY].tolist(), partial(parse_lines, lines, self.time), singly)


def _singly(path: str, time: float, rows: Int64s, lines: list[bytes]) -> Iterator[SourceItem]:
    for (key, _, _, number), line in zip(rows.tolist(), lines, strict=True):
        yield SourceItem(key, f"{path} line {number}", partial(parse_lines, [line], time))


class LinesSource:
    """An item is a line, known by its contents, so an edit costs only the lines that it changed."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._last: tuple[object, SourceScan] | None = None

    def scan(self, report: OnProblem) -> SourceScan:
        try:
            status = self._path.stat()
            stamp = stamp_of_file(status)
            if not self._last or self._last[0] != stamp:
                if not len(rows := self._rows(report)):
                    report(f"{self._path}: the file is empty")
                batch = lambda places: _Lines(self.name, status.st_mtime, rows[places])  # noqa: E731
                self._last = stamp, SourceScan(rows[:, _KEY], rows[:, _SIZE], batch)
        except FileNotFoundError:
            raise IndexInputError.missing(self._path) from None
        except OSError as error:
            raise IndexInputError(f"Cannot read {self._path}: {error.strerror}.") from None
        return self._last[1]

    def _check_start(self, head: bytes) -> None:
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise IndexInputError(f"{self._path} is in UTF-16. Save it as UTF-8.")
        if head.lstrip().startswith((b"[", b"{\n", b"{\r")):
            raise IndexInputError(
                f"{self._path} is JSON, but not JSON Lines: each line must be one whole object."
            )
        if b"}\r{" in head:
            raise IndexInputError(f"{self._path} ends its lines with CR alone. Save it with LF or CRLF.")

    def _check_dates(self, first_lines: list[bytes], report: OnProblem) -> None:
        """A file writes its dates in one way, so its start speaks for the rest."""
        for number, line in enumerate(first_lines, 1):
            if written := unread_date(line):
                report(
                    f"{self._path} line {number}: {written!r} is not a clear date, so pages like it "
                    "are indexed without one. Write `published` as YYYY-MM-DD."
                )
                return

    def _rows(self, report: OnProblem) -> Int64s:
        blocks, number = [np.zeros((0, _NUMBER + 1), np.int64)], 1
        with self._path.open("rb") as file:
            offset = file.seek(len(codecs.BOM_UTF8) * file.peek().startswith(codecs.BOM_UTF8))
            while block := file.read(_BLOCK):
                lines = io.BytesIO(block).readlines()
                if number == 1:
                    self._check_start(block)
                    self._check_dates(lines, report)
                if not block.endswith(b"\n"):
                    lines[-1] += file.readline(MAX_LINE_BYTES + 1 - len(lines[-1]))
                if len(lines[-1]) > MAX_LINE_BYTES:
                    where = f"{self._path} line {number + len(lines) - 1}"
                    raise IndexInputError(f"{where} is longer than {MAX_LINE_BYTES >> 20} MB.")
                sizes = np.fromiter(map(len, lines), np.int64, len(lines))
                starts, numbers = offset + offsets_of(sizes), np.arange(number, number + len(lines))
                blank = np.fromiter(map(bytes.isspace, lines), np.bool_, len(lines))
                blocks.append(np.stack([keys_of(lines), starts[:-1], sizes, numbers], axis=1)[~blank])
                offset, number = starts[-1], number + len(lines)
        return np.concatenate(blocks)
