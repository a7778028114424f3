"""Rescoring features: term proximity, short fields, PageRank and URL depth."""

from indexer.codec.postings_reader import DESCRIPTION, TEXT, TITLE, URL, read_value
from indexer.kernels.arrays import Array, Int32s, Int64s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.layout import Cursors, DocColumns, Floats, QueryPlan
from querier.kernels.positions import field_range, keep_own, positions_at, rewind, seek
from querier.kernels.scorers import curve_of, term_score

#: The columns of a row of signals. The first two follow the index's own.
SIGNALS = (
    "description",
    "url",
    "in order",
    "close together",
    "links",
    "short url",
    "title start",
)
_IN_ORDER, _CLOSE, _LINKS, _SHORT_URL, TITLE_START = range(2, len(SIGNALS))
_NEAR = 8  # words; the unordered window of Metzler and Croft's sequential dependence model
_HALF_PAGERANK = 3.0  # a page with this many times the average PageRank gets half of what links can give


@inlined
def _spans(before: Int32s, after: Int32s, distance: int, runs: Int32s, new_runs: Int32s) -> tuple[int, int]:
    """How much the occurrences of one word follow those of another in order, and how many are near one.

    In order means no further on than `distance`, as in the query. Such an occurrence counts for the length of
    the span that it ends, so a long span outweighs its pairs. `runs` has those lengths for `before`, and
    `new_runs` gets them for `after`.
    """
    in_order = close = following = 0
    for at in range(len(after)):
        position, run = after[at], 0
        while following < len(before) and before[following] <= position:
            following += 1
        behind = position - before[following - 1] if following else _NEAR + distance + 1
        if behind <= distance:
            run = runs[following - 1] + 1
        new_runs[at] = run
        in_order += run
        close += behind <= _NEAR or (following < len(before) and before[following] - position <= _NEAR)
    return in_order, close


@inlined
def _opens_title(plan: QueryPlan, cursors: Cursors, number: int, posting: int, position: int) -> bool:
    """Whether a word is in the title, and no further on than it is in the query."""
    if posting < 0 or not read_value(plan.blocks, cursors.blocks[number], TITLE, posting):
        return False
    positions_at(plan, cursors, number, posting, cursors.positions[4])
    return bool(cursors.positions[4, 0] <= position)


@inlined
def _word_features(
    plan: QueryPlan, pages: DocColumns, cursors: Cursors, words: Int32s, doc: int, signals: Floats
) -> None:
    low, high = field_range(pages, doc, TEXT)
    found, curve, length = 0, curve_of(plan, TEXT), float(pages.lengths[TEXT, doc])
    for word in range(len(words)):
        number, side, previous = int(words[word, 0]), word & 1, max(word - 1, 0)
        posting, weight = seek(plan, cursors, number, doc), plan.leaves[number].weight
        if signals[TITLE_START] and not _opens_title(plan, cursors, number, posting, words[word, 1]):
            signals[TITLE_START] = 0.0
        for field in range(DESCRIPTION, URL + 1 if posting >= 0 else 0):
            count = float(read_value(plan.blocks, cursors.blocks[number], field, posting))
            signals[field - DESCRIPTION] += weight * term_score(
                curve_of(plan, field), count, float(pages.lengths[field, doc])
            )
        if len(words) > 1:
            # Rows 0 and 1 take turns to hold a word's positions, and rows 2 and 3 its runs.
            rows, distance = cursors.positions, words[word, 1] - words[previous, 1]
            before = rows[1 - side, : found if words[previous, 0] != number else 0]
            found = positions_at(plan, cursors, number, posting, rows[side])
            found = keep_own(pages, doc, low, high, rows[side], found)[0]
            in_order, close = _spans(before, rows[side, :found], distance, rows[3 - side], rows[2 + side])
            weight = min(weight, plan.leaves[words[previous, 0]].weight)
            signals[_IN_ORDER] += weight * term_score(curve, float(in_order), length)
            signals[_CLOSE] += weight * term_score(curve, float(close), length)


@no_alloc
def extract_features(
    plan: QueryPlan,
    pages: DocColumns,
    cursors: Cursors,
    pagerank: Array,
    url_depths: Array,
    words: Int32s,
    weight: float,
    docs: Int32s,
    rows: Int64s,
    signals: Floats,
) -> None:
    """Fill these rows of `signals`, which start at zero. Ascending `docs` unpack each block only once.

    `words` has a row (leaf, position) for each word of the query, and `weight` is that of them all.
    TITLE_START is given to every title that opens with the words; its text must tell what follows them.
    """
    rewind(plan, cursors)
    for row in rows:
        doc = int(docs[row])
        signals[row, TITLE_START] = weight
        _word_features(plan, pages, cursors, words, doc, signals[row])
        signals[row, _LINKS] = weight * pagerank[doc] / (pagerank[doc] + _HALF_PAGERANK)
        signals[row, _SHORT_URL] = weight / (url_depths[doc] + 1.0)


@no_alloc
def add_signals(signals: Floats, weights: Floats, scores: Floats) -> None:
    """Multiply each page's signals by their weights, and add them to its score."""
    for row in range(len(signals)):
        total = 0.0
        for column in range(len(weights)):
            signals[row, column] *= weights[column]
            total += signals[row, column]
        scores[row] += total
