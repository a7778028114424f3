"""Reading a file of queries: plain lines, a table, or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from seine.errors import BadInput
from seine.folder import read_text

_ID = re.compile(r"\S*\d\S*")
_ID_COLUMN = re.compile(r"(?:q|query|topic)?[ _-]?id|num(?:ber)?")
_TEXT_COLUMN = re.compile(r"query(?:[ _-]?text)?|queries|text|question")
_OPENS_WITH_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+" *(?:\t|$)')
_SEPARATORS = ",;\t"
_TABLES = {".csv": ",", ".tsv": "\t"}
_HEADER_WITHIN = 20  # lines; a report's title and notes may come before it


class Asked(NamedTuple):
    id: str
    text: str


class _Layout(NamedTuple):
    first: int  # the line of the first query, from 0
    separator: str
    width: int
    id_column: int | None
    text_column: int


class _BadLine(Exception):
    """Its arguments are the line's number and the problem."""


def read_queries(path: Path) -> list[Asked]:
    """A query without an id of its own is named by its line number."""
    text, suffix = read_text(path), path.suffix.lower()
    lines, usual = text.split("\n"), _TABLES.get(suffix)
    try:
        if suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\{\s*"', text):
            queries = list(_from_json(lines))
        elif layout := _named_columns(lines, usual) or _unnamed_columns(lines, usual):
            queries = list(_from_table(lines, layout))
        else:
            queries = list(numbered(lines))
    except _BadLine as error:
        raise BadInput("{}, line {}: {}".format(path, *error.args)) from None
    if not queries:
        raise BadInput(f"{path} has no queries")
    return queries


def numbered(lines: Iterable[str]) -> Iterator[Asked]:
    return (Asked(str(number), line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _from_json(lines: list[str]) -> Iterator[Asked]:
    for number, line in numbered(lines):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise _BadLine(number, "not a JSON object; give one query a line, with `_id` and `text`")
        fields = {name.strip().lower(): value for name, value in record.items() if value is not None}
        if not isinstance(text := fields.get("text"), str):
            raise _BadLine(number, "this query has no `text`")
        yield Asked(str(fields.get("_id", fields.get("id", number))) or number, text)


def _rows(
    lines: Sequence[str], separator: str, first: int = 0, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty. Between tabs a quote marks a phrase, unless the ids are quoted too."""
    lines = lines[first:]
    is_raw = separator == "\t" and not all(map(_OPENS_WITH_QUOTED_CELL.match, filter(str.strip, lines)))
    quoting: Final = csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL
    padding = re.compile(f'(?<=") +(?={separator}|$)')  # which a strict reader would refuse
    tidied = (padding.sub("", line) + "\n" for line in lines)
    rows = csv.reader(tidied, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict)
    ended = first
    try:
        for row in rows:
            cells, ended = [cell.strip() for cell in row], first + rows.line_num
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield ended, cells
    except csv.Error as error:
        raise _BadLine(ended + 1, f'{error}: quote a whole cell, and write a quote inside it as ""') from None


def _named_columns(lines: list[str], usual: str | None) -> _Layout | None:
    """By a header. Unless it opens a file that is named as a table, it must name the ids too."""
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        separator = max((usual or "") + _SEPARATORS, key=line.count)
        names = [name.strip().strip('"').strip().lower() for name in line.split(separator)]
        ids = [column for column, name in enumerate(names) if _ID_COLUMN.fullmatch(name)]
        texts = [column for column, name in enumerate(names) if _TEXT_COLUMN.fullmatch(name)]
        opens_table = usual and not "".join(lines[:number]).strip() and not _ID.fullmatch(names[0])
        if texts and (ids or opens_table):
            return _Layout(number + 1, separator, len(names), ids[0] if ids else None, texts[0])
    return None


def _unnamed_columns(lines: list[str], usual: str | None) -> _Layout | None:
    """Ids and queries if most rows open with an id; else, in a table, queries alone."""
    for separator in _SEPARATORS[::-1] if usual else "\t":
        rows = [cells for _, cells in _rows(lines, separator)]
        if 2 * sum(len(cells) > 1 and bool(_ID.fullmatch(cells[0])) for cells in rows) > len(rows):
            return _Layout(0, separator, 2, 0, 1)
    return _Layout(0, usual, 1, None, 0) if usual else None


def _from_table(lines: list[str], layout: _Layout) -> Iterator[Asked]:
    first, separator, width, id_column, text_column = layout
    for number, cells in _rows(lines, separator, first, strict=True):
        lacks_id = not first and id_column == 0 and not _ID.fullmatch(cells[0])
        if len(cells) > width or lacks_id:
            advice = (
                "quote a query that holds the separator" if first else "add a header with `id` and `query`"
            )
            raise _BadLine(number, f"cannot tell this row's query from its other cells: {advice}")
        cells += [""] * width
        if text := cells[text_column]:
            name = "" if id_column is None else cells[id_column]
            yield Asked(name or str(number), text)
