"""Static score factors: the owner's boosts, and a discount for superseded versions."""

from typing import NamedTuple

import numpy as np

from indexer import IndexReader
from indexer.kernels.arrays import Flags
from querier.kernels.layout import Floats
from querier.planning.filters import on_site
from querier.tuning import Tuning

# For the newest and the oldest superseded version. Ten versions of a page must not fill the results.
_NEWER, _OLDER = 0.5, 0.4


class Priors(NamedTuple):
    """By document."""

    factors: Floats
    scaled: Floats  # to 1 at most, so that the solver's bounds hold
    is_boosted: Flags


def boosts_of(index: IndexReader, tuning: Tuning) -> Floats | None:
    if not tuning.boosts:
        return None
    boosts = np.ones(index.size)
    for place, factor in tuning.boosts:
        boosts[on_site(index, place)] = factor
    return boosts


def priors_of(index: IndexReader, boosts: Floats | None, named: frozenset[int]) -> Priors | None:
    """None if every factor is 1. The versions that a query names count as the current ones."""
    if boosts is None and not index.versions:
        return None
    boosts = factors = np.ones(index.size) if boosts is None else boosts
    if versions := index.versions:
        is_other = (versions.families >= 0) & ~np.isin(versions.ages, list(named))
        discounts = np.linspace(_NEWER, _OLDER, len(versions.labels))[versions.ages]
        factors = boosts * np.where(is_other if named else versions.superseded(), discounts, 1.0)
    return Priors(factors, factors / factors.max(initial=1.0), boosts != 1)
