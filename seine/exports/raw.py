"""Raw export: a line of title, text and URL for each page, separated by the byte 3."""

from checkpoint.parsed.page import ParsedPage
from seine.exports.output import text_output, write_all
from seine.exports.selection import Selection, any_private
from seine.terminal import printable


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    with text_output(out, any_private(parts)) as file:
        return write_all(file, selection.map_parsed(_line, parts))


def _line(page: ParsedPage) -> bytes:
    line = "\3".join(map(printable, (page.title, page.text, page.url)))
    # Python's `splitlines`, among others, ends a line at these two.
    return line.replace("\u2028", " ").replace("\u2029", " ").encode() + b"\n"
