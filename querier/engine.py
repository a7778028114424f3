"""Runs compiled queries on one index: looks their terms up, plans them, and calls the solver."""

import contextlib
import threading
from functools import lru_cache
from math import inf, ulp
from typing import NamedTuple

import numpy as np

from indexer import Index, Postings
from indexer.arrays import Int32s
from indexer.postings import TEXT, URL
from querier.best import Best
from querier.compiler import SITE, STEM, Query, Term
from querier.leaves import unite
from querier.options import MAX_PREFIX_WORDS, QueryError, Rank
from querier.planner import NO_PROGRAM, Listing, Planner
from querier.rankers import Ranker, rankers_of
from querier.solver import solve
from querier.tables import (
    ANCHOR,
    CELL,
    DOC,
    OCCURRENCES,
    OPTIONAL,
    REQUIRED,
    SCORED,
    SOURCE,
    SUM,
    Batch,
    Cursors,
    Floats,
    Pages,
    Plan,
    Window,
)

# Where the blocks of recent terms lie. Queries share their common words, whose lists take longest to find.
_REMEMBERED_TERMS = 2048
_REMEMBERED_SITES = 32  # a list takes 16 bytes a page


class Found(NamedTuple):
    """Pages, best first. `total` counts all results if that was asked for."""

    docs: Int32s
    scores: Floats
    total: int = 0


class _Room(threading.local):
    """What the kernels write in. Each thread has its own."""

    def __init__(self, index: Index) -> None:
        self.window, self.batch, self.cursors = Window.new(index), Batch.new(), Cursors.new(index)


def _is_under(name: str, host: str) -> bool:
    """Whether a site is `host` or a subdomain of it, on any port unless `host` names one."""
    without_port, _, port = name.rpartition(":")
    names = (name, without_port) if port.isdigit() else (name,)
    return any(each == host or each.endswith("." + host) for each in names)


class Engine:
    def __init__(self, index: Index) -> None:
        self.index, self.pages, self.rankers = index, Pages.of(index), rankers_of(index)
        self.room = _Room(index)
        self.groups = index.groups.data  # gives plain integers, several times faster than the array
        self._postings, self._anchors = map(lru_cache(_REMEMBERED_TERMS), (index.postings, index.anchors))
        self._site_listing = lru_cache(_REMEMBERED_SITES)(lambda host: _site_listing(index, host))

    def plan(self, query: Query, ranker: Ranker, site: str | None = None) -> Plan:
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
        if site or query.is_open:
            planner.add(self._site_listing(site or None), TEXT, REQUIRED)
        needs_program = not query.is_flat or ranker.finish == OCCURRENCES
        return planner.plan(np.array(query.program, np.int32) if needs_program else NO_PROGRAM, ranker.curves)

    def run(
        self, plan: Plan, wanted: int, finish: int = SUM, counting: bool = False, least: float = -inf
    ) -> Found:
        room, best = self.room, Best.new(max(1, min(wanted, self.index.pages)))
        found, total = solve(
            plan, self.pages, room.window, room.batch, room.cursors, best, finish, counting, least
        )
        return Found(best.docs[:found], best.scores[:found], total)

    def best(self, query: Query, plan: Plan, wanted: int, finish: int, counting: bool) -> Found:
        """As `run`, but pages that have only stop words are not looked at unless too few have more."""
        if not counting and any(term.role == OPTIONAL and not term.weight for term in query.terms):
            found = self.run(plan, wanted, finish, counting, least=ulp(0.0))
            if len(found.docs) == wanted:
                return found
        return self.run(plan, wanted, finish, counting)

    def _listing(self, term: Term) -> Listing:
        if term.kind == SITE:
            return self._site_listing(term.text)
        words = self.index.words(term.text)
        if len(words) > MAX_PREFIX_WORDS:
            raise QueryError(
                f"{len(words):,} words start with `{term.text}`, and a prefix may stand for "
                f"{MAX_PREFIX_WORDS:,}: type more of the word"
            )
        return self._united(self.index.written(words), term.field)

    def _united(self, lists: list[Postings], field: int) -> Listing:
        """The live pages of several terms, as if they were one."""
        planner = Planner()
        for postings in lists:
            planner.add(postings, field, OPTIONAL)
        plan = planner.plan(NO_PROGRAM, self.rankers[Rank.COUNT].curves)
        united = np.zeros((self.index.size, SOURCE + 1), np.int32)
        unite(plan, self.pages, self.room.batch, united)
        docs = np.flatnonzero((united[:, CELL] != 0) & self.index.live)
        rows = united[docs]
        rows[:, DOC] = docs
        return Listing(rows, plan.blocks)


def _site_listing(index: Index, host: str | None) -> Listing:
    """The live pages of a site, or of all."""
    if host is None:
        return Listing.of(np.flatnonzero(index.live))
    hosts = {host.lower().rstrip(".")}
    with contextlib.suppress(UnicodeError):
        hosts.add(host.lower().rstrip(".").encode("idna").decode())
    chosen = np.array(
        [any(_is_under(name.lower(), each) for each in hosts) for name in index.site_names], np.bool_
    )
    return Listing.of(np.flatnonzero(chosen[index.sites] & index.live))
