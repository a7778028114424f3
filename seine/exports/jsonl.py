"""JSON Lines: an object for each page."""

from seine.exports.output import json_bytes, text_output, write_all
from seine.exports.parsed import ParsedPage
from seine.exports.selection import Selection, any_private


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    with text_output(out, any_private(parts)) as file:
        return write_all(file, selection.map_parsed(_line, parts))


def _line(page: ParsedPage) -> bytes:
    return json_bytes(page.row() | page.label_fields() | {"time": f"{page.time:%Y-%m-%dT%H:%M:%SZ}"}) + b"\n"
