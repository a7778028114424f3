"""Pseudo-relevance feedback, after Rocchio: how much each of the best pages resembles the very best.

It looks only at those pages, so it can reorder matches and cannot add any.
"""

import numpy as np

from indexer import IndexReader
from indexer.analysis.tokenizer import find_words, number_words
from indexer.codec.postings_reader import GAP, TITLE
from indexer.kernels.arrays import Int32s, offsets_of
from indexer.kernels.bits import PADDING
from querier.kernels.layout import Floats

PAGES = 30
_WORDS = 250  # of each page: a whole abstract, or the introduction of something longer
#: A page's say falls with this power of its score: at 0.9 of the best score it has half.
SHARPNESS = 6
_SATURATION = 1.5  # as BM25's k1
_MENU_GAP = 20  # fewer words than this between two stretches of boilerplate are still part of the menu


def resemblance(index: IndexReader, docs: Int32s, scores: Floats) -> Floats:
    """From 0 to 1 for each page. A page resembles itself, so one that is far ahead stays there."""
    counts = _term_counts(index, [_opening(index, doc) for doc in docs.tolist()])
    # IDF among these pages, not in the index: what all of them say tells them apart no better than "the".
    idf = np.log((len(docs) + 1) / (np.count_nonzero(counts, axis=0) + 0.5))
    vectors = counts / (counts + _SATURATION) * idf
    vectors /= np.sqrt((vectors**2).sum(axis=1, keepdims=True)).clip(1e-9)
    centre = (vectors * (scores[:, None] / scores.max()) ** SHARPNESS).sum(axis=0)
    closeness: Floats = (vectors * centre).sum(axis=1)
    return closeness / max(float(closeness.max()), 1e-9)


def _opening(index: IndexReader, doc: int) -> bytes:
    """The title, and the first words after any menu."""
    first = int(index.lengths[TITLE, doc]) + GAP
    for start, end in index.boilerplate[
        index.boilerplate_starts[doc] : index.boilerplate_starts[doc + 1]
    ].tolist():
        first = end if start < first + _MENU_GAP else first
    return b"%b\n%b\n" % (index.title(doc).encode(), index.passage(doc, first, first + _WORDS).text)


def _term_counts(index: IndexReader, texts: list[bytes]) -> Floats:
    """A row for each text, and a column for each stem of a word that could name a topic."""
    data, analyzer = b"".join(texts).lower(), index.analyzer
    spans = find_words(data)
    numbers, distinct, _ = number_words(data + bytes(PADDING), spans, len(spans))
    words = distinct.decode().split("\n")[:-1]
    columns: dict[str, int] = {}
    of_word = [
        columns.setdefault(term, len(columns) + 1)
        if word.isalpha() and word not in analyzer.stop_words
        else 0
        for word, term in zip(words, analyzer.terms(words), strict=True)
    ]
    rows = np.searchsorted(offsets_of(list(map(len, texts))), spans[:, 0], "right") - 1
    width = len(columns) + 1
    cells = rows * width + np.array(of_word, np.int64)[numbers]
    return np.bincount(cells, minlength=len(texts) * width).reshape(-1, width)[:, 1:].astype(np.float64)
