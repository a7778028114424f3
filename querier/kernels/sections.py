"""Section selection from positions alone: each page's few sections that have most of the query.

Section 0 is the top of a page, under its title. Section n starts at the page's nth heading.
"""

from typing import Any

import numpy as np

from indexer.codec.postings_reader import DESCRIPTION, GAP, TEXT, TITLE
from indexer.kernels.arrays import Array, Int32s, Int64s
from indexer.kernels.bits import lowest_bit
from indexer.kernels.jit import inlined, no_alloc
from indexer.read.outline import Outline
from querier.kernels.layout import Cursors, DocColumns, Floats, QueryPlan
from querier.kernels.positions import NO_END, find_phrase, keep_own, rewind

# A row for each form of a word or phrase: where its leaves start and end in the list of all leaves, its
# characters, and whether it is the last form of its word.
_START, _END, _CHARS, _IS_LAST = range(4)
# A row for each section. Shares of the query: in its heading; else above it, in the title or the address; in
# its body, by BM25; and in any of these. Then the share of the heading that matches, and the score,
# which is a rough one until `score_sections` has run.
IN_HEADING, ABOVE, IN_BODY, COVERED, OF_HEADING, SCORE, NUMBER = range(7)
SECTION_ROW = 7
# What a section has of the query, all zero between pages. A set of words has a bit for each.
TALLY = np.dtype(
    [
        ("word", np.int64),  # the last one that was found here, as a set
        ("count", np.int32),  # that word's occurrences in the body
        ("chars", np.int32),  # and its characters, if it is in the heading
        ("headed", np.int64),  # the words in the heading
        ("found", np.int64),  # and those anywhere
        ("heading_chars", np.int64),
        ("in_body", np.float64),
        # For a heading with some word, and never cleared: the next such above it, and the words of them all.
        ("outer", np.int64),
        ("inherited", np.int64),
    ]
)
_K1, _B, _USUAL_WORDS = 1.0, 0.5, 150.0
_CHARS_A_WORD = 7.0


@inlined
def _settle(headings: Array, body_end: int, shares: Floats, section: int, tallies: Array) -> None:
    """Add what a section has of its last word to its totals."""
    tally = tallies[section]
    tally.found |= tally.word
    if tally.chars:
        tally.headed |= tally.word
        tally.heading_chars += tally.chars
    if tally.count:
        end = headings[section].position if section < len(headings) else body_end
        words, share = (
            end - (headings[section - 1].position if section else 0),
            shares[lowest_bit(tally.word)],
        )
        tally.in_body += share * tally.count / (tally.count + _K1 * (1 - _B + _B * words / _USUAL_WORDS))
    tally.word = tally.count = tally.chars = 0


@inlined
def _tally(
    pages: DocColumns,
    headings: Array,
    doc: int,
    found: Int32s,
    word: int,
    chars: int,
    shares: Floats,
    tallies: Array,
) -> tuple[int, int]:
    """Put each occurrence down to its section. Returns the last section, and `word` if the address has it."""
    title_end, body_end, last = pages.lengths[TITLE, doc], pages.lengths[TEXT, doc] + GAP, 0
    for position in found:
        section, is_heading = 0, position < title_end
        if position >= body_end + GAP + pages.lengths[DESCRIPTION, doc]:
            return last, word
        if title_end <= position < body_end:
            while last < len(headings) and headings[np.uint64(last)].position <= position:
                last += 1
            section = last
            is_heading = last > 0 and position < headings[last - 1].position + headings[last - 1].words
        tally = tallies[np.uint64(section)]
        if tally.word != word:
            if tally.word:
                _settle(headings, body_end, shares, section, tallies)
            tally.word = word
        if is_heading:
            tally.chars = chars
        else:
            tally.count += 1
    return last, 0


@inlined
def _share_of(words: int, shares: Floats) -> float:
    share = 0.0
    while words:
        share, words = share + shares[np.uint64(lowest_bit(words))], words & words - 1
    return share


@inlined
def _offer(best: Floats, section: int, tally: Any, above: int, chars: float, shares: Floats) -> None:
    """Insert a section by its rough score. Of two equals the earlier stays ahead."""
    in_heading, covered = _share_of(tally.headed, shares), _share_of(tally.found | above, shares)
    in_above, place = _share_of(above & ~tally.headed, shares), len(best)
    of_heading = min(tally.heading_chars / (chars + 1), 1.0) if tally.headed else 0.0
    score = covered + in_heading + 0.7 * in_above + 0.4 * (tally.in_body + of_heading)
    while place and score > best[place - 1, SCORE]:
        place -= 1
        for column in range(SECTION_ROW if place + 1 < len(best) and best[place, SCORE] else 0):
            best[place + 1, column] = best[place, column]
    if place < len(best):
        row = best[place]
        row[IN_HEADING], row[ABOVE], row[IN_BODY], row[COVERED] = in_heading, in_above, tally.in_body, covered
        row[OF_HEADING], row[SCORE], row[NUMBER] = of_heading, score, section


@inlined
def _keep_best(
    pages: DocColumns,
    headings: Array,
    doc: int,
    last: int,
    in_address: int,
    shares: Floats,
    tallies: Array,
    best: Floats,
) -> None:
    """Offer the sections that have a word of their own. A heading's words count as above those under it."""
    outer, tallies[0].inherited = 0, in_address
    for section in range(last + 1):
        while outer and headings[outer - 1].level >= headings[section - 1].level:
            outer = tallies[outer].outer
        tally = tallies[np.uint64(section)]
        if not tally.word:
            continue
        _settle(headings, pages.lengths[TEXT, doc] + GAP, shares, section, tallies)
        above = tallies[outer].inherited
        chars = float(headings[section - 1].chars) if section else pages.lengths[TITLE, doc] * _CHARS_A_WORD
        _offer(best, section, tally, above, chars, shares)
        if tally.headed:
            tally.outer, tally.inherited, outer = outer, above | tally.headed, section
        tally.headed = tally.found = tally.heading_chars = 0
        tally.in_body = 0.0


@no_alloc
def select_sections(
    plan: QueryPlan,
    pages: DocColumns,
    cursors: Cursors,
    outline: Outline,
    leaves: Int32s,
    forms: Int64s,
    shares: Floats,
    docs: Int32s,
    rows: Int64s,
    tallies: Array,
    best: Floats,
) -> None:
    """Fill these rows of `best`, which start at zero. `shares` is by word, of which there are under 64.

    `tallies` has room for the sections of any one page.
    """
    rewind(plan, cursors)
    positions = cursors.positions[0]
    for row in rows:
        doc, word, last, in_address = int(docs[row]), 1, 0, 0
        headings = outline.headings[outline.starts[doc] : outline.starts[doc + 1]]
        for form in forms:
            found = find_phrase(plan, cursors, leaves[form[_START] : form[_END]], doc)
            found = keep_own(pages, doc, 0, NO_END, positions, found)[0]
            reached, addressed = _tally(
                pages, headings, doc, positions[:found], word, form[_CHARS], shares, tallies
            )
            word, last, in_address = word << form[_IS_LAST], max(last, reached), in_address | addressed
        _keep_best(pages, headings, doc, last, in_address, shares, tallies, best[row])
