"""Candidate selection: the cheapest leaves of which every page that meets a program has one.

Only those bring candidates. A phrase needs its rarest word, an AND its cheaper side, and an OR both sides.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import inf

from indexer.codec.postings_reader import BLOCK
from querier.kernels.layout import AND, AT_LEAST, CHECKED, FILTER, NOT, OPTIONAL, PHRASE, REQUIRED, WORD

MIN_COST = 4000  # postings; fewer are read in the time that choosing would take
_GAIN = 4  # a required leaf drops candidates early, so it yields only to leaves that are this much cheaper
_MANY_BLOCKS, _MOSTLY_ADDRESSES, _DEAREST = 1000, 8, 1 << 32

_OPERANDS = {WORD: 1, FILTER: 1, AT_LEAST: 2}
_Cover = tuple[float, list[int]]  # a cost, and the leaves


def cost_of(pages: int, blocks: int) -> float:
    """By pages, since roles order the sum of a score, which should not vary with how chunks were cut.

    But a word that is in very many addresses and few texts has far more postings than pages.
    """
    return pages + _DEAREST * (blocks > _MANY_BLOCKS and blocks * BLOCK > _MOSTLY_ADDRESSES * pages)


def narrowed_roles(program: list[int], roles: list[int], costs: Sequence[float]) -> list[int]:
    """The leaves' roles, with fewer candidates if that can be had. A leaf that can bring none costs `inf`."""
    required = [cost for role, cost in zip(roles, costs, strict=True) if role == REQUIRED]
    optional = [cost for role, cost in zip(roles, costs, strict=True) if role == OPTIONAL]
    if (present := min(required) if required else sum(optional)) < MIN_COST:
        return roles
    cost, leaves = _cover(
        program, [cost if role <= OPTIONAL else inf for role, cost in zip(roles, costs, strict=True)]
    )
    if cost * (_GAIN if required else 1) >= present:
        return roles
    chosen = set(leaves)
    return [OPTIONAL if leaf in chosen else max(role, CHECKED) for leaf, role in enumerate(roles)]


def steps_of(program: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Each operation, with its leaves or, for AT_LEAST, its two counts."""
    words = iter(program)
    for operation in words:
        size = next(words) if operation == PHRASE else _OPERANDS.get(operation, 0)
        yield operation, list(islice(words, size))


def _cover(program: list[int], costs: list[float]) -> _Cover:
    stack: list[_Cover] = []
    for operation, operands in steps_of(program):
        if operation in (WORD, FILTER, PHRASE):
            stack.append(min([(costs[leaf], [leaf]) for leaf in operands]))
        elif operation == NOT:
            stack[-1] = inf, []
        else:
            count, needed = operands or (2, 1 + (operation == AND))
            # A page with three of the operands has one that is not among the two dearest.
            kept = sorted(stack[-count:])[: count - needed + 1]
            stack[-count:] = [(sum([cost for cost, _ in kept]), [leaf for _, some in kept for leaf in some])]
    return stack[0]
