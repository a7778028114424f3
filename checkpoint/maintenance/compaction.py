"""Log compaction, which needs the folder to itself."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.database import discard_catalogs
from checkpoint.catalog.fold import UrlFold
from checkpoint.catalog.rows import TOUCH_DETAIL
from checkpoint.log.control import Blocklist, ControlLog, EventKind
from checkpoint.log.frames import OnDamage
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import RESOURCE_KINDS, Record, Visit, pack
from checkpoint.maintenance.needed_resources import needed_resources
from checkpoint.maintenance.repair import repair, rewrite
from checkpoint.maintenance.stubs import link_stub

_NEEDS = (
    # With `touched`, the visit goes, and leaves a stub with the time of a change that the others do not show.
    "PRAGMA journal_mode = OFF; CREATE TABLE needs (segment TEXT, offset INTEGER, touched REAL)"
)
_Need = tuple[str, int, float | None]


def _revised(
    catalog: Catalog, is_newest: bool, needs: dict[int, float | None], offset: int, record: Record
) -> Record | None:
    """What stays of a record. The frontier is rebuilt from those of the newest generation, so they all do."""
    if isinstance(record, Visit) and catalog.view.blocked.covers_url(record.url):
        return None
    if is_newest or needs.get(offset, 0.0) is None:
        return record
    if not isinstance(record, Visit) or record.kind in RESOURCE_KINDS:
        return None
    stub = link_stub(catalog, record)
    if touched := needs.get(offset):
        stub = stub._replace(time=touched, detail=TOUCH_DETAIL, private=record.private)
    elif not stub.links and not stub.cuts:
        return None
    return record if pack(stub) == pack(record) else stub


def _needed_visits(catalog: Catalog, generation: int, visits: Iterable[Any]) -> Iterator[_Need]:
    folding, segments = catalog.update.folding, catalog.update.segments
    for fold in folding.folds(visits):
        kept = fold.needed() | {row for row in fold.rows if row.generation == generation}
        if fold.rows[-1].outcome != Outcome.SUPERSEDED:  # a refresh of part of the crawl may not ask again
            kept.add(fold.rows[-1])
        yield from ((segments[row.segment].name, row.offset, None) for row in kept)
        dropped = next((row for row in fold.rows if row not in kept), None)
        if dropped and fold.touched > (UrlFold(sorted(kept), folding).touched if kept else 0.0):
            yield segments[dropped.segment].name, dropped.offset, fold.touched


def _note_needs(catalog: Catalog, generation: int, scratch: sqlite3.Connection) -> None:
    scratch.executescript(_NEEDS)
    add = partial(scratch.executemany, "INSERT INTO needs VALUES (?, ?, ?)")
    catalog.read(
        lambda visits: add(_needed_visits(catalog, generation, visits)),
        "SELECT * FROM visits ORDER BY 1, 2, 3, 4, 5",
    )
    blocked = catalog.view.blocked
    host_records = (place for place, record in catalog.host_records() if not blocked.covers_host(record.host))
    add((segment.name, offset, None) for segment, offset in chain(needed_resources(catalog), host_records))
    scratch.execute("CREATE INDEX needs_by_segment ON needs (segment)")


def _note_erased_sites(catalog: Catalog, folder: Path) -> None:
    """Their URLs are about to go, after which no list of changes can name them."""
    if not catalog.view.blocked.sites:
        return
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
    with Catalog([folder]) as catalog, closing(sqlite3.connect("")) as scratch:
        segments = catalog.view.on_disk
        newest = max((segment.generation for segment in segments), default=0)
        _note_needs(catalog, newest, scratch)
        _note_erased_sites(catalog, folder)
        for segment in segments:
            needs = dict(
                scratch.execute("SELECT offset, touched FROM needs WHERE segment = ?", (segment.name,))
            )
            revise = partial(_revised, catalog, segment.generation == newest, needs)
            if changes := sum(revise(offset, each) is not each for offset, _, each in segment.records()):
                rewrite(segment, revise)
                changed += changes
    if changed:
        discard_catalogs(folder)
    return changed
