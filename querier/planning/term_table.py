"""Term table: numbers a query's terms, and joins conditions on them into a postfix program."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from indexer import Token
from indexer.analysis.longer_words import INSIDE
from indexer.codec.postings_reader import TEXT
from querier.kernels import layout
from querier.language.ast import Field
from querier.language.filters import Filter
from querier.planning.query import FILTER, PREFIX, STEM, Mention, Query, QueryTerm, Spelling
from querier.request import MAX_PREFIXES, MAX_QUERY_TERMS, QueryError


class Condition(NamedTuple):
    program: list[int]
    required: list[int]
    needs_word: bool
    is_all: bool = False  # it is the AND of its terms
    is_any: bool = False  # it is their OR


class QueryScope(NamedTuple):
    field: int = TEXT
    weight: float = 1.0  # 0 under NOT
    filter: Field | None = None  # the one whose values the words are


def join(operation: int, parts: list[Condition]) -> Condition | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    program, required, needs_word, is_all, is_any = parts[0]
    program, required = program.copy(), required.copy()
    for part in parts[1:]:
        program += *part.program, operation
        if operation == layout.AND:
            required += part.required
            needs_word = needs_word or part.needs_word
            is_all, is_any = is_all and part.is_all, False
        else:
            required, needs_word = [], needs_word and part.needs_word
            is_all, is_any = False, is_any and part.is_any
    return Condition(program, required, needs_word, is_all, is_any)


class TermTable:
    def __init__(self) -> None:
        self.position = 0  # of the next word
        self._terms: list[QueryTerm] = []
        self._mentions: list[Mention] = []
        self._respellings: list[Mention] = []
        self._numbers: dict[tuple[int, str, int], int] = {}
        self._stop_weights: list[tuple[QueryTerm, float]] = []

    def phrase(self, kind: int, tokens: list[Token], scope: QueryScope) -> Condition:
        numbers, read = [], []
        has_others = len(tokens) > 1 and not all(token.stop for token in tokens)
        for token in tokens:
            number = self._number(kind, token.term if kind == STEM else token.word, scope.field)
            term, is_stop = self._terms[number], token.stop and kind == STEM
            numbers.append(number)
            if not (is_stop and has_others):
                read.append(number)
                term.role = min(term.role, layout.OPTIONAL if scope.weight else layout.CHECKED)
            if not is_stop:
                term.weight += scope.weight
            elif not has_others:
                self._stop_weights.append((term, scope.weight))
        if scope.weight:
            self._mentions.append(Mention(numbers, self.position))
        self.position += len(tokens)
        if len(numbers) == 1:
            return Condition([layout.WORD, numbers[0]], numbers, True, True, True)
        return Condition([layout.PHRASE, len(numbers), *numbers], read, True)

    def filter(self, wanted: Filter) -> Condition:
        number = self._number(FILTER, ":".join(wanted), TEXT)
        self._terms[number].role = layout.CHECKED
        return Condition([layout.FILTER, number], [number], False, True)

    def _number(self, kind: int, text: str, field: int) -> int:
        number = self._numbers.setdefault((kind, text, field), len(self._terms))
        if number == len(self._terms):
            self._terms.append(QueryTerm(kind, text, field))
        return number

    def pairs(self, tokens: list[Token], scope: QueryScope) -> Condition | None:
        """Any two neighbouring characters, which is what most Chinese and Japanese words are."""
        pairs = []
        for pair in pairwise(tokens):
            pairs.append(self.phrase(STEM, list(pair), scope))
            self.position -= 1
        self.position += 1
        return join(layout.OR, pairs)

    def respelled(
        self, typed: Condition, position: int, word: Token, spellings: list[Spelling], scope: QueryScope
    ) -> Condition | None:
        """The word that was just added at `position`, or any of its other spellings."""
        following, conditions = self.position, [typed]
        for spelling in spellings:
            self.position, weighed = position, scope._replace(weight=scope.weight * spelling.share)
            if spelling.pattern:
                longer = self.phrase(PREFIX, [word._replace(word=spelling.pattern)], weighed)
                parts = [self.phrase(STEM, [part], scope._replace(weight=0.0)) for part in spelling.tokens]
                conditions.append(join(layout.AND, [longer, *parts]) or longer)
            else:
                conditions.append(self.phrase(STEM, spelling.tokens, weighed))
            if scope.weight and not spelling.stands_in:
                self._respellings.append(self._mentions.pop())
        self.position = following
        return join(layout.OR, conditions)

    def query(self, condition: Condition, filters: Sequence[Filter]) -> Query:
        """Raises `QueryError`."""
        terms = self._terms
        is_flat = condition.needs_word and (condition.is_all or condition.is_any)
        for each in filters:
            # One more required leaf, which an OR of words can take without a program.
            condition = join(layout.AND, [condition, self.filter(each)]) or condition
        if len(terms) > MAX_PREFIXES:
            _check_size(terms)
        if self._stop_weights and not any(term.weight for term in terms):
            for term, weight in self._stop_weights:
                term.weight += weight
        for number in condition.required:
            terms[number].role = layout.REQUIRED
        is_open = not condition.needs_word and not condition.required
        return Query(
            terms, condition.program, is_flat, is_open, self._mentions, respellings=self._respellings
        )


def _check_size(terms: list[QueryTerm]) -> None:
    if len(terms) > MAX_QUERY_TERMS:
        raise QueryError(f"the query has {len(terms):,} different words; the limit is {MAX_QUERY_TERMS:,}")
    if (lists := sum(term.kind != STEM and term.text[0] != INSIDE for term in terms)) > MAX_PREFIXES:
        raise QueryError(f"the query has {lists} prefixes and filters; the limit is {MAX_PREFIXES}")
