"""Query analysis for hybrid search: the text to embed, the conditions, and the weight of meaning."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from indexer import IndexReader, Token
from indexer.vectors.model import Embedder
from querier.language import lexer
from querier.language.ast import Adjacent, And, Boost, Field, FieldQuery, Node, Not, Or, TextQuery
from querier.language.parser import parse
from querier.language.relaxation import may_relax, side_by_side
from querier.planning.similarity import idf
from querier.request import Match, SearchRequest, Syntax

_DESCRIPTION_WORDS = 4  # this many describe something; one names it
# work_mem, os.path, std::map, HashMap, --force, E1101, a/b
_IDENTIFIER = re.compile(r"\w(?:_|\.|::|/)\w|[a-z][A-Z]|^[_-]|_$|[^\W\d]\d\d")
# An English tokenizer cuts a rare word after about five letters, and random letters after two.
_LETTERS_A_PIECE = 5
_SPELLED_FROM = 4  # pieces


class Intent(NamedTuple):
    text: str  # without operators, exclusions and filters
    conditions: list[Node]  # that a page must meet, whatever it means
    descriptiveness: float  # from 0 for a name to 1 for a description
    coverage: float  # the share of its words, weighed by their rarity, that the index has
    may_add: bool  # whether a page that the words do not find may be a result


def intent_of(request: SearchRequest, index: IndexReader, model: Embedder) -> Intent | None:
    """None if only the words can judge: the query has no free word, is an identifier, or is unreadable."""
    if request.partial or not (tree := parse(request.text, request.syntax, request.strict)):
        return None
    if _has_only_conjunctions(request) and may_relax(request.text, request.syntax, index.analyzer.stop_words):
        tree = side_by_side(tree)
    free, conditions = list[str](), list[Node]()
    for part in _run(tree):
        if isinstance(part, TextQuery) and not (part.quoted or part.prefix):
            free.append(part.text)
        else:
            conditions.append(part)
    plain = [text for text in free if not _IDENTIFIER.search(text)]
    words = [token for text in plain for token in index.analyzer.tokens(text) if not token.stop]
    pieces = [_pieces(token.word, model) for token in words]
    if not words or 2 * sum(map(bool, pieces)) < len(words):
        return None
    real = sum(_is_real(token, count, index) for token, count in zip(words, pieces, strict=True))
    return Intent(
        " ".join(_sought(tree)) if conditions else request.text.replace("$", ""),
        conditions,
        min(1.0, (len(words) - 1) / (_DESCRIPTION_WORDS - 1)),
        _coverage([token for text in free for token in index.analyzer.tokens(text)], index),
        request.match is not Match.ALL and 2 * real >= len(words),
    )


def _coverage(tokens: list[Token], index: IndexReader) -> float:
    counts = [index.postings(token.term).pages for token in tokens if not token.stop]
    weights = [idf(pages, index.pages) for pages in counts]
    return sum(compress(weights, counts)) / sum(weights)


def _has_only_conjunctions(request: SearchRequest) -> bool:
    """`and` may be a word of the language. `AND` and `&` never are."""
    if request.syntax is Syntax.WORDS:
        return True
    operators = (
        text for kind, text, _ in lexer.lexemes(request.text, False) if kind in (lexer.AND, lexer.OR)
    )
    return request.syntax is Syntax.INFIX and all(text[-1].islower() for text in operators)


def _run(node: Node) -> Iterator[Node]:
    if isinstance(node, Adjacent):
        for part in node.parts:
            yield from _run(part)
    elif isinstance(node, Boost):
        yield from _run(node.part)
    else:
        yield node


def _sought(node: Node) -> Iterator[str]:
    if isinstance(node, TextQuery):
        yield node.text.rstrip("*")
    elif isinstance(node, Adjacent | And | Or):
        for part in node.parts:
            yield from _sought(part)
    elif not isinstance(node, Not) and not (isinstance(node, FieldQuery) and node.field is not Field.TITLE):
        yield from _sought(node.part)


def _pieces(word: str, model: Embedder) -> int:
    """0 if the model cannot read the word. An English one spells Greek or Russian letter by letter."""
    pieces = model.pieces(word)
    return 0 if pieces >= max(_SPELLED_FROM, len(word) - 1) else pieces


def _is_real(token: Token, pieces: int, index: IndexReader) -> bool:
    """A model gives random letters a vector too, and it lies near pages of tables and code."""
    if token.word.isalpha() and 0 < pieces <= 1 + len(token.word) // _LETTERS_A_PIECE:
        return True
    return index.postings(token.term).pages > 0
