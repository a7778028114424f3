"""Log compaction, which needs the folder to itself."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.database import discard_catalogs
from checkpoint.catalog.fold import UrlFold
from checkpoint.catalog.rows import TOUCH_DETAIL
from checkpoint.log.control import Blocklist, ControlLog, EventKind
from checkpoint.log.frames import OnDamage
from checkpoint.log.identity import fingerprint
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import RESOURCE_KINDS, Record, Visit, pack
from checkpoint.log.segment import Segment
from checkpoint.maintenance.needed_resources import needed_resources
from checkpoint.maintenance.repair import repair, rewrite


@dataclass
class _Needs:
    """What the catalogue needs of one segment."""

    offsets: "array[int]" = field(default_factory=partial(array, "q"))
    # By offset: a visit that goes leaves a stub with the time of a change that the others do not show.
    touches: dict[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class _Compaction:
    """Decides what stays of each record."""

    blocked: Blocklist
    was_visited: Callable[[str], bool]  # whether some visit says what a URL is
    generation: int  # the newest; the frontier is rebuilt from its records, so they all stay

    def revise(
        self, segment: Segment, needed: set[int], touches: dict[int, float], offset: int, record: Record
    ) -> Record | None:
        if not isinstance(record, Visit):
            return record if segment.generation == self.generation else None
        if self.blocked.covers_url(record.url):
            return None
        if offset in needed or segment.generation == self.generation:
            return record
        if record.kind in RESOURCE_KINDS:
            return None
        # A superseded visit may hold the only mention of a link that was never followed.
        links = [url for url in record.links if not self.was_visited(url)]
        cuts = [cut for cut in record.cuts if not self.was_visited(cut[0])]
        stub = Visit(*record[:2], Outcome.SUPERSEDED, record.time, record.depth, links=links, cuts=cuts)
        if offset in touches:
            stub = stub._replace(time=touches[offset], detail=TOUCH_DETAIL, private=record.private)
        elif not links and not cuts:
            return None
        return record if pack(stub) == pack(record) else stub


def _needs(catalog: Catalog, generation: int) -> dict[Segment, _Needs]:
    def collect(visits: Iterable[Any]) -> dict[Segment, _Needs]:
        needs, folding = defaultdict[int, _Needs](_Needs), catalog.update.folding
        for fold in folding.folds(visits):
            kept = fold.needed() | {row for row in fold.rows if row.generation == generation}
            for row in kept:
                needs[row.segment].offsets.append(row.offset)
            dropped = next((row for row in fold.rows if row not in kept), None)
            if dropped and fold.touched > (UrlFold(sorted(kept), folding).touched if kept else 0.0):
                needs[dropped.segment].touches[dropped.offset] = fold.touched
        return {catalog.update.segments[number]: each for number, each in needs.items()}

    return catalog.read(collect, "SELECT * FROM visits ORDER BY 1, 2, 3, 4, 5")


def _note_erased_sites(catalog: Catalog, folder: Path) -> None:
    """Their URLs are about to go, after which no list of changes can name them."""
    hosts = dict(catalog.rows("SELECT host, max(touched) FROM urls WHERE touched GROUP BY host"))
    erased: dict[str, float] = {}
    for site in catalog.view.blocked.sites:
        if times := [hosts[host] for host in filter(Blocklist(frozenset([site])).covers_host, hosts)]:
            erased[site] = max(times)
    if erased:
        ControlLog(folder).record(EventKind.ERASED, sites=erased)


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

        segments = catalog.view.on_disk
        newest = max((segment.generation for segment in segments), default=0)
        compaction = _Compaction(catalog.view.blocked, was_visited, newest)
        needs = _needs(catalog, newest)
        for segment, offset in needed_resources(catalog):
            needs.setdefault(segment, _Needs()).offsets.append(offset)
        _note_erased_sites(catalog, folder)
        for segment in segments:
            need = needs.get(segment) or _Needs()
            revise = partial(compaction.revise, segment, set(need.offsets), need.touches)
            if changes := sum(revise(offset, each) is not each for offset, _, each in segment.records()):
                rewrite(segment, revise)
                changed += changes
    if changed:
        discard_catalogs(folder)
    return changed
