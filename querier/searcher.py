"""The way in: one search from the query's text to its results."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer import Refused, open_index
from indexer.manifest import stamp_of
from querier.blend import blend
from querier.compiler import compile_query
from querier.engine import Engine
from querier.explanations import explanations
from querier.options import Match, Rank, Syntax
from querier.ranking import Ranking, Request, option, rank_pages, shown_as
from querier.results import Hit, Results, StoredPage
from querier.snippets import snippets
from querier.spelling import Speller
from querier.tree import Text

_FEW_RESULTS = 3  # up to this many, another spelling may be what was meant


class Searcher:
    """A snapshot of the index in some chunk folders. Any number of threads may search it at once."""

    def __init__(self, folders: Sequence[Path], missing_ok: bool = False) -> None:
        """A folder without an index is refused, or with `missing_ok` taken as empty."""
        if not missing_ok and (missing := [str(folder) for folder in folders if not stamp_of(Path(folder))]):
            raise Refused(f"no index in {', '.join(missing)}: run `seine index` first")
        self.index = open_index(folders)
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
        request = Request(query, offset, limit, match, syntax, partial, strict, rank, site)
        ranking = rank_pages(self._engine, request, counting=True)
        total, relaxed = (ranking.total, ranking.relaxed) if ranking else (0, False)
        hits = self._hits(ranking, slice(offset, offset + limit), explain) if ranking and limit else []
        is_doubtful = (total <= _FEW_RESULTS or relaxed) and limit and not partial
        suggestion = self._speller.correct(query, option(Syntax, syntax)) if is_doubtful else None
        took_ms = round((time.perf_counter() - began) * 1e3, 2)
        return Results(
            query, total, hits, offset, relaxed, suggestion, took_ms, bool(ranking and ranking.estimated)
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
        """The URLs and scores that `search` would give. Faster: it cuts no snippets and counts nothing."""
        request = Request(query, offset, limit, match, syntax, partial, strict, rank, site)
        ranking, page = rank_pages(self._engine, request, counting=False), slice(offset, offset + limit)
        if not ranking:
            return []
        docs = shown_as(ranking, ranking.found.docs[page].tolist())
        return list(zip(map(self.index.url, docs), ranking.found.scores[page].tolist(), strict=True))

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
        engine, word = self._engine, "seine"
        if query := compile_query(Text(word, 0, prefix=True), self.index.analyzer, Match.ALL, partial=False):
            plan = engine.plan(query, engine.rankers[Rank.DEFAULT])
            found = blend(engine, word, query, plan, engine.run(plan, 1)).found
            snippets(engine, query, plan, found.docs)
        self.search("a b, c d é", match=Match.ANY)

    @cached_property
    def _sites(self) -> list[tuple[str, int]]:
        names = self.index.site_names
        counts = np.bincount(self.index.sites[self.index.live], minlength=len(names)).tolist()
        return sorted(filter(all, zip(names, counts, strict=True)), key=lambda site: -site[1])

    def _hits(self, ranking: Ranking, page: slice, explain: bool) -> list[Hit]:
        index, hits = self.index, []
        docs = shown_as(ranking, ranking.found.docs[page].tolist())
        found = snippets(ranking.engine, ranking.query, ranking.plan, np.array(docs, np.int32))
        for doc, score, snippet in zip(docs, ranking.found.scores[page].tolist(), found, strict=True):
            (chunk, at), (text, marks, heading, anchor) = index.locate(doc), snippet
            url, title, description = chunk.urls[at], chunk.title(at), chunk.description(at)
            link = f"{url}#{anchor}" if anchor else url
            path = index.local_path(doc) if url.startswith("file:") else ""
            hits.append(Hit(url, title, description, text, marks, heading, link, score, None, path))
        if not (explain and hits):
            return hits
        parts = explanations(ranking.engine, ranking, page)
        return [hit._replace(explanation=some) for hit, some in zip(hits, parts, strict=True)]
