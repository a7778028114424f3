"""Recursive-descent query parser.

    infix    either := run (OR run)*      run := both+      both := unary (AND unary)*
    prefix   run := unary+, where AND and OR are unary operators with two operands
    unary    (NOT | EMPHASIS | FIELD) unary  |  OPEN ... CLOSE  |  WORD  |  PHRASE

Unless it is strict, the parser passes over an operator without an operand and a bracket without its mate.
"""

from querier.language import lexer
from querier.language.ast import Adjacent, And, Boost, Field, FieldQuery, Node, Not, Or, TextQuery
from querier.language.lexer import AND, BOOST, CLOSE, END, NOT, OPEN, OR, PHRASE, WORD, Lexeme
from querier.request import MAX_NESTING, MAX_QUERY_CHARS, QueryError, Syntax

_OPERATORS = frozenset(["and", "or", "not"])


def parse(query: str, syntax: Syntax = Syntax.INFIX, strict: bool = False) -> Node | None:
    """The tree of a query, or None if it holds nothing to look for."""
    if len(query) > MAX_QUERY_CHARS:
        raise QueryError(f"the query has {len(query):,} characters; the limit is {MAX_QUERY_CHARS:,}")
    if query.isalnum() and not strict:
        return TextQuery(query, 0)
    if syntax != Syntax.WORDS and not _is_plain(query):
        parser = _Infix if syntax == Syntax.INFIX else _Prefix
        if tree := parser(lexer.lexemes(query, strict), strict).expression(0):
            return tree
    # A query of nothing but operators, such as `or`, asks for those words.
    return _joined(Adjacent, [TextQuery(text, start) for text, start in lexer.words(query)])


def _is_plain(query: str) -> bool:
    """Whether it is only words with spaces between them, as most are. Those need no grammar."""
    return query.replace(" ", "").isalnum() and _OPERATORS.isdisjoint(query.lower().split())


def _joined(kind: type[Adjacent | And | Or], parts: list[Node]) -> Node | None:
    return kind(parts) if len(parts) > 1 else parts[0] if parts else None


def _field_named(name: str) -> Field:
    # The lexer ignores case as Unicode does, for which the Turkish dotted and dotless i are an i too.
    return Field(name.replace("İ", "i").upper().lower().removeprefix("file"))


class _Parser:
    """What both notations share. `kind` is that of the next lexeme."""

    def __init__(self, lexemes: list[Lexeme], strict: bool) -> None:
        self._rest = lexemes[::-1]
        self._strict = strict
        self.kind = lexemes[0][0]

    def expression(self, depth: int) -> Node | None:
        """Read up to the closing bracket of this depth, or to the end."""
        raise NotImplementedError

    def take(self) -> Lexeme:
        taken = self._rest.pop()
        self.kind = self._rest[-1][0]
        return taken

    def complain(self, problem: str, lexeme: Lexeme) -> None:
        if self._strict:
            raise QueryError(f"`{lexeme[1]}` {problem}", lexeme[2])

    def has_more(self, depth: int) -> bool:
        while self.kind == CLOSE and not depth:
            self.complain("closes nothing", self.take())
        return self.kind != END and self.kind != CLOSE

    def operand(self, depth: int) -> Node | None:
        """The next operand; None if something else comes next, or if it turns out to be empty."""
        return None if self.kind in (AND, OR, CLOSE, END) else self.unary(depth)

    def unary(self, depth: int) -> Node | None:
        kind, text, start = lexeme = self.take()
        if kind == WORD:
            return TextQuery(text, start, False, text[-1] == "*")
        if kind == PHRASE:
            return TextQuery(text[1:-1], start + 1, True)
        self.check_depth(depth, start)
        if kind == OPEN:
            return self._group(lexeme, depth + 1)
        part = self.operand(depth + 1)
        if part is None:
            self.complain("needs something after it", lexeme)
            return None
        if kind == NOT:
            return part.part if isinstance(part, Not) else Not(part)
        return Boost(part) if kind == BOOST else FieldQuery(_field_named(text[:-1]), part)

    def check_depth(self, depth: int, position: int) -> None:
        if depth >= MAX_NESTING:
            raise QueryError(f"the query nests more than {MAX_NESTING} deep", position)

    def _group(self, opening: Lexeme, depth: int) -> Node | None:
        inside = self.expression(depth)
        if self.kind == CLOSE:
            self.take()
        else:
            self.complain("is never closed", opening)
        if inside is None:
            self.complain("opens an empty group", opening)
        return inside


class _Infix(_Parser):
    def expression(self, depth: int) -> Node | None:
        either: list[Node] = []
        run: list[Node] = []
        while self.has_more(depth):
            if self.kind != AND and self.kind != OR:
                if part := self.unary(depth):
                    run.append(part)
                continue
            operator = self.take()
            if not run:
                self.complain("needs something before it", operator)
            if operator[0] == OR and (before := _joined(Adjacent, run)):
                either.append(before)
                run = []
            part = self.operand(depth)
            if part is None:
                self.complain("needs something after it", operator)
            elif not run:
                run.append(part)
            elif isinstance(run[-1], And):
                run[-1].parts.append(part)
            else:
                run[-1] = And([run[-1], part])
        if last := _joined(Adjacent, run):
            either.append(last)
        return _joined(Or, either)


class _Prefix(_Parser):
    def expression(self, depth: int) -> Node | None:
        # In brackets an operator takes all that follows it: (| a b c).
        operator = self.take() if depth and self.kind in (AND, OR) else None
        parts = []
        while self.has_more(depth):
            if part := self.operand(depth):
                parts.append(part)
        return self._apply(operator, parts) if operator else _joined(Adjacent, parts)

    def operand(self, depth: int) -> Node | None:
        if self.kind not in (AND, OR):
            return super().operand(depth)
        operator = self.take()
        self.check_depth(depth, operator[2])
        operands = (self.operand(depth + 1), self.operand(depth + 1))
        return self._apply(operator, [part for part in operands if part])

    def _apply(self, operator: Lexeme, parts: list[Node]) -> Node | None:
        if len(parts) < 2:
            self.complain("needs two operands", operator)
        return _joined(And if operator[0] == AND else Or, parts)
