"""Turns the best passage of each result into text with marks."""

from typing import NamedTuple

import numpy as np

from indexer import Passage
from indexer.arrays import Int32s
from indexer.postings import GAP, TEXT, TITLE
from querier.compiler import PREFIX, STEM, Query
from querier.engine import Engine
from querier.passages import MAX_WORDS, MENTION_ROW, choose_passages
from querier.results import Marks
from querier.tables import Plan

_WORDS = 32  # about two lines of a result page
# Words can be of any length. This many characters are kept on each side of the first mark.
_MAX_BEFORE, _MAX_AFTER = 160, 480
_ELLIPSIS = "…"
_FIRST_IDEOGRAPH = "\u2e80"


class Snippet(NamedTuple):
    text: str
    marks: Marks
    heading: str = ""
    anchor: str = ""


def snippets(engine: Engine, query: Query, plan: Plan, docs: Int32s) -> list[Snippet]:
    """For each page the passage with most of the query; failing that its description, or its opening."""
    index, leaves, rows = engine.index, list[int](), []
    for terms in dict.fromkeys(tuple(mention.terms) for mention in query.mentions):
        if query.terms[terms[0]].field == TEXT and (len(terms) > 1 or query.terms[terms[0]].weight):
            rows.append((len(leaves), len(leaves) + len(terms), 0, 0, 0, 0))
            leaves += terms
    # Where each character is a word, a snippet needs more of them.
    size = MAX_WORDS if query.terms[0].text >= _FIRST_IDEOGRAPH else _WORDS
    mentions, chosen = np.array(rows, np.int64).reshape(-1, MENTION_ROW), np.empty((len(docs), 3), np.int64)
    cursors = engine.room.cursors
    choose_passages(plan, engine.pages, cursors, np.array(leaves, np.int32), mentions, docs, size, chosen)
    found, lengths = [], index.lengths[: TITLE + 1, docs].tolist()
    for (chunk, doc), (first, last, marked), words, title in zip(
        map(index.locate, docs.tolist()), chosen.tolist(), *lengths, strict=True
    ):
        if not marked and (description := chunk.description(doc)):
            found.append(Snippet(*_shortened(description, _marks_in(engine, query, description))))
        elif last < first:
            found.append(Snippet("", ()))
        else:
            text, marks = _shown(
                chunk.passage(doc, first, last), marked, first > title + GAP, last + 1 < words + GAP
            )
            above = marked and chunk.heading_above(doc, first + (marked & -marked).bit_length() - 1)
            found.append(Snippet(text, marks, *(above or ())))
    return found


def _shown(passage: Passage, marked: int, is_cut_before: bool, is_cut_after: bool) -> tuple[str, Marks]:
    """A passage as one line, from the start of the first match's sentence if that is in it."""
    spans: list[tuple[int, int]] = []
    data, edges = passage.text, passage.spans.item
    while marked:
        word = (marked & -marked).bit_length() - 1
        marked &= marked - 1
        start = edges(word, 0)
        spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, edges(word, 1)))
    opening, begin = _ELLIPSIS if is_cut_before else "", 0
    if spans and is_cut_before:
        line, sentence = data.rfind(b"\n", 0, spans[0][0]), data.rfind(b". ", 0, spans[0][0])
        if line >= 0 or sentence >= 0:
            opening, begin = "", line + 1 if line > sentence else sentence + 2
    text = data[begin:].decode()
    if len(text) == len(data) - begin:
        shift = len(opening) - begin
        marks = [(start + shift, end + shift) for start, end in spans]
    else:
        shift = len(opening)
        marks = [
            (len(data[begin:start].decode()) + shift, len(data[begin:end].decode()) + shift)
            for start, end in spans
        ]
    text = text.replace("\n", " ").rstrip()
    closing = _ELLIPSIS if is_cut_after and not text.endswith((".", "。")) else ""
    return _shortened(opening + text + closing, tuple(marks))


def _shortened(text: str, marks: Marks) -> tuple[str, Marks]:
    if len(text) <= _MAX_AFTER:
        return text, marks
    middle = marks[0][0] if marks else 0
    begin, end = max(0, middle - _MAX_BEFORE), min(len(text), middle + _MAX_AFTER)
    shift = bool(begin) - begin
    marks = tuple((start + shift, min(stop, end) + shift) for start, stop in marks if start < end)
    return _ELLIPSIS * bool(begin) + text[begin:end] + _ELLIPSIS * (end < len(text)), marks


def _marks_in(engine: Engine, query: Query, text: str) -> Marks:
    stems = {term.text for term in query.terms if term.weight and term.kind == STEM}
    prefixes = tuple(term.text for term in query.terms if term.weight and term.kind == PREFIX)
    tokens = engine.index.analyzer.tokens(text[: _MAX_BEFORE + _MAX_AFTER])
    return tuple(
        (each.start, each.end) for each in tokens if each.term in stems or each.word.startswith(prefixes)
    )
