"""Reordering after the rescorer: static factors, typed words before synonyms, copies, and versions.

Only the factors touch more than the rescorer's window, and no step lowers a page in it, so paging is stable.
"""

from collections import defaultdict

import numpy as np

from indexer.kernels.arrays import Array
from querier.kernels.layout import Floats, QueryPlan
from querier.planning.engine import Engine, TopDocs
from querier.planning.planner import Planner
from querier.planning.priors import Priors
from querier.ranking.folding import CopyChooser

_MARGIN = 1.001  # keeps a lifted page ahead where scores are rounded


class Reordering:
    """Results in rank order, each with its row of the rescorer's parts."""

    def __init__(self, engine: Engine, found: TopDocs, parts: Floats, window: int) -> None:
        self._engine, self.found, self.parts, self._window = engine, found, parts, window
        self.shown: dict[int, int] = {}  # for each ranked page of the window, the one that stands for it
        self.reasons: dict[int, list[str]] = defaultdict(list)  # why a score is not the sum of its parts
        self.unfolded = 0  # results that the solver counted as copies

    def _head(self) -> list[int]:
        head: list[int] = self.found.docs[: self._window].tolist()
        return head

    def _take(self, rows: Array, scores: Floats) -> None:
        self.found, self.parts = (
            self.found._replace(docs=self.found.docs[rows], scores=scores[rows]),
            self.parts[rows],
        )

    def _sort(self, scores: Floats) -> None:
        self._take(np.lexsort((self._engine.index.order[self.found.docs], -scores)), scores)

    def _insert(self, doc: int, row: int, score: float, reason: str) -> None:
        docs, scores = np.insert(self.found.docs, row, doc), np.insert(self.found.scores, row, score)
        self.found, self.parts = (
            self.found._replace(docs=docs, scores=scores),
            np.insert(self.parts, row, 0.0, axis=0),
        )
        self.shown[doc] = doc
        self.reasons[doc].append(reason)

    def weigh(self, priors: Priors) -> None:
        docs = self.found.docs
        for doc in docs[priors.factors[docs] != 1].tolist():
            self.reasons[doc].append("boost" if priors.is_boosted[doc] else "version")
        self._sort(self.found.scores * priors.factors[docs])

    def lift(self, typed: QueryPlan) -> None:
        """Put the pages that match the query as it was typed before those that need a synonym."""
        head, scores = self._head(), self.found.scores.copy()
        is_typed = np.isin(head, self._engine.unfolded.run(Planner.within(typed, head), len(head)).docs)
        rows, others = np.flatnonzero(is_typed), np.flatnonzero(~is_typed)
        if len(rows) and len(others) and (gap := _MARGIN * scores[others[0]] - scores[rows[-1]]) > 0:
            scores[rows] += gap
            for row in rows.tolist():
                self.reasons[head[row]].append("typed words")
            self._sort(scores)

    def fold(self, folding: CopyChooser) -> None:
        """Choose what stands for each group. A copy with other words of the query follows it."""
        head = self._head()
        docs = self.found.docs[: len(head)]
        chosen = folding.shown(docs[self._engine.index.groups.take(docs) >= 0].tolist())
        self.shown = dict(zip(head, head, strict=True))
        for doc, some in chosen.items():
            self.shown[doc] = some[0]
        for row in sorted([head.index(doc) for doc, some in chosen.items() if len(some) > 1], reverse=True):
            for other in reversed(chosen[head[row]][1:]):
                self._insert(other, row + 1, self.found.scores[row], "copy")
                self.unfolded += 1
        if self._engine.index.versions:
            self._lead_with_current(folding)

    def _lead_with_current(self, folding: CopyChooser) -> None:
        """The version to prefer takes the place and the score of its family's best."""
        families, groups, firsts = (
            self._engine.relatives.families,
            self._engine.index.groups,
            dict[int, int](),
        )
        for doc in self.found.docs[: len(self.shown)].tolist():
            firsts.setdefault(families.item(self.shown[doc]), doc)
        currents = folding.current([self.shown[doc] for doc in firsts.values()])
        for doc in firsts.values():
            if (current := currents.get(self.shown[doc])) is None:
                continue
            docs, scores = self.found.docs, self.found.scores
            row = docs.tolist().index(doc)
            is_current = docs == current if groups[current] < 0 else groups[docs] == groups[current]
            if is_current[: row + 1].any():
                continue
            if (at := int(is_current.argmax())) and docs.item(at) in self.shown:
                scores[at] = scores[row]
                self.reasons[docs.item(at)].append("version")
                self._take(np.insert(np.delete(np.arange(len(docs)), at), row, at), scores)
            else:
                self._take(np.flatnonzero(~is_current), scores)
                self._insert(current, row, scores[row], "version")
