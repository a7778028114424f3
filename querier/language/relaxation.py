"""Query relaxation: tells natural language from Boolean queries, which are never relaxed."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from querier.language import lexer
from querier.language.ast import Adjacent, And, FieldQuery, Node, Not, Or, TextQuery
from querier.request import Syntax

_NO_OPERATOR = (lexer.WORD, lexer.OPEN, lexer.CLOSE, lexer.BOOST, lexer.END)
_CONJUNCTIONS = {"and", "or", "And", "Or"}
# A gap is the place between two words with no operator in it. This many make a sentence.
_SENTENCE_GAPS = 6
# With no operator but a conjunction, this many make a clause; so does one, beside a stop word.
_CLAUSE_GAPS = 3
# With only a small "and" and no brackets, this many do: whoever writes a formula puts it between all words.
_LIST_GAPS = 2
# Stop words aside, this many words make a long query; one fewer do in a question, which has stop words.
_LONG_WORDS, _QUESTION_WORDS = 4, 3


class _Shape(NamedTuple):
    operators: set[str]
    gaps: int
    has_stop_word: bool


def _shape(query: str, stop_words: frozenset[str]) -> _Shape:
    lexemes = lexer.lexemes(query, strict=False)
    return _Shape(
        {text for kind, text, _ in lexemes if kind not in _NO_OPERATOR or text.endswith("*")},
        sum(left[0] == right[0] == lexer.WORD for left, right in pairwise(lexemes)),
        any(kind == lexer.WORD and text.lower() in stop_words for kind, text, _ in lexemes),
    )


def is_prose(query: str, syntax: Syntax, stop_words: frozenset[str]) -> bool:
    """Whether the query is plainly a sentence, in which "or" joins two words and not two halves."""
    if syntax != Syntax.INFIX or query.count(" ") < _SENTENCE_GAPS:
        return False
    shape = _shape(query, stop_words)
    return shape.operators <= _CONJUNCTIONS and shape.gaps >= _SENTENCE_GAPS and shape.has_stop_word


def may_relax(query: str, syntax: Syntax, stop_words: frozenset[str]) -> bool:
    """True for a query without operators, and for one whose operators may be only the language's."""
    if syntax == Syntax.WORDS:
        return True
    shape = _shape(query, stop_words)
    if not shape.operators or syntax == Syntax.PREFIX:
        return not shape.operators
    if shape.operators <= _CONJUNCTIONS:
        is_list = shape.operators == {"and"} and "(" not in query
        return shape.gaps >= (1 if shape.has_stop_word else _LIST_GAPS if is_list else _CLAUSE_GAPS)
    return shape.gaps >= _SENTENCE_GAPS


def words_of_a_long_query(query: str, tree: Node, syntax: Syntax, stop_words: frozenset[str]) -> int | None:
    """From how many words on a page needs only most. None with quotes or operators; filters are none."""
    if not isinstance(tree, Adjacent) or len(tree.parts) < _QUESTION_WORDS:
        return None
    parts = list(_parts(tree))
    words = [
        part.text.lower()
        for part in parts
        if isinstance(part, TextQuery) and not (part.quoted or part.prefix)
    ]
    if len(words) < _LONG_WORDS or len(words) + sum(map(_names_a_filter, parts)) < len(parts):
        return None
    is_joined = any(isinstance(part, And | Or) and not _names_a_filter(part) for part in tree.parts)
    if is_joined and not (
        _shape(query, stop_words).operators <= _CONJUNCTIONS and may_relax(query, syntax, stop_words)
    ):
        return None
    return _LONG_WORDS if stop_words.isdisjoint(words) else _QUESTION_WORDS


def _names_a_filter(node: Node) -> bool:
    if isinstance(node, Adjacent | And | Or):
        return all(map(_names_a_filter, node.parts))
    if isinstance(node, Not):
        return _names_a_filter(node.part)
    return isinstance(node, FieldQuery) and node.field.is_filter


def side_by_side(tree: Node) -> Node:
    """The query's words, phrases and filters, without the ANDs and ORs between them."""
    return Adjacent(list(_parts(tree)))


def only_narrows(node: Node) -> bool:
    """Whether it is all filters and exclusions. Those are never relaxed, nor is a choice of them split."""
    if isinstance(node, Adjacent | And | Or):
        return all(map(only_narrows, node.parts))
    return isinstance(node, Not) or (isinstance(node, FieldQuery) and node.field.is_filter)


def _parts(node: Node) -> Iterator[Node]:
    if isinstance(node, Adjacent | And | Or) and not only_narrows(node):
        for part in node.parts:
            yield from _parts(part)
    else:
        yield node
