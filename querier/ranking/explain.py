"""Score explanations, by running parts of the same plan on the same pages."""

from indexer.analysis.languages import readable
from indexer.codec.postings_reader import HEADING, TITLE, URL
from indexer.kernels.arrays import Array
from querier.kernels.layout import ANCHOR, OCCURRENCES, QueryPlan
from querier.planning.planner import Planner
from querier.planning.query import PREFIX, QueryTerm
from querier.ranking.rescorer import WEIGHTS
from querier.ranking.retrieve import Ranking

_FIELD_NAMES = {TITLE: "title:", URL: "url:"}


def explanations(ranking: Ranking, page: slice) -> list[dict[str, float]]:
    """The parts of each page's score: by signal for the default ranker, by term for the others."""
    docs, scoring = ranking.found.docs[page].tolist(), ranking.ranker.scoring
    if scoring == OCCURRENCES:
        return [{"occurrences": score} for score in ranking.found.scores[page].tolist()]
    plan = Planner.within(ranking.plan, docs)

    def scores(part: QueryPlan) -> list[float]:
        found = ranking.engine.unfolded.run(part, len(docs), scoring)
        by_doc = dict(zip(found.docs.tolist(), found.scores.tolist(), strict=True))
        return [by_doc.get(doc, 0.0) for doc in docs]

    if ranking.parts is None:
        weighed = ((number, term) for number, term in enumerate(ranking.query.terms) if term.weight)
        parts = {_name(term): scores(Planner.alone(plan, number)) for number, term in weighed}
        return [
            {name: values[row] for name, values in parts.items() if values[row]} for row in range(len(docs))
        ]
    is_anchor, is_heading = plan.leaves["field"] == ANCHOR, plan.leaves["field"] == HEADING
    parts = {
        "text": scores(_weighing(plan, ~is_anchor & ~is_heading, False)),
        "title": scores(_weighing(plan, False, True)),
        "headings": scores(_weighing(plan, is_heading, False)),
        "anchor text": scores(_weighing(plan, is_anchor, False)),
        **dict(zip(WEIGHTS, ranking.parts[page].T.tolist(), strict=True)),
    }
    explained = [{name: values[row] for name, values in parts.items()} for row in range(len(docs))]
    for doc, score, some in zip(docs, ranking.found.scores[page].tolist(), explained, strict=True):
        if reasons := ranking.reasons.get(doc):
            some[" and ".join(dict.fromkeys(reasons))] = score - sum(some.values())
    return explained


def _weighing(plan: QueryPlan, in_text: Array | bool, in_title: bool) -> QueryPlan:
    leaves = plan.leaves.copy()
    leaves["weight"] *= in_text
    leaves["title_weight"] *= in_title
    return plan._replace(leaves=leaves)


def _name(term: QueryTerm) -> str:
    return _FIELD_NAMES.get(term.field, "") + readable(term.text) + "*" * (term.kind == PREFIX)
