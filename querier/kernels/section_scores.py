"""Section scoring, on the rows that `select_sections` filled. A cell counts all pages' rows end to end."""

from indexer.kernels.arrays import Int64s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.layout import Floats
from querier.kernels.sections import ABOVE, COVERED, IN_BODY, IN_HEADING, OF_HEADING, SCORE, SECTION_ROW

# Reading a name costs as much as scoring ten pages from positions. It is done for this many of the sections
# whose headings match. The first few sections, and pages, are read in any case: an anchor may still match.
_MOST_READ, _ALWAYS_READ = 20, 3
MAX_CELLS = _MOST_READ + 2 * _ALWAYS_READ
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
def worth_reading(rows: Floats, per_page: int, cells: Int64s) -> None:
    """Choose the sections whose names to read. `cells` starts at -1, and may get one of them twice."""
    pages = 0
    for cell in range(len(rows)):
        if not rows[cell, SCORE]:
            continue
        if pages < _ALWAYS_READ and cell % per_page == 0:
            cells[pages], pages = cell, pages + 1
        _offer(rows, cells[_ALWAYS_READ : 2 * _ALWAYS_READ], cell)
        if rows[cell, IN_HEADING] >= _LEAST_IN_HEADING:
            _offer(rows, cells[2 * _ALWAYS_READ :], cell)


@no_alloc
def score_sections(rows: Floats, per_page: int, named: Floats) -> None:
    """Score the sections, and put each page's best first. `named` is negative where no name was read."""
    for cell in range(len(rows)):
        row = rows[cell]
        name = named[cell] if named[cell] >= 0 else _UNREAD * (row[IN_HEADING] + row[OF_HEADING])
        shares = row[IN_HEADING] * _IN_HEADING + row[ABOVE] * _ABOVE + row[IN_BODY] * _IN_BODY
        # The score falls with the square of the share of the query that the section covers.
        row[SCORE] = (name + (shares + row[OF_HEADING] * _OF_HEADING)) * (row[COVERED] * row[COVERED])
        for at in range(cell, cell - cell % per_page, -1):
            if rows[at, SCORE] <= rows[at - 1, SCORE]:
                break
            for column in range(SECTION_ROW):
                rows[at, column], rows[at - 1, column] = rows[at - 1, column], rows[at, column]
