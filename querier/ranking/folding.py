"""Result folding: which of a page's copies or versions is shown, and which need a result of their own."""

from collections.abc import Sequence, Set

import numpy as np

from indexer.kernels.arrays import Flags, Int32s, joined
from querier.kernels.layout import REQUIRED, QueryPlan
from querier.planning.engine import Engine
from querier.planning.planner import Planner
from querier.planning.query import Query


class Matches:
    """Which of some pages match a plan, and which of its optional terms each has."""

    def __init__(self, engine: Engine, plan: QueryPlan, terms: Sequence[int], pages: list[Int32s]) -> None:
        engine, docs = engine.unfolded, np.unique(joined(pages, np.int32))
        plan = Planner.within(plan, docs)
        self._docs, self._held = docs, np.zeros((len(docs), len(terms)), np.bool_)
        self._is_match = np.isin(docs, engine.run(plan, len(docs)).docs)
        for column, term in enumerate(terms):
            self._held[docs.searchsorted(engine.run(Planner.alone(plan, term), len(docs)).docs), column] = (
                True
            )

    def among(self, docs: Int32s) -> Int32s:
        return docs[self._is_match[self._docs.searchsorted(docs)]]

    def held(self, docs: Int32s | int) -> Flags:
        return self._held[self._docs.searchsorted(docs)]


class CopyChooser:
    def __init__(
        self,
        engine: Engine,
        query: Query,
        plan: QueryPlan,
        named: frozenset[int],
        titled: Set[int],
        by_terms: bool,
    ) -> None:
        """With `by_terms`, no page stands for one that has a term of the query which it lacks."""
        self._engine, self._plan, self._named, self._titled = engine, plan, named, titled
        self._index, self._relatives = engine.index, engine.relatives
        self._terms = [
            number
            for number, term in enumerate(query.terms)
            if by_terms and term.weight and term.role != REQUIRED
        ]

    def shown(self, docs: list[int]) -> dict[int, list[int]]:
        """For those with a copy to prefer or to add: the page to show, then the copies with other terms."""
        groups = self._engine.groups
        doubtful = [
            doc for doc in docs if groups[doc] >= 0 and (groups[doc] != doc or self._terms or self._named)
        ]
        shown = self._matching_leaders(doubtful) if doubtful and not (self._terms or self._named) else {}
        doubtful = [doc for doc in doubtful if doc not in shown and (self._terms or self._index.versions)]
        if not doubtful:
            return shown
        members = list(map(self._relatives.copies, doubtful))
        matches = Matches(self._engine, self._plan, self._terms, members)
        for doc, some in zip(doubtful, members, strict=True):
            some = matches.among(some)
            shown[doc] = [first := self._best(doc, some, matches, groups[doc])]
            held, lacking = matches.held(some), ~matches.held(first)
            while len(rest := some[(held & lacking).any(axis=1)]):
                shown[doc].append(other := self._in_order(rest, doc, groups[doc]).item(0))
                lacking &= ~matches.held(other)
        return shown

    def current(self, docs: list[int]) -> dict[int, int]:
        """For each of these pages that a version of it should come before, that version."""
        families = self._relatives.families
        doubtful = [doc for doc in docs if families[doc] >= 0 and (families[doc] != doc or self._named)]
        if not doubtful:
            return {}
        members = list(map(self._relatives.versions, doubtful))
        matches = Matches(self._engine, self._plan, self._terms, members)
        best = (
            self._best(doc, matches.among(some), matches) for doc, some in zip(doubtful, members, strict=True)
        )
        return {doc: other for doc, other in zip(doubtful, best, strict=True) if other != doc}

    def _matching_leaders(self, docs: list[int]) -> dict[int, list[int]]:
        """The usual case, in one run of the plan."""
        groups, titled = self._engine.groups, self._titled
        leaders = {doc: groups[doc] for doc in docs if doc not in titled or groups[doc] in titled}
        plan = Planner.within(self._plan, list(leaders.values()))
        matching = self._engine.run(plan, len(leaders)).docs.tolist() if leaders else []
        return {doc: [leader] for doc, leader in leaders.items() if leader in matching}

    def _best(self, doc: int, docs: Int32s, matches: Matches, leader: int = -1) -> int:
        """Of matching pages that can stand for `doc`."""
        is_fit = (matches.held(docs) >= matches.held(doc)).all(axis=1)
        if doc in self._titled:
            is_fit &= np.isin(docs, list(self._titled)) | (self._relatives.families[docs] >= 0)
        is_fit |= self._relatives.ages(docs, self._named) < 0
        return self._in_order(docs[is_fit], doc, leader).item(0) if is_fit.any() else doc

    def _in_order(self, docs: Int32s, best: int, leader: int) -> Int32s:
        """A version that was named, the group's leader, the newest, the best."""
        ages = self._relatives.ages(docs, self._named)
        return docs[np.lexsort((self._index.order[docs], docs != best, ages, docs != leader, ages >= 0))]
