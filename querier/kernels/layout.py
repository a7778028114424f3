"""Memory layout of query plans and scratch arrays, shared by Python and the kernels.

A *leaf* is one ascending stream of pages under a query: a term's postings, or a list made for the query
(the pages of a prefix, of a site). A *match* is one page's result for a leaf or a condition, in one integer.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer import IndexReader
from indexer.codec.postings_reader import BLOCK, FIELDS, TEXT
from indexer.kernels.arrays import Array, Bytes, Flags, Int32s, Int64s
from indexer.kernels.bits import PADDING
from indexer.kernels.jit import inlined
from querier.request import MAX_QUERY_TERMS

Floats = NDArray[np.float64]
Leaf = Any  # one record of LEAF

# The solver takes pages a window at a time. This many keep its working arrays in a core's nearest cache.
WINDOW = 8192
BATCH = 64  # candidates on which a program runs at once

# A match is 0 for no match. Otherwise it has PRESENT, OWN unless the match lies only in boilerplate,
# and above those the number of occurrences outside boilerplate.
PRESENT, OWN = 1, 2
COUNT_SHIFT = 2
# The match of a condition that holds without any word being found, as NOT and site: do.
HOLDS = -1

# A leaf's role, in the order in which the solver turns to it.
REQUIRED = 0  # every match is in it
OPTIONAL = 1  # where no leaf is required, every match is in one of these
CHECKED = 2  # only the program looks at it
SCORED = 3  # adds to the score and has no say in matching
SOUGHT = 4  # a stop word in a phrase: looked up only in pages that have the phrase's other words

# A field beside the index's own: the text of links to the page.
ANCHOR = FIELDS

LEAF = np.dtype(
    [
        ("first", np.int64),  # its rows of QueryPlan.blocks
        ("end", np.int64),
        ("listed", np.int64),  # where it starts in QueryPlan.listed, or -1 for postings
        ("repeats", np.int64),  # where it starts in QueryPlan.repeats, or -1 if it is in no boilerplate
        # For a site's name, where a flag for each site starts in QueryPlan.repeats; else -1. The pages of
        # those sites have the leaf, at its full weight, whatever they say. It is never read first.
        ("names", np.int64),
        ("field", np.int64),
        ("role", np.int64),
        ("pages", np.int64),
        ("weight", np.float64),
        ("title_weight", np.float64),  # for its occurrences in the title, on top of `weight`
    ]
)

# The columns of QueryPlan.listed. SOURCE is the row of QueryPlan.blocks with the page's positions, or -1.
DOC, MATCH, IN_TITLE, SOURCE = range(4)

# A program is postfix code. WORD and FILTER are followed by a leaf, PHRASE by a count and that many leaves.
# AT_LEAST is followed by how many conditions it takes, and how many of them must hold.
WORD, FILTER, PHRASE, AND, OR, NOT, AT_LEAST = range(7)

# How a page is scored: the sum of its term scores; the occurrences in the program's match; the sum divided
# by the words in the page; or the same, with ties going to the larger sum.
SUM, OCCURRENCES, SUM_PER_WORD, SUM_PER_WORD_THEN_SUM = range(4)


@inlined
def column_of(leaf: Leaf) -> int:
    """Where in a block, and in `DocColumns.lengths`, a leaf's counts and lengths are."""
    return int(TEXT if leaf.field == ANCHOR else leaf.field)


class QueryPlan(NamedTuple):
    """One query, ready to run."""

    leaves: Array
    blocks: Int64s
    listed: Int32s
    repeats: NDArray[np.uint16]
    # Empty for the usual query, which matches where every required leaf does and some leaf has OWN.
    program: Int32s
    # By field, (s, a, b): n occurrences in a field of so many words score n / (s*n + a + b*words).
    curves: Floats


class DocColumns(NamedTuple):
    """What the kernels know of each page; `IndexReader` describes the arrays."""

    live: Flags
    lengths: Int32s
    order: Int32s
    groups: Int32s
    sites: Int32s
    templates: Array
    boilerplate_starts: Array
    boilerplate: Int32s
    priors: Floats = np.zeros(0)  # factors for the scores, of 1 at most; empty if there are none

    @classmethod
    def of(cls, index: IndexReader) -> "DocColumns":
        return cls(*(getattr(index, name) for name in cls._fields if name not in cls._field_defaults))


class BlockBuffer(NamedTuple):
    """Scratch for one block of one leaf."""

    postings: Int32s  # 0, 1, 2, ...
    picks: Int32s  # the postings that matter
    docs: Int32s  # by posting
    counts: Int32s

    @classmethod
    def new(cls) -> "BlockBuffer":
        return cls(*np.tile(np.arange(BLOCK + 1, dtype=np.int32), (4, 1)))


class Cursors(NamedTuple):
    """For each leaf, the block in which positions were last looked up; and scratch for positions."""

    blocks: Int64s
    postings: Int64s  # the last that was sought there
    docs: Int32s
    places: Int64s
    positions: Int32s  # five rows

    @classmethod
    def new(cls, index: IndexReader) -> "Cursors":
        size = 2 * int(index.lengths[TEXT].max(initial=0)) + index.max_positions + 1
        return cls(
            np.empty(_MAX_LEAVES, np.int64),
            np.empty(_MAX_LEAVES, np.int64),
            np.empty((_MAX_LEAVES, BLOCK), np.int32),
            np.empty((_MAX_LEAVES, BLOCK + 1), np.int64),
            np.empty((5, size), np.int32),
        )


class Window(NamedTuple):
    """The solver's scratch arrays. `states` and `sums` are all zero between windows."""

    candidates: Int32s  # ascending, counted from the window's start, as the next three are indexed
    states: Bytes
    sums: Floats
    matches: Int32s  # by leaf
    stack: Int32s
    turns: Int64s  # the leaves in the order in which they are read
    reached: Int64s  # by leaf: its first block that does not end before the window
    max_scores: Floats  # by turn: the most that this leaf and all later ones can add within the window
    counted: Flags  # by duplicate group
    places: Int32s  # by duplicate group: where it may be among the best pages

    @classmethod
    def new(cls, index: IndexReader) -> "Window":
        return cls(
            np.empty(WINDOW + 1, np.int32),
            np.zeros(WINDOW + PADDING, np.uint8),
            np.zeros(WINDOW),
            np.empty((_MAX_LEAVES, WINDOW), np.int32),
            np.empty((_MAX_LEAVES, BATCH), np.int32),
            np.empty(_MAX_LEAVES, np.int64),
            np.empty(_MAX_LEAVES, np.int64),
            np.empty(_MAX_LEAVES + 1),
            np.empty(index.size, np.bool_),
            np.zeros(index.size, np.int32),
        )


# Each term may bring its anchor text and headings, and a search adds a few filters of its own.
_MAX_LEAVES = 3 * MAX_QUERY_TERMS + 8
