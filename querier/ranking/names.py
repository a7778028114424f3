"""Name matching: whether a section's heading, anchor and title are what the query spells out.

Positions know stems and parts of identifiers. Only the text tells `put` from `putAll`, or `Map` from `maps`.
"""

import re
from functools import lru_cache
from typing import NamedTuple

# What each test adds. Round numbers, near those fitted to PostgreSQL's and Python's look-ups.
_OF_THE_NAME = 0.6  # by the share of the heading's name that was typed
_WHOLE_NAME = 0.3
_SAME_CASE = 0.1
_OF_THE_QUERY = 0.7  # by the share of the query that is in that name
_IN_ANCHOR = 0.3  # likewise
_ENDS_ANCHOR = 0.25
_VERBATIM = 0.3  # the name is the query, stop words too
_NAMES_PAGE = 0.3  # the whole name in the title was typed
_SPELLED_OUT = 0.4  # heading, anchor and title have every word between them

_WORD, _PIECE = re.compile(r"\w+"), re.compile(r"[^\W_]+")
_NUMBERING = re.compile(r"^(?:[A-Z][a-z]+\s)?(?:[A-Z]|\d+)(?:\.\d+)*\.\s+|^\d+(?:\.\d+)+\s+")
# What follows a name: its parameters, type or value, a subtitle, or the site in "Pricing | Acme".
_AFTER_NAME = re.compile(r"(?<=\S)\s*[(\[=]|\s[^\w\s*&]\s|:\s")
_MAX_CHARS = 200
_REMEMBERED = 16_384


class _Name(NamedTuple):
    words: frozenset[str]  # in lower case
    size: int  # with repeats
    last: str  # as written


@lru_cache(_REMEMBERED)
def _name_in(text: str) -> _Name:
    words = _WORD.findall(_AFTER_NAME.split(_NUMBERING.sub("", text), 1)[0])
    return _Name(frozenset(map(str.lower, words)), len(words), words[-1] if words else "")


@lru_cache(_REMEMBERED)
def _anchor_words(anchor: str) -> tuple[list[str], list[str]]:
    """Its words up to any parameters, and their pieces between underscores."""
    anchor = anchor.partition("(")[0].lower()
    words = _WORD.findall(anchor)
    return words, _PIECE.findall(anchor) if "_" in anchor else words


class NameMatcher:
    def __init__(self, query: str, stop_words: frozenset[str], site_names: set[str]) -> None:
        """A name may have the query's stop words and the site's name, but need not."""
        words = _WORD.findall(query)
        self._written, self._size = set(words), len(words)
        self._typed = set(map(str.lower, self._written))
        self._verbatim = self._typed - site_names
        self._wanted = self._verbatim - stop_words or self._typed or {""}
        self._pieces = set(_PIECE.findall(" ".join(self._wanted))) or {""}

    def score(self, title: str, heading: str, anchor: str) -> float:
        name, wanted = _name_in(heading[:_MAX_CHARS]), self._wanted
        repeats = max(0, name.size - max(self._size, len(name.words)))
        typed = len(name.words & self._typed) / (len(name.words) + repeats or 1)
        missing = wanted - name.words
        score = _OF_THE_NAME * typed + _WHOLE_NAME * (typed == 1) + _SAME_CASE * (name.last in self._written)
        score += _OF_THE_QUERY * (1 - len(missing) / len(wanted))
        score += _VERBATIM * (typed == 1 and self._verbatim <= name.words)
        if anchor:
            words, pieces = _anchor_words(anchor[:_MAX_CHARS])
            score += _IN_ANCHOR * len(self._pieces.intersection(pieces)) / len(self._pieces)
            score += _ENDS_ANCHOR * (not self._typed.isdisjoint(words[-1:]))
            missing.difference_update(words)
        page = _name_in(title[:_MAX_CHARS]).words
        return score + _SPELLED_OUT * (missing <= page) + _NAMES_PAGE * (bool(page) and page <= self._typed)
