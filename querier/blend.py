"""The default ranker's second look at the best pages, with signals too dear to work out for every match.

Every signal only adds, so the pages looked at stay ahead of the rest and paging never repeats or skips one.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array, Int32s
from indexer.postings import TEXT
from querier.compiler import Query
from querier.engine import Engine, Found
from querier.planner import Planner
from querier.signals import SIGNALS, measure
from querier.tables import Floats, Plan

DEPTH = 50

#: Shares of the weight of the query's words.
WEIGHTS = {
    "headings": 0.15,
    "description": 0.1,
    "url": 0.15,
    "in order": 0.2,
    "close together": 0.15,
    "exact title": 1.0,
    "links": 0.1,
    "short url": 0.05,
    "feedback": 0.0,
}
_WEIGHTS = np.array(list(WEIGHTS.values()))
_EXACT_TITLE, _LINKS, _SHORT_URL, _FEEDBACK = range(len(SIGNALS), len(WEIGHTS))


class Blended(NamedTuple):
    found: Found
    parts: Floats  # a row for each page, a column for each of WEIGHTS
    titled: list[int]  # the pages whose title is the query


def blend(engine: Engine, text: str, query: Query, plan: Plan, found: Found) -> Blended:
    """Reorder what the solver found, which is at least DEPTH pages unless fewer match."""
    index, titled = engine.index, engine.index.titled(text).tolist()
    docs, scores, depth = found.docs, found.scores, min(DEPTH, len(found.docs))
    if titled and not set(titled) <= set(docs[:depth].tolist()):
        docs, scores, depth = _with_titled(engine, plan, found, titled)
    parts, head = np.zeros((len(docs), len(WEIGHTS))), docs[:depth]
    words = [
        (term, position + offset)
        for terms, position in query.mentions
        for offset, term in enumerate(terms)
        if query.terms[term].weight and query.terms[term].field == TEXT
    ]
    if words:
        measure(plan, engine.pages, engine.room.cursors, np.array(words, np.int32), head, parts)
    weight = sum(plan.leaves["weight"][: len(query.terms)].tolist()) or 1.0
    if titled:
        parts[:depth, _EXACT_TITLE] = [weight * (doc in titled) for doc in head.tolist()]
    pagerank = index.pagerank[head]
    parts[:depth, _LINKS] = pagerank / (pagerank + 3) * weight
    parts[:depth, _SHORT_URL] = weight / (index.url_depths[head] + 1.0)
    parts *= _WEIGHTS
    scores = scores + parts.sum(axis=1)
    order = np.lexsort((index.order[docs], -scores))
    return Blended(Found(docs[order], scores[order], found.total), parts[order], titled)


def _with_titled(engine: Engine, plan: Plan, found: Found, titled: list[int]) -> tuple[Int32s, Floats, int]:
    """Bring in the matching pages whose title is the query, in place of their duplicates."""

    def groups(docs: Int32s) -> Array:
        return np.where(engine.index.groups[docs] < 0, docs, engine.index.groups[docs])

    first = engine.run(Planner.within(plan, np.array(titled)), DEPTH)
    others = ~np.isin(groups(found.docs), groups(first.docs))
    docs, scores = np.append(first.docs, found.docs[others]), np.append(first.scores, found.scores[others])
    return docs, scores, len(first.docs) + int(others[:DEPTH].sum())
