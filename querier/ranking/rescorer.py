"""Rescoring of the best pages, with signals too dear to work out for every match.

Every signal only adds, so the pages looked at stay ahead of the rest, and paging never repeats or skips one.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from indexer import IndexReader
from indexer.codec.postings_reader import HEADING, TEXT
from indexer.kernels.arrays import Array, Int32s
from querier.kernels.features import SIGNALS, TITLE_START, add_signals
from querier.kernels.layout import OPTIONAL, Floats, QueryPlan
from querier.kernels.section_scores import ALWAYS_READ
from querier.kernels.sections import SCORE
from querier.planning.engine import Engine, TopDocs
from querier.planning.planner import Planner
from querier.planning.query import Query
from querier.ranking import rocchio
from querier.ranking.sections import Sections, best_sections, by_context

# The first pass cannot tell whether words meet in one section, so for many words it hands on more pages.
_WINDOW, _WIDE_WINDOW, _FEW_WORDS = 50, 150, 3

#: What each signal can add at most, as a share of what the query's words can score in the text. Feedback is
#: a share of the best score. Round numbers, checked on the collections and pages of benchmarks/relevance.py.
WEIGHTS = {
    **dict(zip(SIGNALS, (0.1, 0.15, 0.2, 0.15, 0.1, 0.05, 0.3), strict=True)),
    "exact title": 1.0,
    "section": 1.0,
    "site name": 3.0,
    "feedback": 2.0,
}
_WEIGHTS = np.array(list(WEIGHTS.values()))
_EXACT_TITLE, _SECTION, _SITE_NAME, _FEEDBACK = range(len(SIGNALS), len(WEIGHTS))
_TOPIC_WORDS = 4
# What follows a page's own name in its title: "Map (Java SE 17)", "Pricing | Acme", "git: A tour".
_AFTER_NAME = re.compile(r"\s[^\w\s]|:\s")


class Rescored(NamedTuple):
    found: TopDocs
    parts: Floats  # a row for each page, a column for each of WEIGHTS
    titled: set[int]  # the pages whose title is the query
    sections: list[Sections]


def rescore_window(engine: Engine, query: Query) -> int:
    is_long = query.takes_most or len(query.mentions) > _FEW_WORDS
    return _WIDE_WINDOW if is_long and engine.index.average_lengths[HEADING] else _WINDOW


def rescore(
    engine: Engine, text: str, query: Query, plan: QueryPlan, found: TopDocs, feedback: float | None = None
) -> Rescored:
    """Reorder what the solver found, which is at least a window of pages unless fewer match."""
    index, titled = engine.index, _titled(engine.index, text)
    if query.site_names:
        titled |= _titled(index, _without_names(text, query, query.site_names))
    window = rescore_window(engine, query)
    docs, scores, depth = found.docs, found.scores, min(window, len(found.docs))
    if titled and not titled.issubset(docs[:ALWAYS_READ].tolist()):
        docs, scores, depth = _with_titled(engine, plan, found, titled, window)
    parts, sections = np.zeros((len(docs), len(WEIGHTS))), []
    for context, rows in by_context(engine, query, docs[:depth]):
        sections.append(best_sections(engine, text, query, plan, docs[rows], context))
        parts[rows] = _signals(engine, text, query, plan, sections[-1], context, titled)
    add_signals(parts, _WEIGHTS, scores := scores.copy())
    order = np.lexsort((index.order.take(docs), -scores))
    if depth > 1 and len(query.terms) >= _TOPIC_WORDS and _describes_a_topic(query):
        best = order[order < depth][: rocchio.PAGES]
        resemblance = rocchio.resemblance(index, docs[best], scores[best])
        weight = WEIGHTS["feedback"] if feedback is None else feedback
        parts[best, _FEEDBACK] = weight * scores.max() * resemblance
        scores += parts[:, _FEEDBACK]
        order = np.lexsort((index.order[docs], -scores))
    return Rescored(
        TopDocs(docs.take(order), scores.take(order), found.total), parts.take(order, 0), titled, sections
    )


def _signals(
    engine: Engine,
    text: str,
    query: Query,
    plan: QueryPlan,
    sections: Sections,
    context: Collection[int],
    titled: set[int],
) -> Floats:
    """The terms of `context` name these pages' site. They lift all alike, and the other words rank them."""
    index, docs, signals = engine.index, sections.docs, np.zeros((len(sections.docs), len(WEIGHTS)))
    weights = plan.leaves["weight"][: len(query.terms)].tolist()
    weight = sum([each for term, each in enumerate(weights) if term not in context]) or 1.0
    known = plan, engine.pages, engine.scratch.cursors, index.pagerank, index.url_depths
    engine.extract_features(*known, _words(query, context), weight, docs, sections.order, signals)
    if titled:
        signals[:, _EXACT_TITLE] = [weight * (doc in titled) for doc in docs.tolist()]
    name = (_without_names(text, query, context) if context else text).strip('" ').lower()
    for row in signals[:, TITLE_START].nonzero()[0].tolist():
        title = engine.page_labels[docs.item(row)].title.lower()
        if not (title.startswith(name) and _AFTER_NAME.match(title, len(name))):
            signals[row, TITLE_START] = 0.0
    signals[:, _SECTION] = weight * sections.rows[:, 0, SCORE]
    if context:
        signals[:, _SITE_NAME] = sum([weights[term] for term in context])
    return signals


def _without_names(text: str, query: Query, context: Collection[int]) -> str:
    names = {query.site_names[term].word for term in context}
    return " ".join([word for word in text.split() if word.lower() not in names]) if names else text


def _describes_a_topic(query: Query) -> bool:
    """Feedback helps a long query of whose words a page needs only some."""
    weighed = [
        term for number, term in enumerate(query.terms) if term.weight >= 1 and number not in query.site_names
    ]
    return sum([query.takes_most or term.role == OPTIONAL for term in weighed]) >= _TOPIC_WORDS


def _words(query: Query, context: Collection[int]) -> Int32s:
    """Each word's term and position, as if those of `context` had not been typed."""
    rows, skipped = [], 0
    for numbers, position in query.mentions:
        skipped += numbers[0] in context
        for offset, number in enumerate(numbers):
            if query.terms[number].weight and query.terms[number].field == TEXT and number not in context:
                rows.append((number, position + offset - skipped))
    return np.array(rows, np.int32).reshape(-1, 2)


def _titled(index: IndexReader, text: str) -> set[int]:
    words = [token.word for piece in text.split() for token in index.analyzer.tokens(piece)]
    return set(index.titled_words(words).tolist())


def _with_titled(
    engine: Engine, plan: QueryPlan, found: TopDocs, titled: set[int], window: int
) -> tuple[Int32s, Floats, int]:
    """Put first, where names are read, the matching pages whose title is the query. Their duplicates go."""

    def groups(docs: Int32s) -> Array:
        return np.where(engine.index.groups[docs] < 0, docs, engine.index.groups[docs])

    first = engine.run(Planner.within(plan, list(titled)), window)
    others = ~np.isin(groups(found.docs), groups(first.docs))
    docs, scores = np.append(first.docs, found.docs[others]), np.append(first.scores, found.scores[others])
    return docs, scores, len(first.docs) + int(others[:window].sum())
