"""Leave-one-out tuning: each collection is scored with the weights that are best on the others."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product, starmap
from pathlib import Path
from statistics import mean
from typing import NamedTuple, TypeVar
from unittest.mock import patch

from querier.ranking import rescorer, retrieve, rocchio

Weights = TypeVar("Weights", bound=Hashable)


class WordWeights(NamedTuple):
    """Those of the default ranker that only long queries feel. The defaults are the ones that ship."""

    feedback: float = rescorer.WEIGHTS["feedback"]
    sharpness: int = rocchio.SHARPNESS
    few_pages: int = retrieve.FEW_PAGES

    @contextmanager
    def applied(self) -> Iterator[None]:
        with (
            patch.dict(rescorer.WEIGHTS, feedback=self.feedback),
            patch.object(rocchio, "SHARPNESS", self.sharpness),
            patch.object(retrieve, "FEW_PAGES", self.few_pages),
        ):
            yield


WORD_WEIGHTS = list(starmap(WordWeights, product((1.0, 2.0, 3.0), (4, 6, 10), (0, 30))))


def best_without(
    left_out: Path,
    collections: Sequence[Path],
    grid: Sequence[Weights],
    ratio: Callable[[Path, Weights], float],
) -> Weights:
    """`ratio` gives a collection's score as a multiple of the peer's."""
    others = [each for each in collections if each != left_out] or collections
    return max(grid, key=lambda weights: mean(ratio(each, weights) for each in others))
