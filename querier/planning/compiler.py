"""Query compiler: from a syntax tree to terms and a postfix program."""

import re
from collections.abc import Sequence
from itertools import pairwise

from indexer import Analyzer, Token
from indexer.analysis.joins import MAX_CAPITALS
from indexer.codec.postings_reader import TITLE, URL
from querier.kernels import layout
from querier.language.ast import Adjacent, And, Boost, Field, FieldQuery, Node, Not, Or, TextQuery
from querier.language.filters import Filter, filter_of
from querier.planning.query import PREFIX, STEM, Query, Speller
from querier.planning.term_table import Condition, QueryScope, TermTable, join
from querier.request import Match

BOOST = 3.0  # `$word` counts as the word written this many times

_SENTENCE_FROM = 4  # more characters than this without a space are seldom one word
_FIELDS = {Field.TITLE: TITLE, Field.URL: URL}
# What an apostrophe hangs on a word without changing it: Newton's, I'd, l'eau.
_CLITIC = re.compile(r"(?<=\w)['’](?:s|m|d|ll|re|ve)\W*$|^(?:[cdjlmnst]|qu)['’](?=\w\w)", re.IGNORECASE)
_MAX_RESPELLED = 32  # words of a query; the later ones of a pasted text stand for themselves alone

_TOP = QueryScope()
_Run = tuple[list[Node], list[list[Token]], int]  # parts side by side, their words, and the place of one


class _Compiler:
    def __init__(
        self, table: TermTable, analyzer: Analyzer, match: Match, partial: bool, speller: Speller | None
    ) -> None:
        self._table, self._speller = table, speller
        self._respelled = [0, 0]  # typed words, and synonyms
        self._analyzer, self._match, self._partial = analyzer, match, partial

    def condition(self, node: Node, scope: QueryScope) -> Condition | None:
        """None for a part with no word in it."""
        if isinstance(node, TextQuery):
            return self._text(node, self._tokens(node, scope), scope)
        match node:
            case Adjacent(parts):
                return self._adjacent(parts, scope)
            case And(parts) | Or(parts):
                conditions = [found for part in parts if (found := self.condition(part, scope))]
                return join(layout.AND if isinstance(node, And) else layout.OR, conditions)
            case Not(part):
                inside = self.condition(part, QueryScope(scope.field, 0.0, scope.filter))
                return inside and Condition([*inside.program, layout.NOT], [], False)
            case Boost(part):
                return self.condition(part, QueryScope(scope.field, scope.weight * BOOST, scope.filter))
            case FieldQuery(field, part):
                if field.is_filter:
                    return self.condition(part, QueryScope(filter=field))
                return self.condition(part, QueryScope(_FIELDS[field], scope.weight))

    def _tokens(self, node: TextQuery, scope: QueryScope) -> list[Token]:
        text = node.text
        if not (text.isalnum() or node.quoted or scope.filter):
            text = _CLITIC.sub("", text)
        if scope.field == URL:
            text = text.partition("://")[2] or text  # a scheme is not among a URL's words
        return self._analyzer.tokens(text)

    def _adjacent(self, parts: list[Node], scope: QueryScope) -> Condition | None:
        """Stop words count as words only under `all`, or where the run has no others."""
        conditions: list[Condition | None] = []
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
                self._table.position += 1
            elif part is bare:
                conditions.append(self._text(bare, tokens, scope, (parts, analysed, place)))
            else:
                conditions.append(self.condition(part, scope))
        words = [each for each in conditions if each and each.needs_word]
        if not words:
            words = [found for text, tokens in stops if (found := self._text(text, tokens, scope))]
        wanted = join(layout.OR if self._match == Match.ANY else layout.AND, words)
        filters = [each for each in conditions if each and not each.needs_word]
        return join(layout.AND, [wanted, *filters] if wanted else filters)

    def _text(
        self, node: TextQuery, tokens: list[Token], scope: QueryScope, run: _Run | None = None
    ) -> Condition | None:
        if scope.filter:
            return self._table.filter(filter_of(scope.filter, node.text, node.start))
        if not tokens:
            return None
        if len(tokens) == 1 and not (node.prefix or self._partial):
            return self._spelled(node, tokens, scope, run)
        # In a script without spaces each character is a word, and touches the next.
        touching = sum(left.end == right.start for left, right in pairwise(tokens))
        if node.is_synonym and not touching:
            return self._spelled(node, tokens, scope, None)
        if touching >= _SENTENCE_FROM and self._match == Match.ANY and scope.weight and not node.quoted:
            return self._table.pairs(tokens, scope)
        if node.quoted or touching:
            return self._table.phrase(STEM, tokens, scope)
        if not (node.prefix or self._partial):
            return self._spelled(node, tokens, scope, None)
        head = [self._table.phrase(STEM, tokens[:-1], scope)] if tokens[:-1] else []
        return join(layout.AND, [*head, self._table.phrase(PREFIX, tokens[-1:], scope)])

    def _spelled(
        self, node: TextQuery, tokens: list[Token], scope: QueryScope, run: _Run | None
    ) -> Condition | None:
        """A word as it was typed, or in any other spelling."""
        position, typed = self._table.position, self._table.phrase(STEM, tokens, scope)
        if not self._speller or self._speller.suffices(tokens) or scope.field == URL:
            return typed
        if (node.quoted and not node.is_synonym) or self._respelled[node.is_synonym] == _MAX_RESPELLED:
            return typed
        if not (spellings := self._speller.of(node.text, tokens, _word_at(run, -1), _word_at(run, 1))):
            return typed
        self._respelled[node.is_synonym] += 1
        return self._table.respelled(typed, position, tokens[0], spellings, scope)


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
    table = TermTable()
    condition = _Compiler(table, analyzer, match, partial, speller).condition(tree, _TOP)
    return condition and table.query(condition, filters)
