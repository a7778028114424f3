"""What a generation changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from checkpoint.current import STORED, Cataloguer, current_rows, last_of_each


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    removed: int
    unconfirmed: frozenset[int]  # fingerprints of pages that stay only because nothing conclusive was heard


def changes_in(folders: Sequence[Path], generation: int) -> Changes:
    _, rows = Cataloguer(folders).conclusive()
    earlier = rows[rows["generation"] < generation]
    before, now = earlier[current_rows(earlier)], rows[current_rows(rows)]
    _, in_before, in_now = np.intersect1d(
        before["fingerprint"], now["fingerprint"], True, return_indices=True
    )
    newest = rows[last_of_each(rows["fingerprint"])]
    unconfirmed = newest["fingerprint"][(newest["generation"] < generation) & (newest["state"] >= STORED)]
    return Changes(
        added=len(now) - len(in_now),
        changed=int((before["digest"][in_before] != now["digest"][in_now]).sum()),
        removed=len(before) - len(in_before),
        unconfirmed=frozenset(unconfirmed.tolist()),
    )
