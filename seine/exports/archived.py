"""What an archive holds beside its pages: the assets that they need, and the redirects on the way to both."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from checkpoint import Catalog, Outcome, PageLabels, SegmentSelection, UrlKind, Visit, fingerprint
from checkpoint.catalog.place import Place
from checkpoint.catalog.resources import ResourceCatalog
from checkpoint.catalog.selection import labels_among
from checkpoint.log.identity import short_digest
from seine.exports.scratch import scratch_database
from seine.exports.selection import Selection, any_private
from seine.terminal import count

_SCHEMA = """
CREATE TABLE wanted (url TEXT UNIQUE);
CREATE TABLE assets (
    segment TEXT, offset INTEGER, fingerprint INTEGER UNIQUE, digest INTEGER, labels INTEGER
);
CREATE TABLE redirects (url TEXT PRIMARY KEY, target TEXT, segment TEXT, offset INTEGER);
"""
_PAGES_REDIRECTS = (
    "SELECT fingerprint, host FROM urls WHERE fingerprint > ? AND segment IS NULL "
    f"AND outcome IN ('{Outcome.MOVED}', '{Outcome.REDIRECT}')"
)
_LABELS = {labels.key: labels for labels in (PageLabels(), PageLabels(private=True))}


class Archived:
    """It is found from the log's records alone, and kept in a temporary file."""

    def __init__(self, selection: Selection) -> None:
        self.pages = selection.locate()
        self.is_private = any_private(self.pages)
        self._db = scratch_database(_SCHEMA)
        self._missing = 0
        with Catalog(selection.logs) as catalog:
            self._segments = {segment.name: segment for segment in catalog.view.on_disk}
            for key, host in catalog.rows_by_key(_PAGES_REDIRECTS):
                if selection.covers(host) and not catalog.view.blocked.covers_host(host):
                    self._add_pages_redirect(catalog.visits_of(key))
            if catalog.rows("SELECT 1 FROM resources LIMIT 1"):
                self._add_assets(catalog, selection)
        self.assets = list(self._asset_parts())

    def close(self) -> None:
        self._db.close()

    def redirects(self) -> Iterator[Visit]:
        rows = self._db.execute("SELECT segment, offset FROM redirects ORDER BY 1, 2")
        return (self._segments[segment].visit_at(offset) for segment, offset in rows)

    def target_of(self, url: str) -> str | None:
        row = self._db.execute("SELECT target FROM redirects WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None

    def asset_at(self, url: str) -> Place | None:
        query = "SELECT segment, offset FROM assets WHERE fingerprint = ?"
        row = self._db.execute(query, (fingerprint(url),)).fetchone()
        return Place(self._segments[row[0]], row[1]) if row else None

    def account(self) -> str:
        """For the closing line: what came with the pages, and what could not."""
        assets, (redirects,) = (
            sum(map(len, self.assets)),
            self._db.execute("SELECT count(*) FROM redirects").fetchone(),
        )
        if not (assets or self._missing):
            return f", with {count(redirects, 'redirect')} and no assets: `seine crawl --assets` stores them"
        lacking = f"; {count(self._missing, 'asset')} not stored: `seine why URL` explains one" * bool(
            self._missing
        )
        return f", with {count(assets, 'asset')} and {count(redirects, 'redirect')}{lacking}"

    def _add_pages_redirect(self, places: list[Place]) -> None:
        visit = places[-1].visit()
        if visit.kind == UrlKind.PAGE and visit.location:
            self._add_redirect(places[-1], visit)

    def _add_redirect(self, place: Place, visit: Visit) -> None:
        row = visit.url, visit.location, place.segment.name, place.offset
        self._db.execute("INSERT OR IGNORE INTO redirects VALUES (?, ?, ?, ?)", row)
        self.is_private |= bool(visit.private)

    def _want(self, visit: Visit) -> None:
        urls = (visit.location,) if visit.location else visit.assets
        self._db.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", ((url,) for url in urls))

    def _add_assets(self, catalog: Catalog, selection: Selection) -> None:
        """Breadth first, from the pages' scans."""
        resources, number = ResourceCatalog(catalog), 0
        for part in self.pages:
            for scan in filter(
                None, map(resources.scan_of, part.fingerprints.tolist(), part.digests.tolist())
            ):
                self._want(scan.visit())
        while row := self._db.execute(
            "SELECT url FROM wanted WHERE rowid = ?", (number := number + 1,)
        ).fetchone():
            if not (place := resources.answer_of(row[0])):
                self._missing += 1
                continue
            self._want(answer := place.visit())
            if answer.location:
                self._add_redirect(place, answer)
            elif body := resources.body_of(answer):
                labels = PageLabels(private=bool(answer.private or body.visit().private))
                found = (
                    body.segment.name,
                    body.offset,
                    answer.fingerprint,
                    short_digest(answer.digest),
                    labels.key,
                )
                self._db.execute("INSERT OR IGNORE INTO assets VALUES (?, ?, ?, ?, ?)", found)
                self.is_private |= labels.private
            else:
                self._missing += 1

    def _asset_parts(self) -> Iterator[SegmentSelection]:
        for name, rows in groupby(self._db.execute("SELECT * FROM assets ORDER BY 1, 2"), itemgetter(0)):
            offsets, keys, digests, labels = np.array([row[1:] for row in rows], np.int64).T
            yield SegmentSelection(
                self._segments[name], offsets, keys, digests, labels, labels_among(_LABELS, labels)
            )
