"""Autocompletion and spelling correction by edit distance, over the index's surface forms."""

import heapq
import re
import string
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from indexer import IndexReader, Token
from querier.language.ast import Adjacent, And, Field, FieldQuery, Node, Or, TextQuery
from querier.language.parser import parse
from querier.request import MAX_QUERY_CHARS, Syntax

# Elasticsearch's thresholds: a word of three letters may need one edit, and one of six, two.
_ONE_EDIT_FROM, _TWO_EDITS_FROM = 3, 6
# A word that the index has is doubted only if it is this rare, and a neighbour this many times as common.
_RARE_PAGES, _TIMES_AS_COMMON = 2, 10
_MAX_WORD_CHARS = 64  # a longer one was pasted, and its guesses would take memory by the square
_MAX_DOUBTS = 8  # more unknown words than this are another language, not typos
_REMEMBERED_INITIALS, _REMEMBERED_PREFIXES = 64, 1024
_LAST_WORD = re.compile(r"(?<!\w)\w+$")


def _texts(node: Node | None) -> Iterator[TextQuery]:
    """The parts of a query that are meant to be whole words."""
    if isinstance(node, TextQuery):
        yield from [] if node.prefix else [node]
    elif isinstance(node, Adjacent | And | Or):
        for part in node.parts:
            yield from _texts(part)
    elif node and not (isinstance(node, FieldQuery) and node.field != Field.TITLE):
        yield from _texts(node.part)


def _first_letter_edits(word: str) -> list[str]:
    """What the word would be had its first letter been added, swapped, mistyped or left out."""
    letters = string.ascii_lowercase if word.isascii() else sorted(set(word))
    guesses = [word[1:], word[1] + word[0] + word[2:]]
    return guesses + [letter + rest for letter in letters for rest in (word[1:], word)]


class Suggester:
    def __init__(self, index: IndexReader) -> None:
        self._index = index
        self._by_length = lru_cache(_REMEMBERED_INITIALS)(lambda initial: _by_length(index, initial))
        self._completions = lru_cache(_REMEMBERED_PREFIXES)(lambda *key: _completions(index, *key))

    def complete(self, text: str, limit: int) -> list[str]:
        last = _LAST_WORD.search(text) if len(text) <= MAX_QUERY_CHARS else None
        if not last or not (prefix := self._index.analyzer.fold(last.group())):
            return []
        return [text[: last.start()] + word for word in self._completions(prefix, limit)]

    def correct(self, query: str, syntax: Syntax) -> str | None:
        """The query with each doubtful word replaced and all else left as typed; None if nothing changes."""
        doubts = [
            (text.start, token, pages)
            for text in _texts(parse(query, syntax))
            for token in self._index.analyzer.tokens(text.text)
            if _ONE_EDIT_FROM <= len(token.word) <= _MAX_WORD_CHARS
            and token.word.isalpha()
            and not token.stop
            if (pages := self._index.postings(token.term).pages) <= _RARE_PAGES
        ]
        corrected = query
        for start, token, pages in reversed(doubts if len(doubts) <= _MAX_DOUBTS else []):
            if word := self._nearest(token, pages):
                corrected = corrected[: start + token.start] + word + corrected[start + token.end :]
        return None if corrected == query else corrected

    def _nearest(self, token: Token, pages: int) -> str | None:
        """The commonest of the words that are fewest edits away. Two edits must spare the first letter."""
        from rapidfuzz import process  # few searches get here, and every one would wait for the import
        from rapidfuzz.distance import OSA

        index, word = self._index, token.word
        most = 2 if len(word) >= _TWO_EDITS_FROM and not pages else 1
        near: dict[int, list[str]] = {1: [], 2: []}
        for length in range(len(word) - most, len(word) + most + 1):
            others = self._by_length(word[0]).get(length, [])
            for other, edits, _ in process.extract(
                word, others, scorer=OSA.distance, score_cutoff=most, limit=None
            ):
                near[edits or 1].append(other)
        if not pages:
            guesses = _first_letter_edits(word)
            stems = zip(guesses, index.analyzer.terms(guesses), strict=True)
            near[1] += [guess for guess, term in stems if index.postings(term).pages]
        least = max(1, pages * _TIMES_AS_COMMON)
        for others in near.values():
            # A stem's pages are quick to look up, and no spelling of it has more.
            stems = zip(others, index.analyzer.terms(others), strict=True)
            likely = [
                other for other, term in stems if term != token.term and index.postings(term).pages >= least
            ]
            most_pages, best = min(((-index.word_pages(other), other) for other in likely), default=(0, ""))
            if -most_pages >= least:
                return best
        return None


def _by_length(index: IndexReader, initial: str) -> dict[int, list[str]]:
    found = defaultdict(list)
    for word in index.words(initial):
        found[len(word)].append(word)
    return found


def _completions(index: IndexReader, prefix: str, limit: int) -> list[str]:
    """The commonest words with the prefix that a live page still has."""
    waiting, found = [(-pages, word) for word, pages in index.words(prefix).items()], list[str]()
    heapq.heapify(waiting)
    while waiting and len(found) < limit:
        word = heapq.heappop(waiting)[1]
        if index.pages == index.size or index.word_pages(word):
            found.append(word)
    return found
