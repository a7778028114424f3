"""CSV, with the columns of the JSON Lines export, and no cell that a spreadsheet would run."""

import re
from datetime import date
from functools import partial

from checkpoint.parsed.page import ParsedPage
from seine.exports.columns import USUAL, Columns
from seine.exports.output import csv_bytes, iso_format, text_cell, text_output, write_all
from seine.exports.selection import Selection

_MARKER = re.compile(r" *- |---$")
_CALL = re.compile(r"\w\s*\(|[|!]")


def export(selection: Selection, out: str | None, columns: Columns = USUAL) -> int:
    parts = selection.locate()
    columns = columns.with_labels_of(selection.all_parts)
    columns = columns if selection.since is None else columns.with_removals()
    with text_output(out, selection.is_private(parts)) as file:
        file.write(csv_bytes([columns.names]))
        file.writelines(
            csv_bytes([[_cell(row.get(name)) for name in columns.names]]) for row in selection.removals
        )
        return write_all(file, selection.map_parsed(partial(_line, columns), parts, columns.views))


def _line(columns: Columns, page: ParsedPage) -> bytes:
    return csv_bytes([list(map(_cell, columns.flat_row(page).values()))])


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = "\n".join(value)
    if isinstance(value, str):
        # A spreadsheet that expects another separator misses the quotes, and starts a cell at each line.
        first, *rest = value.split("\n")
        return "\n".join([text_cell(first), *map(_inner_line, rest)])
    if isinstance(value, date):
        return iso_format(value)
    return int(value) if isinstance(value, bool) else value


def _inner_line(line: str) -> str:
    """An item of a list, or a rule, stays as it is unless it could call a function or another program."""
    if (marker := _MARKER.match(line)) and not _CALL.search(line):
        return marker[0] + text_cell(line[marker.end() :])
    return text_cell(line)
