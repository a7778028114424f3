"""Runs compiled queries on one index: looks their terms up, plans them, and calls the solver."""

import threading
from collections.abc import Callable
from copy import copy
from functools import cached_property, lru_cache, partial
from math import inf, ulp
from typing import Any, NamedTuple

import numpy as np

from indexer import IndexReader
from indexer.codec.postings_reader import TEXT, URL
from indexer.kernels.arrays import Int32s
from querier.kernels.features import measure
from querier.kernels.layout import (
    ANCHOR,
    OCCURRENCES,
    OPTIONAL,
    REQUIRED,
    SCORED,
    SUM,
    BlockBuffer,
    Cursors,
    DocColumns,
    Floats,
    QueryPlan,
    Window,
)
from querier.kernels.maxscore import solve
from querier.kernels.passage_select import choose_passages
from querier.kernels.top_k import TopK
from querier.planning.compiler import SITE, STEM, Query, QueryTerm
from querier.planning.filters import prefix_listing, site_listing
from querier.planning.planner import NO_PROGRAM, DocList, Planner
from querier.planning.similarity import Ranker, rankers_of

# Where the blocks of recent terms lie. Queries share their common words, whose lists take longest to find.
_REMEMBERED_TERMS = 2048
_REMEMBERED_LISTS = 16  # of sites, and of prefixes; one takes up to 16 bytes a page


class Found(NamedTuple):
    """Pages, best first. `total` counts all results if that was asked for."""

    docs: Int32s
    scores: Floats
    total: int = 0


class _Scratch(threading.local):
    """What the kernels write in. Each thread has its own."""

    def __init__(self, index: IndexReader) -> None:
        self.window, self.batch, self.cursors = Window.new(index), BlockBuffer.new(), Cursors.new(index)


def _unchecked(kernel: Any) -> Callable[..., Any]:
    """Later calls go straight to the compiled code. An index's types are fixed, and checking takes 6 µs."""
    compiled: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled:
            return compiled(*arguments)
        result = kernel(*arguments)
        compiled = kernel.get_overload(tuple(map(kernel.typeof_pyval, arguments)))
        return result

    return call


class Engine:
    def __init__(self, index: IndexReader) -> None:
        self.index, self.pages, self.rankers = index, DocColumns.of(index), rankers_of(index)
        self.room = _Scratch(index)
        self._solve, self.measure, self.choose_passages = map(_unchecked, (solve, measure, choose_passages))
        self.groups = index.groups.data  # gives plain integers, several times faster than the array
        self._postings, self._anchors = map(lru_cache(_REMEMBERED_TERMS), (index.postings, index.anchors))
        self._site_listing = lru_cache(_REMEMBERED_LISTS)(partial(site_listing, index))
        self._prefix_listing = self._prefix_lister()

    @cached_property
    def verbatim(self) -> "Engine":
        """The same index, read as if no line were boilerplate."""
        engine, pages = copy(self), self.pages
        engine.pages = pages._replace(
            templates=np.zeros_like(pages.templates),
            boilerplate_starts=np.zeros_like(pages.boilerplate_starts),
        )
        engine._prefix_listing = engine._prefix_lister()
        return engine

    def _prefix_lister(self) -> Callable[[str, int], DocList]:
        return lru_cache(_REMEMBERED_LISTS)(partial(prefix_listing, self.index, self.pages))

    def plan(self, query: Query, ranker: Ranker) -> QueryPlan:
        """The query's terms become the first leaves, under the same numbers."""
        planner, index, linked = Planner(), self.index, []
        for term in query.terms:
            source = self._postings(term.text) if term.kind == STEM else self._listing(term)
            weight = ranker.weight(term.weight, source.pages, index.pages)
            planner.add(source, term.field, term.role, weight, weight * ranker.title * (term.field != URL))
            if ranker.anchors and weight and term.kind == STEM and term.field == TEXT:
                linked.append((self._anchors(term.text), weight * ranker.anchors))
        for anchors, weight in linked:
            if anchors.pages:
                planner.add(anchors, ANCHOR, SCORED, weight)
        if query.is_open:
            planner.add(self._site_listing(None), TEXT, REQUIRED)
        needs_program = not query.is_flat or ranker.finish == OCCURRENCES
        return planner.plan(np.array(query.program, np.int32) if needs_program else NO_PROGRAM, ranker.curves)

    def run(
        self, plan: QueryPlan, wanted: int, finish: int = SUM, counting: bool = False, least: float = -inf
    ) -> Found:
        room, best = self.room, TopK.new(max(1, min(wanted, self.index.pages)))
        arguments = plan, self.pages, room.window, room.batch, room.cursors, best, finish, counting, least
        found, total = self._solve(*arguments)
        return Found(best.docs[:found], best.scores[:found], total)

    def best(self, query: Query, plan: QueryPlan, wanted: int, finish: int, counting: bool) -> Found:
        """As `run`, but pages that have only stop words are not looked at unless too few have more."""
        if not counting and any(term.role == OPTIONAL and not term.weight for term in query.terms):
            found = self.run(plan, wanted, finish, counting, least=ulp(0.0))
            if len(found.docs) == wanted:
                return found
        return self.run(plan, wanted, finish, counting)

    def _listing(self, term: QueryTerm) -> DocList:
        if term.kind == SITE:
            return self._site_listing(term.text)
        return self._prefix_listing(term.text, term.field)
