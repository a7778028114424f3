"""Retrieval: parse, match, relax if nothing is found, rescore, and collapse duplicates."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from querier.kernels.layout import Floats, QueryPlan
from querier.language.ast import Or
from querier.language.filters import filters_of
from querier.language.parser import parse
from querier.language.relaxation import is_prose, may_relax, side_by_side
from querier.planning.compiler import PREFIX, Query, compile_query
from querier.planning.count_estimate import estimated_total
from querier.planning.engine import Engine, TopDocs
from querier.planning.priors import Priors
from querier.planning.rewriting import Rewritten, with_lighter_synonyms
from querier.planning.similarity import Ranker
from querier.planning.spellings import Spellings
from querier.ranking.folding import CopyChooser
from querier.ranking.reordering import Reordering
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
    versions: frozenset[int] = frozenset()  # those that the query names
    # As `Reordering` leaves them.
    shown: Mapping[int, int] = field(default_factory=dict)
    reasons: Mapping[int, Sequence[str]] = field(default_factory=dict)


def rank_pages(engine: Engine, request: SearchRequest, counting: bool) -> Ranking | None:
    """None when nothing matches. Raises `QueryError`."""
    text, syntax, analyzer = request.text, request.syntax, engine.index.analyzer
    tree, is_auto = parse(text, syntax, request.strict), request.match is _AUTO
    filters, speller = filters_of(request), _speller(engine, request)
    if (
        is_auto
        and isinstance(tree, Or)
        and not request.strict
        and is_prose(text, syntax, analyzer.stop_words)
    ):
        tree = side_by_side(tree)
    if not tree:
        return None
    tree = (rewritten := engine.rewrite(tree)).tree
    if not (query := compile_query(tree, analyzer, request.match, request.partial, filters, speller)):
        return None
    ranking = _ranked(engine, request, query, rewritten, counting)
    if ranking or not (is_auto and len(query.terms) > 1 and may_relax(text, syntax, analyzer.stop_words)):
        return ranking
    query = compile_query(side_by_side(tree), analyzer, Match.ANY, request.partial, filters, speller)
    if ranking := _ranked(engine, request, query, rewritten, counting) if query else None:
        ranking.relaxed = True
    return ranking


def _speller(engine: Engine, request: SearchRequest) -> Spellings:
    return Spellings(engine, thorough=engine.rankers[request.rank].rescores)


def _ranked(
    engine: Engine, request: SearchRequest, query: Query, rewritten: Rewritten, counting: bool
) -> Ranking | None:
    typed = (
        compile_query(
            rewritten.typed, engine.index.analyzer, _AUTO, request.partial, (), _speller(engine, request)
        )
        if rewritten.typed
        else None
    )
    query = with_lighter_synonyms(query, typed) if typed else query
    ranker, wanted = engine.rankers[request.rank], request.offset + request.limit
    plan, rescores = engine.plan(query, ranker), ranker.rescores and request.limit > 0
    estimate = estimated_total(engine, query, plan) if counting and request.limit else None
    depth = max(wanted, RESCORE_WINDOW) if rescores else wanted
    priors = engine.priors(rewritten.versions) if rescores else None
    found = engine.best(query, plan, depth, ranker.scoring, counting and not estimate, priors)
    if not len(found.docs) and len(engine.index.boilerplate) and len(query.program) > 2:
        # Past [WORD, leaf], the one page that keeps a repeated line may be ruled out, or lack the rest.
        engine, estimate = engine.verbatim, None
        if any(term.kind == PREFIX for term in query.terms):  # its list has the boilerplate taken off already
            plan = engine.plan(query, ranker)
        found = engine.best(query, plan, depth, ranker.scoring, counting, priors)
    if not len(found.docs):
        return None
    ranking = Ranking(engine, query, plan, ranker, found, found.total, versions=rewritten.versions)
    if estimate:
        ranking.estimated = len(found.docs) == depth
        ranking.total = max(estimate, depth) if ranking.estimated else len(found.docs)
    if rescores:
        ranking.found, parts, ranking.titled = rescore(engine, request.text, query, plan, found)
        _reorder(ranking, parts, priors, typed)
    return ranking


def _reorder(ranking: Ranking, parts: Floats, priors: Priors | None, typed: Query | None) -> None:
    engine = ranking.engine
    order = Reordering(engine, ranking.found, parts)
    if priors:
        order.weigh(priors)
    if typed:
        order.lift(engine.plan(typed, ranking.ranker))
    if engine.relatives.exist:
        order.fold(_folding(ranking))
    ranking.found, ranking.parts, ranking.shown, ranking.reasons = (
        order.found,
        order.parts,
        order.shown,
        order.reasons,
    )
    ranking.total += order.unfolded


def _folding(ranking: Ranking) -> CopyChooser:
    return CopyChooser(
        ranking.engine, ranking.query, ranking.plan, ranking.versions, ranking.titled, ranking.ranker.rescores
    )


def shown_as(ranking: Ranking, page: slice) -> tuple[list[int], list[float]]:
    """Pages and scores. Copies rank as their best page, and show the one that `CopyChooser` prefers."""
    docs, scores = ranking.found.docs[page].tolist(), ranking.found.scores[page].tolist()
    groups, shown = ranking.engine.groups, ranking.shown
    if open_groups := [doc for doc in docs if groups[doc] >= 0 and doc not in shown]:
        shown = {**shown, **{doc: some[0] for doc, some in _folding(ranking).shown(open_groups).items()}}
    return [shown.get(doc, doc) for doc in docs] if shown else docs, scores
