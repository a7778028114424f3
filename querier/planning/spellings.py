"""Query expansion by spelling: the other ways in which the index's pages write a word of the query.

A word is a row of parts, which a page may join, tie with punctuation, set apart, or hold in a longer word.
"""

import re

from indexer import Token
from indexer.analysis.joins import JOINED
from indexer.analysis.longer_words import INSIDE
from indexer.codec.term_dictionary import EITHER
from querier.planning.engine import Engine
from querier.planning.query import Spelling
from querier.planning.similarity import idf

# What another spelling counts for, as a share of one mention: little if some page has the typed one.
_BESIDE_TYPED, _IN_ITS_PLACE = 0.15, 0.9
_AS_TYPED = 0.4  # for Wi-Fi as one word, which lifts it over the wi and fi that WiFi has too
_MAX_WORD_CHARS, _MAX_PARTS = 64, 8
_SHORTEST_PIECE = 2
_SLIP_SHARE = 0.05  # two words that are joined on fewer of their pages are a slip there, or a variable's name
_PARTICLES = ("in", "on")  # the stop words that end a joined word, as in login
# Snowball leaves the s on a word that has no earlier vowel, and after a u: PDFs, GPUs, menus.
_KEEPS_ITS_S = re.compile(r"[^\W_aeiouy]+[^\W_aeiouys]|\w\w+u")
_TWO_NUMBERS = re.compile(r"\d \d\d?(?!\d)")  # 1,000 is 1000, but 2.0 is not 20
_NO_PLURALS = frozenset(["https", "ftps", "plus", "thus", "status", "dns", "tls", "sms", "gps", "nfs", "cms"])


class Spellings:
    """Unless `thorough`, a word that some page has as typed stands for itself alone."""

    def __init__(self, engine: Engine, thorough: bool = True) -> None:
        self._engine, self._thorough, self._analyzer = engine, thorough, engine.index.analyzer

    def suffices(self, tokens: list[Token]) -> bool:
        return not self._thorough and len(tokens) == 1 and self._engine.postings(tokens[0].term).pages > 0

    def of(self, text: str, tokens: list[Token], before: Token | None, after: Token | None) -> list[Spelling]:
        """`before` and `after` are the plain words next to it."""
        key, memo = (text, self._thorough, *tokens), self._engine.spellings
        own, phrases = memo.get(key) or memo.keep(key, self._alone(text, tokens), len(text))
        word = tokens[0]
        if len(tokens) > 1 or word.stop or len(word.word) > _MAX_WORD_CHARS or not (before or after):
            return own + phrases
        beside = self._with_neighbour(before, word) + self._with_neighbour(word, after)
        pages = self._engine.pages_with(word.term)
        return own + self._on_pages([(each, _share(pages)) for each in beside], word, pages) + phrases

    def _alone(self, text: str, tokens: list[Token]) -> tuple[list[Spelling], list[Spelling]]:
        """The spellings that are one word, and those that are a phrase or a pattern."""
        pages = min([self._engine.pages_with(token.term) for token in tokens])
        is_word = len(tokens) == 1
        if is_word and tokens[0].stop:
            acronym = _catenation(tokens[0])
            is_written = text.isupper() and self._engine.pages_with(acronym.term)
            return [Spelling([acronym], 1.0, stands_in=True)] if is_written else [], []
        word = "".join([token.word for token in tokens])
        if len(word) > _MAX_WORD_CHARS:
            return [], []
        parts, share = self._parts(text, tokens, is_known=pages > 0), _share(pages)
        others = [(each, share) for each in self._joined(parts, "", "_")] if len(parts) > 1 else []
        if self._thorough or not pages:
            whole = tokens if is_word and len(parts) == 1 else self._joined(parts, "")
            others += [(_catenation(each), share if is_word else max(share, _AS_TYPED)) for each in whole]
        if is_word:
            others += [(each, share) for each in self._other_number(text, word)]
            if "I" in text:  # in Turkish it is the capital of the dotless i
                others += [(each, share) for each in self._joined([text.replace("I", "\u0131")], "")]
        phrases = self._apart_or_inside(parts, share, pages) if is_word else []
        return self._on_pages(others, tokens[0], pages), phrases

    def _on_pages(self, others: list[tuple[Token, float]], typed: Token, pages: int) -> list[Spelling]:
        """Of some words with their shares, those that a page has."""
        return [
            Spelling([each], share * self._discount(pages, its_pages), not pages)
            for each, share in others
            if each.term != typed.term and (its_pages := self._engine.pages_with(each.term))
        ]

    def _joined(self, parts: list[str], *signs: str) -> list[Token]:
        """The parts as one word, with each of the signs between them. A stop word is never meant."""
        if _TWO_NUMBERS.search(" ".join(parts)):
            signs = tuple(filter(None, signs))
        spellings = [self._analyzer.tokens(sign.join(parts)) for sign in signs]
        return [tokens[0] for tokens in spellings if len(tokens) == 1 and not tokens[0].stop]

    def _discount(self, typed_pages: int, other_pages: int) -> float:
        """A spelling is no more telling for being the rarer one."""
        total = self._engine.index.pages
        return min(1.0, idf(typed_pages, total) / idf(other_pages, total)) ** 2

    def _parts(self, text: str, tokens: list[Token], is_known: bool) -> list[str]:
        if len(tokens) > 1:
            return [token.word for token in tokens]
        word, written = tokens[0].word, text[tokens[0].start : tokens[0].end]
        if written.isalpha() and (written[1:].islower() or written.isupper() or written[:-1].isupper()):
            return [word] if is_known else self._divided(word)
        parts = self._analyzer.parts_of(written)
        return parts if 1 < len(parts) <= _MAX_PARTS else [word]

    def _divided(self, word: str) -> list[str]:
        """A word that no page has, as two that stand together on one. So notable is never "no table"."""
        for cut in range(_SHORTEST_PIECE, len(word) - _SHORTEST_PIECE + 1):
            pieces = [word[:cut], word[cut:]]
            if all(map(self._is_telling, pieces)) and (
                self._pages("_".join(pieces)) or self._engine.finds('"{} {}"'.format(*pieces))
            ):
                return pieces
        return [word]

    def _pages(self, word: str) -> int:
        return self._engine.pages_with(self._analyzer.term(word))

    def _is_telling(self, word: str) -> bool:
        return word not in self._analyzer.stop_words and self._pages(word) > 0

    def _other_number(self, text: str, word: str) -> list[Token]:
        """The plural or the singular, where the stemmer does not know them for one word."""
        singular = word.removesuffix("s")
        is_acronym = len(singular) > 1 and text.removesuffix("s").isupper() and not text.endswith("S")
        is_regular = _KEEPS_ITS_S.fullmatch(singular) and not text.endswith("S")
        if not (is_acronym or is_regular) or f"{singular}s" in _NO_PLURALS:
            return []
        other = singular if singular != word else f"{word}s"
        is_new = word.isalnum() and len(set(self._analyzer.terms([word, other]))) > 1
        return self._analyzer.tokens(other)[:1] if is_new else []

    def _with_neighbour(self, left: Token | None, right: Token | None) -> list[Token]:
        if not (left and right) or left.stop or (right.stop and right.word not in _PARTICLES):
            return []
        joined = self._joined([left.word, right.word], "")
        if not (joined and (pages := self._engine.pages_with(joined[0].term))):
            return []
        apart = [self._engine.postings(each.term) for each in (left, right)]
        is_new = all(each.term != joined[0].term for each in apart)
        return joined if is_new and pages >= _SLIP_SHARE * min(each.pages for each in apart) else []

    def _apart_or_inside(self, parts: list[str], share: float, typed_pages: int) -> list[Spelling]:
        found, pieces = [], []
        if len(parts) > 1:
            pieces = self._analyzer.tokens(" ".join(parts))
            if not all(self._engine.pages_with(piece.term) for piece in pieces):
                return []
            if self._engine.finds('"{}"'.format(" ".join(parts))):
                found.append(Spelling(pieces, share / len(pieces) ** 2, not typed_pages))
        elif not self._analyzer.has_compounds or not parts[0].isalpha():
            return []
        pattern = INSIDE + "_".join(parts)
        if pages := self._engine.index.pattern_pages(pattern):
            found.append(
                Spelling(pieces, share * self._discount(typed_pages, pages), not typed_pages, pattern)
            )
        return found


def _share(typed_pages: int) -> float:
    return _BESIDE_TYPED if typed_pages else _IN_ITS_PLACE


def _catenation(token: Token) -> Token:
    """The word as the pages have it that tie its parts with punctuation."""
    return Token(token.word, JOINED + token.term.replace(EITHER, EITHER + JOINED), False, 0, 0)
