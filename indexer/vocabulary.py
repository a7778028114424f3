"""Analysing each distinct word of a chunk once: its folded form, its parts, and their stems."""

from dataclasses import dataclass

import numpy as np
import xxhash

from indexer.analysis import Analyzer
from indexer.arrays import Array, Int32s, Int64s, joined, run_starts
from indexer.bits import PADDING
from indexer.packing import MAX_FORM
from indexer.scanning import number_words


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]  # sorted
    term_counts: Int64s  # occurrences
    forms: list[str]  # the folded words, sorted
    form_terms: Int32s
    form_bits: Array  # which spelling of its term each form is
    form_counts: Int64s
    entries: Int32s  # for `sort_occurrences`
    keys: Int64s  # by word: a hash of its form, the same in every chunk


def form_keys(forms: list[str]) -> Int64s:
    hashes = map(xxhash.xxh3_64_intdigest, map(str.encode, forms))
    return np.fromiter(hashes, np.uint64, len(forms)).view(np.int64)


def _lines(data: bytes) -> list[str]:
    return data.decode().split("\n")[:-1]


def _spans(data: bytes) -> tuple[Int32s, Array]:
    """The pieces between line feeds and part breaks, and the line that each is on."""
    text = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(text <= ord("\n"))
    spans = np.empty((len(ends), 2), np.int32)
    spans[:1, 0], spans[1:, 0], spans[:, 1] = 0, ends[:-1] + 1, ends
    breaks = text[ends] == ord("\n")
    return spans, np.cumsum(breaks) - breaks


def _forms(words: bytes, analyzer: Analyzer) -> tuple[list[str], Int32s, Array]:
    """The distinct forms; and for each whole word and then each part, its form and its word."""
    wholes, parts = analyzer.fold_lines(words)
    whole_spans, whole_owners = _spans(wholes)
    part_spans, part_owners = _spans(parts)
    of_identifier = np.bincount(part_owners, minlength=len(whole_spans))[part_owners] > 1
    kept = of_identifier & (part_spans[:, 1] > part_spans[:, 0])
    spans = np.concatenate([whole_spans, part_spans[kept] + np.int32(len(wholes))])
    numbers, forms, _ = number_words(wholes + parts + bytes(PADDING), spans, len(whole_spans))
    return _lines(forms), numbers, np.concatenate([whole_owners, part_owners[kept]])


def _sorted(strings: list[str]) -> tuple[list[str], Int32s]:
    """The strings in order, and the place that each of them took."""
    order = sorted(range(len(strings)), key=strings.__getitem__)
    places = np.empty(len(strings), np.int32)
    places[order] = np.arange(len(strings), dtype=np.int32)
    return list(map(strings.__getitem__, order)), places


def _stems(forms: list[str], analyzer: Analyzer) -> tuple[list[str], Int32s]:
    """The sorted distinct stems, and the stem of each form."""
    stems = "\n".join([*analyzer.terms(forms), ""]).encode()
    numbers, distinct, _ = number_words(stems + bytes(PADDING), _spans(stems)[0], len(forms))
    terms, places = _sorted(_lines(distinct))
    return terms, places[numbers]


def _spellings(form_terms: Int32s, form_counts: Int64s) -> Array:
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
    forms, entry_forms, owners = _forms(words, analyzer)
    forms, places = _sorted(forms)
    entry_forms = places[entry_forms]
    terms, form_terms = _stems(forms, analyzer)
    form_counts = np.bincount(entry_forms, counts[owners], len(forms)).astype(np.int64)
    form_bits = _spellings(form_terms, form_counts)
    return Vocabulary(
        terms=terms,
        term_counts=np.bincount(form_terms, form_counts, len(terms)).astype(np.int64),
        forms=forms,
        form_terms=form_terms,
        form_bits=form_bits,
        form_counts=form_counts,
        entries=_chained((form_terms << 5 | form_bits)[entry_forms], owners, len(counts)),
        keys=form_keys(forms)[entry_forms[: len(counts)]],
    )
