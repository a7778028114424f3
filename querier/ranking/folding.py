"""Result folding: which of a page's copies or versions is shown, and which need a result of their own."""

from collections.abc import Callable, Iterator, Sequence, Set
from itertools import chain

from querier.kernels.layout import REQUIRED, QueryPlan
from querier.planning.engine import Engine
from querier.planning.planner import Planner
from querier.planning.query import Query


def _matches(engine: Engine, plan: QueryPlan, terms: Sequence[int], docs: Set[int]) -> dict[int, int]:
    """Those of some pages that match a plan, each with a bit for every one of these terms that it has."""
    engine, plan = engine.unfolded, Planner.within(plan, list(docs))
    held = dict.fromkeys(engine.run(plan, len(docs)).docs.tolist(), 0)
    for bit, term in enumerate(terms):
        for doc in held.keys() & engine.run(Planner.alone(plan, term), len(docs)).docs.tolist():
            held[doc] |= 1 << bit
    return held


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
        for doc, held in self._matching(doubtful, self._relatives.copies):
            shown[doc] = [first := self._best(doc, held, groups[doc])]
            covered = held.get(first, 0)
            while rest := [other for other, terms in held.items() if terms & ~covered]:
                shown[doc].append(other := self._first(rest, doc, groups[doc]))
                covered |= held[other]
        return shown

    def current(self, docs: list[int]) -> dict[int, int]:
        """For each of these pages that a version of it should come before, that version."""
        families = self._relatives.families
        doubtful = [doc for doc in docs if families[doc] >= 0 and (families[doc] != doc or self._named)]
        if not doubtful:
            return {}
        best = {
            doc: self._best(doc, held) for doc, held in self._matching(doubtful, self._relatives.versions)
        }
        return {doc: other for doc, other in best.items() if other != doc}

    def _matching(
        self, docs: list[int], relatives: Callable[[int], list[int]]
    ) -> Iterator[tuple[int, dict[int, int]]]:
        """Each page, with its relatives as `_matches` gives them."""
        members = list(map(relatives, docs))
        held = _matches(self._engine, self._plan, self._terms, set(chain.from_iterable(members)))
        for doc, some in zip(docs, members, strict=True):
            yield doc, {other: held[other] for other in some if other in held}

    def _matching_leaders(self, docs: list[int]) -> dict[int, list[int]]:
        """The usual case, in one run of the plan."""
        groups, titled = self._engine.groups, self._titled
        leaders = {doc: groups[doc] for doc in docs if doc not in titled or groups[doc] in titled}
        plan = Planner.within(self._plan, list(leaders.values()))
        matching = self._engine.run(plan, len(leaders)).docs.tolist() if leaders else []
        return {doc: [leader] for doc, leader in leaders.items() if leader in matching}

    def _best(self, doc: int, held: dict[int, int], leader: int = -1) -> int:
        """Of matching pages that can stand for `doc`."""
        relatives, titled, needed = self._relatives, self._titled, held.get(doc, 0)

        def keeps_title(other: int) -> bool:
            return doc not in titled or other in titled or relatives.families.item(other) >= 0

        fit = [
            other
            for other, terms in held.items()
            if (terms & needed == needed and keeps_title(other)) or relatives.age(other, self._named) < 0
        ]
        return self._first(fit, doc, leader) if fit else doc

    def _first(self, docs: list[int], best: int, leader: int) -> int:
        """A version that was named, the group's leader, the newest, the best."""
        if leader in docs and not self._named:
            return leader

        def place(doc: int) -> tuple[int, ...]:
            age = self._relatives.age(doc, self._named)
            return age >= 0, doc != leader, age, doc != best, self._index.order.item(doc)

        return min(docs, key=place)
