"""Takes scores apart, by running the same plan on the same pages with some of its weights at zero."""

import numpy as np

from indexer.arrays import Array
from indexer.postings import TITLE, URL
from querier.blend import WEIGHTS
from querier.compiler import PREFIX, Term
from querier.engine import Engine
from querier.planner import Planner
from querier.ranking import Ranking
from querier.tables import ANCHOR, OCCURRENCES

_FIELD_NAMES = {TITLE: "title:", URL: "url:"}


def explanations(engine: Engine, ranking: Ranking, page: slice) -> list[dict[str, float]]:
    """The parts of each page's score: by signal for the default ranker, by term for the others."""
    query, ranker, docs = ranking.query, ranking.ranker, ranking.found.docs[page]
    plan = Planner.within(ranking.plan, docs.tolist())
    leaves, numbers = plan.leaves, np.arange(len(plan.leaves))

    def scores(in_text: Array | bool, in_title: Array | bool) -> list[float]:
        kept = leaves.copy()
        kept["weight"] *= in_text
        kept["title_weight"] *= in_title
        found = engine.run(plan._replace(leaves=kept), len(docs), ranker.finish)
        by_doc = dict(zip(found.docs.tolist(), found.scores.tolist(), strict=True))
        return [by_doc[doc] for doc in docs.tolist()]

    if ranker.finish == OCCURRENCES:
        parts = {"occurrences": scores(True, True)}
    elif ranking.parts is not None:
        is_anchor = leaves["field"] == ANCHOR
        parts = {
            "text": scores(~is_anchor, False),
            "title": scores(False, True),
            "anchor text": scores(is_anchor, False),
            **dict(zip(WEIGHTS, ranking.parts[page].T.tolist(), strict=True)),
        }
    else:
        weighed = ((number, term) for number, term in enumerate(query.terms) if term.weight)
        parts = {_name(term): scores(numbers == number, numbers == number) for number, term in weighed}
    return [{name: values[row] for name, values in parts.items()} for row in range(len(docs))]


def _name(term: Term) -> str:
    return _FIELD_NAMES.get(term.field, "") + term.text + "*" * (term.kind == PREFIX)
