"""The way in: one search from the query's text to its results."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from indexer import Refused, open_index
from querier.blend import DEPTH, WEIGHTS, Blended, blend
from querier.compiler import Query, compile_query
from querier.engine import Engine, Found
from querier.explanations import explain as explain_scores
from querier.options import MAX_RESULTS, Match, QueryError, Rank, Syntax
from querier.planner import Planner
from querier.rankers import Ranker
from querier.relaxing import may_relax, relaxed
from querier.results import Hit, Results, StoredPage
from querier.snippets import snippets
from querier.spelling import Speller
from querier.syntax import parse
from querier.tables import Plan
from querier.tree import Run, Text

_FEW_RESULTS = 3  # up to this many, another spelling may be what was meant

_Option = TypeVar("_Option", Match, Syntax, Rank)


class _Ranked(NamedTuple):
    query: Query
    plan: Plan
    ranker: Ranker
    found: Found
    blended: Blended | None
    relaxed: bool


def _option(kind: type[_Option], name: str) -> _Option:
    try:
        return name if isinstance(name, kind) else kind(name)
    except ValueError:
        raise QueryError(f"{kind.__name__.lower()} must be one of {', '.join(kind)}, not {name!r}") from None


def _page(offset: int, limit: int) -> slice:
    if not (limit >= 0 and 0 <= offset <= MAX_RESULTS - limit):
        raise QueryError(f"limit and offset must be 0 or more, and add up to {MAX_RESULTS:,} at most")
    return slice(offset, offset + limit)


class Searcher:
    """A snapshot of the index in some chunk folders. Any number of threads may search it at once."""

    def __init__(self, folders: Sequence[Path], missing_ok: bool = False) -> None:
        self.index = open_index(folders)
        if not (self.index.built or missing_ok):
            raise Refused(f"no index in {', '.join(map(str, folders))}: run `seine index` first")
        self.pages, self.version = self.index.pages, self.index.version
        self._engine, self._speller = Engine(self.index), Speller(self.index)

    def changed(self) -> bool:
        """Whether a new Searcher on the same folders would see a newer index."""
        return self.index.is_stale()

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        match: str = Match.AUTO,
        syntax: str = Syntax.INFIX,
        partial: bool = False,
        strict: bool = False,
        rank: str = Rank.DEFAULT,
        explain: bool = False,
        site: str | None = None,
    ) -> Results:
        """A page of results with snippets, and their total. Raises `QueryError`."""
        began = time.perf_counter()
        page = _page(offset, limit)
        ranked = self._rank(query, page.stop, True, match, syntax, partial, strict, rank, site)
        total, is_relaxed = (ranked.found.total, ranked.relaxed) if ranked else (0, False)
        hits = self._hits(ranked, page, explain) if ranked else []
        is_doubtful = (total <= _FEW_RESULTS or is_relaxed) and not partial
        suggestion = self._speller.correct(query, _option(Syntax, syntax)) if is_doubtful else None
        return Results(
            query, total, hits, offset, is_relaxed, suggestion, round((time.perf_counter() - began) * 1e3, 2)
        )

    def top(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        match: str = Match.AUTO,
        syntax: str = Syntax.INFIX,
        partial: bool = False,
        strict: bool = False,
        rank: str = Rank.DEFAULT,
        site: str | None = None,
    ) -> list[tuple[str, float]]:
        """The URLs and scores that `search` would give. Faster, since it makes no snippets and counts nothing."""
        page = _page(offset, limit)
        ranked = self._rank(query, page.stop, False, match, syntax, partial, strict, rank, site)
        if not ranked:
            return []
        docs = self._shown(ranked, ranked.found.docs[page].tolist())
        return list(zip(map(self.index.url, docs), ranked.found.scores[page].tolist(), strict=True))

    def complete(self, text: str, limit: int = 8) -> list[str]:
        """The text with its last word completed in the most common ways."""
        return self._speller.complete(text, limit)

    def correct(self, query: str) -> str | None:
        """The query with its unknown words spelled as the index has them, or None."""
        return self._speller.correct(query, Syntax.INFIX)

    def sites(self) -> dict[str, int]:
        """The number of pages of each site, largest first."""
        return dict(self._sites)

    def page(self, url: str) -> StoredPage | None:
        index, doc = self.index, self.index.find(url)
        return (
            None
            if doc is None
            else StoredPage(url, index.title(doc), index.description(doc), index.text(doc))
        )

    def warm_up(self) -> None:
        """Load or compile every kernel now, so that no search has to."""
        engine, tree = self._engine, Text("seine", 0, prefix=True)
        query = compile_query(Run([tree, Text("seine", 0)]), self.index.analyzer, Match.ALL, False)
        assert query
        plan = engine.plan(query, engine.rankers[Rank.DEFAULT])
        found = blend(engine, "seine", query, plan, engine.run(plan, DEPTH)).found
        list(snippets(engine, query, plan, found.docs))

    @cached_property
    def _sites(self) -> list[tuple[str, int]]:
        names = self.index.site_names
        counts = np.bincount(self.index.sites[self.index.live], minlength=len(names)).tolist()
        return sorted(filter(all, zip(names, counts, strict=True)), key=lambda site: -site[1])

    def _rank(
        self,
        text: str,
        wanted: int,
        counting: bool,
        match: str,
        syntax: str,
        partial: bool,
        strict: bool,
        rank: str,
        site: str | None,
    ) -> _Ranked | None:
        """None when nothing matches."""
        match, syntax, rank = _option(Match, match), _option(Syntax, syntax), _option(Rank, rank)
        engine, analyzer = self._engine, self.index.analyzer
        ranker, is_default, is_relaxed = engine.rankers[rank], rank is Rank.DEFAULT, False
        tree = parse(text, syntax, strict)
        while tree and (query := compile_query(tree, analyzer, match, partial)):
            plan = engine.plan(query, ranker, site)
            found = engine.run(plan, max(wanted, DEPTH) if is_default else wanted, ranker.finish, counting)
            if len(found.docs):
                blended = blend(engine, text, query, plan, found) if is_default else None
                return _Ranked(query, plan, ranker, blended.found if blended else found, blended, is_relaxed)
            if (
                match is not Match.AUTO
                or len(query.mentions) < 2
                or not may_relax(text, syntax, analyzer.stop_words)
            ):
                break
            tree, match, is_relaxed = relaxed(tree), Match.ANY, True
        return None

    def _shown(self, ranked: _Ranked, docs: list[int]) -> list[int]:
        """A group of duplicates ranks as its best page, and is shown as its leader if that matches too."""
        groups, titled = self.index.groups.data, ranked.blended.titled if ranked.blended else ()
        leaders = {
            doc: leader
            for doc in docs
            if 0 <= (leader := groups[doc]) != doc and (doc not in titled or leader in titled)
        }
        if not leaders:
            return docs
        plan = Planner.within(ranked.plan, np.array(list(leaders.values())))
        matching = set(self._engine.run(plan, len(leaders)).docs.tolist())
        return [leaders[doc] if leaders.get(doc) in matching else doc for doc in docs]

    def _hits(self, ranked: _Ranked, page: slice, explain: bool) -> list[Hit]:
        index, scored, hits = self.index, ranked.found.docs[page], []
        docs = self._shown(ranked, scored.tolist())
        found = snippets(self._engine, ranked.query, ranked.plan, np.array(docs, np.int32))
        for doc, score, (text, marks, heading, anchor) in zip(
            docs, ranked.found.scores[page].tolist(), found, strict=True
        ):
            url = index.url(doc)
            link = f"{url}#{anchor}" if anchor else url
            hits.append(Hit(url, index.title(doc), index.description(doc), text, marks, heading, link, score))
        if explain and hits:
            parts = explain_scores(self._engine, ranked.query, ranked.plan, ranked.ranker, scored)
            for some, more in zip(
                parts, ranked.blended.parts[page].tolist() if ranked.blended else [], strict=False
            ):
                some.update(zip(WEIGHTS, more, strict=True))
            hits = [hit._replace(explanation=some) for hit, some in zip(hits, parts, strict=True)]
        return hits
