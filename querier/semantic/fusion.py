"""Score fusion: a convex combination of both scores, each scaled over its best 100, and then smoothed.

It is worked out in the units of the words' scores, to which meaning only adds. So the pages looked at stay
ahead of the rest, and paging never repeats or skips one.
"""

from typing import NamedTuple

import numpy as np

from indexer.kernels.arrays import Array, Flags

DEPTH = 100
_NEIGHBOURS = 5
_LEAST_WEIGHT = 0.001  # orders the pages that only meaning finds
_LEAST_COVERAGE = 0.1  # the words always keep some weight
_LEAST_SPREAD = 0.2  # of similarities: scaling must not make much of small differences
_LEAST_SHARE = 0.1  # the same for the words' scores, as a share of the best


class FusionWeights(NamedTuple):
    """For a long query. Round numbers, which benchmarks/semantic.py checks."""

    meaning: float = 0.3  # the rest is for the words
    neighbours: float = 1.0
    feedback: float = 1.0  # in the words' scores: less than by words alone, as the neighbours share its job

    def scaled(self, share: float, coverage: float = 1.0) -> "FusionWeights":
        """For a query in which meaning has only `share` of its weight, and the words `coverage` of theirs."""
        meaning = share * self.meaning
        meaning /= meaning + (1 - meaning) * max(coverage, _LEAST_COVERAGE)
        return self._replace(meaning=meaning, neighbours=share * self.neighbours)


class Fused(NamedTuple):
    words: Array
    meaning: Array
    is_by_meaning: Flags  # the page stands higher by its meaning than by its words


def fuse(scores: Array, similarities: Array, floor: float, likeness: Array, weights: FusionWeights) -> Fused:
    """The first `similarities` are of the best pages by words, which have `scores`. NaN is unknown.

    `floor` is the similarity that counts for nothing, and `likeness` has that of each two pages.
    """
    best = float(scores.max(initial=0.0)) or 1.0
    least = float(scores.min()) if len(scores) == DEPTH else 0.0
    words = np.append(scores, np.full(len(similarities) - len(scores), least))
    spread, weight = max(best - least, _LEAST_SHARE * best), max(weights.meaning, _LEAST_WEIGHT)
    by_words, above = (words - least) / spread, np.maximum(similarities - floor, 0.0)
    by_meaning = above / max(float(np.nan_to_num(above).max(initial=0.0)), _LEAST_SPREAD)
    is_waiting = np.isnan(by_meaning)  # for its vector, and a page must not lose by that
    by_meaning, odds = np.where(is_waiting, by_words, by_meaning), weight / (1 - weight)
    support = _support(by_words + odds * by_meaning, likeness)
    if not is_waiting.all():
        support[is_waiting] = support[~is_waiting].mean()
    return Fused(words, (odds * by_meaning + weights.neighbours * support) * spread, by_meaning > by_words)


def _support(scores: Array, likeness: Array) -> Array:
    """Score smoothing: relevant pages resemble each other, so a page gains from those most like it."""
    others = np.maximum(likeness, 0.0) * ~np.eye(len(scores), dtype=np.bool_)
    nearest = np.argsort(-others, axis=1, kind="stable")[:, :_NEIGHBOURS]
    support: Array = (np.take_along_axis(others, nearest, 1) * scores[nearest]).sum(axis=1) / _NEIGHBOURS
    return support
