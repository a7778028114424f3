"""Section scoring: a page is as good as its best section, and opens there."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from indexer.codec.postings_reader import TEXT
from indexer.kernels.arrays import Int32s, Int64s
from querier.kernels.layout import Floats, QueryPlan
from querier.kernels.section_scores import MAX_CELLS, PER_PAGE, score_sections, worth_reading
from querier.kernels.sections import SECTION_ROW
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.planning.similarity import default_weight
from querier.ranking.names import NameMatcher, SectionWords

_MAX_WORDS = 32  # the rarest of a longer query


class Sections(NamedTuple):
    docs: Int32s
    rows: Floats  # for each page its best sections' rows, the best first; a place without one scores 0
    order: Int64s  # what sorts `docs`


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
    index, order, rows = engine.index, docs.argsort(), np.zeros((len(docs), PER_PAGE, SECTION_ROW))
    known = plan, engine.content, engine.scratch.cursors, engine.headings.outline
    forms = _forms(query, plan, index.pages, context)
    engine.select_sections(*known, *forms, docs, order, engine.scratch.tallies, rows)
    cells, chosen = rows.reshape(-1, SECTION_ROW), np.empty((3, MAX_CELLS), np.int64)
    count = worth_reading(cells, docs, chosen)
    matcher = NameMatcher(text, index.analyzer.stop_words, {query.site_names[n].word for n in context})
    names = []
    for section in zip(*chosen[1:, :count].tolist(), strict=True):
        if not (label := engine.section_labels[section]).words:
            title = engine.page_labels[section[0]].title
            label.words = SectionWords(title, label.heading if section[1] else title, label.anchor)
        names.append(matcher.score(label.words))
    score_sections(cells, chosen, np.array(names))
    return Sections(docs, rows, order)


def _forms(
    query: Query, plan: QueryPlan, pages: int, context: Collection[int]
) -> tuple[Int32s, Int64s, Floats]:
    """The words and phrases as the kernel takes them. Those at one position are forms of the first."""
    pages_with, seen = plan.leaves["pages"].tolist(), set()
    by_position: dict[int, tuple[float, list[list[int]]]] = {}  # the word's weight, and its forms
    for terms, position in (*query.mentions, *query.respellings):
        first = query.terms[terms[0]]
        counts = first.field == TEXT and (len(terms) > 1 or (first.weight and terms[0] not in context))
        if not counts or (key := tuple(terms)) in seen or not all(map(pages_with.__getitem__, terms)):
            continue
        seen.add(key)
        if position not in by_position:
            weight = 0.0
            for term in terms:
                weight += default_weight(max(query.terms[term].weight, 1.0), pages_with[term], pages)
            by_position[position] = weight, []
        by_position[position][1].append(terms)
    words = sorted(by_position.values(), reverse=True)[:_MAX_WORDS]
    leaves: list[int] = []
    rows, total = [], 0.0
    for weight, forms in words:
        total += weight
        for terms in forms:
            chars = len(terms)
            for term in terms:
                chars += len(query.terms[term].text)
            rows.append((len(leaves), len(leaves) + len(terms), chars, terms is forms[-1]))
            leaves += terms
    shares = np.array([weight / total for weight, _ in words])
    return np.array(leaves, np.int32), np.array(rows, np.int64).reshape(-1, 4), shares
