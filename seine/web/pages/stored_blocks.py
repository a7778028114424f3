"""Layout of a stored copy: a document's text cut into parts, and a part into typed, highlighted blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from parser.content import DEFINITION, WORD_BREAK, BlockKind, navigation_ranges
from querier import Marks
from seine.web.pages.highlight import Pieces, pieces_of

if TYPE_CHECKING:
    from indexer import Document

PART_CHARS = 200_000  # a book comes in parts, each of which a browser lays out at once
_MAX_NAME_CHARS = 40  # of a column
_PAGE_ANCHOR = "page="


class Cell(NamedTuple):
    pieces: Pieces
    target: int | None = None  # the piece at which the copy opens


class ShownBlock(NamedTuple):
    kind: str  # a `BlockKind` in lower case, "heading", "definition" or "page"
    rows: list[list[Cell]]  # one for each line; only a table's has several cells
    number: int = 0  # a heading's level, or a page's number
    has_header: bool = False  # of a table


class BlockGroup(NamedTuple):
    """Blocks that are all content, or all menus, header and footer."""

    is_navigation: bool
    has_target: bool
    blocks: list[ShownBlock]


class _Place(NamedTuple):
    """Neighbouring lines with the same place make one block."""

    is_navigation: bool
    kind: str
    start: int
    number: int = 0


def part_edges(document: "Document") -> list[int]:
    """The start of each part, and the end of the last. A cut spares a block if it can, or else a line."""
    text, edges = document.text, [0]
    while (limit := edges[-1] + PART_CHARS) < len(text):
        least = limit - PART_CHARS // 2
        blocks = (start for _, start, end in document.blocks if least <= start < limit <= end)
        line, word = (text.rfind(separator, least, limit) + 1 for separator in "\n ")
        edges.append(next(blocks, line or word or limit))
    return [*edges, len(text)]


def _lines(document: "Document", start: int, end: int) -> Iterator[tuple[_Place, int, str]]:
    """Each line's place, offset and text. A page break is a line without text."""
    menus = navigation_ranges(document.landmarks or (), document.declared_main, len(document.text))
    navigation, blocks = [edge for span in menus for edge in span], document.blocks
    levels = {heading.offset: heading.level for heading in document.headings if heading.text}
    breaks = [
        (offset, int(number))
        for text, anchor, offset, _ in reversed(document.headings)
        if not text and start <= offset < end and (number := anchor.removeprefix(_PAGE_ANCHOR)).isdecimal()
        if anchor.startswith(_PAGE_ANCHOR)
    ]
    offset = start
    for text in document.text[start:end].removesuffix("\n").split("\n"):
        while breaks and breaks[-1][0] <= offset + max(len(text) - 1, 0):
            yield _Place(False, "page", *breaks.pop()), offset, ""
        found = bisect_right(blocks, offset, key=itemgetter(1)) - 1
        is_typed = found >= 0 and offset <= blocks[found].end
        kind, first = blocks[found][:2] if is_typed else (BlockKind.PARAGRAPH, offset)
        is_navigation = bisect_right(navigation, offset) % 2 == 1
        if kind is BlockKind.CODE or kind is BlockKind.TABLE:
            yield _Place(is_navigation, kind.name.lower(), first), offset, text
        elif level := levels.get(offset):
            name = "heading" if level < DEFINITION else "definition"
            yield _Place(is_navigation, name, offset, level), offset, text
        elif text.strip():
            yield _Place(is_navigation, kind.name.lower(), first), offset, text
        offset += len(text) + 1


class _Marked:
    """The matches in a part, found in one pass. The target is the piece at `match`, marked or not."""

    def __init__(self, marks: Marks, start: int, match: int | None) -> None:
        self._marks = [(start + begin, start + end) for begin, end in marks]
        self._target = -1 if match is None else match

    def cells(self, offset: int, texts: list[str]) -> Iterator[Cell]:
        for text in texts:
            first, last = (bisect_left(self._marks, (edge,)) for edge in (offset, offset + len(text)))
            pieces = pieces_of(
                text, [(begin - offset, end - offset) for begin, end in self._marks[first:last]]
            )
            target = None
            for number, (piece, _) in enumerate(pieces):
                if offset <= self._target < offset + len(piece):
                    target = number
                offset += len(piece)
            yield Cell([(piece.replace(WORD_BREAK, ""), is_match) for piece, is_match in pieces], target)
            offset += 1


def _opens_with_header(rows: list[list[Cell]]) -> bool:
    """The index does not say. Two columns may well be names and values, and a number is no column's name."""
    names = ["".join(text for text, _ in cell.pieces) for cell in rows[0]]
    are_names = all(any(map(str.isalpha, name)) and len(name) <= _MAX_NAME_CHARS for name in names[1:])
    return len(rows) > 1 and len(names) > 2 and are_names


def runs_of(
    document: "Document", start: int, end: int, mark: Callable[[str], Marks], match: int | None
) -> list[BlockGroup]:
    """The part from `start` to `end`. A block that is cut there keeps its kind on both sides."""
    marked, runs = _Marked(mark(document.text[start:end]), start, match), []
    for is_navigation, run in groupby(_lines(document, start, end), lambda line: line[0].is_navigation):
        blocks = []
        for place, lines in groupby(run, itemgetter(0)):
            is_table = place.kind == "table"
            rows = [list(marked.cells(at, text.split("\t") if is_table else [text])) for _, at, text in lines]
            has_header = is_table and place.start >= start and _opens_with_header(rows)
            blocks.append(ShownBlock(place.kind, rows, place.number, has_header))
        has_target = any(cell.target is not None for block in blocks for row in block.rows for cell in row)
        runs.append(BlockGroup(is_navigation, has_target, blocks))
    return runs
