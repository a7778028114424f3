"""Sets of surface forms across chunks, as the terms and form bits by which their postings are read."""

from collections.abc import Sequence
from itertools import chain, compress, count
from typing import NamedTuple

import numpy as np

from indexer.analysis.languages import IndexAnalyzer, terms_of_forms
from indexer.analysis.longer_words import LongerWords
from indexer.chunk.reader import ChunkReader
from indexer.kernels.arrays import Int64s


class FormSet(NamedTuple):
    words: int  # how many differ
    terms: list[str]  # their stems, sorted
    bits: Int64s  # by stem and chunk: which of its spellings are in the set


_NO_FORMS = FormSet(0, [], np.zeros((0, 0), np.int64))


def forms_in(
    chunks: Sequence[ChunkReader], analyzer: IndexAnalyzer, spans: Sequence[slice | list[int]]
) -> FormSet:
    """`spans` has some of each chunk's words, by number."""
    by_chunk = [chunk.surface_forms.words(span) for chunk, span in zip(chunks, spans, strict=True)]
    words = list(dict.fromkeys(chain(*by_chunk)))
    stems = terms_of_forms(words, analyzer)
    rows = dict(zip(sorted(dict.fromkeys(stems)), count()))
    row_of = dict(zip(words, map(rows.get, stems), strict=True))
    forms = np.zeros((len(rows), len(spans)), np.int64)
    for number, (some, span) in enumerate(zip(by_chunk, spans, strict=True)):
        if some:
            bits = 1 << chunks[number].surface_forms.bits[span].astype(np.int64)
            np.bitwise_or.at(forms[:, number], np.fromiter(map(row_of.get, some), np.int64), bits)
    return FormSet(len(words), list(rows), forms)


def forms_inside(chunks: Sequence[ChunkReader], analyzer: IndexAnalyzer, pattern: str) -> FormSet:
    """Those that a pattern of `LongerWords` stands for."""
    longer, spans = LongerWords(pattern, analyzer), []
    for chunk in chunks if longer.needles else ():
        numbers = chunk.surface_forms.holding(longer.needles, longer.languages)
        spans.append(numbers and list(compress(numbers, map(longer.has, chunk.surface_forms.words(numbers)))))
    return forms_in(chunks, analyzer, spans) if any(spans) else _NO_FORMS
