"""Section scoring: a page is as good as its best section, and opens there."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from indexer.codec.postings_reader import TEXT
from indexer.kernels.arrays import Int32s, Int64s
from querier.kernels.layout import Floats, QueryPlan
from querier.kernels.sections import (
    ABOVE,
    COVERED,
    IN_BODY,
    IN_HEADING,
    NUMBER,
    OF_HEADING,
    ROUGH,
    SECTION_ROW,
    TALLY_ROW,
)
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.planning.similarity import default_weight
from querier.ranking.names import NameMatcher

_SECTIONS = 6  # of each page
_MAX_WORDS = 32  # the rarest of a longer query
# Reading a name costs as much as scoring ten pages from positions. It is done for this many of the sections
# whose headings match. The first few sections, and pages, are read in any case: an anchor may still match.
_MOST_READ, _ALWAYS_READ = 20, 3
_LEAST_IN_HEADING = 0.25  # of the query
_UNREAD = 0.5  # of the shares of query and heading that match, in place of a name's score
_SHARES = {IN_HEADING: 0.4, ABOVE: 0.25, IN_BODY: 0.3, OF_HEADING: 0.3}
# A section's score falls with this power of the share of the query that it covers.
_COVERAGE = 2


class Sections(NamedTuple):
    """A row for each page, with its best sections first. A place without a section scores 0."""

    docs: Int32s
    numbers: Int64s  # 0 is the top of the page, and n starts at its nth heading
    scores: Floats
    in_heading: Floats  # the share of the query
    covered: Floats


def section_name(engine: Engine, doc: int, number: int) -> tuple[str, str]:
    """The heading and anchor of a section. The top of a page has neither."""
    if not number:
        return "", ""
    starts, headings = engine.outline
    return engine.index.locate(doc)[0].heading(headings["number"].item(starts.item(doc) + number - 1))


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
    index, outline = engine.index, engine.outline
    rows = np.zeros((len(docs), _SECTIONS, SECTION_ROW))
    tallies = np.empty((int((outline.starts[docs + 1] - outline.starts[docs]).max(initial=0)) + 1, TALLY_ROW))
    known = plan, engine.content, engine.scratch.cursors, outline
    engine.select_sections(
        *known, *_forms(query, plan, index.pages, context), docs, docs.argsort(), tallies, rows
    )
    numbers, in_heading, covered = (
        rows[:, :, NUMBER].astype(np.int64),
        rows[:, :, IN_HEADING],
        rows[:, :, COVERED],
    )
    named = _UNREAD * (in_heading + rows[:, :, OF_HEADING])
    matcher = NameMatcher(text, index.analyzer.stop_words, {query.site_names[n].word for n in context})
    for cell in _worth_reading(rows[:, :, ROUGH].ravel(), in_heading.ravel()):
        doc, number = docs.item(cell // _SECTIONS), numbers.item(cell)
        title, (heading, anchor) = index.title(doc), section_name(engine, doc, number)
        named.flat[cell] = matcher.score(title, heading if number else title, anchor)
    scores = (
        named + sum(rows[:, :, column] * weight for column, weight in _SHARES.items())
    ) * covered**_COVERAGE
    order = np.arange(len(docs))[:, None], np.argsort(-scores, kind="stable")
    return Sections(docs, numbers[order], scores[order], in_heading[order], covered[order])


def _worth_reading(rough: Floats, in_heading: Floats) -> set[int]:
    """Both arguments, and the result, count the pages' sections end to end."""
    cells = rough.nonzero()[0]
    leading = cells[cells % _SECTIONS == 0][:_ALWAYS_READ]
    cells = cells[np.argsort(-rough[cells], kind="stable")]
    headed = cells[in_heading[cells] >= _LEAST_IN_HEADING][:_MOST_READ]
    return {*leading.tolist(), *cells[:_ALWAYS_READ].tolist(), *headed.tolist()}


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
