"""A chunk's vocabulary: each distinct word is folded, split and stemmed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.joins import JOINED, catenated
from indexer.analysis.languages import analyzer_of, term_prefix
from indexer.analysis.tokenizer import number_words
from indexer.codec.postings_writer import MAX_FORM, NO_ROW
from indexer.codec.surface_forms import TAG
from indexer.kernels.arrays import Array, Int32s, Int64s, joined, offsets_of, run_starts
from indexer.kernels.bits import PADDING
from indexer.kernels.hash_table import keys_of
from indexer.kernels.string_sort import sort_lines


class DistinctWords(NamedTuple):
    """Those of the pages in one language, as `number_words` gives them."""

    language: str  # "" for the index's own
    words: bytes
    counts: Int64s
    joins: bytes
    join_counts: Int64s


@dataclass(frozen=True)
class Vocabulary:
    terms: bytes  # sorted, a line feed after each
    term_counts: Int64s  # occurrences
    forms: bytes  # the folded words, likewise
    form_terms: Int32s
    form_bits: Array  # which spelling of its term each form is
    form_counts: Int64s
    entries: Int32s  # for `sort_occurrences`
    join_entries: Int32s  # by catenation: the first column of a row of `entries`
    keys: Int64s  # by word: a hash of its form, the same in every chunk


def _spans(data: bytes) -> tuple[Int32s, Array]:
    """The pieces between line feeds and part breaks, and the line that each is on."""
    text = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(text <= ord("\n"))
    spans = np.empty((len(ends), 2), np.int32)
    spans[:1, 0], spans[1:, 0], spans[:, 1] = 0, ends[:-1] + 1, ends
    breaks = text[ends] == ord("\n")
    return spans, np.cumsum(breaks) - breaks


class _Forms(NamedTuple):
    """The distinct forms of one language, their stems, and which forms its words and their parts have."""

    lines: bytes
    stems: bytes
    wholes: Int32s  # the form of each word
    parts: Int32s
    owners: Array  # the word of each part, ascending
    keys: Int64s  # by word


def _pieces(wholes: bytes, parts: bytes, is_foreign: bool) -> tuple[bytes, Int32s, Int32s, Array]:
    """The distinct forms, those of the words and of the parts, and the word of each part."""
    whole_spans, (part_spans, owners) = _spans(wholes)[0], _spans(parts)
    kept = part_spans[:, 1] > part_spans[:, 0]
    if not is_foreign:  # a word that is its own one part needs no second look
        kept &= np.bincount(owners, minlength=len(whole_spans))[owners] > 1
    spans = np.concatenate([whole_spans, part_spans[kept] + np.int32(len(wholes))])
    numbers, forms, _ = number_words(wholes + parts + bytes(PADDING), spans, len(whole_spans))
    whole_forms, part_forms = np.split(numbers, [len(whole_spans)])
    owners = owners[kept]
    if is_foreign:
        owners %= max(len(whole_spans), 1)
        pairs = np.unique((owners << 32 | part_forms)[part_forms != whole_forms[owners]])
        part_forms, owners = pairs.astype(np.int32), pairs >> 32
    return forms, whole_forms, part_forms, owners


def _prefixed(prefix: str, words: list[bytes]) -> bytes:
    start = prefix.encode()
    return start + (b"\n" + start).join(words) + b"\n" if words else b""


def _forms(some: DistinctWords, own: Analyzer) -> _Forms:
    """A whole word is folded as a query's is. Its own language's way, with accents, is one more part."""
    analyzer = analyzer_of(some.language) if some.language else own
    wholes, parts = own.fold_lines(some.words)
    if some.language:
        parts = b"".join(analyzer.fold_lines(some.words))
    lines, whole_forms, part_forms, owners = _pieces(wholes, parts, bool(some.language))
    forms = lines.split(b"\n")[:-1]
    stems = _prefixed(term_prefix(some.language), analyzer.terms(forms))
    if some.language:
        lines = lines.replace(b"\n", f"{TAG}{some.language}\n".encode())
    return _Forms(lines, stems, whole_forms, part_forms, owners, keys_of(forms)[whole_forms])


def _join_stems(some: DistinctWords, own: Analyzer) -> bytes:
    analyzer = analyzer_of(some.language) if some.language else own
    words = catenated(some.joins).lower().split(b"\n")[:-1]
    words = [word if word.isascii() else analyzer.fold(word.decode()).encode() for word in words]
    return _prefixed(JOINED + term_prefix(some.language), analyzer.terms(words))


def _terms(stems: bytes) -> tuple[bytes, Int32s]:
    """The distinct lines in order, and the place of each line among them."""
    spans = _spans(stems)[0]
    numbers, distinct, _ = number_words(stems + bytes(PADDING), spans, len(spans))
    terms, places = sort_lines(distinct)
    return terms, places[numbers]


def _form_bits(form_terms: Int32s, form_counts: Int64s) -> Array:
    """Number the forms of each term, the commonest first, since low numbers take fewer bits."""
    order = np.argsort(form_terms.astype(np.int64) << 32 | (0xFFFFFFFF - form_counts), kind="stable")
    rows = np.arange(len(order))
    bits = np.empty(len(order), np.uint8)
    bits[order] = np.minimum(rows - np.maximum.accumulate(rows * run_starts(form_terms[order])), MAX_FORM)
    return bits


def _chained(values: Int32s, owners: Array, wholes: int) -> Int32s:
    """Rows of (value, next row): each word's own row leads to those of its parts."""
    entries = np.full((len(values), 2), NO_ROW, np.int32)
    entries[:, 0] = values
    rows, first = np.arange(wholes, len(values)), run_starts(owners[wholes:])
    entries[joined([owners[wholes:][first], rows[~first] - 1], np.int64), 1] = joined(
        [rows[first], rows[~first]], np.int32
    )
    return entries


def analyse_words(languages: Sequence[DistinctWords], analyzer: Analyzer) -> Vocabulary:
    """Words are numbered through the languages in turn, and so are catenations."""
    analysed = [_forms(some, analyzer) for some in languages]
    counts = joined((some.counts for some in languages), np.int64)
    lines, places = sort_lines(b"".join([each.lines for each in analysed]))
    first_forms = offsets_of([each.lines.count(b"\n") for each in analysed])
    first_words = offsets_of([len(each.wholes) for each in analysed])
    wholes, parts, part_owners = [], [], []
    for each, first_form, first_word in zip(analysed, first_forms, first_words, strict=False):
        wholes.append(places[each.wholes + first_form])
        parts.append(places[each.parts + first_form])
        part_owners.append(each.owners + first_word)
    entry_forms = joined([*wholes, *parts], np.int32)
    owners = joined([np.arange(len(counts)), *part_owners], np.int64)

    stems = [each.stems for each in analysed] + [_join_stems(some, analyzer) for some in languages]
    terms, numbers = _terms(b"".join(stems))
    form_terms, join_terms = np.empty_like(places), numbers[len(places) :]
    form_terms[places] = numbers[: len(places)]
    form_counts = np.bincount(entry_forms, counts[owners], len(places)).astype(np.int64)
    form_bits = _form_bits(form_terms, form_counts)
    # A catenation stands at its first word and at its last.
    occurrences = joined([form_counts, *(2 * some.join_counts for some in languages)], np.int64)
    return Vocabulary(
        terms=terms,
        term_counts=np.bincount(np.append(form_terms, join_terms), occurrences).astype(np.int64),
        forms=lines,
        form_terms=form_terms,
        form_bits=form_bits,
        form_counts=form_counts,
        entries=_chained((form_terms << 5 | form_bits)[entry_forms], owners, len(counts)),
        join_entries=join_terms << 5,
        keys=joined((each.keys for each in analysed), np.int64),
    )
