"""Best-passage selection from positions alone, before any text is unpacked."""

import numpy as np

from indexer.codec.postings_reader import GAP, TEXT, TITLE
from indexer.kernels.arrays import Int32s, Int64s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.layout import Cursors, DocColumns, QueryPlan
from querier.kernels.positions import find_phrase, keep_own, rewind

# A row of the result: the passage's first and last position, a bit for each of its words that matches, and
# whether the body has words before it and after it.
_FIRST, _LAST, MARKS, _IS_CUT, _GOES_ON = range(5)
PASSAGE_ROW = 5
AT_HEADING = 2  # for _IS_CUT: there are words before it, but they are another section's
MAX_WORDS = 62
# A row of mentions: where its leaves start and end in the list of all leaves. The rest is scratch.
_START, _END, _FIRST_FOUND, _END_FOUND, _NEXT, _SEEN = range(6)
MENTION_ROW = 6
# A few words between boilerplate, such as a breadcrumb, say little. They cost less than a missing word does.
_SCRAP_WORDS, _SCRAP_COST = 16, 0.9
_NEVER = -(1 << 40)


@inlined
def _gather(
    plan: QueryPlan,
    pages: DocColumns,
    cursors: Cursors,
    leaves: Int32s,
    mentions: Int64s,
    doc: int,
    low: int,
    high: int,
) -> None:
    """List the mentions' own positions from `low` up to `high`, in the cursors' third row."""
    pool, used = cursors.positions[2], 0
    for mention in mentions:
        found = find_phrase(plan, cursors, leaves[mention[_START] : mention[_END]], doc)
        found = min(keep_own(pages, doc, low, high, cursors.positions[0], found)[0], len(pool) - used)
        for at in range(found):
            pool[used + at] = cursors.positions[0, at]
        mention[_FIRST_FOUND], mention[_NEXT], mention[_SEEN] = used, used, _NEVER
        used += found
        mention[_END_FOUND] = used


@inlined
def _own_stretch(pages: DocColumns, doc: int, position: int) -> tuple[int, int]:
    """The body's stretch without boilerplate that holds `position`, or else the next one."""
    low, high = pages.lengths[TITLE, doc] + GAP, pages.lengths[TEXT, doc] + GAP
    for stretch in range(pages.boilerplate_starts[doc], pages.boilerplate_starts[doc + 1]):
        if pages.boilerplate[stretch, 0] > max(position, low):
            return low, pages.boilerplate[stretch, 0]
        low = pages.boilerplate[stretch, 1]
    return low, high


@inlined
def _densest(
    plan: QueryPlan, pages: DocColumns, pool: Int32s, leaves: Int32s, mentions: Int64s, doc: int, reach: int
) -> tuple[int, int]:
    """The earliest stretch within `reach` that has the most weight in the fewest words; (-1, -1) if none."""
    best, best_first, best_last, present, words = 0.0, -1, -1, 0, 0
    for mention in mentions:
        if mention[_FIRST_FOUND] < mention[_END_FOUND]:
            present, words = present + 1, words + mention[_END] - mention[_START]
    while True:
        chosen, position = -1, -_NEVER
        for number in range(len(mentions)):
            if (
                mentions[number, _NEXT] < mentions[number, _END_FOUND]
                and pool[mentions[number, _NEXT]] < position
            ):
                chosen, position = number, pool[mentions[number, _NEXT]]
        if chosen < 0:
            return best_first, best_last
        mentions[chosen, _NEXT] += 1
        mentions[chosen, _SEEN] = position
        weight, first, seen = 0.0, position, 0
        for mention in mentions:
            if mention[_SEEN] > position - reach:
                # Every mention counts for something, since a ranker may give a word no weight, or less.
                weight += 1 + max(plan.leaves[leaves[mention[_START]]].weight, 0.0)
                first, seen = min(first, mention[_SEEN]), seen + 1
        last = position + mentions[chosen, _END] - mentions[chosen, _START] - 1
        weight -= (position - first) / reach
        if weight > best:
            low, high = _own_stretch(pages, doc, first)
            is_scrap = high - low < _SCRAP_WORDS
            if weight - is_scrap * _SCRAP_COST > best:
                best, best_first, best_last = weight - is_scrap * _SCRAP_COST, first, last
            if seen == present and last - first < words and not is_scrap:
                return first, last


@no_alloc
def choose_passages(
    plan: QueryPlan,
    pages: DocColumns,
    cursors: Cursors,
    leaves: Int32s,
    mentions: Int64s,
    docs: Int32s,
    ranges: Int64s,
    size: int,
    out: Int64s,
) -> None:
    """Choose up to `size` words from a range of each page's body. Without a match, they are the first."""
    rewind(plan, cursors)
    pool = cursors.positions[2]
    for row in range(len(docs)):
        doc = int(docs[row])
        opening = max(ranges[row, 0], pages.lengths[TITLE, doc] + GAP)
        closing = min(ranges[row, 1], pages.lengths[TEXT, doc] + GAP)
        _gather(plan, pages, cursors, leaves, mentions, doc, opening, closing)
        start, end = _densest(plan, pages, pool, leaves, mentions, doc, size * 3 // 4)
        low, high = _own_stretch(pages, doc, max(start, opening))
        low, high = max(low, opening), min(high, closing)
        lead = max(0, size - 1 - (end - start)) // 3
        first = max(low, min(start - lead, high - size))
        last, marks = min(first + size, high) - 1, np.int64(0)
        for mention in mentions:
            for position in pool[mention[_FIRST_FOUND] : mention[_END_FOUND]]:
                for word in range(
                    max(position, first), min(position + mention[_END] - mention[_START], last + 1)
                ):
                    marks |= 1 << (word - first)
        out[row, _FIRST], out[row, _LAST], out[row, MARKS] = first, last, marks
        out[row, _IS_CUT] = (first > pages.lengths[TITLE, doc] + GAP) * (
            AT_HEADING if first == opening else 1
        )
        out[row, _GOES_ON] = last + 1 < pages.lengths[TEXT, doc] + GAP
