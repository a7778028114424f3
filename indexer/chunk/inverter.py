"""Inversion by counting sort: from tokenised text to posting lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.joins import find_joins
from indexer.analysis.tokenizer import find_words, number_words
from indexer.analysis.vocabulary import DistinctWords, Vocabulary, analyse_words
from indexer.codec.postings_reader import BLOCK
from indexer.codec.postings_writer import SCRATCH, pack_terms, sort_occurrences
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, array_of, joined, offsets_of
from indexer.kernels.bits import PADDING, WINDOW
from indexer.kernels.string_sort import line_starts

PARTS = 4  # of a document: title, body, description, URL
LIST_SECTIONS = (".postings", ".dictionary", ".groups")  # kernels read these in place
# Upper bounds, for buffers whose untouched pages cost nothing.
_MAX_POSTING_BYTES, _MAX_POSITION_BYTES, _MAX_BLOCK_ENTRY_BYTES = 33, 4, 48


@dataclass(frozen=True)
class TokenizedText:
    """The parts of some documents end to end, a line feed after each, and the words in them."""

    data: memoryview
    bounds: Int64s  # the first byte of each part
    firsts: Int64s  # the first word of each part
    spans: Int32s  # the first byte and the end of each word
    numbers: Int32s  # which distinct word each is
    joins: Int32s  # the first and the last word of each catenation
    join_numbers: Int32s  # which distinct catenation each is
    vocabulary: Vocabulary

    def at(self, offsets: Array) -> Int64s:
        """How many words start before each of these bytes."""
        return np.searchsorted(self.spans[:, 0], offsets.astype(np.int32))


def tokenize(
    text: bytearray, sizes: Sequence[int], analyzer: Analyzer, others: Sequence[tuple[str, int]] = ()
) -> TokenizedText:
    """`text` has PARTS pieces of UTF-8 for each document, and a line feed after each. It gets padded.

    The last documents may be in `others` than the analyzer's language: so many in this one, then in that.
    """
    text += b" " * WINDOW
    data, bounds = memoryview(text).toreadonly(), offsets_of(array_of(sizes, np.int64) + 1)
    spans = find_words(data)
    firsts, joins = (
        np.searchsorted(spans[:, 0], bounds.astype(np.int32)),
        find_joins(data, spans, analyzer.bare_stop_words),
    )
    join_spans = np.stack([spans[joins[:, 0], 0], spans[joins[:, 1], 1]], axis=1)
    runs = [("", len(sizes) // PARTS - sum(docs for _, docs in others)), *others]
    edges = firsts[offsets_of([docs for _, docs in runs]) * PARTS].astype(np.int32)
    numbers, words = _number_runs(data, spans, edges)
    join_numbers, tied = _number_runs(data, join_spans, np.searchsorted(joins[:, 0], edges))
    distinct = [DistinctWords(run[0], *a, *b) for run, a, b in zip(runs, words, tied, strict=True)]
    vocabulary = analyse_words(distinct, analyzer)
    return TokenizedText(data, bounds, firsts, spans, numbers, joins, join_numbers, vocabulary)


def _number_runs(data: memoryview, spans: Int32s, edges: Array) -> tuple[Int32s, list[tuple[bytes, Int64s]]]:
    """`number_words` for each run of spans by itself, with numbers that go on from the run before."""
    columns, distinct, first = [], [], 0
    for some in np.split(spans, edges[1:-1]):
        # Heaps' law, with room to spare for technical text.
        numbers, lines, counts = number_words(data, some, min(len(some), int(60 * len(some) ** 0.5)))
        columns.append(numbers + first if first else numbers)
        distinct.append((lines, counts))
        first += len(counts)
    return columns[0] if len(columns) == 1 else joined(columns, np.int32), distinct


def _sorted_occurrences(words: TokenizedText, in_heading: Flags, starts: Int64s) -> Int64s:
    """For the sort, a word at an end of a catenation gets a row of its own, which leads to its usual one."""
    numbers, tables = words.numbers, [words.vocabulary.entries]
    values, usual = words.vocabulary.join_entries[words.join_numbers], numbers[words.joins]
    for ends in words.joins.T:
        first = sum(map(len, tables))
        tables.append(np.stack([values, numbers[ends]], axis=1))
        numbers[ends] = np.arange(first, first + len(ends))
    occurrences = np.empty(starts[-1], np.int64)
    sort_occurrences(numbers, in_heading, words.firsts, np.concatenate(tables), starts.copy(), occurrences)
    numbers[words.joins] = usual
    return occurrences


def invert(words: TokenizedText, in_heading: Flags | None = None) -> tuple[dict[str, Array], Int32s]:
    """The sections that a `TermDictionary` reads, and how many documents have each term."""
    vocabulary = words.vocabulary
    starts = offsets_of(vocabulary.term_counts)
    if in_heading is None:
        in_heading = np.zeros(len(words.numbers), np.bool_)
    occurrences = _sorted_occurrences(words, in_heading, starts)

    terms, term_starts = np.frombuffer(vocabulary.terms, np.uint8), line_starts(vocabulary.terms)
    lengths = words.firsts[2::PARTS] - words.firsts[:-1:PARTS]
    most_postings = int(np.minimum(vocabulary.term_counts, len(lengths)).sum())
    most_blocks = most_postings // BLOCK + len(term_starts)
    postings = np.empty(
        most_postings * _MAX_POSTING_BYTES + len(occurrences) * _MAX_POSITION_BYTES + PADDING, np.uint8
    )
    dictionary = np.empty(len(terms) + most_blocks * _MAX_BLOCK_ENTRY_BYTES, np.uint8)
    groups, pages = np.empty((len(term_starts), 2), np.int64), np.zeros(len(term_starts) - 1, np.int32)
    scratch = np.zeros(SCRATCH, np.int64)
    written, entries, count = pack_terms(
        occurrences, starts, terms, term_starts, lengths, scratch, postings, dictionary, groups, pages
    )
    groups[count] = entries, written
    sections: dict[str, Array] = {
        "terms.postings": postings[:written],
        "terms.dictionary": dictionary[:entries],
    }
    return {**sections, "terms.groups": groups[: count + 1]}, pages


def invert_texts(
    texts: Sequence[bytes], analyzer: Analyzer, languages: Sequence[str] = ()
) -> tuple[dict[str, Array], Int64s]:
    """As `invert`, for documents that are only a title, and how many words each has.

    `languages` has the `other_language` of each, if any has one.
    """
    parts = [b""] * (PARTS * len(texts))
    parts[::PARTS] = texts
    others = [(language, len(list(run))) for language, run in groupby(languages)]
    words = tokenize(bytearray(b"\n").join([*parts, b""]), list(map(len, parts)), analyzer, others)
    return invert(words)[0], np.diff(words.firsts[::PARTS])
