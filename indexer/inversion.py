"""Turning the words of many documents into posting lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.analysis import Analyzer
from indexer.arrays import Array, Flags, Int32s, Int64s, offsets_of
from indexer.bits import PADDING, WINDOW
from indexer.packing import SCRATCH, pack_terms, sort_occurrences
from indexer.postings import BLOCK
from indexer.scanning import find_words, number_words
from indexer.sorting import line_starts
from indexer.vocabulary import Vocabulary, analyse_words

PARTS = 4  # of a document: title, body, description, URL
LIST_SECTIONS = (".postings", ".dictionary", ".groups")  # kernels read these in place
# Upper bounds, for buffers whose untouched pages cost nothing.
_MAX_POSTING_BYTES, _MAX_POSITION_BYTES, _MAX_BLOCK_ENTRY_BYTES = 33, 4, 48


@dataclass(frozen=True)
class Words:
    """The parts of some documents end to end, a line feed after each, and the words in them."""

    data: bytes
    bounds: Int64s  # the first byte of each part
    firsts: Int64s  # the first word of each part
    starts: Int32s  # the first byte of each word
    numbers: Int32s  # which distinct word each is
    vocabulary: Vocabulary

    def at(self, offsets: Array) -> Int64s:
        """How many words start before each of these bytes."""
        return np.searchsorted(self.starts, offsets.astype(np.int32))


def read_words(parts: Sequence[bytes], analyzer: Analyzer) -> Words:
    """`parts` holds PARTS pieces of UTF-8 for each document."""
    data = b"\n".join([*parts, b" " * WINDOW])
    bounds = offsets_of(np.fromiter(map(len, parts), np.int64, len(parts)) + 1)
    spans = find_words(data)
    # Heaps' law, with room to spare for technical text.
    numbers, distinct, counts = number_words(data, spans, min(len(spans), int(60 * len(spans) ** 0.5)))
    starts = np.ascontiguousarray(spans[:, 0])
    del spans
    firsts = np.searchsorted(starts, bounds.astype(np.int32))
    return Words(data, bounds, firsts, starts, numbers, analyse_words(distinct, counts, analyzer))


def invert(words: Words, in_heading: Flags | None = None) -> tuple[dict[str, Array], Int32s]:
    """The sections that a `Dictionary` reads, and how many documents have each term."""
    vocabulary = words.vocabulary
    starts = offsets_of(vocabulary.term_counts)
    occurrences = np.empty(starts[-1], np.int64)
    if in_heading is None:
        in_heading = np.zeros(len(words.numbers), np.bool_)
    sort_occurrences(words.numbers, in_heading, words.firsts, vocabulary.entries, starts.copy(), occurrences)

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


def invert_texts(texts: Sequence[str], analyzer: Analyzer) -> tuple[dict[str, Array], Int64s]:
    """The same for documents that are only a title, and how many words each has."""
    parts = [b""] * (PARTS * len(texts))
    parts[::PARTS] = map(str.encode, texts)
    words = read_words(parts, analyzer)
    return invert(words)[0], np.diff(words.firsts[::PARTS])
