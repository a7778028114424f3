"""Retrieval: parse, match, relax if nothing is found, rescore, and collapse duplicates."""

from collections.abc import Set
from dataclasses import dataclass

from querier.kernels.layout import Floats, QueryPlan
from querier.language.ast import Or
from querier.language.filters import filters_of
from querier.language.parser import parse
from querier.language.relaxation import is_prose, may_relax, side_by_side
from querier.planning.compiler import PREFIX, Query, compile_query
from querier.planning.count_estimate import estimated_total
from querier.planning.engine import Engine, TopDocs
from querier.planning.planner import Planner
from querier.planning.similarity import Ranker
from querier.ranking.rescorer import RESCORE_WINDOW, rescore
from querier.request import Match, SearchRequest

_AUTO = Match.AUTO  # looking it up in its class is slow


@dataclass(slots=True)
class Ranking:
    """At least the pages asked for, and how they were found."""

    engine: Engine
    query: Query
    plan: QueryPlan
    ranker: Ranker
    found: TopDocs
    total: int
    relaxed: bool = False
    estimated: bool = False
    parts: Floats | None = None  # of the rescorer
    titled: Set[int] = frozenset()


def rank_pages(engine: Engine, request: SearchRequest, counting: bool) -> Ranking | None:
    """None when nothing matches. Raises `QueryError`."""
    text, syntax, analyzer = request.text, request.syntax, engine.index.analyzer
    tree, is_auto = parse(text, syntax, request.strict), request.match is _AUTO
    filters = filters_of(request)
    if (
        is_auto
        and isinstance(tree, Or)
        and not request.strict
        and is_prose(text, syntax, analyzer.stop_words)
    ):
        tree = side_by_side(tree)
    if not (tree and (query := compile_query(tree, analyzer, request.match, request.partial, filters))):
        return None
    ranking = _ranked(engine, request, query, counting)
    if ranking or not (is_auto and len(query.terms) > 1 and may_relax(text, syntax, analyzer.stop_words)):
        return ranking
    query = compile_query(side_by_side(tree), analyzer, Match.ANY, request.partial, filters)
    if ranking := _ranked(engine, request, query, counting) if query else None:
        ranking.relaxed = True
    return ranking


def _ranked(engine: Engine, request: SearchRequest, query: Query, counting: bool) -> Ranking | None:
    ranker, wanted = engine.rankers[request.rank], request.offset + request.limit
    plan, rescores = engine.plan(query, ranker), ranker.rescores and request.limit > 0
    estimate = estimated_total(engine, query, plan) if counting and request.limit else None
    depth = max(wanted, RESCORE_WINDOW) if rescores else wanted
    found = engine.best(query, plan, depth, ranker.scoring, counting and not estimate)
    if not len(found.docs) and len(engine.index.boilerplate) and len(query.program) > 2:
        # Past [WORD, leaf], the one page that keeps a repeated line may be ruled out, or lack the rest.
        engine, estimate = engine.verbatim, None
        if any(term.kind == PREFIX for term in query.terms):  # its list has the boilerplate taken off already
            plan = engine.plan(query, ranker)
        found = engine.best(query, plan, depth, ranker.scoring, counting)
    if not len(found.docs):
        return None
    ranking = Ranking(engine, query, plan, ranker, found, found.total)
    if estimate:
        ranking.estimated = len(found.docs) == depth
        ranking.total = max(estimate, depth) if ranking.estimated else len(found.docs)
    if rescores:
        ranking.found, ranking.parts, ranking.titled = rescore(engine, request.text, query, plan, found)
    return ranking


def shown_as(ranking: Ranking, page: slice) -> tuple[list[int], list[float]]:
    """Pages and scores. Duplicates rank as their best page, and show their leader if that matches too."""
    docs, scores = ranking.found.docs[page].tolist(), ranking.found.scores[page].tolist()
    engine, titled = ranking.engine, ranking.titled
    groups = engine.groups
    leaders = {
        doc: groups[doc]
        for doc in docs
        if 0 <= groups[doc] != doc and (doc not in titled or groups[doc] in titled)
    }
    if not leaders:
        return docs, scores
    matching = set(
        engine.run(Planner.within(ranking.plan, list(leaders.values())), len(leaders)).docs.tolist()
    )
    return [leaders[doc] if leaders.get(doc) in matching else doc for doc in docs], scores
