"""Generation diff: the pages that were added, changed and removed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from checkpoint.catalog.current import STORED, Catalog, current_rows, last_of_each
from checkpoint.catalog.redirects import VisitKeys, arriving
from checkpoint.log.control import ControlLog, EventKind
from checkpoint.log.identity import fingerprint
from checkpoint.log.segment import Segment
from parser import host_of


@dataclass(frozen=True)
class GenerationDiff:
    pages: int
    added: int
    changed: int
    removed: int
    unconfirmed: frozenset[int]  # fingerprints of pages that stay only because nothing was heard of them


def diff_generation(folders: Sequence[Path], generation: int) -> GenerationDiff:
    catalog = Catalog(folders)
    segments, rows = catalog.conclusive()
    earlier = rows[rows["generation"] < generation]
    before, now = earlier[current_rows(earlier)], rows[current_rows(rows)]
    _, in_before, in_now = np.intersect1d(
        before["fingerprint"], now["fingerprint"], True, return_indices=True
    )
    newest = rows[last_of_each(rows["fingerprint"])]
    unconfirmed = newest["fingerprint"][(newest["generation"] < generation) & (newest["state"] >= STORED)]
    temporary = catalog.temporary_redirects
    unconfirmed = np.setdiff1d(unconfirmed, temporary["fingerprint"][temporary["generation"] == generation])
    redirects = catalog.redirects[catalog.redirects["generation"] == generation]
    if np.isin(unconfirmed, redirects["fingerprint"]).any() and _is_shared(folders):
        sources = VisitKeys(redirects["fingerprint"], redirects["generation"])
        handed_over = arriving(sources, redirects["digest"], _targets_elsewhere(segments, generation))
        unconfirmed = np.setdiff1d(unconfirmed, sources.fingerprints[handed_over])
    return GenerationDiff(
        pages=len(now),
        added=len(now) - len(in_now),
        changed=int((before["digest"][in_before] != now["digest"][in_now]).sum()),
        removed=len(before) - len(in_before),
        unconfirmed=frozenset(unconfirmed.tolist()),
    )


def _is_shared(folders: Sequence[Path]) -> bool:
    """Whether the crawl has several instances now."""
    events = (event for folder in folders for event in ControlLog(folder).events)
    newest = max((event for event in events if event.kind is EventKind.JOINED), default=None)
    return newest is not None and newest.data["count"] > 1


def _targets_elsewhere(segments: Sequence[Segment], generation: int) -> VisitKeys:
    """The targets of redirects on hosts that these segments never asked, and so another instance's."""
    hosts, targets = set(), set()
    for visit in (visit for each in segments if each.generation == generation for visit in each.visits()):
        hosts.add(host_of(visit.url))
        if visit.location:
            targets.add(visit.location)
    elsewhere = [fingerprint(url) for url in targets if host_of(url) not in hosts]
    return VisitKeys.of(elsewhere, generation)
