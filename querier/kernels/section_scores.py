"""Section scoring, on the rows that `select_sections` filled. A cell counts all pages' rows end to end."""

from indexer.kernels.arrays import Int32s, Int64s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.layout import Floats
from querier.kernels.sections import (
    ABOVE,
    COVERED,
    IN_BODY,
    IN_HEADING,
    NUMBER,
    OF_HEADING,
    SCORE,
    SECTION_ROW,
)

# Reading a name costs as much as scoring ten pages from positions. It is done for this many of the sections
# whose headings match. The first few sections, and pages, are read in any case: an anchor may still match.
_MOST_READ, ALWAYS_READ = 20, 3
MAX_CELLS = _MOST_READ + 2 * ALWAYS_READ
PER_PAGE = 6  # rows
_LEAST_IN_HEADING = 0.25  # of the query
_UNREAD = 0.5  # of the shares of query and heading that match, in place of a name's score
_IN_HEADING, _ABOVE, _IN_BODY, _OF_HEADING = 0.4, 0.25, 0.3, 0.3  # what each share counts for


@inlined
def _offer(rows: Floats, best: Int64s, cell: int) -> None:
    """Insert a cell by its score, after its equals."""
    for place in range(len(best) - 1, -1, -1):
        if best[place] >= 0 and rows[cell, SCORE] <= rows[best[place], SCORE]:
            break
        if place + 1 < len(best):
            best[place + 1] = best[place]
        best[place] = cell


@no_alloc
def worth_reading(rows: Floats, docs: Int32s, chosen: Int64s) -> int:
    """Put in `chosen` the cells, pages and numbers of the sections to read. Returns how many there are."""
    cells, pages, count = chosen[0], 0, 0
    for place in range(MAX_CELLS):
        cells[place] = -1
    for first in range(0, len(rows), PER_PAGE):
        if pages < ALWAYS_READ and rows[first, SCORE]:
            cells[pages], pages = first, pages + 1
        for cell in range(first, first + PER_PAGE):
            if not rows[cell, SCORE]:
                break
            _offer(rows, cells[ALWAYS_READ : 2 * ALWAYS_READ], cell)
            if rows[cell, IN_HEADING] >= _LEAST_IN_HEADING:
                _offer(rows, cells[2 * ALWAYS_READ :], cell)
    for cell in cells:
        is_new = cell >= 0
        for earlier in cells[:count]:
            is_new &= earlier != cell
        if is_new:
            cells[count], chosen[1, count], chosen[2, count] = (
                cell,
                docs[cell // PER_PAGE],
                rows[cell, NUMBER],
            )
            count += 1
    return count


@inlined
def _score(row: Floats, name: float) -> float:
    """It falls with the square of the share of the query that the section covers."""
    shares = row[IN_HEADING] * _IN_HEADING + row[ABOVE] * _ABOVE + row[IN_BODY] * _IN_BODY
    return float((name + (shares + row[OF_HEADING] * _OF_HEADING)) * (row[COVERED] * row[COVERED]))


@no_alloc
def score_sections(rows: Floats, chosen: Int64s, names: Floats) -> None:
    """Score the sections, and put each page's best first. `names` has a score for each that was chosen."""
    for row in rows:
        row[SCORE] = _score(row, _UNREAD * (row[IN_HEADING] + row[OF_HEADING]))
    for place in range(len(names)):
        rows[chosen[0, place], SCORE] = _score(rows[chosen[0, place]], names[place])
    for first in range(0, len(rows), PER_PAGE):
        for cell in range(first + 1, first + PER_PAGE):
            for at in range(cell, first, -1):
                if rows[at, SCORE] <= rows[at - 1, SCORE]:
                    break
                for column in range(SECTION_ROW):
                    rows[at, column], rows[at - 1, column] = rows[at - 1, column], rows[at, column]
