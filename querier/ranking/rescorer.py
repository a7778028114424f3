"""Rescoring of the best 50, with signals too dear to work out for every match.

Every signal only adds, so the pages looked at stay ahead of the rest, and paging never repeats or skips one.
"""

import re
from typing import NamedTuple

import numpy as np

from indexer import IndexReader
from indexer.codec.postings_reader import TEXT
from indexer.kernels.arrays import Array, Int32s
from querier.kernels.features import SIGNALS, TITLE_START
from querier.kernels.layout import OPTIONAL, Floats, QueryPlan
from querier.planning.compiler import Query
from querier.planning.engine import Engine, TopDocs
from querier.planning.planner import Planner
from querier.ranking import rocchio

RESCORE_WINDOW = 50

#: What each signal can add at most, as a share of what the query's words can score in the text. Feedback is
#: a share of the best score. Round numbers, checked on the collections and pages of benchmarks/relevance.py.
WEIGHTS = {
    **dict(zip(SIGNALS, (0.15, 0.1, 0.15, 0.2, 0.15, 0.1, 0.05, 0.3), strict=True)),
    "exact title": 1.0,
    "feedback": 1.0,
}
_WEIGHTS = np.array(list(WEIGHTS.values()))
_EXACT_TITLE, _FEEDBACK = range(len(SIGNALS), len(WEIGHTS))
_TOPIC_WORDS = 4
# What follows a page's own name in its title: "Map (Java SE 17)", "Pricing | Acme", "git: A tour".
_AFTER_NAME = re.compile(r"\s[^\w\s]|:\s")


class Rescored(NamedTuple):
    found: TopDocs
    parts: Floats  # a row for each page, a column for each of WEIGHTS
    titled: set[int]  # the pages whose title is the query


def rescore(engine: Engine, text: str, query: Query, plan: QueryPlan, found: TopDocs) -> Rescored:
    """Reorder what the solver found, which is at least RESCORE_WINDOW pages unless fewer match."""
    index, titled = engine.index, _titled(engine.index, text)
    docs, scores, depth = found.docs, found.scores, min(RESCORE_WINDOW, len(found.docs))
    if titled and not titled.issubset(docs[:depth].tolist()):
        docs, scores, depth = _with_titled(engine, plan, found, titled)
    parts, head = np.zeros((len(docs), len(WEIGHTS))), docs[:depth]
    weight = sum(plan.leaves["weight"][: len(query.terms)].tolist()) or 1.0
    known = plan, engine.pages, engine.scratch.cursors, index.pagerank, index.url_depths
    engine.extract_features(*known, _words(query), weight, head, head.argsort(), parts)
    if titled:
        parts[:depth, _EXACT_TITLE] = [weight * (doc in titled) for doc in head.tolist()]
    name = text.strip('" ').lower()
    for row in parts[:, TITLE_START].nonzero()[0].tolist():
        title = index.title(docs.item(row)).lower()
        if not (title.startswith(name) and _AFTER_NAME.match(title, len(name))):
            parts[row, TITLE_START] = 0.0
    parts *= _WEIGHTS
    scores = scores + parts.sum(axis=1)
    order = np.lexsort((index.order[docs], -scores))
    if depth > 1 and _describes_a_topic(query):
        best = order[order < depth][: rocchio.PAGES]
        resemblance = rocchio.resemblance(index, docs[best], scores[best])
        parts[best, _FEEDBACK] = _WEIGHTS[_FEEDBACK] * scores.max() * resemblance
        scores += parts[:, _FEEDBACK]
        order = np.lexsort((index.order[docs], -scores))
    return Rescored(TopDocs(docs[order], scores[order], found.total), parts[order], titled)


def _describes_a_topic(query: Query) -> bool:
    """Feedback helps a long query of whose words a page needs only some."""
    return sum([term.role == OPTIONAL and term.weight >= 1 for term in query.terms]) >= _TOPIC_WORDS


def _words(query: Query) -> Int32s:
    rows = [
        (number, position + offset)
        for numbers, position in query.mentions
        for offset, number in enumerate(numbers)
        if query.terms[number].weight and query.terms[number].field == TEXT
    ]
    return np.array(rows, np.int32).reshape(-1, 2)


def _titled(index: IndexReader, text: str) -> set[int]:
    words = [token.word for piece in text.split() for token in index.analyzer.tokens(piece)]
    return set(index.titled_words(words).tolist())


def _with_titled(
    engine: Engine, plan: QueryPlan, found: TopDocs, titled: set[int]
) -> tuple[Int32s, Floats, int]:
    """Bring in the matching pages whose title is the query, in place of their duplicates."""

    def groups(docs: Int32s) -> Array:
        return np.where(engine.index.groups[docs] < 0, docs, engine.index.groups[docs])

    first = engine.run(Planner.within(plan, list(titled)), RESCORE_WINDOW)
    others = ~np.isin(groups(found.docs), groups(first.docs))
    docs, scores = np.append(first.docs, found.docs[others]), np.append(first.scores, found.scores[others])
    return docs, scores, len(first.docs) + int(others[:RESCORE_WINDOW].sum())
