"""CSV, with the columns of the JSON Lines export, and no cell that a spreadsheet would run."""

from functools import partial

from checkpoint.parsed.page import ParsedPage
from seine.exports.cells import safe_cell
from seine.exports.columns import USUAL, Columns
from seine.exports.output import csv_bytes, text_output, write_all
from seine.exports.selection import Selection


def export(selection: Selection, out: str | None, columns: Columns = USUAL) -> int:
    parts = selection.locate()
    columns = columns.with_labels_of(selection.all_parts)
    columns = columns if selection.since is None else columns.with_removals()
    with text_output(out, selection.is_private(parts)) as file:
        file.write(csv_bytes([columns.names]))
        file.writelines(
            csv_bytes([[safe_cell(row.get(name)) for name in columns.names]]) for row in selection.removals
        )
        return write_all(file, selection.map_parsed(partial(_line, columns), parts, columns.views))


def _line(columns: Columns, page: ParsedPage) -> bytes:
    return csv_bytes([list(map(safe_cell, columns.flat_row(page).values()))])
