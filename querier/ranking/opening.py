"""Where a result opens: at its page's best section, with links to the next best."""

from collections.abc import Sequence

import numpy as np

from querier.kernels.layout import QueryPlan
from querier.kernels.positions import NO_END
from querier.kernels.sections import COVERED, IN_HEADING, NUMBER, SCORE
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.ranking.sections import Sections, best_sections, by_context
from querier.results import Opening

_MORE_SECTIONS = 2
_MAX_WITHOUT_ANCHOR = 4  # headings in a row
_NEARLY_AS_GOOD = 0.5  # of the best section's score; a mention seldom has this beside a definition
_DEFINES = 0.5  # of the query, in a heading
_OPENING_WORDS = 32  # of a section, which say what its heading names


def openings(
    engine: Engine, text: str, query: Query, plan: QueryPlan, docs: list[int], known: Sequence[Sections] = ()
) -> list[Opening]:
    """A page that was ranked by `known` sections opens at those."""
    if not len(engine.headings.outline.headings) and engine.content.boilerplate is engine.pages.boilerplate:
        return [Opening()] * len(docs)
    found = _rows_of(docs, known)
    if missing := [doc for doc in docs if doc not in found]:
        others = np.array(missing, np.int32)
        for context, chosen in by_context(engine, query, others):
            found |= _rows_of(missing, [best_sections(engine, text, query, plan, others[chosen], context)])
    return [_opening(engine, doc, found[doc]) for doc in docs]


def _rows_of(docs: list[int], known: Sequence[Sections]) -> dict[int, list[list[float]]]:
    wanted = set(docs)
    return {
        doc: some.rows[row].tolist()
        for some in known
        for row, doc in enumerate(some.docs.tolist())
        if doc in wanted
    }


def _opening(engine: Engine, doc: int, rows: list[list[float]]) -> Opening:
    best, section_name = rows[0], engine.section_name
    if not best[SCORE]:
        return Opening(in_content=False)
    heading, anchor = section_name(doc, number := int(best[NUMBER]))
    # A heading such as "Note" has no anchor, and the one before it is nearer than the top of the page.
    before = range(number - 1, 0, -1)[:_MAX_WITHOUT_ANCHOR]
    anchor = anchor or next(filter(None, (section_name(doc, each)[1] for each in before)), "")
    others: dict[str, str] = {}
    for row in rows[1:]:
        if row[SCORE] < _NEARLY_AS_GOOD * best[SCORE] or len(others) == _MORE_SECTIONS:
            break
        if row[COVERED] >= best[COVERED]:
            name, link = section_name(doc, int(row[NUMBER]))
            if link not in ("", anchor) and name != heading and name not in engine.title(doc):
                others.setdefault(name, link)
    return Opening(heading, anchor, _positions(engine, doc, number, best[IN_HEADING]), tuple(others.items()))


def _positions(engine: Engine, doc: int, number: int, in_heading: float) -> tuple[int, int]:
    """A section's range, with its heading if that matches. An empty one runs on: signatures share a text."""
    starts, headings = engine.headings.outline
    rows = headings[starts.item(doc) + max(number - 1, 0) : starts.item(doc + 1)][:2].tolist()
    if not number:
        return 0, rows[0][0] if rows and in_heading < _DEFINES else NO_END
    (first, _, words, _, _), *following = rows
    body, end = first + words, following[0][0] if following else NO_END
    if end <= body or in_heading >= _DEFINES:
        end = min(end if end > body else NO_END, body + _OPENING_WORDS)
    return first if in_heading else body, end
