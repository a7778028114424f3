"""Plan builder: lays postings and document lists end to end in flat arrays."""

from itertools import starmap
from math import inf
from struct import Struct
from typing import Any, NamedTuple, Self

import numpy as np

from indexer import Postings
from indexer.codec.postings_reader import BLOCK, LAST, NO_BLOCKS, ROW, SIZE, TEXT
from indexer.kernels.arrays import Array, Int32s, Int64s
from querier.kernels.layout import DOC, LEAF, MATCH, OPTIONAL, PRESENT, REQUIRED, SOURCE, Floats, QueryPlan
from querier.planning.candidates import cost_of, narrowed_roles

_ROLE = 6  # its place in a leaf
_pack_leaf = Struct("8q2d").pack  # as LEAF has it; numpy takes four times as long over a list of records
NO_PROGRAM: Int32s = np.zeros(0, np.int32)
_NO_LISTS: Int32s = np.zeros((0, SOURCE + 1), np.int32)
_NO_REPEATS = np.zeros(0, np.uint16)


class DocList(NamedTuple):
    """Pages worked out for one query, as rows of `QueryPlan.listed` whose SOURCE counts within `sources`."""

    rows: Int32s
    sources: Int64s
    blocks: Int64s  # they cut the rows up, so that the solver skips through them like postings

    @classmethod
    def of_rows(cls, rows: Int32s, sources: Int64s = NO_BLOCKS) -> Self:
        blocks = np.zeros((-(-len(rows) // BLOCK), ROW), np.int64)
        if len(rows) > BLOCK:
            blocks[:-1, LAST], blocks[:-1, SIZE] = rows[BLOCK - 1 : -1 : BLOCK, DOC], BLOCK
        if len(rows):
            blocks[-1, LAST], blocks[-1, SIZE] = rows[-1, DOC], (len(rows) - 1) % BLOCK + 1
        return cls(rows, sources, blocks)

    @classmethod
    def of(cls, docs: Array | list[int]) -> Self:
        """A filter that lets these pages through. `docs` is ascending."""
        rows = np.zeros((len(docs), SOURCE + 1), np.int32)
        rows[:, DOC], rows[:, MATCH] = docs, PRESENT
        return cls.of_rows(rows)

    @property
    def pages(self) -> int:
        return len(self.rows)


def _joined(arrays: list[Array], nothing: Array) -> Array:
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0] if arrays else nothing


class Planner:
    """Leaves are numbered in the order in which they are added."""

    def __init__(self) -> None:
        self._leaves: list[tuple[Any, ...]] = []
        self._blocks: list[Int64s] = []
        self._lists: list[Int32s] = []
        self._repeats: list[Array] = []
        self._rows = self._listed = self._repeated = 0

    def add(
        self,
        source: Postings | DocList,
        field: int,
        role: int,
        weight: float = 0.0,
        title_weight: float = 0.0,
        named_sites: Array | None = None,
    ) -> None:
        listed = repeats = -1
        names = -1 if named_sites is None else self._add_repeats(named_sites)
        if isinstance(source, DocList):
            listed, blocks = self._listed, self._add_list(source)
        else:
            blocks = source.blocks
            if field == TEXT and len(source.repeats):  # boilerplate lies in the body
                repeats = self._add_repeats(source.repeats)
        first = self._rows
        self._rows += len(blocks)
        self._blocks.append(blocks)
        self._leaves.append(
            (first, self._rows, listed, repeats, names, field, role, source.pages, weight, title_weight)
        )

    def _add_repeats(self, values: Array) -> int:
        self._repeats.append(values)
        self._repeated += len(values)
        return self._repeated - len(values)

    def _add_list(self, docs: DocList) -> Int64s:
        rows = docs.rows
        if len(docs.sources):
            rows = rows.copy()
            rows[:, SOURCE] += self._rows
            self._blocks.append(docs.sources)
            self._rows += len(docs.sources)
        self._lists.append(rows)
        self._listed += len(rows)
        return docs.blocks

    def narrow(self, program: list[int]) -> None:
        """Let as few leaves bring candidates as the program allows. The plan has to run that program."""
        roles = [leaf[_ROLE] for leaf in self._leaves]
        costs = [
            cost_of(pages, end - first) if names < 0 else inf
            for first, end, _, _, names, _, _, pages, _, _ in self._leaves
        ]
        if (narrowed := narrowed_roles(program, roles, costs)) is not roles:
            pairs = zip(self._leaves, narrowed, strict=True)
            self._leaves = [(*leaf[:_ROLE], role, *leaf[_ROLE + 1 :]) for leaf, role in pairs]

    def plan(self, program: Int32s, curves: Floats) -> QueryPlan:
        return QueryPlan(
            np.frombuffer(bytearray().join(starmap(_pack_leaf, self._leaves)), LEAF),
            _joined(self._blocks, NO_BLOCKS),
            _joined(self._lists, _NO_LISTS),
            _joined(self._repeats, _NO_REPEATS),
            program,
            curves,
        )

    @staticmethod
    def listed_docs(plan: QueryPlan, number: int) -> Int32s:
        """The pages of a leaf that came from a `DocList`, ascending."""
        _, _, first, _, _, _, _, pages, _, _ = plan.leaves.item(number)
        return plan.listed[first : first + pages, DOC]

    @staticmethod
    def alone(plan: QueryPlan, number: int) -> QueryPlan:
        """One leaf of a plan from `within`, and its pages. So a term's cost does not grow with the query."""
        leaves = plan.leaves[[number, -1]]
        leaves["role"][0] = OPTIONAL
        return plan._replace(leaves=leaves, program=NO_PROGRAM)

    @classmethod
    def within(cls, plan: QueryPlan, docs: Array | list[int]) -> QueryPlan:
        """The same plan, confined to these pages."""
        planner = cls()
        planner._leaves, planner._repeats = plan.leaves.tolist(), [plan.repeats]
        planner._blocks, planner._rows = [plan.blocks], len(plan.blocks)
        planner._lists, planner._listed = [plan.listed], len(plan.listed)
        planner.add(DocList.of(sorted(docs) if isinstance(docs, list) else np.sort(docs)), TEXT, REQUIRED)
        return planner.plan(plan.program, plan.curves)
