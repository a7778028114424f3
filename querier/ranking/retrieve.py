"""Retrieval: parse, match, relax if nothing is found, rescore, and collapse duplicates."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from querier.kernels.layout import Floats, QueryPlan
from querier.language.ast import Node, Or
from querier.language.filters import Filter, filters_of
from querier.language.parser import parse
from querier.language.relaxation import is_prose, may_relax, side_by_side, words_of_a_long_query
from querier.planning.compiler import compile_query
from querier.planning.count_estimate import estimated_total
from querier.planning.engine import Engine, TopDocs
from querier.planning.most_words import with_most_words
from querier.planning.priors import Priors
from querier.planning.query import PREFIX, Query
from querier.planning.rewriting import Rewritten, with_lighter_synonyms
from querier.planning.similarity import Ranker
from querier.planning.spellings import Spellings
from querier.ranking.folding import CopyChooser
from querier.ranking.reordering import Reordering
from querier.ranking.rescorer import rescore, rescore_window
from querier.ranking.sections import Sections
from querier.request import MAX_RESULTS, Match, SearchRequest

_AUTO = Match.AUTO  # looking it up in its class is slow
#: If fewer pages than this have most of a long query's words, one word fewer will do.
FEW_PAGES = 30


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
    with_all: int | None = None
    parts: Floats | None = None  # of the rescorer
    titled: Set[int] = frozenset()
    sections: Sequence[Sections] = ()
    versions: frozenset[int] = frozenset()  # those that the query names
    # As `Reordering` leaves them.
    shown: Mapping[int, int] = field(default_factory=dict)
    reasons: Mapping[int, Sequence[str]] = field(default_factory=dict)


def rank_pages(
    engine: Engine, request: SearchRequest, counting: bool, feedback: float | None = None
) -> Ranking | None:
    """None when nothing matches. `feedback` replaces the weight of that signal. Raises `QueryError`."""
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
    if not tree:
        return None
    rewritten = engine.rewrite(tree)
    if not (query := _compiled(engine, request, rewritten.tree, request.match, filters)):
        return None
    is_open_to_most = is_auto and not request.partial
    least = words_of_a_long_query(text, tree, syntax, analyzer.stop_words) if is_open_to_most else None
    is_long = least is not None and with_most_words(query, least) is not None
    if is_long:
        ranking = _ranked_by_most(engine, request, query, rewritten, counting, feedback)
    else:
        ranking = _ranked(engine, request, query, rewritten, counting, feedback)
    if ranking or not (
        is_long or (is_auto and len(query.terms) > 1 and may_relax(text, syntax, analyzer.stop_words))
    ):
        return ranking
    query = _compiled(engine, request, side_by_side(rewritten.tree), Match.ANY, filters)
    if ranking := _ranked(engine, request, query, rewritten, counting, feedback) if query else None:
        ranking.relaxed = True
    return ranking


def _compiled(
    engine: Engine, request: SearchRequest, tree: Node, match: Match, filters: Sequence[Filter] = ()
) -> Query | None:
    is_default = engine.rankers[request.rank].rescores
    speller = Spellings(engine, thorough=is_default)
    query = compile_query(tree, engine.index.analyzer, match, request.partial, filters, speller)
    # The classic rankers have no place in their formulas for a site's name.
    takes_names = is_default and request.match is _AUTO
    return engine.site_names.in_query(tree, query) if query and takes_names else query


def _ranked_by_most(
    engine: Engine,
    request: SearchRequest,
    every: Query,
    rewritten: Rewritten,
    counting: bool,
    feedback: float | None,
) -> Ranking | None:
    """The pages with most of the words, if any page has them all. Filter options have no say in the rules."""
    ranker = engine.rankers[request.rank]

    def count(query: Query | None, most: int = MAX_RESULTS) -> int:
        return engine.total(engine.plan(query, ranker), most) if query else 0

    with_all = count(every)
    unfiltered = _compiled(engine, request, rewritten.tree, _AUTO) if filters_of(request) else every
    if not unfiltered or not (with_all or (unfiltered is not every and count(unfiltered, 1))):
        return None
    is_few = with_all < FEW_PAGES and count(with_most_words(unfiltered), FEW_PAGES) < FEW_PAGES
    most = with_most_words(every, spared=is_few)
    if ranking := _ranked(engine, request, most, rewritten, counting, feedback) if most else None:
        ranking.with_all, ranking.relaxed = with_all, not with_all
        ranking.total = max(ranking.total, with_all)  # an estimate may fall short
    return ranking


def _ranked(
    engine: Engine,
    request: SearchRequest,
    query: Query,
    rewritten: Rewritten,
    counting: bool,
    feedback: float | None,
) -> Ranking | None:
    typed = _compiled(engine, request, rewritten.typed, _AUTO) if rewritten.typed else None
    query = with_lighter_synonyms(query, typed) if typed else query
    ranker, wanted = engine.rankers[request.rank], request.offset + request.limit
    plan, rescores = engine.plan(query, ranker), ranker.rescores and request.limit > 0
    estimate = estimated_total(engine, query, plan) if counting and request.limit else None
    depth = max(wanted, rescore_window(engine, query)) if rescores else wanted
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
        ranking.found, parts, ranking.titled, ranking.sections = rescore(
            engine, request.text, query, plan, found, feedback
        )
        _reorder(ranking, parts, priors, typed)
    return ranking


def _reorder(ranking: Ranking, parts: Floats, priors: Priors | None, typed: Query | None) -> None:
    engine = ranking.engine
    order = Reordering(engine, ranking.found, parts, rescore_window(engine, ranking.query))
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
