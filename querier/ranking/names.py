"""Name matching: whether a section's heading, anchor and title are what the query spells out.

Positions know stems and parts of identifiers. Only the text tells `put` from `putAll`, or `Map` from `maps`.
"""

import re
from functools import lru_cache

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


@lru_cache(_REMEMBERED)
def name_in(text: str) -> tuple[tuple[str, ...], int, str]:
    """Its different words in lower case, how many it has with repeats, and the last as written."""
    words = _WORD.findall(_AFTER_NAME.split(_NUMBERING.sub("", text), 1)[0])
    return tuple(set(map(str.lower, words))), len(words), words[-1] if words else ""


class SectionWords:
    """What is compared with a query, of a section's heading, its anchor, and its page's title."""

    __slots__ = ("anchor", "last", "name", "page", "pieces", "size")

    def __init__(self, title: str, heading: str, anchor: str) -> None:
        self.name, self.size, self.last = name_in(heading[:_MAX_CHARS])
        self.page = name_in(title[:_MAX_CHARS])[0]
        anchor = anchor[:_MAX_CHARS].partition("(")[0].lower()  # without any parameters
        self.anchor = tuple(_WORD.findall(anchor))
        self.pieces = tuple(_PIECE.findall(anchor)) if "_" in anchor else self.anchor


class NameMatcher:
    def __init__(self, query: str, stop_words: frozenset[str], site_names: set[str]) -> None:
        """A name may have the query's stop words and the site's name, but need not."""
        words = _WORD.findall(query)
        self._written, self._size = set(words), len(words)
        self._typed = set(map(str.lower, self._written))
        self._verbatim = self._typed - site_names
        self._wanted = self._verbatim - stop_words or self._typed or {""}
        self._pieces = set(_PIECE.findall(" ".join(self._wanted))) or {""}

    def score(self, section: SectionWords) -> float:
        typed, wanted, words = self._typed, self._wanted, len(section.name)
        shared = typed.intersection(section.name)
        # A name that says its words more often than the query has words is the longer for it.
        repeats = section.size - self._size if self._size > words else section.size - words
        share = len(shared) / ((words + repeats if repeats > 0 else words) or 1)
        score, missing = _OF_THE_NAME * share, wanted - shared
        if share == 1:
            score += _WHOLE_NAME
        if section.last in self._written:
            score += _SAME_CASE
        score += _OF_THE_QUERY * (1 - len(missing) / len(wanted))
        if share == 1 and self._verbatim <= shared:
            score += _VERBATIM
        if section.anchor:
            score += _IN_ANCHOR * len(self._pieces.intersection(section.pieces)) / len(self._pieces)
            if section.anchor[-1] in typed:
                score += _ENDS_ANCHOR
        if not (missing and missing.difference(section.anchor, section.page)):
            score += _SPELLED_OUT
        return score + _NAMES_PAGE if section.page and typed.issuperset(section.page) else score
