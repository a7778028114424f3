"""`Searcher`, the entry point: from a query's text to its results."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from indexer import IndexFailure, IndexInputError, open_index
from indexer.analysis.longer_words import INSIDE
from indexer.codec.manifest import VECTORS_NAME, stamp_of
from indexer.codec.postings_reader import spread_counts
from indexer.kernels.arrays import Int32s
from indexer.read.opening import Hides
from querier.language.ast import Field, TextQuery
from querier.language.filters import filter_of
from querier.language.parser import parse
from querier.planning.compiler import compile_query
from querier.planning.engine import Engine
from querier.planning.query import Query
from querier.planning.spellings import Spellings
from querier.present.copies import with_copies
from querier.present.highlighter import Highlighter
from querier.present.snippets import hits_of, match_offset
from querier.present.suggest import Suggester
from querier.ranking.explain import explanations
from querier.ranking.opening import openings
from querier.ranking.rescorer import rescore
from querier.ranking.retrieve import Ranking, rank_pages, shown_as
from querier.request import Match, Rank, SearchRequest, Syntax
from querier.results import SearchHit, SearchResults
from querier.tuning import UNTUNED, Tuning

if TYPE_CHECKING:
    from querier.semantic.hybrid import Hybrid

_FEW_RESULTS = 3  # up to this many, another spelling may be what was meant
_REMEMBERED_URLS = 32_768  # about 8 MB. Decoding ten takes as long as planning a query.


class Searcher:
    """A snapshot of the index in some chunk folders. Any number of threads may search it at once."""

    def __init__(
        self,
        folders: Sequence[Path],
        missing_ok: bool = False,
        tuning: Tuning = UNTUNED,
        hides: Hides | None = None,
        origin: str = "",
    ) -> None:
        """A folder without an index is refused, or with `missing_ok` taken as empty."""
        if not missing_ok and (missing := [str(folder) for folder in folders if not stamp_of(Path(folder))]):
            raise IndexInputError(f"no index in {', '.join(missing)}: run `seine index` first")
        self.index = open_index(folders, hides, origin)
        self.pages, self.version = self.index.pages, self.index.version
        self._engine = Engine(self.index, tuning)
        self._suggester = Suggester(self._engine)
        self._tuning, self._url = tuning, lru_cache(_REMEMBERED_URLS)(self.index.url)
        if tuning.synonyms or tuning.boosts:
            self.version += xxhash.xxh3_64_hexdigest(ascii((tuning.synonyms, tuning.boosts)).encode())
        self._vector_stamps = {Path(each).resolve(): stamp_of(Path(each), VECTORS_NAME) for each in folders}
        self.hybrid: Hybrid | None = None
        self.vector_problem: IndexFailure | None = None  # why vectors that the index has are not used
        if with_vectors := [folder for folder, stamp in self._vector_stamps.items() if stamp]:
            from querier.semantic.hybrid import open_hybrid

            self.hybrid, self.vector_problem = open_hybrid(self._engine, with_vectors)
            self.version += self.hybrid.vectors.version if self.hybrid else ""

    def changed(self) -> bool:
        """Whether a new Searcher would see another index, vectors or tuning, or a page has expired."""
        if any(stamp_of(folder, VECTORS_NAME) != stamp for folder, stamp in self._vector_stamps.items()):
            return True
        return self.index.is_stale() or self._tuning.is_stale()

    def search(self, query: str, *, explain: bool = False, **options: Any) -> SearchResults:
        """Results with snippets, and their total. `SearchRequest` lists the options. Raises `QueryError`."""
        began, request = time.perf_counter(), SearchRequest(query, **options)
        blend = self.hybrid.rank(request) if self.hybrid else None
        ranking = blend.words if blend else rank_pages(self._engine, request, counting=True)
        total, relaxed = (ranking.total, ranking.relaxed) if ranking else (0, False)
        is_doubtful = (total <= _FEW_RESULTS or relaxed) and request.limit and not request.partial
        if blend:
            total, relaxed = blend.total, relaxed or (blend.total > 0 and not ranking)
            hits = blend.hits(request.page, explain, lambda words, page: _hits(words, query, page, explain))
        else:
            hits = _hits(ranking, query, request.page, explain) if ranking else []
        suggestion = self._suggester.correct(query, request.syntax) if is_doubtful else None
        if suggestion and blend and total and self.hybrid and self.hybrid.confirms(query, suggestion):
            suggestion = None
        took_ms = round((time.perf_counter() - began) * 1e5) / 100
        estimated, with_all = (ranking.estimated, ranking.with_all) if ranking else (False, None)
        return SearchResults(
            query, total, hits, request.offset, relaxed, suggestion, took_ms, estimated, with_all
        )

    def top(self, query: str, **options: Any) -> list[tuple[str, float]]:
        """The URLs and scores that `search` would give. Faster: it cuts no snippets and counts nothing."""
        request = SearchRequest(query, **options)
        if self.hybrid and (blend := self.hybrid.rank(request)):
            docs, scores = blend.docs[request.page], blend.scores[request.page]
        elif ranking := rank_pages(self._engine, request, counting=False):
            docs, scores = shown_as(ranking, request.page)
        else:
            return []
        return list(zip(map(self._url, docs), scores, strict=True))

    def count_wider(self, results: SearchResults, **options: Any) -> int:
        """How many pages `match="any"` finds, where `auto` has left fewer than were asked for. Else 0."""
        request = SearchRequest(results.query, **options)
        if request.match is not Match.AUTO or not 0 < results.total < request.limit:
            return 0
        options.update(match=Match.ANY, limit=0)
        total = self.search(results.query, **options).total
        return total if total > results.total else 0

    def marker(self, query: str) -> Highlighter:
        """What finds the query's words in any text. Raises `QueryError`."""
        return Highlighter(self.index.analyzer, self._compiled(query))

    def match_offset(self, query: str, doc: int, **options: Any) -> int | None:
        """Where in a document's text its snippet's match lies, or else its passage. Raises `QueryError`."""
        if not ((tree := parse(query)) and (compiled := self._compiled(query))):
            return None
        compiled = self._engine.site_names.in_query(tree, compiled)
        by_meaning = self.hybrid.opening(SearchRequest(query, **options), doc) if self.hybrid else None
        for engine in (self._engine, self._engine.verbatim):
            plan = engine.plan(compiled, engine.rankers[Rank.DEFAULT])
            [opening] = openings(engine, query, compiled, plan, [doc])
            if (offset := match_offset(engine, compiled, plan, doc, opening)) is not None:
                return by_meaning[1] if by_meaning and by_meaning[0] != opening.anchor else offset
        return by_meaning[1] if by_meaning else None

    def _compiled(self, query: str) -> Query | None:
        tree = (typed := parse(query)) and self._engine.rewrite(typed).tree
        return (
            compile_query(tree, self.index.analyzer, Match.AUTO, False, (), Spellings(self._engine))
            if tree
            else None
        )

    def complete(self, text: str, limit: int = 8) -> list[str]:
        """The text with its last word completed in the most common ways."""
        return self._suggester.complete(text, limit)

    def correct(self, query: str) -> str | None:
        """The query with its unknown words spelled as the index has them, or None."""
        return self._suggester.correct(query, Syntax.INFIX)

    @staticmethod
    def filter_value(name: str, typed: str) -> str:
        """A filter's value in its one spelling: `markdown` for `MD`. Raises `QueryError`."""
        return filter_of(Field(name), typed).value

    def sites(self) -> dict[str, int]:
        """The number of pages of each site, largest first."""
        return dict(self._sites)

    def types(self) -> dict[str, int]:
        """The same for each kind of file, by its name in `type:`. Pages of no known kind are under ""."""
        return dict(self._types)

    def languages(self) -> dict[str, int]:
        """The same for each language, whatever the region. Pages of no known language are under ""."""
        return dict(self._languages)

    def warm_up(self) -> None:
        """Load or compile every kernel now, so that no search has to."""
        engine, word = self._engine, "seine"
        if self.hybrid:
            self.hybrid.vectors.nearest(word)
        if query := compile_query(
            TextQuery(word, 0, prefix=True), self.index.analyzer, Match.ALL, partial=False
        ):
            plan = engine.plan(query, engine.rankers[Rank.DEFAULT])
            found, _, _, sections = rescore(engine, word, query, plan, engine.run(plan, 1))
            docs = found.docs.tolist()
            opened = openings(engine, word, query, plan, docs, sections)
            hits_of(engine, query, plan, docs, found.scores.tolist(), opened)
        self.search("a b, c d é", match=Match.ANY)
        self.search("b c")
        self.correct("xseine")
        self.index.pattern_pages(f"{INSIDE}b_c")
        blocks = self.index.postings(word).blocks
        self.index.count_live(blocks)
        spread_counts(blocks[:0], np.zeros(1, np.uint16), np.zeros(1, np.int32))

    @cached_property
    def _sites(self) -> list[tuple[str, int]]:
        return [site for site in self._pages_by(self.index.site_names, self.index.sites) if site[0]]

    @cached_property
    def _types(self) -> list[tuple[str, int]]:
        return self._pages_by(*self.index.kinds)

    @cached_property
    def _languages(self) -> list[tuple[str, int]]:
        tags, numbers = self.index.languages
        return self._pages_by([tag.partition("-")[0] for tag in tags], numbers)

    def _pages_by(self, names: list[str], numbers: Int32s) -> list[tuple[str, int]]:
        pages: Counter[str] = Counter()
        for name, some in zip(names, np.bincount(numbers[self.index.live]).tolist(), strict=False):
            pages[name] += some
        return (+pages).most_common()


def _hits(ranking: Ranking, text: str, page: slice, explain: bool) -> list[SearchHit]:
    docs, scores = shown_as(ranking, page)
    if not docs:
        return []
    engine, query, plan = ranking.engine, ranking.query, ranking.plan
    hits = hits_of(
        engine, query, plan, docs, scores, openings(engine, text, query, plan, docs, ranking.sections)
    )
    hits = with_copies(engine, hits, docs)
    if not explain:
        return hits
    return [
        hit._replace(explanation=parts) for hit, parts in zip(hits, explanations(ranking, page), strict=True)
    ]
