"""Log compaction, which needs the folder to itself."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from checkpoint.catalog.current import Catalog, Rows, current_rows, holds, last_of_each
from checkpoint.catalog.redirects import VisitKeys
from checkpoint.log.control import Blocklist, blocklist_of
from checkpoint.log.frames import OnDamage
from checkpoint.log.identity import fingerprint
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import Record, Visit
from checkpoint.log.segment import Segment
from checkpoint.maintenance.repair import repair, rewrite


@dataclass(frozen=True)
class _Compaction:
    """Decides what stays of each record."""

    blocked: Blocklist
    visited: np.ndarray  # sorted fingerprints of the URLs that have a conclusive visit
    generation: int  # the newest; the frontier is rebuilt from its records, so they all stay

    def revise(self, segment: Segment, needed: set[int], offset: int, record: Record) -> Record | None:
        if not isinstance(record, Visit):
            return record if segment.generation == self.generation else None
        if self.blocked.covers_url(record.url):
            return None
        if offset in needed or segment.generation == self.generation:
            return record
        # A superseded visit may hold the only mention of a link that was never followed.
        links = [url for url in record.links if not self._was_visited(url)]
        cuts = [cut for cut in record.cuts if not self._was_visited(cut[0])]
        if not links and not cuts:
            return None
        if record.outcome is Outcome.SUPERSEDED and len(links) + len(cuts) == len(record.links) + len(
            record.cuts
        ):
            return record
        return Visit(*record[:2], Outcome.SUPERSEDED, record.time, record.depth, links=links, cuts=cuts)

    def _was_visited(self, url: str) -> bool:
        return holds(self.visited, fingerprint(url))


def _open_redirects(redirects: Rows, conclusive: Rows) -> Rows:
    """The first and the last redirect of each URL to each target, unless a later generation overruled them.

    They may arrive in another instance's log, or carry another URL's move. The first is the surest to arrive,
    and the last overrules the most.
    """
    places = VisitKeys(redirects["fingerprint"], redirects["generation"] + 1)
    rows = redirects[places.find_in(VisitKeys(conclusive["fingerprint"], conclusive["generation"])) < 0]
    hop = ("fingerprint", "digest", "state")
    rows = rows[np.lexsort([rows[name] for name in ("time", "generation", *hop)])]
    is_last = np.any([last_of_each(rows[name]) for name in hop], axis=0)
    return rows[np.flatnonzero(is_last | np.roll(is_last, 1))]


def compact(folder: Path, on_damage: OnDamage) -> int:
    """Drop superseded visits and blocked sites. Returns how many records were dropped or cut down.

    The newest conclusive visit of a URL always stays, even a 404: it may overrule a page in another
    instance's log.
    """
    repair(folder, on_damage)
    catalog = Catalog([folder])
    segments, rows = catalog.conclusive()
    keep = last_of_each(rows["fingerprint"])
    keep[current_rows(rows)] = True
    kept = np.concatenate([rows[keep], _open_redirects(catalog.redirects, rows)])
    needed = {each.segment: each.offsets for each in catalog.group_by_segment(segments, kept)}
    visited = np.unique(rows["fingerprint"])
    newest = max((segment.generation for segment in segments), default=0)
    compaction = _Compaction(blocklist_of([folder]), visited, newest)
    changed = 0
    for segment in segments:
        revise = partial(compaction.revise, segment, set(map(int, needed.get(segment, ()))))
        if changes := sum(revise(offset, record) is not record for offset, _, record in segment.records()):
            rewrite(segment, revise)
            changed += changes
    return changed
