"""What a generation changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from checkpoint.current import STORED, Cataloguer, current_rows, last_of_each


@dataclass(frozen=True)
class Changes:
    pages: int
    added: int
    changed: int
    removed: int
    unconfirmed: frozenset[int]  # fingerprints of pages that stay only because nothing was heard of them


def changes_in(folders: Sequence[Path], generation: int) -> Changes:
    cataloguer = Cataloguer(folders)
    _, rows = cataloguer.conclusive()
    earlier = rows[rows["generation"] < generation]
    before, now = earlier[current_rows(earlier)], rows[current_rows(rows)]
    _, in_before, in_now = np.intersect1d(
        before["fingerprint"], now["fingerprint"], True, return_indices=True
    )
    newest = rows[last_of_each(rows["fingerprint"])]
    unconfirmed = newest["fingerprint"][(newest["generation"] < generation) & (newest["state"] >= STORED)]
    detoured = cataloguer.detours["fingerprint"][cataloguer.detours["generation"] == generation]
    return Changes(
        pages=len(now),
        added=len(now) - len(in_now),
        changed=int((before["digest"][in_before] != now["digest"][in_now]).sum()),
        removed=len(before) - len(in_before),
        unconfirmed=frozenset(np.setdiff1d(unconfirmed, detoured).tolist()),
    )
