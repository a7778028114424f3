"""JSON Lines: an object for each page."""

from functools import partial

from checkpoint.parsed.page import ParsedPage
from seine.exports.columns import USUAL, Columns
from seine.exports.output import json_bytes, text_output, write_all
from seine.exports.selection import Selection


def export(selection: Selection, out: str | None, columns: Columns = USUAL) -> int:
    parts = selection.locate()
    with text_output(out, selection.is_private(parts)) as file:
        selection.removals.write_lines(file)
        return write_all(file, selection.map_parsed(partial(_line, columns), parts, columns.views))


def _line(columns: Columns, page: ParsedPage) -> bytes:
    return json_bytes(columns.row(page) | page.label_fields()) + b"\n"
