"""Inversion by counting sort: from tokenised text to posting lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.tokenizer import find_words, number_words
from indexer.analysis.vocabulary import Vocabulary, analyse_words
from indexer.codec.postings_reader import BLOCK
from indexer.codec.postings_writer import SCRATCH, pack_terms, sort_occurrences
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, array_of, offsets_of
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
    vocabulary: Vocabulary

    def at(self, offsets: Array) -> Int64s:
        """How many words start before each of these bytes."""
        return np.searchsorted(self.spans[:, 0], offsets.astype(np.int32))


def tokenize(text: bytearray, sizes: Sequence[int], analyzer: Analyzer) -> TokenizedText:
    """`text` has PARTS pieces of UTF-8 for each document, and a line feed after each. It gets padded."""
    text += b" " * WINDOW
    data, bounds = memoryview(text).toreadonly(), offsets_of(array_of(sizes, np.int64) + 1)
    spans = find_words(data)
    # Heaps' law, with room to spare for technical text.
    numbers, distinct, counts = number_words(data, spans, min(len(spans), int(60 * len(spans) ** 0.5)))
    firsts = np.searchsorted(spans[:, 0], bounds.astype(np.int32))
    return TokenizedText(data, bounds, firsts, spans, numbers, analyse_words(distinct, counts, analyzer))


def invert(words: TokenizedText, in_heading: Flags | None = None) -> tuple[dict[str, Array], Int32s]:
    """The sections that a `TermDictionary` reads, and how many documents have each term."""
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


def invert_texts(texts: Sequence[bytes], analyzer: Analyzer) -> tuple[dict[str, Array], Int64s]:
    """As `invert`, for documents that are only a title, and how many words each has."""
    parts = [b""] * (PARTS * len(texts))
    parts[::PARTS] = texts
    words = tokenize(bytearray(b"\n").join([*parts, b""]), list(map(len, parts)), analyzer)
    return invert(words)[0], np.diff(words.firsts[::PARTS])
