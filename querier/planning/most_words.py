"""Minimum-should-match: rewrites a query that needs all of its words to one that needs most of them."""

from itertools import chain
from typing import NamedTuple

from querier.kernels.layout import (
    AND,
    AT_LEAST,
    FILTER,
    NOT,
    OPTIONAL,
    PHRASE,
    REQUIRED,
    SCORED,
    WORD,
)
from querier.planning.query import Query
from querier.request import MAX_QUERY_TERMS

# A longer query says the same thing in several ways, and few pages repeat them all.
_MOST_NEEDED = 4
_LEAST_NEEDED = 2


class _Clause(NamedTuple):
    program: tuple[int, ...]
    leaves: tuple[int, ...]
    is_filter: bool


def with_most_words(query: Query, least_words: int = _LEAST_NEEDED, spared: int = 0) -> Query | None:
    """None for a query of fewer than `least_words`, a site's name aside. Filters hold as before.

    A page needs `spared` words fewer than most.
    """
    clauses = list(dict.fromkeys(_clauses(query.program)))
    filters = [clause for clause in clauses if clause.is_filter]
    words = [
        each for each in clauses if not each.is_filter and query.site_names.keys().isdisjoint(each.leaves)
    ]
    if not least_words <= len(words) <= MAX_QUERY_TERMS:
        return None
    needed = max(min(len(words) // 2 + 1, _MOST_NEEDED) - spared, _LEAST_NEEDED)
    program = [
        *chain.from_iterable(clause.program for clause in words),
        AT_LEAST,
        len(words),
        needed,
    ]
    for clause in filters:
        program += *clause.program, AND
    roles = {leaf: OPTIONAL for each in words for leaf in each.leaves if query.terms[leaf].role == REQUIRED}
    roles |= dict.fromkeys(query.site_names, SCORED)
    return query.with_roles(roles)._replace(program=program, is_flat=False, takes_most=True)


def _clauses(program: list[int]) -> list[_Clause]:
    """The conditions that a program joins by AND."""
    stack: list[list[_Clause]] = []
    at = 0
    while at < len(program):
        operation, end = program[at], at + 1
        if operation in (WORD, FILTER, PHRASE):
            first, end = (at + 2, at + 2 + program[at + 1]) if operation == PHRASE else (at + 1, at + 2)
            stack.append([_Clause(tuple(program[at:end]), tuple(program[first:end]), operation == FILTER)])
        elif operation == AND:
            right = stack.pop()
            stack[-1] += right
        else:
            operands = [stack.pop() for _ in range(1 if operation == NOT else 2)]
            code = [
                step
                for some in operands
                for n, each in enumerate(some)
                for step in (*each.program, *[AND][:n])
            ]
            parts = list(chain.from_iterable(operands))
            leaves = tuple(chain.from_iterable(part.leaves for part in parts))
            stack.append([_Clause((*code, operation), leaves, any(part.is_filter for part in parts))])
        at = end
    return stack[0]
