"""Similarities (BM25, TF-IDF, counts), each as the few numbers that the kernels need.

A page's score is the sum, over the query's terms, of weight × count / (s × count + a + b × length).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from indexer import IndexReader
from indexer.codec.postings_reader import DESCRIPTION, HEADING, TEXT, TITLE, URL
from querier.kernels.layout import ANCHOR, OCCURRENCES, SUM, SUM_PER_WORD, SUM_PER_WORD_THEN_SUM, Floats
from querier.request import Rank

_K1, _B = 1.2, 0.75  # Robertson's values, and Lucene's
_TITLE_TIMES = 10  # of the `weighted` ranker

# The default ranker's (k1, b) by field. Short fields saturate at once and mind their length: a title that is
# little more than the query says most. Anchor text has no length: more links never make a page less apt.
# Nor have headings, since a long reference page defines a name as well as a short one does.
_DEFAULT_CURVES = {
    TEXT: (1.5, 0.75),
    TITLE: (0.8, 0.6),
    HEADING: (0.3, 0.0),
    DESCRIPTION: (1.0, 0.5),
    URL: (1.0, 0.75),
    ANCHOR: (4.0, 0.0),
}
_DEFAULT_TITLE, _DEFAULT_ANCHORS, _DEFAULT_HEADINGS = 0.3, 0.3, 1.3
# A word that a long query repeats is more important, though not in proportion.
_DEFAULT_REPEATS = 0.6


class Ranker(NamedTuple):
    #: A term's weight, from how often the query asks for it, the pages with it, and all pages.
    weight: Callable[[float, int, int], float]
    curves: Floats
    scoring: int = SUM
    #: What the title, the anchor text and the headings add, as shares of the term's weight.
    title: float = 0.0
    anchors: float = 0.0
    headings: float = 0.0
    #: Whether the best pages then go through ranking/rescorer.py.
    rescores: bool = False


def idf(pages_with: int, pages: int) -> float:
    """BM25's inverse document frequency, in Lucene's form, which is never negative."""
    return math.log(1 + (pages - pages_with + 0.5) / (pages_with + 0.5))


def _bm25(times: float, pages_with: int, pages: int) -> float:
    return times * (_K1 + 1) * idf(pages_with, pages)


def default_weight(times: float, pages_with: int, pages: int) -> float:
    return _bm25(times**_DEFAULT_REPEATS, pages_with, pages)


def _tfidf(times: float, pages_with: int, pages: int) -> float:
    return times * math.log10(max(pages, 1) / (pages_with + 1))


def _plain(times: float, pages_with: int, pages: int) -> float:
    return times


def _saturation(k1: float, b: float, average_length: float) -> tuple[float, float, float]:
    return 1.0, k1 * (1 - b), k1 * b / (average_length or 1)


def rankers_of(index: IndexReader) -> dict[Rank, Ranker]:
    """Every ranker, fitted to the lengths of an index's pages."""
    averages = [*index.average_lengths.tolist(), 0.0]
    counts = np.array([(0.0, 1.0, 0.0)] * len(averages))
    fields = np.array([_saturation(*_DEFAULT_CURVES[field], size) for field, size in enumerate(averages)])
    bm25 = np.array([_saturation(_K1, _B, size) for size in averages])
    headings = _DEFAULT_HEADINGS if averages[HEADING] else 0.0
    return {
        Rank.DEFAULT: Ranker(
            default_weight, fields, SUM, _DEFAULT_TITLE, _DEFAULT_ANCHORS, headings, rescores=True
        ),
        Rank.BM25: Ranker(_bm25, bm25),
        Rank.TFIDF: Ranker(_tfidf, counts, SUM_PER_WORD),
        Rank.TF: Ranker(_plain, counts, SUM_PER_WORD_THEN_SUM),
        Rank.COUNT: Ranker(_plain, counts, OCCURRENCES),
        # A term's count already has the title's occurrences once.
        Rank.WEIGHTED: Ranker(_plain, counts, title=_TITLE_TIMES - 1),
    }
