"""Per-page languages: each has terms of its own, and a query's word stands for its stem in every one."""

from collections.abc import Sequence
from functools import cache

from indexer.analysis.analyzer import Analyzer, Token
from indexer.analysis.joins import JOINED
from indexer.analysis.memo import Memo
from indexer.codec.surface_forms import TAG
from indexer.codec.term_dictionary import EITHER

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
        self._tokens, self._in_others = Memo[str, list[Token]](), Memo[str, str]()
        self._indexed = Memo[str, tuple[list[str], list[str]]]()

    def term(self, word: str) -> str:
        term = self.terms([word])[0]
        return term + self._others_terms(word) if self.others else term

    def tokens(self, text: str) -> list[Token]:
        """The list may be shared with other callers."""
        if (tokens := self._tokens.get(text)) is not None:
            return tokens
        tokens = super().tokens(text)
        if self.others:
            tokens = [
                Token(word, term + self._others_terms(text[start:end]), stop, start, end)
                for word, term, stop, start, end in tokens
            ]
        return self._tokens.keep(text, tokens, len(text))

    def indexed_as(self, written: str) -> tuple[list[str], list[str]]:
        """A page's word as `words_of` gives it, and every term that it has in any of the languages."""
        if found := self._indexed.get(written):
            return found
        words = self.words_of(written)
        terms = EITHER.join(map(self.term, words))
        if self.others and not written.isascii():  # they fold it in their own way
            terms += self._others_terms(written)
        return self._indexed.keep(written, (words, terms.split(EITHER)), len(written))

    def _others_terms(self, written: str) -> str:
        """Each after an EITHER."""
        if terms := self._in_others.get(key := written.lower() if written.isascii() else written):
            return terms
        terms = "".join([EITHER + prefix + each.terms([each.fold(key)])[0] for prefix, each in self.others])
        return self._in_others.keep(key, terms, len(key))
