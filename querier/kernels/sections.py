"""Section selection from positions alone: each page's few sections that have most of the query.

Section 0 is the top of a page, under its title. Section n starts at the page's nth heading.
"""

from indexer.codec.postings_reader import DESCRIPTION, GAP, TEXT, TITLE
from indexer.kernels.arrays import Array, Int32s, Int64s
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
# While a word is read: its occurrences in the body, and its characters in the heading.
_COUNT, _HEADED = range(SECTION_ROW, SECTION_ROW + 2)
TALLY_ROW = SECTION_ROW + 2
_K1, _B, _USUAL_WORDS = 1.0, 0.5, 150.0
_NO_LEVEL = 256
_CHARS_A_WORD = 7.0


@inlined
def _tally(pages: DocColumns, headings: Array, doc: int, found: Int32s, chars: int, tallies: Floats) -> bool:
    """Put each occurrence down to its section. Returns whether one is in the address."""
    body_end, section, in_address = pages.lengths[TEXT, doc] + GAP, 0, False
    for position in found:
        if position < pages.lengths[TITLE, doc]:
            tallies[0, _HEADED] = chars
        elif position < body_end:
            while section < len(headings) and headings[section].position <= position:
                section += 1
            if section and position < headings[section - 1].position + headings[section - 1].words:
                tallies[section, _HEADED] = chars
            else:
                tallies[section, _COUNT] += 1
        elif position < body_end + GAP + pages.lengths[DESCRIPTION, doc]:
            tallies[0, _COUNT] += 1
        else:
            in_address = True
    return in_address


@inlined
def _add_word(headings: Array, body_end: int, share: float, in_address: bool, tallies: Floats) -> None:
    """Turn a word's tallies into shares. What a heading has, the sections below it have above them."""
    level_with_word = -1 if in_address or tallies[0, _HEADED] else _NO_LEVEL
    for section in range(len(headings) + 1):
        row, level = tallies[section], int(headings[section - 1].level) if section else 0
        if level <= level_with_word:
            level_with_word = level if row[_HEADED] else _NO_LEVEL
        if row[_HEADED]:
            row[IN_HEADING] += share
            row[OF_HEADING] += row[_HEADED]
        elif level_with_word < _NO_LEVEL:
            row[ABOVE] += share
        if row[_COUNT]:
            end = headings[section].position if section < len(headings) else body_end
            words = end - (headings[section - 1].position if section else 0)
            row[IN_BODY] += share * row[_COUNT] / (row[_COUNT] + _K1 * (1 - _B + _B * words / _USUAL_WORDS))
        if row[_COUNT] or level_with_word < _NO_LEVEL:
            row[COVERED] += share
        row[_COUNT] = row[_HEADED] = 0.0


@inlined
def _keep_best(headings: Array, title_words: int, tallies: Floats, best: Floats) -> None:
    """Insert the sections that have a word of their own. Of two equals the earlier stays ahead."""
    for section in range(len(headings) + 1):
        row = tallies[section]
        if not (row[IN_HEADING] or row[IN_BODY]):
            continue
        chars = float(headings[section - 1].chars) if section else title_words * _CHARS_A_WORD
        row[OF_HEADING], row[NUMBER] = min(row[OF_HEADING] / (chars + 1), 1.0), section
        row[SCORE] = (
            row[COVERED] + row[IN_HEADING] + 0.7 * row[ABOVE] + 0.4 * (row[IN_BODY] + row[OF_HEADING])
        )
        for place in range(len(best) - 1, -1, -1):
            if row[SCORE] <= best[place, SCORE]:
                break
            for column in range(SECTION_ROW):
                if place + 1 < len(best):
                    best[place + 1, column] = best[place, column]
                best[place, column] = row[column]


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
    tallies: Floats,
    best: Floats,
) -> None:
    """Fill these rows of `best`, which start at zero. `tallies` has room for the sections of any one page."""
    rewind(plan, cursors)
    positions = cursors.positions[0]
    for row in rows:
        doc, in_address = int(docs[row]), False
        headings = outline.headings[outline.starts[doc] : outline.starts[doc + 1]]
        for section in range(len(headings) + 1):
            for column in range(TALLY_ROW):
                tallies[section, column] = 0.0
        for number in range(len(forms)):
            form = forms[number]
            found = find_phrase(plan, cursors, leaves[form[_START] : form[_END]], doc)
            found = keep_own(pages, doc, 0, NO_END, positions, found)[0]
            in_address |= _tally(pages, headings, doc, positions[:found], form[_CHARS], tallies)
            if form[_IS_LAST]:
                _add_word(headings, pages.lengths[TEXT, doc] + GAP, shares[number], in_address, tallies)
                in_address = False
        _keep_best(headings, pages.lengths[TITLE, doc], tallies, best[row])
