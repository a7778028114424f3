"""Query execution on one index: term look-up, planning, and the calls to the kernels."""

import threading
from collections.abc import Callable
from copy import copy
from functools import cached_property, lru_cache, partial
from math import inf, ulp
from typing import Any, NamedTuple

import numpy as np

from indexer import IndexReader
from indexer.analysis.memo import Memo
from indexer.codec.postings_reader import HEADING, TEXT, URL
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Int32s
from indexer.read.outline import Headings, without_content
from querier.budget import check_budget, has_budget
from querier.kernels.features import extract_features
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
from querier.kernels.sections import TALLY, select_sections
from querier.kernels.top_k import TopK
from querier.language.parser import parse
from querier.planning.compiler import compile_query
from querier.planning.cost import solving_time_s
from querier.planning.filters import PrefixLists, PrefixRoom, filter_docs
from querier.planning.labels import PageMemo, SectionMemo
from querier.planning.planner import NO_PROGRAM, DocList, Planner
from querier.planning.priors import Priors, boosts_of, priors_of
from querier.planning.query import FILTER, PREFIX, STEM, Query, QueryTerm, Spelling
from querier.planning.relatives import Relatives
from querier.planning.rewriting import Rewriter
from querier.planning.similarity import Ranker, rankers_of
from querier.planning.site_names import SiteNames
from querier.request import MAX_RESULTS, Match, Rank
from querier.tuning import UNTUNED, Tuning

# Where the blocks of recent terms lie. Queries share their common words, whose lists take longest to find.
_REMEMBERED_TERMS = 32_768
_REMEMBERED_PRIORS = 4  # by the versions that a query names; one takes 17 bytes a page
_REMEMBERED_FILTERS = 32  # more than a page of results counts by


class TopDocs(NamedTuple):
    """Pages, best first. `total` counts all results if that was asked for."""

    docs: Int32s
    scores: Floats
    total: int = 0


class _Scratch(threading.local):
    """What the kernels write in. Each thread has its own."""

    def __init__(self, index: IndexReader, headings: Headings) -> None:
        self.cursors = Cursors.new(index)
        self.arrays = Window.new(index), BlockBuffer.new(), self.cursors  # the solver's
        self._headings = headings

    @cached_property
    def tallies(self) -> Array:
        return np.zeros(self._headings.most_on_a_page + 1, TALLY)


def _unchecked(kernel: Any) -> Callable[..., Any]:
    """Skip numba's type dispatch after the first call: it adds 15% to a query, and the types are fixed."""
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
    def __init__(self, index: IndexReader, tuning: Tuning = UNTUNED) -> None:
        self.index, self.pages, self.rankers = index, DocColumns.of(index), rankers_of(index)
        self.headings = Headings(index)
        self.scratch = _Scratch(index, self.headings)
        self._solve, self.choose_passages = _unchecked(solve), _unchecked(choose_passages)
        self.extract_features, self.select_sections = (
            _unchecked(extract_features),
            _unchecked(select_sections),
        )
        self.site_names = SiteNames(index)
        self.groups = index.groups.data  # gives plain integers, several times faster than the array
        self.postings, self._anchors = map(lru_cache(_REMEMBERED_TERMS), (index.postings, index.anchors))
        self._filter_docs = lru_cache(_REMEMBERED_FILTERS)(partial(filter_docs, index))
        self._room = PrefixRoom(index.size)
        self._prefix_docs = PrefixLists(index, self.pages, self._room)
        self.rewrite, self.relatives = Rewriter(index, tuning), Relatives(index)
        self.priors = lru_cache(_REMEMBERED_PRIORS)(partial(priors_of, index, boosts_of(index, tuning)))
        self.spellings = Memo[object, tuple[list[Spelling], list[Spelling]]]()  # for `Spellings`
        self.page_labels, self.section_labels = PageMemo(index), SectionMemo(self.headings)

    def _with(self, **columns: Any) -> "Engine":
        engine = copy(self)
        engine.pages = self.pages._replace(**columns)
        vars(engine).pop("unfolded", None)
        return engine

    @cached_property
    def unfolded(self) -> "Engine":
        """The same index, read as if no page were a copy."""
        return self._with(groups=scratch.full(self.index.size, -1, np.int32))

    @cached_property
    def content(self) -> DocColumns:
        """The pages with their menus and contents lists taken for boilerplate."""
        starts, ranges = without_content(self.index)
        return self.pages._replace(boilerplate_starts=starts, boilerplate=ranges)

    @cached_property
    def verbatim(self) -> "Engine":
        """The same index, read as if no line were boilerplate."""
        engine = self._with(
            templates=scratch.zeros(self.index.size, np.int32),
            boilerplate_starts=scratch.zeros(self.index.size + 1, np.int32),
        )
        engine.content, engine._prefix_docs = engine.pages, PrefixLists(self.index, engine.pages, self._room)
        return engine

    def plan(self, query: Query, ranker: Ranker) -> QueryPlan:
        """The query's terms become the first leaves, under the same numbers."""
        planner, index, scored, prefix_pages = Planner(), self.index, [], 0
        for number, term in enumerate(query.terms):
            source = self.postings(term.text) if term.kind == STEM else self._doc_list(term)
            if term.kind == PREFIX:
                check_budget(prefix_pages=(prefix_pages := prefix_pages + source.pages))
            weight = ranker.weight(term.weight, source.pages, index.pages)
            named = self._flags(query.site_names[number].sites) if number in query.site_names else None
            planner.add(
                source, term.field, term.role, weight, weight * ranker.title * (term.field != URL), named
            )
            if ranker.anchors and weight and term.kind == STEM and term.field == TEXT:
                scored.append((self._anchors(term.text), ANCHOR, weight * ranker.anchors, named))
                scored.append((self.postings(term.text), HEADING, weight * ranker.headings, named))
        for postings, field, weight, named in scored:
            if weight and (postings.pages or named is not None):
                planner.add(postings, field, SCORED, weight, 0.0, named)
        if query.is_open:
            planner.add(self._filter_docs(None), TEXT, REQUIRED)
        elif not query.is_flat:
            planner.narrow(query.program)
        needs_program = not query.is_flat or ranker.scoring == OCCURRENCES
        plan = planner.plan(np.array(query.program, np.int32) if needs_program else NO_PROGRAM, ranker.curves)
        if has_budget():
            check_budget(solving_time_s(query.program, plan))
        return plan

    def run(
        self, plan: QueryPlan, wanted: int, scoring: int = SUM, counting: bool = False, least: float = -inf
    ) -> TopDocs:
        best = TopK.new(max(1, min(wanted, self.index.pages)))
        found, total = self._solve(
            plan, self.pages, *self.scratch.arrays, best, scoring, counting, least, MAX_RESULTS
        )
        return TopDocs(best.docs[:found], best.scores[:found], total)

    def total(self, plan: QueryPlan, most: int = MAX_RESULTS) -> int:
        """How many results a plan has, or `most` if it has more: those are not looked for."""
        arrays = self.pages, *self.scratch.arrays, TopK.new(1)
        total: int = self._solve(plan, *arrays, SUM, True, inf, most)[1]
        return min(total, most)

    def best(
        self,
        query: Query,
        plan: QueryPlan,
        wanted: int,
        scoring: int,
        counting: bool,
        priors: Priors | None = None,
    ) -> TopDocs:
        """As `run`, but pages that have only stop words are not looked at unless too few have more.

        `priors` decide which pages are found, and their order. The scores are without them.
        """
        if priors:
            found = self._with(priors=priors.scaled).best(query, plan, wanted, scoring, counting)
            return found._replace(scores=found.scores / priors.scaled[found.docs])
        if not counting and any(term.role == OPTIONAL and not term.weight for term in query.terms):
            found = self.run(plan, wanted, scoring, counting, least=ulp(0.0))
            if len(found.docs) == wanted:
                return found
        return self.run(plan, wanted, scoring, counting)

    def count(self, text: str, most: int) -> int:
        """The `total` of a query with all its words, in no other spelling."""
        tree = parse(text)
        query = tree and compile_query(tree, self.index.analyzer, Match.ALL, partial=False)
        return self.total(self.plan(query, self.rankers[Rank.BM25]), most) if query else 0

    def finds(self, text: str) -> bool:
        return self.count(text, 1) > 0

    def pages_with(self, term: str) -> int:
        return self.postings(term).pages

    def _flags(self, sites: list[int]) -> Array:
        flags = np.zeros(len(self.index.site_names), np.uint16)
        flags[sites] = 1
        return flags

    def _doc_list(self, term: QueryTerm) -> DocList:
        if term.kind == FILTER:
            return self._filter_docs(term.text)
        return self._prefix_docs(term.text, term.field)
