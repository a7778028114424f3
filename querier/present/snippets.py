"""Snippets: each result's best passage, as text with highlights."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from indexer import WORD_BREAK, section_link
from indexer.analysis.tokenizer import find_words
from indexer.codec.postings_reader import TEXT
from indexer.kernels.arrays import Int64s, array_of
from querier.kernels.layout import DocColumns, QueryPlan
from querier.kernels.passage_cut import IS_CUT, cut_excerpts
from querier.kernels.passage_select import AT_HEADING, MARKS, MAX_WORDS, MENTION_ROW, PASSAGE_ROW
from querier.planning.engine import Engine
from querier.planning.labels import PageLabel
from querier.planning.planner import Planner
from querier.planning.query import PREFIX, Query
from querier.present.highlighter import Highlighter
from querier.present.preview_limits import ELLIPSIS, limited
from querier.results import Marks, Opening, SearchHit, SectionLink

_WORDS = 32  # about two lines of a result page
# Words can be of any length. This many characters are kept on each side of the first mark.
_MAX_BEFORE, _MAX_AFTER = 160, 480
_SIGNS = re.compile(r"\W+(?=\w)")  # a passage starts at a word, but a heading may not: --verbose
_FIRST_IDEOGRAPH = "\u2e80"
_NO_TEXT = b"", 0, 0, 0

_Chosen = list[int]  # a row from `choose_passages`


def hits_of(
    engine: Engine,
    query: Query,
    plan: QueryPlan,
    docs: list[int],
    scores: Sequence[float],
    opened: list[Opening],
) -> list[SearchHit]:
    """Each page with the best passage of its best section; failing that its description, or its opening."""
    labels, chosen = [engine.page_labels[doc] for doc in docs], _choose(engine, query, plan, docs, opened)
    hits, mark = [], None
    with_prefix, mark_prefixes = _prefix_marker(engine, query, plan, docs)
    for page, label, opening, (_, _, marked, is_cut, _), (text, marks), score in zip(
        docs, labels, opened, chosen, _excerpts(labels, chosen), scores, strict=True
    ):
        chunk, doc, url, description = label.chunk, label.number, label.url, label.description()
        heading, link = opening.heading, section_link(url, opening.anchor)
        if description and not marked:
            mark = mark or Highlighter(engine.index.analyzer, query)
            text, marks = description, mark(description[: _MAX_BEFORE + _MAX_AFTER])
        elif is_cut == AT_HEADING and (signs := _SIGNS.match(heading)) and text[:1] == heading[signs.end()]:
            text, marks = (
                signs[0] + text,
                tuple([(start + signs.end(), end + signs.end()) for start, end in marks]),
            )
        if "  " in text or "\t" in text or text[:1] == " " or WORD_BREAK in text:
            text, marks = _tidied(text, marks)
        if len(text) > _MAX_AFTER:
            text, marks = _shortened(text, marks)
        if mark_prefixes and page in with_prefix:
            marks = _merged(marks, mark_prefixes(text))
        path = chunk.paths[doc] if url.startswith("file:") else ""
        sections: tuple[SectionLink, ...] = ()
        for name, anchor in opening.others:
            if (to := section_link(url, anchor)) != url:
                sections += (SectionLink(name, to),)
        shown = url, label.title, description, text, marks, heading, link, score
        hit = SearchHit(*shown, path=path, sections=sections)
        if not chunk.restrictions.is_empty and (asked := chunk.restrictions[doc]).limits_previews:
            mark = mark or Highlighter(engine.index.analyzer, query)
            hit = limited(hit, asked, partial(chunk.text, doc), mark)
        hits.append(hit)
    return hits


def _prefix_marker(
    engine: Engine, query: Query, plan: QueryPlan, docs: list[int]
) -> tuple[set[int], Highlighter | None]:
    """The pages that have a word for one of the query's prefixes or patterns, and what marks such words.

    Of the stems that a prefix stands for, only a page's commonest has its positions at hand.
    """
    prefixes, pages = [], set()
    for number, term in enumerate(query.terms):
        if term.kind == PREFIX and term.field == TEXT and len(listed := Planner.listed_docs(plan, number)):
            prefixes.append(term)
            pages.update(listed.take(listed.searchsorted(docs), mode="clip").tolist())
    pages.intersection_update(docs)
    return pages, Highlighter(engine.index.analyzer, query._replace(terms=prefixes)) if pages else None


def match_offset(engine: Engine, query: Query, plan: QueryPlan, doc: int, opening: Opening) -> int | None:
    """Where in a page's text the first match of its snippet starts, in characters."""
    [(first, _, marked, _, _)] = _choose(engine, query, plan, [doc], [opening])
    if not marked:
        return None
    before = engine.index.passage(doc, 0, first + (marked & -marked).bit_length() - 1)
    return len(before.text[: before.spans[-1, 0]].decode())


def _choose(
    engine: Engine, query: Query, plan: QueryPlan, docs: list[int], opened: list[Opening]
) -> list[_Chosen]:
    """Menus and contents lists are passed over, unless a page has the query nowhere else."""
    leaves: list[int] = []
    rows = []
    for terms in dict.fromkeys([tuple(mention.terms) for mention in (*query.mentions, *query.respellings)]):
        if query.terms[terms[0]].field == TEXT and (len(terms) > 1 or query.terms[terms[0]].weight):
            rows.append((len(leaves), len(leaves) + len(terms), 0, 0, 0, 0))
            leaves += terms
    # Where each character is a word, a snippet needs more of them.
    size = MAX_WORDS if query.terms[0].text >= _FIRST_IDEOGRAPH else _WORDS
    mentions = np.array(rows, np.int64).reshape(-1, MENTION_ROW)
    chosen = np.empty((len(docs), PASSAGE_ROW), np.int64)
    wanted = engine.scratch.cursors, np.array(leaves, np.int32), mentions
    pages, ranges = (
        np.array(docs, np.int32),
        np.array([each.positions for each in opened], np.int64).reshape(-1, 2),
    )
    engine.choose_passages(plan, engine.content, *wanted, pages, ranges, size, chosen)

    def again(row: int, columns: DocColumns) -> Int64s:
        one, other = slice(row, row + 1), chosen[:1].copy()
        engine.choose_passages(plan, columns, *wanted, pages[one], ranges[one], size, other)
        return other

    found: list[_Chosen] = chosen.tolist()
    for row, opening in enumerate(opened):
        if not opening.in_content and (in_menu := again(row, engine.pages))[0, MARKS]:
            [found[row]] = in_menu.tolist()
        elif found[row][0] > found[row][1]:  # the section has no text, as above a page's h1
            ranges[row] = Opening().positions
            [found[row]] = again(row, engine.content).tolist()
    return found


def _excerpts(pages: list[PageLabel], chosen: list[_Chosen]) -> Iterator[tuple[str, Marks]]:
    """Each passage as one line. They are scanned together, since a kernel's call costs more than its work."""
    rows: list[int] = []
    stretches, begin = [], 0
    for page, (first, last, marked, is_cut, _) in zip(pages, chosen, strict=True):
        stretch, skipped, words, _ = (
            page.chunk.stretch(page.number, first, last) if first <= last else _NO_TEXT
        )
        rows += begin, begin + len(stretch), skipped, words, marked, is_cut if words else 0
        stretches.append(stretch)
        begin += len(stretch) + 1
    data, table = b"\n".join(stretches), array_of(rows, np.int64).reshape(-1, IS_CUT + 1)
    room = np.empty((len(table) * MAX_WORDS, 2), np.int32)
    written = cut_excerpts(np.frombuffer(data, np.uint8), find_words(data), table, room)
    marks: Marks = tuple(zip(*room[:written].T.tolist(), strict=True))
    done = 0
    for (begin, end, _, _, count, is_cut), passage in zip(table.tolist(), chosen, strict=True):
        text = data[begin:end].decode().rstrip().replace("\n", " ")
        goes_on = passage[-1] and text and text[-1] not in ".。"
        yield f"{ELLIPSIS if is_cut else ''}{text}{ELLIPSIS if goes_on else ''}", marks[done : done + count]
        done += count


def _tidied(text: str, marks: Marks) -> tuple[str, Marks]:
    """Without the indentation of code, the tabs between cells, and a PDF's breaks inside words."""
    moved = [
        (len(_single_spaced(text[: start + 1])) - 1, len(_single_spaced(text[:end]))) for start, end in marks
    ]
    return _single_spaced(text), tuple(moved)


def _single_spaced(text: str) -> str:
    return " ".join(text.replace(WORD_BREAK, "").split())


def _merged(marks: Marks, more: Marks) -> Marks:
    new = [span for span in more if not any(start < span[1] and span[0] < end for start, end in marks)]
    return tuple(sorted([*marks, *new]))


def _shortened(text: str, marks: Marks) -> tuple[str, Marks]:
    middle = marks[0][0] if marks else 0
    begin, end = max(0, middle - _MAX_BEFORE), min(len(text), middle + _MAX_AFTER)
    shift = bool(begin) - begin
    marks = tuple((start + shift, min(stop, end) + shift) for start, stop in marks if start < end)
    return ELLIPSIS * bool(begin) + text[begin:end] + ELLIPSIS * (end < len(text)), marks
