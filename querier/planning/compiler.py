"""Query compiler: from a syntax tree to terms and a postfix program."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple, Protocol

from indexer import Analyzer, Token
from indexer.analysis.joins import MAX_CAPITALS
from indexer.analysis.longer_words import INSIDE
from indexer.codec.postings_reader import TEXT, TITLE, URL
from querier.kernels import layout
from querier.language.ast import Adjacent, And, Boost, Field, FieldQuery, Node, Not, Or, TextQuery
from querier.language.filters import Filter, filter_of
from querier.request import MAX_PREFIXES, MAX_QUERY_TERMS, Match, QueryError

BOOST = 3.0  # `$word` counts as the word written this many times

_SENTENCE_FROM = 4  # more characters than this without a space are seldom one word
_FIELDS = {Field.TITLE: TITLE, Field.URL: URL}
# What an apostrophe hangs on a word without changing it: Newton's, I'd, l'eau.
_CLITIC = re.compile(r"(?<=\w)['’](?:s|m|d|ll|re|ve)\W*$|^(?:[cdjlmnst]|qu)['’](?=\w\w)", re.IGNORECASE)
_MAX_RESPELLED = 32  # words of a query; the later ones of a pasted text stand for themselves alone


# The kinds of term.
STEM, PREFIX, FILTER = range(3)


@dataclass(slots=True)
class QueryTerm:
    """A leaf of the query. `weight` is how often it is asked for; a stop word among other words has none."""

    kind: int
    text: str  # of a filter: its field, a colon and its value
    field: int
    role: int = layout.SOUGHT
    weight: float = 0.0


class Mention(NamedTuple):
    """A word or phrase that the query asks for: its terms, and its position among the query's words."""

    terms: list[int]
    position: int


class SiteName(NamedTuple):
    word: str
    sites: list[int]


class Query(NamedTuple):
    terms: list[QueryTerm]
    program: list[int]
    is_flat: bool  # the terms' roles say all that the program does
    is_open: bool  # a page without any of the terms can match
    mentions: list[Mention]
    respellings: Sequence[Mention] = ()  # other spellings of words that some page has as they were typed
    site_names: Mapping[int, SiteName] = MappingProxyType({})  # by term
    takes_most: bool = False  # a page needs only most of the words

    def with_roles(self, roles: Mapping[int, int]) -> "Query":
        """The same query with other roles for some terms."""
        terms = [replace(term, role=roles.get(number, term.role)) for number, term in enumerate(self.terms)]
        return self._replace(terms=terms)


class Spelling(NamedTuple):
    """Another way to write a word of the query: a word or a phrase, or else a pattern for longer words."""

    tokens: list[Token]  # with a pattern, the parts that such a word brings to its page
    share: float  # of the typed word's weight
    stands_in: bool  # no page has the word as it was typed
    pattern: str = ""


class Speller(Protocol):
    def suffices(self, tokens: list[Token]) -> bool: ...

    def of(
        self, text: str, tokens: list[Token], before: Token | None, after: Token | None
    ) -> list[Spelling]: ...


class _Condition(NamedTuple):
    program: list[int]
    required: list[int]
    needs_word: bool
    is_all: bool = False  # it is the AND of its terms
    is_any: bool = False  # it is their OR


class _Scope(NamedTuple):
    field: int = TEXT
    weight: float = 1.0  # 0 under NOT
    filter: Field | None = None  # the one whose values the words are


_TOP = _Scope()
_Run = tuple[list[Node], list[list[Token]], int]  # parts side by side, their words, and the place of one


def _join(operation: int, parts: list[_Condition]) -> _Condition | None:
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
    return _Condition(program, required, needs_word, is_all, is_any)


class _Compiler:
    def __init__(self, analyzer: Analyzer, match: Match, partial: bool, speller: Speller | None) -> None:
        self._speller, self._respelled = speller, 0
        self._analyzer, self._match, self._partial = analyzer, match, partial
        self._numbers: dict[tuple[int, str, int], int] = {}
        self._position = 0
        self.terms: list[QueryTerm] = []
        self.mentions: list[Mention] = []
        self.respellings: list[Mention] = []
        self.stop_weights: list[tuple[QueryTerm, float]] = []

    def condition(self, node: Node, scope: _Scope) -> _Condition | None:
        """None for a part with no word in it."""
        if isinstance(node, TextQuery):
            return self._text(node, self._tokens(node, scope), scope)
        match node:
            case Adjacent(parts):
                return self._adjacent(parts, scope)
            case And(parts) | Or(parts):
                conditions = [found for part in parts if (found := self.condition(part, scope))]
                return _join(layout.AND if isinstance(node, And) else layout.OR, conditions)
            case Not(part):
                inside = self.condition(part, _Scope(scope.field, 0.0, scope.filter))
                return inside and _Condition([*inside.program, layout.NOT], [], False)
            case Boost(part):
                return self.condition(part, _Scope(scope.field, scope.weight * BOOST, scope.filter))
            case FieldQuery(field, part):
                if field.is_filter:
                    return self.condition(part, _Scope(filter=field))
                return self.condition(part, _Scope(_FIELDS[field], scope.weight))

    def _tokens(self, node: TextQuery, scope: _Scope) -> list[Token]:
        text = node.text
        if not (text.isalnum() or node.quoted or scope.filter):
            text = _CLITIC.sub("", text)
        if scope.field == URL:
            text = text.partition("://")[2] or text  # a scheme is not among a URL's words
        return self._analyzer.tokens(text)

    def _adjacent(self, parts: list[Node], scope: _Scope) -> _Condition | None:
        """Stop words count as words only under `all`, or where the run has no others."""
        conditions: list[_Condition | None] = []
        stops = []
        analysed = [self._tokens(part, scope) if isinstance(part, TextQuery) else [] for part in parts]
        for place, (part, tokens) in enumerate(zip(parts, analysed, strict=True)):
            bare = part.part if isinstance(part, Boost) else part
            if not isinstance(bare, TextQuery):
                conditions.append(self.condition(part, scope))
                continue
            tokens = tokens if part is bare else self._tokens(bare, scope)
            is_plain = not (bare.quoted or bare.prefix or self._partial or scope.filter)
            is_stop = len(tokens) == 1 and tokens[0].stop and is_plain and self._match != Match.ALL
            if is_stop and not (bare.text.isupper() and _is_acronym(bare, parts)):
                stops.append((bare, tokens))
                self._position += 1
            elif part is bare:
                conditions.append(self._text(bare, tokens, scope, (parts, analysed, place)))
            else:
                conditions.append(self.condition(part, scope))
        words = [each for each in conditions if each and each.needs_word]
        if not words:
            words = [found for text, tokens in stops if (found := self._text(text, tokens, scope))]
        wanted = _join(layout.OR if self._match == Match.ANY else layout.AND, words)
        filters = [each for each in conditions if each and not each.needs_word]
        return _join(layout.AND, [wanted, *filters] if wanted else filters)

    def _text(
        self, node: TextQuery, tokens: list[Token], scope: _Scope, run: _Run | None = None
    ) -> _Condition | None:
        if scope.filter:
            return self.filter(filter_of(scope.filter, node.text, node.start))
        if not tokens:
            return None
        if len(tokens) == 1 and not (node.prefix or self._partial):
            return self._spelled(node, tokens, scope, run)
        # In a script without spaces each character is a word, and touches the next.
        touching = sum(left.end == right.start for left, right in pairwise(tokens))
        if touching >= _SENTENCE_FROM and self._match == Match.ANY and scope.weight and not node.quoted:
            return self._pairs(tokens, scope)
        if node.quoted or touching:
            return self._phrase(STEM, tokens, scope)
        if not (node.prefix or self._partial):
            return self._spelled(node, tokens, scope, None)
        head = [self._phrase(STEM, tokens[:-1], scope)] if tokens[:-1] else []
        return _join(layout.AND, [*head, self._phrase(PREFIX, tokens[-1:], scope)])

    def _spelled(
        self, node: TextQuery, tokens: list[Token], scope: _Scope, run: _Run | None
    ) -> _Condition | None:
        """A word as it was typed, or in any other spelling."""
        position, typed = self._position, self._phrase(STEM, tokens, scope)
        if not self._speller or self._speller.suffices(tokens) or node.quoted or scope.field == URL:
            return typed
        if self._respelled == _MAX_RESPELLED:
            return typed
        if not (spellings := self._speller.of(node.text, tokens, _word_at(run, -1), _word_at(run, 1))):
            return typed
        self._respelled += 1
        following, conditions = self._position, [typed]
        for spelling in spellings:
            self._position, weighed = position, scope._replace(weight=scope.weight * spelling.share)
            if spelling.pattern:
                longer = self._phrase(PREFIX, [tokens[0]._replace(word=spelling.pattern)], weighed)
                parts = [self._phrase(STEM, [part], scope._replace(weight=0.0)) for part in spelling.tokens]
                conditions.append(_join(layout.AND, [longer, *parts]) or longer)
            else:
                conditions.append(self._phrase(STEM, spelling.tokens, weighed))
            if scope.weight and not spelling.stands_in:
                self.respellings.append(self.mentions.pop())
        self._position = following
        return _join(layout.OR, conditions)

    def _pairs(self, tokens: list[Token], scope: _Scope) -> _Condition | None:
        """Any two neighbouring characters, which is what most Chinese and Japanese words are."""
        pairs = []
        for pair in pairwise(tokens):
            pairs.append(self._phrase(STEM, list(pair), scope))
            self._position -= 1
        self._position += 1
        return _join(layout.OR, pairs)

    def _phrase(self, kind: int, tokens: list[Token], scope: _Scope) -> _Condition:
        numbers, read = [], []
        has_others = len(tokens) > 1 and not all(token.stop for token in tokens)
        for token in tokens:
            number = self._number(kind, token.term if kind == STEM else token.word, scope.field)
            term, is_stop = self.terms[number], token.stop and kind == STEM
            numbers.append(number)
            if not (is_stop and has_others):
                read.append(number)
                term.role = min(term.role, layout.OPTIONAL if scope.weight else layout.CHECKED)
            if not is_stop:
                term.weight += scope.weight
            elif not has_others:
                self.stop_weights.append((term, scope.weight))
        if scope.weight:
            self.mentions.append(Mention(numbers, self._position))
        self._position += len(tokens)
        if len(numbers) == 1:
            return _Condition([layout.WORD, numbers[0]], numbers, True, True, True)
        return _Condition([layout.PHRASE, len(numbers), *numbers], read, True)

    def filter(self, wanted: Filter) -> _Condition:
        number = self._number(FILTER, ":".join(wanted), TEXT)
        self.terms[number].role = layout.CHECKED
        return _Condition([layout.FILTER, number], [number], False, True)

    def _number(self, kind: int, text: str, field: int) -> int:
        number = self._numbers.setdefault((kind, text, field), len(self.terms))
        if number == len(self.terms):
            self.terms.append(QueryTerm(kind, text, field))
        return number


def _word_at(run: _Run | None, step: int) -> Token | None:
    """The part before or after, if it is one plain word."""
    parts, analysed, place = run or ([], [], 0)
    if 0 <= (place := place + step) < len(parts) and isinstance(part := parts[place], TextQuery):
        return analysed[place][0] if len(analysed[place]) == 1 and not (part.quoted or part.prefix) else None
    return None


def _is_acronym(node: TextQuery, run: list[Node]) -> bool:
    """Whether a word in capitals is among words that are not, as in `IT support`, and is no operator."""
    if not 1 < len(node.text) <= MAX_CAPITALS or node.text in ("AND", "OR", "NOT"):
        return False
    return any(isinstance(other, TextQuery) and other.text != other.text.upper() for other in run)


def compile_query(
    tree: Node,
    analyzer: Analyzer,
    match: Match,
    partial: bool,
    filters: Sequence[Filter] = (),
    speller: Speller | None = None,
) -> Query | None:
    """What the solver is to find, or None if the query has no word. `auto` is compiled as wanting all."""
    compiler = _Compiler(analyzer, match, partial, speller)
    condition, terms = compiler.condition(tree, _TOP), compiler.terms
    if condition is None:
        return None
    is_flat = condition.needs_word and (condition.is_all or condition.is_any)
    for each in filters:
        # One more required leaf, which an OR of words can take without a program.
        condition = _join(layout.AND, [condition, compiler.filter(each)]) or condition
    if len(terms) > MAX_PREFIXES:
        _check_size(terms)
    if compiler.stop_weights and not any(term.weight for term in terms):
        for term, weight in compiler.stop_weights:
            term.weight += weight
    for number in condition.required:
        terms[number].role = layout.REQUIRED
    is_open = not condition.needs_word and not condition.required
    return Query(
        terms, condition.program, is_flat, is_open, compiler.mentions, respellings=compiler.respellings
    )


def _check_size(terms: list[QueryTerm]) -> None:
    if len(terms) > MAX_QUERY_TERMS:
        raise QueryError(f"the query has {len(terms):,} different words; the limit is {MAX_QUERY_TERMS:,}")
    if (lists := sum(term.kind != STEM and term.text[0] != INSIDE for term in terms)) > MAX_PREFIXES:
        raise QueryError(f"the query has {lists} prefixes and filters; the limit is {MAX_PREFIXES}")
