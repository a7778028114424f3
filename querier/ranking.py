"""From a query's text to its pages in order."""

from collections.abc import Set
from dataclasses import dataclass
from typing import TypeVar

from querier.blend import DEPTH, blend
from querier.compiler import Query, compile_query
from querier.engine import Engine, Found
from querier.options import MAX_RESULTS, Match, QueryError, Rank, Syntax
from querier.planner import Planner
from querier.rankers import Ranker
from querier.relaxing import is_prose, may_relax, side_by_side
from querier.syntax import parse
from querier.tables import Floats, Plan
from querier.totals import estimated_total
from querier.tree import Or

_Option = TypeVar("_Option", Match, Syntax, Rank)
_AUTO = Match.AUTO


@dataclass(slots=True)
class Request:
    """A search as the caller put it."""

    text: str
    offset: int
    limit: int
    match: str
    syntax: str
    partial: bool
    strict: bool
    rank: str
    site: str | None


@dataclass(slots=True)
class Ranking:
    """At least the pages asked for, and how they were found."""

    engine: Engine
    query: Query
    plan: Plan
    ranker: Ranker
    found: Found
    total: int
    relaxed: bool
    estimated: bool = False
    parts: Floats | None = None  # of the default ranker's second look
    titled: Set[int] = frozenset()


def option(kind: type[_Option], name: str) -> _Option:
    try:
        return name if isinstance(name, kind) else kind(name)
    except ValueError:
        raise QueryError(f"{kind.__name__.lower()} must be one of {', '.join(kind)}, not {name!r}") from None


def rank_pages(engine: Engine, request: Request, counting: bool) -> Ranking | None:
    """None when nothing matches. Raises `QueryError`."""
    text, wanted, analyzer = request.text, request.offset + request.limit, engine.index.analyzer
    if request.limit < 0 or request.offset < 0 or wanted > MAX_RESULTS:
        raise QueryError(f"limit and offset must be 0 or more, and add up to {MAX_RESULTS:,} at most")
    match, syntax = option(Match, request.match), option(Syntax, request.syntax)
    ranker = engine.rankers[option(Rank, request.rank)]
    blends, relaxed = ranker.blends and request.limit > 0, False
    tree = parse(text, syntax, request.strict)
    if isinstance(tree, Or) and not request.strict and is_prose(text, syntax, analyzer.stop_words):
        tree = side_by_side(tree)
    while tree and (query := compile_query(tree, analyzer, match, request.partial)):
        plan = engine.plan(query, ranker, request.site)
        estimate = estimated_total(engine, query, plan) if counting and request.limit else None
        depth = max(wanted, DEPTH) if blends else wanted
        found = engine.best(query, plan, depth, ranker.finish, counting and not estimate)
        if not len(found.docs) and len(engine.index.boilerplate) and (len(query.terms) > 1 or request.site):
            # The one page that keeps a repeated line may be ruled out, or lack the rest of the query.
            found = engine.verbatim.best(query, plan, depth, ranker.finish, counting)
            engine, estimate = engine.verbatim if len(found.docs) else engine, None
        if len(found.docs):
            ranking = Ranking(engine, query, plan, ranker, found, found.total, relaxed)
            if estimate:
                ranking.estimated = len(found.docs) == depth
                ranking.total = max(estimate, depth) if ranking.estimated else len(found.docs)
            if blends:
                ranking.found, ranking.parts, ranking.titled = blend(engine, text, query, plan, found)
            return ranking
        if match is not _AUTO or len(query.terms) < 2 or not may_relax(text, syntax, analyzer.stop_words):
            break
        tree, match, relaxed = side_by_side(tree), Match.ANY, True
    return None


def shown_as(ranking: Ranking, docs: list[int]) -> list[int]:
    """A group of duplicates ranks as its best page, and is shown as its leader if that matches too."""
    engine, titled = ranking.engine, ranking.titled
    groups = engine.groups
    leaders = {
        doc: groups[doc]
        for doc in docs
        if 0 <= groups[doc] != doc and (doc not in titled or groups[doc] in titled)
    }
    if not leaders:
        return docs
    matching = set(
        engine.run(Planner.within(ranking.plan, list(leaders.values())), len(leaders)).docs.tolist()
    )
    return [leaders[doc] if leaders.get(doc) in matching else doc for doc in docs]
