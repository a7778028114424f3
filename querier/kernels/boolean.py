"""Boolean evaluation: a stack machine runs a query's AND, OR, NOT and PHRASE on a batch of pages.

Each step is taken for the whole batch, so that choosing the step costs a page next to nothing.
"""

import numpy as np

from indexer.codec.postings_reader import DESCRIPTION, TEXT, URL
from indexer.kernels.arrays import Int32s
from indexer.kernels.jit import inlined
from querier.kernels.layout import (
    AND,
    AT_LEAST,
    COUNT_SHIFT,
    FILTER,
    HOLDS,
    NOT,
    OWN,
    PHRASE,
    PRESENT,
    SOUGHT,
    Cursors,
    DocColumns,
    QueryPlan,
    Window,
)
from querier.kernels.positions import field_range, find_phrase, keep_own

_FLAGS = OWN | PRESENT


@inlined
def _both(left: int, right: int) -> int:
    if not left or not right:
        return 0
    if left == HOLDS or right == HOLDS:
        return max(left, right)
    return min(left, right) & ~_FLAGS | (left | right) & _FLAGS


@inlined
def _either(left: int, right: int) -> int:
    if left == HOLDS or right == HOLDS:
        found = max(left, right)
        return found if found > 0 and found & OWN else HOLDS
    return (left & ~_FLAGS) + (right & ~_FLAGS) | (left | right) & _FLAGS


@inlined
def _at_least(matches: Int32s, needed: int) -> int:
    """Words in boilerplate count only towards having them all, or a menu would make any page a match."""
    own = present = count = 0
    for match in matches:
        own, present, count = own + (match & OWN != 0), present + (match != 0), count + (match & ~_FLAGS)
    return count | _FLAGS if own >= needed or (own and present == len(matches)) else 0


@inlined
def _has_words(
    plan: QueryPlan, pages: DocColumns, window: Window, words: Int32s, doc: int, place: int
) -> bool:
    """Whether a phrase is worth looking for: the page is long enough, and has the words that were read."""
    beyond_text = len(words) - pages.lengths[TEXT, doc]
    if beyond_text > 0 and beyond_text > pages.lengths[DESCRIPTION, doc] + pages.lengths[URL, doc]:
        return False
    missing = 0
    for word in words:
        missing += plan.leaves[word].role != SOUGHT and not window.matches[word, place]
    return missing == 0


@inlined
def _phrase(plan: QueryPlan, pages: DocColumns, cursors: Cursors, words: Int32s, doc: int) -> int:
    found = find_phrase(plan, cursors, words, doc)
    if not found:
        return 0
    low, high = field_range(pages, doc, plan.leaves[words[0]].field)
    own, anywhere = keep_own(pages, doc, low, high, cursors.positions[0], found)
    return own << COUNT_SHIFT | _FLAGS if own else PRESENT if anywhere else 0


@inlined
def evaluate(
    plan: QueryPlan, pages: DocColumns, window: Window, cursors: Cursors, start: int, places: Int32s
) -> None:
    """Leave in the first row of `window.stack` the program's match for up to BATCH of the candidates."""
    program, stack, size = plan.program, window.stack, len(places)
    at = depth = 0
    while at < len(program):
        operation = program[at]
        at += 1
        if operation <= FILTER:  # or WORD
            matches, top = window.matches[program[at]], stack[depth]
            for page in range(size):
                match = matches[np.uint64(places[page])]
                top[page] = HOLDS if operation == FILTER and match else match
            at += 1
        elif operation == PHRASE:
            words = program[at + 1 : at + 1 + program[at]]
            at += 1 + len(words)
            for page in range(size):
                has_words = _has_words(plan, pages, window, words, start + places[page], places[page])
                stack[depth, page] = (
                    _phrase(plan, pages, cursors, words, start + places[page]) if has_words else 0
                )
        elif operation == AT_LEAST:
            depth -= program[at]
            for page in range(size):
                stack[depth, page] = _at_least(stack[depth : depth + program[at], page], program[at + 1])
            at += 2
        elif operation == NOT:
            # A word in a site's footer excludes no page. HOLDS has every bit, OWN among them.
            depth -= 1
            for page in range(size):
                stack[depth, page] = 0 if stack[depth, page] & OWN else HOLDS
        else:
            depth -= 2
            left, right = stack[depth], stack[depth + 1]
            for page in range(size if operation == AND else 0):
                left[page] = _both(left[page], right[page])
            for page in range(0 if operation == AND else size):
                left[page] = _either(left[page], right[page])
        depth += 1
