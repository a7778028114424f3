"""Highlighting by re-analysis, for text without positions: a title, a description, a stored page."""

from functools import cache

from indexer import Analyzer
from indexer.codec.postings_reader import URL
from querier.planning.compiler import PREFIX, STEM, Query
from querier.results import Marks


class Highlighter:
    """Marks the words that count towards a score, and so no stop word, exclusion or word of an address."""

    def __init__(self, analyzer: Analyzer, query: Query | None) -> None:
        terms = [term for term in (query.terms if query else []) if term.weight and term.field != URL]
        stems = {term.text for term in terms if term.kind == STEM}
        prefixes = tuple(term.text for term in terms if term.kind == PREFIX)

        @cache
        def is_match(written: str) -> bool:
            if not stems and written.isascii() and not any(map(written.lower().__contains__, prefixes)):
                return False  # spares nearly every word of a snippet the cost of being taken apart
            words = analyzer.words_of(written)  # with its parts, as ThreadPool has pool
            return not stems.isdisjoint(analyzer.terms(words)) or any(w.startswith(prefixes) for w in words)

        self._analyzer, self._is_match, self._has_words = analyzer, is_match, bool(terms)

    def __call__(self, text: str) -> Marks:
        tokens = self._analyzer.tokens(text) if self._has_words else []
        return tuple((each.start, each.end) for each in tokens if self._is_match(text[each.start : each.end]))
