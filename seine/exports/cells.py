"""CSV cells that no spreadsheet would run as a formula."""

import re
from datetime import date

from seine.exports.output import iso_format, text_cell

_MARKER = re.compile(r" *- |---$")
_CALL = re.compile(r"\w\s*\(|[|!]")


def safe_cell(value: object) -> object:
    """A value for `csv.writer`. Text that could be a formula gets an apostrophe, and a list becomes lines."""
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    if isinstance(value, str):
        if "\n" not in value:
            return text_cell(value)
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
