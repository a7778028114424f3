"""The link graph, as CSV."""

from checkpoint.parsed.page import ParsedPage
from seine.exports.output import csv_bytes, text_cell, text_output
from seine.exports.selection import Selection, any_private


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    written = 0
    with text_output(out, any_private(parts)) as file:
        file.write(csv_bytes([("source", "target", "text", "nofollow")]))
        for rows, links in selection.map_parsed(_rows, parts):
            file.write(rows)
            written += links
    return written


def _rows(page: ParsedPage) -> tuple[bytes, int]:
    rows = [(page.url, link.url, text_cell(link.text), int(link.nofollow)) for link in page.links]
    return csv_bytes(rows), len(rows)
