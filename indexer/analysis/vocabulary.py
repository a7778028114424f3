"""A chunk's vocabulary: each distinct word is folded, split and stemmed once."""

from dataclasses import dataclass

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.tokenizer import number_words
from indexer.codec.postings_writer import MAX_FORM
from indexer.kernels.arrays import Array, Int32s, Int64s, joined, run_starts
from indexer.kernels.bits import PADDING
from indexer.kernels.hash_table import keys_of
from indexer.kernels.string_sort import sort_lines


@dataclass(frozen=True)
class Vocabulary:
    terms: bytes  # sorted, a line feed after each
    term_counts: Int64s  # occurrences
    forms: bytes  # the folded words, likewise
    form_terms: Int32s
    form_bits: Array  # which spelling of its term each form is
    form_counts: Int64s
    entries: Int32s  # for `sort_occurrences`
    keys: Int64s  # by word: a hash of its form, the same in every chunk


def _spans(data: bytes) -> tuple[Int32s, Array]:
    """The pieces between line feeds and part breaks, and the line that each is on."""
    text = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(text <= ord("\n"))
    spans = np.empty((len(ends), 2), np.int32)
    spans[:1, 0], spans[1:, 0], spans[:, 1] = 0, ends[:-1] + 1, ends
    breaks = text[ends] == ord("\n")
    return spans, np.cumsum(breaks) - breaks


def _forms(words: bytes, analyzer: Analyzer) -> tuple[bytes, Int32s, Array]:
    """The distinct forms; and for each whole word and then each part, its form and its word."""
    wholes, parts = analyzer.fold_lines(words)
    whole_spans, whole_owners = _spans(wholes)
    part_spans, part_owners = _spans(parts)
    of_identifier = np.bincount(part_owners, minlength=len(whole_spans))[part_owners] > 1
    kept = of_identifier & (part_spans[:, 1] > part_spans[:, 0])
    spans = np.concatenate([whole_spans, part_spans[kept] + np.int32(len(wholes))])
    numbers, forms, _ = number_words(wholes + parts + bytes(PADDING), spans, len(whole_spans))
    return forms, numbers, np.concatenate([whole_owners, part_owners[kept]])


def _stems(forms: list[bytes], analyzer: Analyzer) -> tuple[bytes, Int32s]:
    """The sorted distinct stems, and the stem of each form."""
    stems = b"\n".join([*analyzer.terms(forms), b""])
    numbers, distinct, _ = number_words(stems + bytes(PADDING), _spans(stems)[0], len(forms))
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
    entries = np.zeros((len(values), 2), np.int32)
    entries[:, 0] = values
    rows, first = np.arange(wholes, len(values)), run_starts(owners[wholes:])
    entries[joined([owners[wholes:][first], rows[~first] - 1], np.int64), 1] = joined(
        [rows[first], rows[~first]], np.int32
    )
    return entries


def analyse_words(words: bytes, counts: Int64s, analyzer: Analyzer) -> Vocabulary:
    """`words` and `counts` are as `number_words` gives them."""
    lines, entry_forms, owners = _forms(words, analyzer)
    lines, places = sort_lines(lines)
    forms, entry_forms = lines.split(b"\n")[:-1], places[entry_forms]
    terms, form_terms = _stems(forms, analyzer)
    form_counts = np.bincount(entry_forms, counts[owners], len(forms)).astype(np.int64)
    form_bits = _form_bits(form_terms, form_counts)
    return Vocabulary(
        terms=terms,
        term_counts=np.bincount(form_terms, form_counts).astype(np.int64),
        forms=lines,
        form_terms=form_terms,
        form_bits=form_bits,
        form_counts=form_counts,
        entries=_chained((form_terms << 5 | form_bits)[entry_forms], owners, len(counts)),
        keys=keys_of(forms)[entry_forms[: len(counts)]],
    )
