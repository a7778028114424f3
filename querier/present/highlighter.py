"""Highlighting by re-analysis, for text without positions: a title, a description, a stored page."""

from functools import cache

from indexer import Analyzer
from indexer.analysis.joins import JOINED, catenated, find_joins
from indexer.analysis.languages import EITHER, IndexAnalyzer
from indexer.analysis.longer_words import INSIDE, LongerWords
from indexer.analysis.tokenizer import find_words
from indexer.codec.compressed_strings import encode
from indexer.codec.postings_reader import URL
from indexer.codec.surface_forms import TAG
from querier.planning.compiler import PREFIX, STEM, Query
from querier.results import Marks


class Highlighter:
    """Marks the words that count towards a score, and so no stop word, exclusion or word of an address."""

    def __init__(self, analyzer: IndexAnalyzer, query: Query | None) -> None:
        terms = [term for term in (query.terms if query else []) if term.weight and term.field != URL]
        stems = {stem for term in terms if term.kind == STEM for stem in term.text.split(EITHER)}
        patterns = [term.text for term in terms if term.kind == PREFIX]
        prefixes = tuple(each for each in patterns if not each.startswith(INSIDE))
        longer = [LongerWords(each, analyzer) for each in patterns if each.startswith(INSIDE)]
        needles = [*prefixes, *(needle for each in longer for needle in each.needles)]
        tags = ["", *(TAG + other.language for _, other in analyzer.others)]

        def has_stem(word: str, mark: str = "") -> bool:
            return any(mark + term in stems for term in analyzer.term(word).split(EITHER))

        @cache
        def is_match(written: str) -> bool:
            if not stems and written.isascii() and not any(map(written.lower().__contains__, needles)):
                return False  # spares nearly every word of a snippet the cost of being taken apart
            words = analyzer.words_of(written)  # with its parts, as ThreadPool has pool
            return (
                any(has_stem(word) or word.startswith(prefixes) for word in words)
                or any(each.has(words[0] + tag) for each in longer for tag in tags)
                or any(prefix + other.term(other.fold(written)) in stems for prefix, other in analyzer.others)
            )

        self._analyzer, self._is_match, self._has_stem = analyzer, is_match, has_stem
        self._has_words, self._has_joins = bool(terms), any(stem.startswith(JOINED) for stem in stems)

    def __call__(self, text: str) -> Marks:
        tokens = Analyzer.tokens(self._analyzer, text) if self._has_words else []
        joined = self._joined(encode(text)) if self._has_joins else set()
        return tuple(
            (each.start, each.end)
            for number, each in enumerate(tokens)
            if number in joined or self._is_match(text[each.start : each.end])
        )

    def _joined(self, data: bytes) -> set[int]:
        """The numbers of the words that match as pieces of one, as those of Wi-Fi do for wifi."""
        spans, found = find_words(data), set[int]()
        for first, last in find_joins(data, spans, self._analyzer.bare_stop_words).tolist():
            word = catenated(data[spans[first, 0] : spans[last, 1]]).decode()
            if self._has_stem(self._analyzer.fold(word), JOINED):
                found.update(range(first, last + 1))
        return found
