"""Per-page languages: each has terms of its own, and a query's word stands for its stem in every one."""

from collections.abc import Sequence
from functools import cache

from indexer.analysis.analyzer import Analyzer, Token
from indexer.analysis.joins import JOINED
from indexer.codec.surface_forms import TAG

#: Parts the terms that one word of a query has in several languages.
EITHER = "\x1e"

#: The languages that write a compound as one word.
COMPOUNDING = ("german", "dutch", "swedish", "danish", "norwegian", "finnish", "hungarian", "estonian")

analyzer_of = cache(Analyzer)


def term_prefix(language: str) -> str:
    """What the terms of a language start with. The index's own is "" here."""
    return language and language + TAG


def readable(term: str) -> str:
    """A query's term for people: that of the index's own language, after a hyphen if it is a catenation."""
    return term.partition(EITHER)[0].replace(JOINED, "-")


def terms_of_forms(forms: Sequence[str], own: Analyzer) -> list[str]:
    """The term of each surface form, as a chunk stores both."""
    if TAG not in "".join(forms):
        return own.terms(forms)
    pieces = (form.partition(TAG) for form in forms)
    return [name + tag + (analyzer_of(name) if name else own).terms([word])[0] for word, tag, name in pieces]


class IndexAnalyzer(Analyzer):
    """For the queries of one index. `term` and `tokens` give all languages' terms, and `terms` its own."""

    def __init__(self, language: str, others: Sequence[str] = ()) -> None:
        super().__init__(language)
        self.others = [(term_prefix(name), analyzer_of(name)) for name in others]
        self.has_compounds = any(name in COMPOUNDING for name in (self.language, *others))

    def term(self, word: str) -> str:
        term = super().term(word)
        return self._with_others(term, word) if self.others else term

    def tokens(self, text: str) -> list[Token]:
        tokens = super().tokens(text)
        if not self.others:
            return tokens
        return [
            each._replace(term=self._with_others(each.term, text[each.start : each.end])) for each in tokens
        ]

    def _with_others(self, term: str, written: str) -> str:
        others = (prefix + other.term(other.fold(written)) for prefix, other in self.others)
        return EITHER.join([term, *others])
