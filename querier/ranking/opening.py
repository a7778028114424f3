"""Where a result opens: at its page's best section, with links to the next best."""

from collections.abc import Iterable, Sequence

import numpy as np

from querier.kernels.layout import QueryPlan
from querier.kernels.openings import (
    BEST,
    END,
    FIRST,
    NO_SECTION,
    OPENING_ROW,
    OTHERS,
    UNSCORED,
    place_openings,
)
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.ranking.sections import Sections, best_sections, by_context
from querier.results import Opening

_MORE_SECTIONS = 2
_MAX_WITHOUT_ANCHOR = 4  # headings in a row


def openings(
    engine: Engine, text: str, query: Query, plan: QueryPlan, docs: list[int], known: Sequence[Sections] = ()
) -> list[Opening]:
    """A page that was ranked by `known` sections opens at those."""
    if not len(engine.headings.outline.headings) and engine.content.boilerplate is engine.pages.boilerplate:
        return [Opening()] * len(docs)
    pages, found = np.array(docs, np.int32), np.full((len(docs), OPENING_ROW), UNSCORED, np.int64)

    def place(scored: Iterable[Sections]) -> list[list[int]]:
        for some in scored:
            place_openings(
                engine.headings.outline, some.docs.take(some.order), some.order, some.rows, pages, found
            )
        rows: list[list[int]] = found.tolist()
        return rows

    rows = place(known)
    if missing := [doc for doc, row in zip(docs, rows, strict=True) if row[BEST] == UNSCORED]:
        others = np.array(missing, np.int32)
        rows = place(
            best_sections(engine, text, query, plan, others[chosen], context)
            for context, chosen in by_context(engine, query, others)
        )
    return [_opening(engine, doc, row) for doc, row in zip(docs, rows, strict=True)]


def _opening(engine: Engine, doc: int, row: list[int]) -> Opening:
    if (number := row[BEST]) == NO_SECTION:
        return Opening(in_content=False)
    labels, others = engine.section_labels, {}
    label, before = labels[doc, number], number - 1
    heading, anchor = label.heading, label.anchor
    # A heading such as "Note" has no anchor, and the one before it is nearer than the top of the page.
    while not anchor and before > 0 and number - before <= _MAX_WITHOUT_ANCHOR:
        anchor, before = labels[doc, before].anchor, before - 1
    for other in row[OTHERS + 1 : OTHERS + 1 + row[OTHERS]]:
        name, link = (label := labels[doc, other]).heading, label.anchor
        if link and link != anchor and name != heading and name not in others:
            if name not in engine.page_labels[doc].title:
                others[name] = link
            if len(others) == _MORE_SECTIONS:
                break
    return Opening(heading, anchor, (row[FIRST], row[END]), tuple(others.items()))
