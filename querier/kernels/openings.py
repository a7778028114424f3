"""Where results open, from their pages' scored sections: the best, its snippet's range, and the next best."""

from indexer.kernels.arrays import Array, Int32s, Int64s
from indexer.kernels.jit import inlined, no_alloc
from indexer.read.outline import Outline
from querier.kernels.layout import Floats
from querier.kernels.positions import NO_END
from querier.kernels.scorers import first_at_least
from querier.kernels.section_scores import PER_PAGE
from querier.kernels.sections import COVERED, IN_HEADING, NUMBER, SCORE

# A row for each result: its best section, the range of its snippet, and how many sections follow in the row.
BEST, FIRST, END, OTHERS = range(4)
OPENING_ROW = 4 + PER_PAGE - 1
UNSCORED, NO_SECTION = -2, -1  # in place of the best section
_NEARLY_AS_GOOD = 0.5  # of the best section's score; a mention seldom has this beside a definition
_DEFINES = 0.5  # of the query, in a heading
_OPENING_WORDS = 32  # of a section, which say what its heading names


@inlined
def _positions(headings: Array, number: int, in_heading: float) -> tuple[int, int]:
    """A section's range, with its heading if that matches. An empty one runs on: signatures share a text."""
    end = headings[number].position if number < len(headings) else NO_END
    if not number:
        return 0, end if in_heading < _DEFINES else NO_END
    first = headings[number - 1].position
    body = first + headings[number - 1].words
    if end <= body or in_heading >= _DEFINES:
        end = min(end if end > body else NO_END, body + _OPENING_WORDS)
    return first if in_heading else body, end


@no_alloc
def place_openings(
    outline: Outline, scored: Int32s, order: Int64s, rows: Floats, docs: Int32s, out: Int64s
) -> None:
    """Fill the rows of those `docs` that are among `scored`, which ascend. `order` has their `rows`."""
    for result in range(len(docs)):
        doc, opening = docs[result], out[result]
        at = first_at_least(scored, 0, len(scored), doc)
        if at == len(scored) or scored[at] != doc:
            continue
        sections, others = rows[order[at]], 0
        best, headings = sections[0], outline.headings[outline.starts[doc] : outline.starts[doc + 1]]
        opening[BEST] = int(best[NUMBER]) if best[SCORE] else NO_SECTION
        opening[FIRST], opening[END] = _positions(headings, int(best[NUMBER]), best[IN_HEADING])
        for row in sections[1:]:
            if row[SCORE] >= _NEARLY_AS_GOOD * best[SCORE] and row[COVERED] >= best[COVERED]:
                others += 1
                opening[OTHERS + others] = row[NUMBER]
        opening[OTHERS] = others
