"""Log compaction, which needs the folder to itself."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.database import discard_catalogs
from checkpoint.log.control import Blocklist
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
    was_visited: Callable[[str], bool]  # whether some visit says what a URL is
    generation: int  # the newest; the frontier is rebuilt from its records, so they all stay

    def revise(self, segment: Segment, needed: set[int], offset: int, record: Record) -> Record | None:
        if not isinstance(record, Visit):
            return record if segment.generation == self.generation else None
        if self.blocked.covers_url(record.url):
            return None
        if offset in needed or segment.generation == self.generation:
            return record
        # A superseded visit may hold the only mention of a link that was never followed.
        links = [url for url in record.links if not self.was_visited(url)]
        cuts = [cut for cut in record.cuts if not self.was_visited(cut[0])]
        if not links and not cuts:
            return None
        if record.outcome is Outcome.SUPERSEDED and len(links) + len(cuts) == len(record.links) + len(
            record.cuts
        ):
            return record
        return Visit(*record[:2], Outcome.SUPERSEDED, record.time, record.depth, links=links, cuts=cuts)


def _needed_offsets(catalog: Catalog) -> dict[Segment, Iterable[int]]:
    def collect(visits: Iterable[Any]) -> dict[Segment, Iterable[int]]:
        offsets: dict[int, array[int]] = defaultdict(partial(array, "q"))
        for fold in catalog.update.folding.folds(visits):
            for row in fold.needed():
                offsets[row.segment].append(row.offset)
        return {catalog.update.segments[number]: each for number, each in offsets.items()}

    return catalog.read(collect, "SELECT * FROM visits ORDER BY 1, 2, 3, 4, 5")


def compact(folder: Path, on_damage: OnDamage) -> int:
    """Drop superseded visits and blocked sites. Returns how many records were dropped or cut down.

    The newest conclusive visit of a URL always stays, even a 404: it may overrule a page in another
    instance's log. So do the pages of a held site, and for a week those of a withdrawn one.
    """
    repair(folder, on_damage)
    discard_catalogs(folder)  # what is erased for good is chosen from the log alone
    changed = 0
    with Catalog([folder]) as catalog:

        def was_visited(url: str) -> bool:
            return bool((state := catalog.state_of(fingerprint(url))) and state.decided)

        segments, needed = catalog.view.on_disk, _needed_offsets(catalog)
        newest = max((segment.generation for segment in segments), default=0)
        compaction = _Compaction(catalog.view.blocked, was_visited, newest)
        for segment in segments:
            revise = partial(compaction.revise, segment, set(needed.get(segment, ())))
            if changes := sum(revise(offset, each) is not each for offset, _, each in segment.records()):
                rewrite(segment, revise)
                changed += changes
    if changed:
        discard_catalogs(folder)
    return changed
