"""Where a result opens: at its page's best section, with links to the next best."""

from collections.abc import Sequence

import numpy as np

from querier.kernels.layout import QueryPlan
from querier.kernels.positions import NO_END
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.ranking.sections import Sections, best_sections, by_context, section_name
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
    if not len(engine.outline.headings) and engine.content.boilerplate is engine.pages.boilerplate:
        return [Opening()] * len(docs)
    rows = {doc: (some, row) for some in known for row, doc in enumerate(some.docs.tolist())}
    if len(others := np.array([doc for doc in docs if doc not in rows], np.int32)):
        for context, chosen in by_context(engine, query, others):
            some = best_sections(engine, text, query, plan, others[chosen], context)
            rows |= {doc: (some, row) for row, doc in enumerate(some.docs.tolist())}
    return [
        _opening(engine, *[column[row].tolist() for column in some])
        for some, row in map(rows.__getitem__, docs)
    ]


def _opening(
    engine: Engine,
    doc: int,
    numbers: list[int],
    scores: list[float],
    in_heading: list[float],
    covered: list[float],
) -> Opening:
    if not scores[0]:
        return Opening(in_content=False)
    heading, anchor = section_name(engine, doc, numbers[0])
    # A heading such as "Note" has no anchor, and the one before it is nearer than the top of the page.
    before = range(numbers[0] - 1, 0, -1)[:_MAX_WITHOUT_ANCHOR]
    anchor = anchor or next(filter(None, (section_name(engine, doc, number)[1] for number in before)), "")
    others: dict[str, str] = {}
    for number, score, share in zip(numbers[1:], scores[1:], covered[1:], strict=True):
        if score >= _NEARLY_AS_GOOD * scores[0] and share >= covered[0]:
            name, link = section_name(engine, doc, number)
            if link not in ("", anchor) and name != heading and name not in engine.index.title(doc):
                others.setdefault(name, link)
    positions = _positions(engine, doc, numbers[0], in_heading[0])
    return Opening(heading, anchor, positions, tuple(others.items())[:_MORE_SECTIONS])


def _positions(engine: Engine, doc: int, number: int, in_heading: float) -> tuple[int, int]:
    """A section's range, with its heading if that matches. An empty one runs on: signatures share a text."""
    starts, headings = engine.outline
    rows = headings[starts.item(doc) + max(number - 1, 0) : starts.item(doc + 1)][:2].tolist()
    if not number:
        return 0, rows[0][0] if rows and in_heading < _DEFINES else NO_END
    (first, _, words, _, _), *following = rows
    body, end = first + words, following[0][0] if following else NO_END
    if end <= body or in_heading >= _DEFINES:
        end = min(end if end > body else NO_END, body + _OPENING_WORDS)
    return first if in_heading else body, end
