"""Highlighting by re-analysis, for text without positions: a title, a description, a stored page."""

from indexer.analysis.analyzer import word_spans
from indexer.analysis.joins import JOINED, catenated, find_joins
from indexer.analysis.languages import IndexAnalyzer
from indexer.analysis.longer_words import INSIDE, LongerWords
from indexer.analysis.tokenizer import find_words
from indexer.codec.compressed_strings import encode
from indexer.codec.postings_reader import URL
from indexer.codec.surface_forms import TAG
from indexer.codec.term_dictionary import EITHER
from querier.planning.query import PREFIX, STEM, Query
from querier.results import Marks


class Highlighter:
    """Marks the words that count towards a score, and so no stop word, exclusion or word of an address."""

    def __init__(self, analyzer: IndexAnalyzer, query: Query | None) -> None:
        terms = [term for term in (query.terms if query else []) if term.weight and term.field != URL]
        stems = {stem for term in terms if term.kind == STEM for stem in term.text.split(EITHER)}
        patterns = [term.text for term in terms if term.kind == PREFIX]
        prefixes = tuple(each for each in patterns if not each.startswith(INSIDE))
        longer = [LongerWords(each, analyzer) for each in patterns if each.startswith(INSIDE)]
        self._analyzer, self._stems, self._prefixes, self._longer = analyzer, stems, prefixes, longer
        self._needles = [*prefixes, *(needle for each in longer for needle in each.needles)]
        self._tags = ["", *(TAG + other.language for _, other in analyzer.others)]
        self._has_joins = any(stem.startswith(JOINED) for stem in stems)

    def __call__(self, text: str) -> Marks:
        if not self._may_match(text):
            return ()
        joined = self._joined(encode(text)) if self._has_joins else set()
        spans = word_spans(text)
        words = [text[start:end] for start, end in spans]
        matches = set(filter(self._is_match, set(words)))
        return tuple(
            [
                (start, end)
                for number, (start, end) in enumerate(spans)
                if words[number] in matches or number in joined
            ]
        )

    def _may_match(self, text: str) -> bool:
        """Where there are only prefixes, this spares nearly every word the cost of being taken apart."""
        return bool(self._stems) or not text.isascii() or any(map(text.lower().__contains__, self._needles))

    def _is_match(self, written: str) -> bool:
        if not self._may_match(written):
            return False
        words, terms = self._analyzer.indexed_as(written)  # with its parts, as ThreadPool has pool
        if not self._stems.isdisjoint(terms):
            return True
        return any(map(" ".join(words).__contains__, self._needles)) and (
            any(word.startswith(self._prefixes) for word in words)
            or any(each.has(words[0] + tag) for each in self._longer for tag in self._tags)
        )

    def _joined(self, data: bytes) -> set[int]:
        """The numbers of the words that match as pieces of one, as those of Wi-Fi do for wifi."""
        spans, found = find_words(data), set[int]()
        for first, last in find_joins(data, spans, self._analyzer.bare_stop_words).tolist():
            word = catenated(data[spans[first, 0] : spans[last, 1]]).decode()
            terms = self._analyzer.term(self._analyzer.fold(word)).split(EITHER)
            if any(JOINED + term in self._stems for term in terms):
                found.update(range(first, last + 1))
        return found
