"""Section scoring: a page is as good as its best section, and opens there."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from indexer.codec.postings_reader import TEXT
from indexer.kernels.arrays import Int32s, Int64s
from querier.kernels.layout import Floats, QueryPlan
from querier.kernels.section_scores import MAX_CELLS, score_sections, worth_reading
from querier.kernels.sections import NUMBER, SECTION_ROW, TALLY_ROW
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.planning.similarity import default_weight
from querier.ranking.names import NameMatcher

_SECTIONS = 6  # of each page
_NO_CELLS = np.full(MAX_CELLS, -1, np.int64)
_MAX_WORDS = 32  # the rarest of a longer query


class Sections(NamedTuple):
    docs: Int32s
    rows: Floats  # for each page its best sections' rows, the best first; a place without one scores 0


def by_context(engine: Engine, query: Query, docs: Int32s) -> list[tuple[Collection[int], slice | list[int]]]:
    """Each set of terms that name some of these pages' site, and the rows of those pages."""
    if not query.site_names:
        return [((), slice(len(docs)))]
    rows: dict[Collection[int], list[int]] = {}
    for row, site in enumerate(engine.index.sites[docs].tolist()):
        context = tuple([term for term, name in query.site_names.items() if site in name.sites])
        rows.setdefault(context, []).append(row)
    return list(rows.items())


def best_sections(
    engine: Engine, text: str, query: Query, plan: QueryPlan, docs: Int32s, context: Collection[int]
) -> Sections:
    """`context` has the terms that name these pages' site."""
    index, outline = engine.index, engine.headings.outline
    rows = np.zeros((len(docs), _SECTIONS, SECTION_ROW))
    tallies = np.empty(
        ((outline.starts.take(docs + 1) - outline.starts.take(docs)).max(initial=0) + 1, TALLY_ROW)
    )
    known = plan, engine.content, engine.scratch.cursors, outline
    engine.select_sections(
        *known, *_forms(query, plan, index.pages, context), docs, docs.argsort(), tallies, rows
    )
    cells, chosen = rows.reshape(-1, SECTION_ROW), _NO_CELLS.copy()
    worth_reading(cells, _SECTIONS, chosen)
    named = np.full(len(cells), -1.0)
    matcher = NameMatcher(text, index.analyzer.stop_words, {query.site_names[n].word for n in context})
    for cell in set(chosen.tolist()) - {-1}:
        doc, number = docs.item(cell // _SECTIONS), int(cells.item(cell, NUMBER))
        title, (heading, anchor) = engine.title(doc), engine.section_name(doc, number)
        named[cell] = matcher.score(title, heading if number else title, anchor)
    score_sections(cells, _SECTIONS, named)
    return Sections(docs, rows)


def _forms(
    query: Query, plan: QueryPlan, pages: int, context: Collection[int]
) -> tuple[Int32s, Int64s, Floats]:
    """The words and phrases as the kernel takes them. Those at one position are forms of the first."""
    pages_with, by_position, seen = plan.leaves["pages"].tolist(), dict[int, list[list[int]]](), set()
    for terms, position in (*query.mentions, *query.respellings):
        first = query.terms[terms[0]]
        counts = first.field == TEXT and (len(terms) > 1 or (first.weight and terms[0] not in context))
        if counts and tuple(terms) not in seen and all(pages_with[term] for term in terms):
            seen.add(tuple(terms))
            by_position.setdefault(position, []).append(terms)

    def weight_of(term: int) -> float:
        return default_weight(max(query.terms[term].weight, 1.0), pages_with[term], pages)

    weighed = [(sum(map(weight_of, forms[0])), forms) for forms in by_position.values()]
    leaves, rows, weights = list[int](), [], []
    for weight, forms in sorted(weighed, reverse=True)[:_MAX_WORDS]:
        for terms in forms:
            chars = sum(len(query.terms[term].text) + 1 for term in terms)
            rows.append((len(leaves), len(leaves) + len(terms), chars, terms is forms[-1]))
            weights.append(weight * (terms is forms[-1]))
            leaves += terms
    return (
        np.array(leaves, np.int32),
        np.array(rows, np.int64).reshape(-1, 4),
        np.array(weights) / (sum(weights) or 1),
    )
