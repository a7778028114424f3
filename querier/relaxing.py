"""Which queries may settle for some of their words when no page has them all."""

from collections.abc import Iterator

from querier import lexer
from querier.options import Syntax
from querier.tree import And, Node, Or, Run

_NO_OPERATOR = (lexer.WORD, lexer.OPEN, lexer.CLOSE, lexer.EMPHASIS, lexer.END)
# So many words in a row, with no operator between them, are a sentence whatever else is in the query.
_SENTENCE_GAPS = 6
# With no other operator than a spelled-out `and` or `or`, fewer will do; one is enough beside a stop word.
_CLAUSE_GAPS = 3


def may_relax(query: str, syntax: Syntax, stop_words: frozenset[str]) -> bool:
    """True for a query without operators, and for a sentence, whose "and" and "or" are only English."""
    if syntax == Syntax.WORDS:
        return True
    lexemes = lexer.lexemes(query, strict=False)
    operators = [text for kind, text, _ in lexemes if kind not in _NO_OPERATOR or text.endswith("*")]
    if not operators or syntax == Syntax.PREFIX:
        return not operators
    gaps = sum(left[0] == right[0] == lexer.WORD for left, right in zip(lexemes, lexemes[1:], strict=False))
    if not set(operators) <= {"and", "or", "And", "Or"}:
        return gaps >= _SENTENCE_GAPS
    has_stop_word = any(kind == lexer.WORD and text.lower() in stop_words for kind, text, _ in lexemes)
    return gaps >= (1 if has_stop_word else _CLAUSE_GAPS)


def relaxed(tree: Node) -> Node:
    """The query's words, phrases and filters side by side, to be matched as `any`."""
    return Run(list(_parts(tree)))


def _parts(node: Node) -> Iterator[Node]:
    if isinstance(node, Run | And | Or):
        for part in node.parts:
            yield from _parts(part)
    else:
        yield node
