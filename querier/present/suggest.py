"""Autocompletion and spelling correction by edit distance, over the index's surface forms."""

import heapq
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from indexer import IndexReader, Token
from querier.language.ast import Adjacent, And, Field, FieldQuery, Node, Not, Or, TextQuery
from querier.language.parser import parse
from querier.planning.engine import Engine
from querier.planning.spellings import Spellings
from querier.request import MAX_QUERY_CHARS, Syntax

# Elasticsearch's thresholds: a word of three letters may need one edit, and one of six, two.
_ONE_EDIT_FROM, _TWO_EDITS_FROM = 3, 6
# A word that the index has is doubted only if it is this rare, and a neighbour this many times as common.
_RARE_PAGES, _TIMES_AS_COMMON = 2, 10
_MAX_WORD_CHARS = 64  # a longer one was pasted, and its guesses would take memory by the square
_MAX_DOUBTS = 8  # more unknown words than this are another language, not typos
_SHORT_QUERY = 4  # words; in such a query, one that shares no page with its neighbours is doubted too
_MAX_CANDIDATES = 6  # for each number of edits
_SHARED, _IN_A_ROW = '"{}" "{}"', '"{} {}"'  # queries for two words on one page, and next to each other
_PLENTY = 1000  # pages; counting on would take long, and say little more
_REMEMBERED_INITIALS, _REMEMBERED_PREFIXES = 64, 1024
_LAST_WORD = re.compile(r"(?<!\w)\w+$")


class _Word(NamedTuple):
    start: int  # of its piece of the query
    token: Token
    pages: int


class _Near(NamedTuple):
    word: str
    edits: int
    pages: int


def _texts(node: Node | None, excluded: bool = False) -> Iterator[tuple[TextQuery, bool]]:
    """The parts of a query that are meant to be whole words, and whether each is excluded."""
    if isinstance(node, TextQuery):
        yield from [] if node.prefix else [(node, excluded)]
    elif isinstance(node, Adjacent | And | Or):
        for part in node.parts:
            yield from _texts(part, excluded)
    elif node and not (isinstance(node, FieldQuery) and node.field != Field.TITLE):
        yield from _texts(node.part, excluded or isinstance(node, Not))


def _ends_excluded(query: str) -> bool:
    texts = _texts(parse(query))
    return any(excluded and text.start + len(text.text) == len(query) for text, excluded in texts)


def _may_be_slip(token: Token) -> bool:
    return _ONE_EDIT_FROM <= len(token.word) <= _MAX_WORD_CHARS and token.word.isalpha() and not token.stop


def _first_letter_edits(word: str) -> list[str]:
    """What the word would be had its first letter been added, swapped, mistyped or left out."""
    letters = string.ascii_lowercase if word.isascii() else sorted(set(word))
    guesses = [word[1:], word[1] + word[0] + word[2:]]
    return guesses + [letter + rest for letter in letters for rest in (word[1:], word)]


class Suggester:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._index = engine, (index := engine.index)
        self._by_length = lru_cache(_REMEMBERED_INITIALS)(lambda initial: _by_length(index, initial))
        self._completions = lru_cache(_REMEMBERED_PREFIXES)(lambda *key: _completions(index, *key))

    def complete(self, text: str, limit: int) -> list[str]:
        last = _LAST_WORD.search(text) if len(text) <= MAX_QUERY_CHARS else None
        if not last or not (prefix := self._index.analyzer.fold(last.group())) or _ends_excluded(text):
            return []
        return [text[: last.start()] + word for word in self._completions(prefix, limit)]

    def correct(self, query: str, syntax: Syntax) -> str | None:
        """The query with each doubtful word replaced and all else left as typed; None if nothing changes."""
        words, spellings = list[_Word](), Spellings(self._engine)
        for text, excluded in _texts(parse(query, syntax)):
            tokens = [] if excluded else self._index.analyzer.tokens(text.text)
            found = [_Word(text.start, each, self._engine.postings(each.term).pages) for each in tokens]
            is_rare = not text.quoted and any(word.pages <= _RARE_PAGES for word in found)
            if is_rare and spellings.of(text.text, tokens, None, None):  # pages write it another way
                found = [word._replace(pages=max(word.pages, _RARE_PAGES + 1)) for word in found]
            words += found
        doubts = [
            place
            for place, word in enumerate(words)
            if _may_be_slip(word.token) and (word.pages <= _RARE_PAGES or 1 < len(words) <= _SHORT_QUERY)
        ]
        corrected = query
        for place in reversed(doubts if len(doubts) <= _MAX_DOUBTS else []):
            start, token, _ = words[place]
            if better := self._likeliest(words, place):
                corrected = corrected[: start + token.start] + better + corrected[start + token.end :]
        return None if corrected == query else corrected

    def _likeliest(self, words: list[_Word], place: int) -> str | None:
        """Of the near words, the one that goes best with the nearest known word on either side."""
        _, token, pages = words[place]
        before, after = (
            next((each.token.word for each in side if each.pages and not each.token.stop), "")
            for side in (words[:place][::-1], words[place + 1 :])
        )

        analyzer, counted = self._index.analyzer, dict[tuple[str, str, int], int]()

        def pages_as(pattern: str, word: str, most: int) -> int:
            """With either of them. A stem's forms have the same pages, so it is counted once."""
            if (key := (pattern, analyzer.term(word), most)) not in counted:
                pairs = [pair for pair in [(before, word), (word, after)] if all(pair)]
                counted[key] = sum(self._engine.count(pattern.format(*pair), most) for pair in pairs)
            return counted[key]

        if not (candidates := self._near(token, pages)):
            return None
        merits: list[Callable[[_Near], int]] = [
            lambda near: pages_as(_SHARED, near.word, 1) > 0,
            lambda near: -near.edits,
            lambda near: pages_as(_IN_A_ROW, near.word, 1) > 0,
            lambda near: near.word not in analyzer.stop_words,
            lambda near: pages_as(_IN_A_ROW, near.word, _PLENTY),
            lambda near: pages_as(_SHARED, near.word, _PLENTY),
        ]

        def kind(near: _Near) -> tuple[str, int, bool]:
            """Words of one kind have the same merits."""
            return analyzer.term(near.word), near.edits, near.word in analyzer.stop_words

        for merit in merits:  # each only breaks the ties of those before it, so few are ever counted
            if len(set(map(kind, candidates))) > 1:
                best_merit = max(map(merit, candidates))
                candidates = [near for near in candidates if merit(near) == best_merit]
        best = max(candidates, key=lambda near: near.pages).word
        is_rare, is_at_home = pages <= _RARE_PAGES, pages and pages_as(_SHARED, token.word, 1)
        if is_rare and not is_at_home:
            return best
        return best if (is_rare or not is_at_home) and pages_as(_IN_A_ROW, best, 1) else None

    def _near(self, token: Token, pages: int) -> list[_Near]:
        """The commonest words in reach. Two edits must spare the first letter."""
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
        if pages:  # a stop word is common beside any word, and a search would pass it over
            near[1] = [other for other in near[1] if other not in index.analyzer.stop_words]
        else:
            near[1] += _first_letter_edits(word)
        least, found = max(1, pages * _TIMES_AS_COMMON), []
        for edits, others in near.items():
            stems = {other: index.analyzer.term(other) for other in others}
            bounds = {
                other: index.postings(term).pages for other, term in stems.items() if term != token.term
            }
            found += [_Near(other, edits, count) for other, count in _commonest(index, bounds, least)]
        return found


def _commonest(index: IndexReader, bounds: dict[str, int], least: int) -> list[tuple[str, int]]:
    """Words with their pages. `bounds` has those of their stems, which are quicker to look up."""
    best: list[tuple[str, int]] = []
    for word in sorted(bounds, key=bounds.__getitem__, reverse=True):
        if bounds[word] < least:
            break
        if (pages := index.word_pages(word)) >= least:
            best = sorted([*best, (word, pages)], key=lambda each: (-each[1], each[0]))[:_MAX_CANDIDATES]
            least = best[-1][1] if len(best) == _MAX_CANDIDATES else least
    return best


def _by_length(index: IndexReader, initial: str) -> dict[int, list[str]]:
    found = defaultdict(list)
    for word in index.word_set(initial):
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
