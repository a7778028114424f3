"""Which records of assets, checks and scans a compaction keeps: mark and sweep, from the pages' scans."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.place import Place
from checkpoint.catalog.resources import ResourceCatalog
from checkpoint.catalog.rows import CUT
from checkpoint.log.control import EventKind
from checkpoint.log.outcome import UNSTORED
from checkpoint.log.records import UrlKind

# Pages that are current or may be so again, and those whose links only their scan holds.
_SCANNED = (
    "SELECT DISTINCT fingerprint, urls.digest FROM resources JOIN urls USING (fingerprint) "
    f"WHERE fingerprint > ? AND kind = {UrlKind.SCAN} AND (urls.segment NOT NULL OR doubt OR withdrawn "
    f"OR urls.outcome IN {(*map(str, UNSTORED),)} OR NOT decided)"
)
_PLACES = "SELECT fingerprint, segment, offset"
# The last redirect of each URL out of the crawl.
_REDIRECTS = f"{_PLACES}, max(time) FROM visits WHERE fingerprint > ? AND flags & {CUT} GROUP BY 1"
_REQUESTED = f"{_PLACES} FROM resources WHERE fingerprint > ? AND kind != {UrlKind.SCAN} GROUP BY 1"


def needed_resources(catalog: Catalog) -> Iterator[Place]:
    """With repeats. Where there are several instances, any asset may be needed by another's pages."""
    if not catalog.rows("SELECT 1 FROM resources LIMIT 1"):
        return
    resources = ResourceCatalog(catalog)
    is_shared = any(each.kind is EventKind.JOINED and each.data["count"] > 1 for each in catalog.view.events)
    with closing(sqlite3.connect("")) as marks:
        marks.execute("CREATE TABLE marked (url TEXT UNIQUE)")

        def mark(place: Place) -> Place:
            visit = place.visit()
            urls = filter(None, (*visit.assets, *visit.checks, visit.location))
            marks.executemany("INSERT OR IGNORE INTO marked VALUES (?)", ((url,) for url in urls))
            return place

        for key, digest in catalog.rows_by_key(_SCANNED):
            yield from map(mark, filter(None, {resources.scan_of(key, digest), resources.scan_of(key)}))
        for _, segment, offset, _ in catalog.rows_by_key(_REDIRECTS):
            mark(catalog.place(segment, offset))
        for _, segment, offset in catalog.rows_by_key(_REQUESTED) if is_shared else ():
            marks.execute(
                "INSERT OR IGNORE INTO marked VALUES (?)", (catalog.place(segment, offset).visit().url,)
            )
        number = 0
        while row := marks.execute(
            "SELECT url FROM marked WHERE rowid = ?", (number := number + 1,)
        ).fetchone():
            answer = resources.answer_of(row[0])
            yield from map(mark, filter(None, {answer, resources.last_request(row[0])}))
            if answer and (body := resources.body_of(answer.visit())):
                yield body
