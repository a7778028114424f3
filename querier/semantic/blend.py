"""Results of a hybrid search. One that meaning found opens at its nearest passage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from indexer import WORD_BREAK, IndexReader, section_link
from indexer.vectors.reader import VectorReader
from querier.planning.engine import Engine
from querier.present.copies import with_copies
from querier.present.highlighter import Highlighter
from querier.present.preview_limits import ELLIPSIS, limited
from querier.ranking.retrieve import Ranking
from querier.results import SearchHit

_WORDS = 32  # as in a snippet by words
_MAX_CHARS = 480

_HitsByWords = Callable[[Ranking, slice], list[SearchHit]]


@dataclass(slots=True)
class Blend:
    """The first results, in order, up to the last that was asked for."""

    engine: Engine
    vectors: VectorReader
    words: Ranking | None
    total: int
    docs: Sequence[int] = ()
    scores: Sequence[float] = ()
    meaning: Sequence[float] = ()  # its part in each score
    rows: Sequence[int] = ()  # each page's place in `words`, or -1
    passages: Sequence[int] = ()  # the one to open at, or -1 to leave that to the words

    def hits(self, page: slice, explain: bool, by_words: _HitsByWords) -> list[SearchHit]:
        """`by_words` gives the hits at some places of a ranking."""
        mark = Highlighter(self.engine.index.analyzer, self.words.query if self.words else None)
        found = self._by_words(sorted(row for row in self.rows[page] if row >= 0), by_words)
        columns, hits = (self.docs, self.scores, self.meaning, self.rows, self.passages), []
        for doc, score, meaning, row, passage in zip(*(column[page] for column in columns), strict=True):
            hit = found[row] if passage < 0 else self._opened_at(doc, passage, found.get(row), mark)
            parts = found[row].explanation if row >= 0 else {"text": score - meaning}
            explanation = {**(parts or {}), "meaning": meaning} if explain else None
            hits.append(hit._replace(score=score, explanation=explanation))
        return hits

    def _by_words(self, rows: list[int], by_words: _HitsByWords) -> dict[int, SearchHit]:
        """One call for each run of neighbouring places."""
        found: dict[int, SearchHit] = {}
        for _, run in groupby(enumerate(rows), lambda each: each[1] - each[0]):
            places = [row for _, row in run]
            hits = by_words(self.words, slice(places[0], places[-1] + 1)) if self.words else []
            found.update(zip(places, hits, strict=True))
        return found

    def _opened_at(self, doc: int, passage: int, by_words: SearchHit | None, mark: Highlighter) -> SearchHit:
        """Where the words chose the same section, their snippet is the better one."""
        hit = _hit_at(self.engine.index, doc, self.vectors.places[passage].tolist(), mark)
        if by_words and by_words.marks and by_words.link == hit.link:
            return by_words
        return with_copies(self.engine, [hit], [doc])[0]


def _hit_at(index: IndexReader, doc: int, place: list[int], mark: Highlighter) -> SearchHit:
    first, end, section = place
    (chunk, number), url, description = index.locate(doc), index.url(doc), index.description(doc)
    snippet, heading, anchor = description[:_MAX_CHARS], "", ""
    if first < end:
        text = index.passage(doc, first, min(end, first + _WORDS) - 1).text.decode()
        snippet = " ".join(text.replace(WORD_BREAK, "").split())
        is_cut = len(snippet) > _MAX_CHARS or (end > first + _WORDS and not snippet.endswith((".", "。")))
        snippet = snippet[:_MAX_CHARS] + ELLIPSIS * is_cut
    if section >= 0:
        heading, anchor = chunk.heading(section)
    link, path = section_link(url, anchor), index.local_path(doc) * url.startswith("file:")
    hit = SearchHit(url, index.title(doc), description, snippet, mark(snippet), heading, link, 0.0, path=path)
    if (asked := chunk.restrictions[number]).limits_previews:
        return limited(hit, asked, partial(chunk.text, number), mark)
    return hit
