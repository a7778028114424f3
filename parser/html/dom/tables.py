"""Tables: telling data from layout, and giving merged cells their columns."""

from turbohtml import Element

from parser.html.dom.cleaning import HEADINGS

# What a row of text cannot hold. A table with one of these lays out the page, or is better read as if it did.
_NOT_IN_A_ROW = ("table", "pre", "nav", *HEADINGS)
_MAX_CELL_CHARS = 3000  # above the longest description in the reference tables of the docs corpus
MAX_COLUMNS = 200
_MAX_EMPTY_CELLS = 20  # for each cell that the page has: spans and ragged rows must not blow a table up

Grid = list[tuple[Element, list[Element]]]


def grid_of(table: Element) -> Grid | None:
    """The rows of a table of data, each with a cell for every column. None for any other table."""
    if table.attr("role") in ("presentation", "none") or next(table.iter_elements(_NOT_IN_A_ROW), None):
        return None
    rows = [(row, list(row.iter_elements(("td", "th")))) for row in table.iter_elements("tr")]
    rows = [each for each in rows if each[1]]
    if len(rows) < 2 or not 1 < max(len(cells) for _, cells in rows) <= MAX_COLUMNS:
        return None
    if len(table.text) > _MAX_CELL_CHARS and any(
        len(cell.text) > _MAX_CELL_CHARS for _, cells in rows for cell in cells
    ):
        return None
    if table.select_one("[data-nosnippet]"):
        table.attrs["data-nosnippet"] = "true"
    merged = set(table.select("[colspan], [rowspan]"))
    return _filled(rows, merged) if merged or len({len(cells) for _, cells in rows}) > 1 else rows


def _span(cell: Element, name: str) -> int:
    value = (cell.attrs.pop(name, None) or "") if cell.attr(name) is not None else ""
    return max(int(value), 1) if isinstance(value, str) and value.isdecimal() and len(value) < 6 else 1


def _filled(rows: Grid, merged: set[Element]) -> Grid | None:
    """Add an empty cell for each place that a merged one covers, or that a short row lacks."""
    room = _MAX_EMPTY_CELLS * sum(len(cells) for _, cells in rows)
    covered_until: dict[int, int] = {}  # by column, the first row that is free
    placed: list[dict[int, Element]] = []
    for number, (_, cells) in enumerate(rows):
        placed.append({})
        column = 0
        for cell in cells:
            while covered_until.get(column, 0) > number:
                column += 1
            if column >= MAX_COLUMNS:
                return None
            placed[-1][column], width = cell, 1
            if cell in merged:
                width, height = min(_span(cell, "colspan"), MAX_COLUMNS), _span(cell, "rowspan")
                if height > 1:
                    covered_until.update(dict.fromkeys(range(column, column + width), number + height))
            column += width
    columns = sorted({column for cells in placed for column in cells})
    if len(columns) * len(rows) > room:
        return None
    for (row, cells), by_column in zip(rows, placed, strict=True):
        if len(cells) < len(columns):
            cells[:] = [by_column.get(column) or Element(cells[0].tag) for column in columns]
            row.extend(cells)
    return rows
