"""URLs as an array of their fingerprints."""

from collections.abc import Iterable

import numpy as np

from checkpoint import fingerprint
from indexer.kernels.arrays import Int64s


def fingerprints_of(urls: Iterable[str]) -> Int64s:
    return np.fromiter(map(fingerprint, urls), np.int64)
