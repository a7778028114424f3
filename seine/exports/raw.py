"""A line for each page: its title, text and URL, with the byte 3 between them."""

from seine.exports.output import text_output, write_all
from seine.exports.parsed import ParsedPage
from seine.exports.selection import Selection
from seine.terminal import printable


def export(selection: Selection, out: str | None) -> int:
    shelves = selection.shelves()
    with text_output(out) as file:
        return write_all(file, selection.map_parsed(_line, shelves))


def _line(page: ParsedPage) -> bytes:
    line = "\3".join(map(printable, (page.title, page.text, page.url)))
    # Python's `splitlines`, among others, ends a line at these two.
    return line.replace("\u2028", " ").replace("\u2029", " ").encode() + b"\n"
