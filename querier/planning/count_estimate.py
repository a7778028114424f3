"""Hit count by sampling, for the queries too dear to count: a phrase, or most, of common words."""

import numpy as np

from querier.kernels.layout import OPTIONAL, REQUIRED, QueryPlan
from querier.planning.engine import Engine
from querier.planning.planner import Planner
from querier.planning.query import Query

# Looking for a phrase in this many pages takes about 10 ms.
MAX_PAGES_CHECKED = 50_000
_STRETCHES = 256  # of the sample, spread evenly over the index; whole stretches keep most blocks packed
_MIN_IN_SAMPLE = 50  # with fewer the error would pass 15%, and ranking has to check most pages in any case


def estimated_total(engine: Engine, query: Query, plan: QueryPlan) -> int | None:
    """To two digits, from a sample of the pages. None if the results are to be counted."""
    index = engine.index
    if index.pages <= MAX_PAGES_CHECKED or _pages_to_check(query, plan) <= MAX_PAGES_CHECKED:
        return None
    length = MAX_PAGES_CHECKED // 2 // _STRETCHES
    starts = np.linspace(0, index.size - length, _STRETCHES).astype(np.int64)
    sample = (starts[:, None] + np.arange(length)).ravel()
    matches = engine.run(Planner.within(plan, sample), 1, counting=True).total
    return int(float(f"{matches * index.size / len(sample):.2g}")) if matches >= _MIN_IN_SAMPLE else None


def _pages_to_check(query: Query, plan: QueryPlan) -> int:
    """At most how many pages have every word of some phrase, or most words, and every required word."""
    pages = plan.leaves["pages"]
    in_phrases = [pages[mention.terms].min() for mention in query.mentions if len(mention.terms) > 1]
    optional, required = (pages[plan.leaves["role"] == role] for role in (OPTIONAL, REQUIRED))
    if query.takes_most:
        in_phrases.append(optional.sum())
    return int(min(required.min() if len(required) else optional.sum(), max(in_phrases, default=0)))
