"""Hybrid retrieval: candidates by words and by meaning, under the same conditions, in one order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from indexer import IndexFailure
from indexer.kernels.arrays import Array, Flags
from indexer.vectors.reader import NO_VECTOR, Nearest, VectorReader
from querier.kernels.layout import QueryPlan
from querier.language.ast import And, FieldQuery, TextQuery
from querier.language.filters import filters_of
from querier.language.relaxation import only_narrows
from querier.planning.compiler import compile_query
from querier.planning.engine import Engine
from querier.planning.planner import Planner
from querier.planning.spellings import Spellings
from querier.ranking.retrieve import Ranking, rank_pages, shown_as
from querier.request import MAX_RESULTS, Rank, SearchRequest
from querier.semantic.blend import Blend
from querier.semantic.fusion import DEPTH, FusionWeights, fuse
from querier.semantic.intent import Intent, intent_of

# A page that the words do not find needs this similarity, and this share of the best page's.
_RELATED, _NEAR_THE_BEST = 0.3, 0.7
_REMEMBERED_QUERIES = 8  # a page of results counts its filters with the same text
_GROWTH = 8
_MOSTLY_UNKNOWN = 0.5  # below this `Intent.coverage`, the words have only that share of their weight


class Hybrid:
    def __init__(self, engine: Engine, folders: Sequence[Path]) -> None:
        """Raises `IndexFailure` if the vectors or their model cannot be used."""
        self._engine, self.vectors = engine, VectorReader(engine.index, folders)
        self._nearest = lru_cache(_REMEMBERED_QUERIES)(self.vectors.nearest)
        groups = engine.index.groups
        self._groups = np.where(groups < 0, np.arange(len(groups), dtype=groups.dtype), groups)
        self.weights = FusionWeights()

    def rank(self, request: SearchRequest) -> Blend | None:
        """None if the search is by words alone. Raises `QueryError`."""
        engine, index = self._engine, self._engine.index
        if request.rank is not Rank.DEFAULT or not (intent := intent_of(request, index, self.vectors.model)):
            return None
        deep = replace(
            request, offset=0, limit=min(DEPTH + request.page.stop, MAX_RESULTS) if request.limit else 0
        )
        words = rank_pages(engine, deep, counting=True, feedback=self.weights.feedback)
        nearest = self._nearest(intent.text)
        if words and words.relaxed:  # a sentence that no page fits: its quotes bind neither side
            intent = intent._replace(conditions=list(filter(only_narrows, intent.conditions)))
        near = self._candidates(request, intent, nearest)
        similar = nearest.similarities[near]
        matches = self._found_by_words(words, near)
        is_related = (similar >= max(_RELATED, _NEAR_THE_BEST * similar.max(initial=0))) & intent.may_add
        total = (words.total if words else 0) + int((is_related & ~matches).sum())
        if not request.limit:
            return Blend(engine, self.vectors, words, total)
        least = float(similar.min()) if len(near) == DEPTH else 0.0
        weights = self._weights_for(request, intent, words)
        columns = self._merged(words, nearest, near, matches | is_related, least, weights)
        return Blend(
            engine, self.vectors, words, total, *(each[: request.page.stop].tolist() for each in columns)
        )

    def confirms(self, query: str, suggestion: str) -> bool:
        """Whether the model knows as whole words all that a suggestion would change. Those are no slips."""
        typed, suggested = (
            {t.word for t in self._engine.index.analyzer.tokens(x)} for x in (query, suggestion)
        )
        return all(self.vectors.model.pieces(word) == 1 for word in typed - suggested)

    def opening(self, request: SearchRequest, doc: int) -> tuple[str, int] | None:
        """The anchor, and the offset in its text, at which a result opens by its meaning, if it does."""
        blend, index = self.rank(replace(request, offset=0, limit=2 * DEPTH)), self._engine.index
        if not blend or (passage := dict(zip(blend.docs, blend.passages, strict=True)).get(doc, -1)) < 0:
            return None
        first, end, section = self.vectors.places[passage].tolist()
        if first == end:  # a page without text
            return None
        before = index.passage(doc, 0, first)
        anchor = index.locate(doc)[0].heading(section)[1] if section >= 0 else ""
        return anchor, len(before.text[: before.spans[-1, 0]].decode())

    def _merged(
        self,
        words: Ranking | None,
        nearest: Nearest,
        near: Array,
        is_result: Flags,
        least: float,
        weights: FusionWeights,
    ) -> list[Array]:
        """The columns of a `Blend`: both heads in their fused order, and then the rest by words.

        A near page that is no result still counts as a neighbour.
        """
        listed, scores = shown_as(words, slice(None)) if words else ([], [])
        by_words, size = np.array(listed, np.int32), min(DEPTH, len(listed))
        added = ~np.isin(self._groups[near], self._groups[by_words[:size]])
        docs = np.append(by_words[:size], near[added])
        similarities = nearest.similarities[docs].astype(np.float64)
        similarities[similarities == NO_VECTOR] = np.nan
        fused = fuse(
            np.array(scores[:size]), similarities, least, self.vectors.likeness(nearest, docs), weights
        )
        if priors := self._engine.priors(words.versions if words else frozenset()):
            fused = fused._replace(meaning=fused.meaning * priors.factors[docs])
        opens_there = fused.is_by_meaning & (similarities >= _RELATED)
        opens_there[size:] = True

        rest = size + np.flatnonzero(~np.isin(self._groups[by_words[size:]], self._groups[docs[size:]]))
        sums, nothing = fused.words + fused.meaning, np.zeros(len(rest))
        head = np.argsort(-sums, kind="stable")
        head = head[np.append(np.ones(size, np.bool_), is_result[added])[head]]
        rows = np.append(np.arange(size), np.full(len(docs) - size, -1))
        passages = np.where(opens_there, nearest.passages[docs], -1)
        return [
            np.append(first[head], following)
            for first, following in (
                (docs, by_words[rest]),
                (sums, np.array(scores)[rest]),
                (fused.meaning, nothing),
                (rows, rest),
                (passages, np.full(len(rest), -1)),
            )
        ]

    def _found_by_words(self, words: Ranking | None, near: Array) -> Flags:
        """Which of these pages match, or have a duplicate that does."""
        groups = self._groups[near]
        if not (words and len(near)):
            return np.zeros(len(near), np.bool_)
        has_copies = (self._engine.index.groups[near] >= 0).any()
        docs = np.flatnonzero(np.isin(self._groups, groups)) if has_copies else near
        return np.isin(
            groups, self._groups[words.engine.run(Planner.within(words.plan, docs), len(docs)).docs]
        )

    def _weights_for(self, request: SearchRequest, intent: Intent, words: Ranking | None) -> FusionWeights:
        """Meaning leads if no page has most of the query, and has no say if it is the best page's title."""
        if not words or words.relaxed:
            return self.weights.scaled(1.0, intent.coverage if intent.coverage < _MOSTLY_UNKNOWN else 1.0)
        is_title = words.found.docs.item(0) in self._engine.index.titled(request.text)
        return self.weights.scaled(0.0 if is_title else intent.descriptiveness)

    def _candidates(self, request: SearchRequest, intent: Intent, nearest: Nearest) -> Array:
        """The nearest pages that meet the conditions, best first, and one of each group of duplicates."""
        engine, similarities = self._engine, nearest.similarities
        plan, docs = self._conditions(request, intent), np.flatnonzero(similarities > 0).astype(np.int32)
        size = 2 * DEPTH
        while True:
            least = np.partition(similarities[docs], -size)[-size] if size < len(docs) else 0
            best = docs[similarities[docs] >= least]
            best = best if plan is None else self._passing(plan, best)
            best = best[np.lexsort((engine.index.order[best], -similarities[best]))]
            best = best[np.sort(np.unique(self._groups[best], return_index=True)[1])]
            if len(best) >= DEPTH or size >= len(docs):
                return self._as_leaders(best[:DEPTH], plan, similarities)
            size *= _GROWTH

    def _as_leaders(self, docs: Array, plan: QueryPlan | None, similarities: Array) -> Array:
        """A duplicate gives way to its leader, if that meets the conditions and has a vector."""
        leaders = self._groups[docs]
        allowed = leaders if plan is None else self._passing(plan, leaders)
        shown: Array = np.where(np.isin(leaders, allowed) & (similarities[leaders] > 0), leaders, docs)
        return shown

    def _conditions(self, request: SearchRequest, intent: Intent) -> QueryPlan | None:
        """Quotes, exclusions, fields and filters, as a query of their own."""
        engine = self._engine
        filters = [FieldQuery(field, TextQuery(value, 0, True)) for field, value in filters_of(request)]
        tree = engine.rewrite(And([*intent.conditions, *filters])).tree
        query = compile_query(
            tree, engine.index.analyzer, request.match, False, (), Spellings(engine, thorough=True)
        )
        return engine.plan(query, engine.rankers[Rank.DEFAULT]) if query else None

    def _passing(self, plan: QueryPlan, docs: Array) -> Array:
        return self._engine.run(Planner.within(plan, docs), len(docs)).docs if len(docs) else docs


def open_hybrid(engine: Engine, folders: Sequence[Path]) -> tuple[Hybrid | None, IndexFailure | None]:
    """And what is wrong, if anything. A fault in the vectors never stops a search by words."""
    try:
        hybrid = Hybrid(engine, folders)
    except IndexFailure as problem:
        return None, problem
    except OSError as error:
        return None, IndexFailure(f"{error.filename} cannot be read: {error.strerror}")
    unused = ", ".join(map(str, hybrid.vectors.unused))
    return hybrid, IndexFailure(f"the vectors in {unused} are of another model") if unused else None
