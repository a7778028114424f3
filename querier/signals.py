"""The kernel behind the default ranker's second look: spans, and the small fields of a few pages."""

from indexer.arrays import Int32s
from indexer.jit import inner, leaf
from indexer.postings import HEADING, TEXT, URL, read_value
from querier.leaves import gain
from querier.positions import field_range, keep_own, positions_at, rewind, seek
from querier.tables import Cursors, Floats, Pages, Plan

# The first three follow the index's columns.
SIGNALS = ("headings", "description", "url", "in order", "close together")
_IN_ORDER, _CLOSE = 3, 4
_NEAR = 8  # words; the unordered window of Metzler and Croft's sequential dependence model


@inner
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


@leaf
def measure(plan: Plan, pages: Pages, cursors: Cursors, words: Int32s, docs: Int32s, signals: Floats) -> None:
    """Add to each page's row of `signals`. `words` has a row (leaf, position) for each word of the query."""
    rewind(plan, cursors)
    for row in range(len(docs)):
        doc, found = int(docs[row]), 0
        low, high = field_range(pages, doc, plan.leaves[words[0, 0]].field)
        for word in range(len(words)):
            number, side = int(words[word, 0]), word & 1
            posting, weight = seek(plan, cursors, number, doc), plan.leaves[number].weight
            for field in range(HEADING, URL + 1 if posting >= 0 else 0):
                count = read_value(plan.blocks, cursors.blocks[number], field, posting)
                signals[row, field - HEADING] += weight * gain(
                    plan.curves, field, count, pages.lengths[field, doc]
                )
            if len(words) == 1:
                break
            before, after = cursors.positions[1 - side, :found], cursors.positions[side]
            found = keep_own(
                pages, doc, low, high, after, positions_at(plan, cursors, number, posting, after)
            )[0]
            previous = max(word - 1, 0)
            is_pair = words[previous, 0] != number
            in_order, close = _spans(
                before if is_pair else before[:0],
                after[:found],
                words[word, 1] - words[previous, 1],
                cursors.positions[3 - side],
                cursors.positions[2 + side],
            )
            weight, length = min(weight, plan.leaves[words[previous, 0]].weight), pages.lengths[TEXT, doc]
            signals[row, _IN_ORDER] += weight * gain(plan.curves, TEXT, in_order, length)
            signals[row, _CLOSE] += weight * gain(plan.curves, TEXT, close, length)
