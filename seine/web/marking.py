"""Text cut into the pieces that a page shows plain and marked."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indexer import Analyzer

#: Text, and whether it is a match.
Pieces = list[tuple[str, bool]]

_NOT_CONTENT = re.compile(r"(?i:\b(?:site|url):\S*|\btitle:)|\b(?:AND|OR|NOT)\b")


def pieces_of(text: str, marks: Iterable[tuple[int, int]]) -> Pieces:
    """`marks` are in ascending order. Neighbours that only a space parts become one."""
    pieces: Pieces = []
    done = 0
    for start, end in marks:
        if pieces and text[done:start] in ("", " "):
            pieces[-1] = (pieces[-1][0] + text[done:end], True)
        else:
            pieces += [(text[done:start], False), (text[start:end], True)]
        done = max(done, end)
    return [*pieces, (text[done:], False)]


class Marker:
    """Marks a query's words in a title or a whole page. The querier does so for snippets."""

    def __init__(self, analyzer: "Analyzer", query: str) -> None:
        self._analyzer = analyzer
        self._terms = {
            token.term for token in analyzer.tokens(_NOT_CONTENT.sub(" ", query)) if not token.stop
        }
        # A page's word is also indexed under its parts, as ThreadPool is under pool.
        self._is_match = cache(lambda word: not self._terms.isdisjoint(analyzer.terms_of(word)))

    def __call__(self, text: str) -> Pieces:
        tokens = self._analyzer.tokens(text) if self._terms else []
        spans = ((token.start, token.end) for token in tokens)
        return pieces_of(text, (span for span in spans if self._is_match(text[slice(*span)])))
