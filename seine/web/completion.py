"""Query completion in context: `thread po` leads to `thread pool`."""

import re
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from querier import MAX_QUERY_CHARS, Rank, SearchResults

if TYPE_CHECKING:
    from querier import Searcher

_CANDIDATES = 80
_WITHIN_S = 0.02  # on a large index the rarer candidates go untried
_LAST_WORDS = re.compile(r'(?:(?<!\w)(\w+)[ ."-]+)?(?<!\w)(\w+)\Z')
# The words of pages cannot complete the value of a filter, nor the ending of a contraction.
_ENDS_IN_NO_WORD = re.compile(
    r"""\b(?:(?:site|(?:file)?type|lang|after|before):(?!:)(?:\([^()]*+|"[^"]*+|[^\s()&|]*+)|['’](?:[dmst]|ll|re|ve))\Z""",
    re.IGNORECASE,
)


def _last_words(text: str) -> tuple[str, str]:
    """The word before the last, and the last. Either may be empty."""
    found = _LAST_WORDS.search(text)
    return (found[1] or "", found[2]) if found else ("", "")


def _pages_with(searcher: "Searcher", query: str) -> int:
    return searcher.search(query, limit=0, rank=Rank.BM25).total


def _candidates(searcher: "Searcher", text: str) -> dict[str, str]:
    """Completions and their last words, commonest first. One for each stem: the others find the same."""
    stems: dict[str, tuple[str, str]] = {}
    for candidate in searcher.complete(text, _CANDIDATES):
        word = _last_words(candidate)[1]
        if len(candidate) <= MAX_QUERY_CHARS - len('"" AND ""'):
            stems.setdefault(searcher.index.analyzer.term(word), (candidate, word))
    return dict(stems.values()) if stems and not _ENDS_IN_NO_WORD.search(text) else {}


def completions_of(searcher: "Searcher", text: str, limit: int) -> list[str]:
    """Those that follow the previous word on most pages come first, then those that share a page with it."""
    candidates = _candidates(searcher, text)
    before = _last_words(text)[0].lower() if candidates else ""
    if not before or before in ("and", "or", "not") or before in searcher.index.analyzer.stop_words:
        return list(candidates)[:limit]
    fitting: list[str] = []
    deadline = time.thread_time() + _WITHIN_S
    for form in ('"{} {}"', '"{}" AND "{}"'):
        pages = {
            candidate: _pages_with(searcher, form.format(before, word))
            for candidate, word in candidates.items()
            if candidate not in fitting and len(fitting) < limit and time.thread_time() < deadline
        }
        fitting += sorted(filter(pages.get, pages), key=lambda candidate: -pages[candidate])
    return (fitting or list(candidates))[:limit]


def results_as_meant(
    text: str, search: Callable[[str], SearchResults], complete: Callable[[], Sequence[str]]
) -> SearchResults:
    """If no page has all the words, the first completion or the correction takes over where one has."""
    results = search(text)
    if results.total and not results.relaxed:
        return results
    tried = map(search, filter(None, (*complete()[:1], results.suggestion)))
    return next((other for other in tried if other.total and not other.relaxed), results)
