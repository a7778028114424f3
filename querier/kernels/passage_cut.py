"""Snippet trimming, and highlight offsets in characters."""

from indexer.kernels.arrays import Bytes, Int32s, Int64s
from indexer.kernels.jit import inlined, no_alloc
from querier.kernels.passage_select import AT_HEADING
from querier.kernels.scorers import first_at_least

# A row for each passage. It comes with the bytes of a stretch of text, how many words there lie before the
# passage and in it, a bit for each that matches, and whether words of the page come before it.
# It leaves with the passage's own bytes, the number of its marks for the bits, and IS_CUT brought up to date.
BEGIN, END, SKIPPED, WORDS, MARKED, IS_CUT = range(6)
_NEWLINE, _SPACE, _STOP = b"\n ."


@inlined
def _open_at_sentence(data: Bytes, spans: Int32s, row: Int64s, first: int) -> None:
    """Move the passage's start up to the line or sentence of its first match, if that starts in it."""
    word = 0
    while word < row[WORDS] and not row[MARKED] >> word & 1:
        word += 1
    for at in range(spans[first + word, 0] if word < row[WORDS] else 0, row[BEGIN] + 1, -1):
        if data[at - 1] == _NEWLINE or (data[at - 1] == _SPACE and data[at - 2] == _STOP):
            row[BEGIN], row[IS_CUT] = at, 0
            break


@inlined
def _close_at_line(data: Bytes, row: Int64s, last_word_end: int) -> None:
    """Leave out the signs that open the next line."""
    for at in range(last_word_end, row[END]):
        if data[at] == _NEWLINE:
            row[END] = at
            break


@inlined
def _mark(data: Bytes, spans: Int32s, row: Int64s, first: int, marks: Int32s) -> int:
    """Note the matches in characters from the passage's start. Returns how many marks they make."""
    written, done, place = 0, row[BEGIN], row[IS_CUT]
    for word in range(row[WORDS]):
        if row[MARKED] >> word & 1:
            touches = written > 0 and spans[first + word, 0] == done
            for edge in range(touches, 2):
                while done < spans[first + word, edge]:
                    place += data[done] & 0xC0 != 0x80
                    done += 1
                marks[written - touches, edge] = place
            written += not touches
    return written


@no_alloc
def cut_excerpts(data: Bytes, spans: Int32s, rows: Int64s, marks: Int32s) -> int:
    """`spans` are the words of `data`. Fills `marks`, row after row, and returns how many there are.

    The marks of a passage that stays cut allow for an ellipsis before it.
    """
    written = 0
    for row in rows:
        first = first_at_least(spans[:, 0], 0, len(spans), row[BEGIN]) + row[SKIPPED]
        if first + row[WORDS] < len(spans):
            row[END] = min(row[END], spans[first + row[WORDS], 0])
        if row[WORDS]:
            _close_at_line(data, row, spans[first + row[WORDS] - 1, 1])
        if row[IS_CUT]:
            row[BEGIN] = spans[first, 0]
        if row[IS_CUT] == AT_HEADING:
            row[IS_CUT] = 0
        elif row[IS_CUT]:
            _open_at_sentence(data, spans, row, first)
        row[MARKED] = _mark(data, spans, row, first, marks[written:])
        written += row[MARKED]
    return written
