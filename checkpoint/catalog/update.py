"""Incremental update of the catalogue: read the log's tail, then fold the URLs that it touched.

Each step is a transaction that notes how far it got, so the next reader goes on after a kill.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter

from zlib_ng.zlib_ng import crc32

from checkpoint.catalog.rows import (
    HAD_PAGE,
    ChangeRow,
    Finding,
    UrlState,
    VisitRow,
    row_of,
)
from checkpoint.catalog.view import Folding, LogView
from checkpoint.log.control import Blocklist
from checkpoint.log.frames import Damage, check_version
from checkpoint.log.identity import fingerprint, short_digest
from checkpoint.log.outcome import MAX_REDIRECTS
from checkpoint.log.records import RESOURCE_KINDS, Visit
from checkpoint.log.segment import Segment
from parser import host_of

_FOLD_BATCH = 20_000  # URLs
_SETTLED_S = 2.0  # a file that changed this recently may change again without its times showing it

# What `UrlFold` makes of a page that only a first crawl has visited, as most are, at a fifth of the cost.
_NEW_PAGES = (
    f"FROM dirty CROSS JOIN visits USING (fingerprint) WHERE fingerprint <= ? GROUP BY dirty.fingerprint "
    f"HAVING count(*) = 1 AND generation = 1 AND finding = {Finding.STORED} AND NOT flags & {HAD_PAGE}"
)
_FOLD_NEW_PAGES = (
    "INSERT OR REPLACE INTO urls SELECT fingerprint, host, 1, outcome, 1, 1, segment, offset, digest, "
    f"labels, time, 1, NULL, 0, 0, time, NULL, NULL, NULL, NULL, NULL {_NEW_PAGES}",
    f"INSERT INTO changes SELECT fingerprint, 0, time, 1, 'added', segment, offset, NULL, NULL {_NEW_PAGES}",
    "DELETE FROM dirty WHERE fingerprint <= ? "
    "AND EXISTS (SELECT 1 FROM changes WHERE changes.fingerprint = dirty.fingerprint)",
)


class Outdated(Exception):
    """The log no longer holds all that the catalogue was derived from."""


class CatalogUpdate:
    """Brings a database up to a view of the log."""

    def __init__(self, db: sqlite3.Connection, view: LogView) -> None:
        self._db, self._view = db, view
        self.segments: dict[int, Segment] = {}
        self.damage: list[Damage] = []
        self.folding = Folding(db, view, self.segments)

    def run(self) -> None:
        db = self._db
        known = {row[0]: row[1:] for row in db.execute("SELECT name, id, stamp, damage FROM segments")}
        if not known.keys() <= {segment.name for segment in self._view.on_disk}:
            raise Outdated
        self._follow_events()
        for segment in self._view.on_disk:
            number, stamp, damage = known.get(segment.name, (0, "", "[]"))
            if stamp != _stamp(segment):
                number, damage = self._read_tail(segment)
            self.segments[number] = segment
            self.damage += [Damage(segment.log_path, offset) for offset in json.loads(damage)]
        while dirty := db.execute("SELECT * FROM dirty ORDER BY 1 LIMIT ?", (_FOLD_BATCH,)).fetchall():
            self._fold_until(dirty[-1][0])

    def _follow_events(self) -> None:
        db, basis = self._db, self._view.basis
        (text,) = db.execute("SELECT value FROM basis").fetchone() or (None,)
        if (before := json.loads(text) if text else None) == basis:
            return
        if before and (
            before["private"] != basis["private"] or set(before["verdicts"]) - {*basis["verdicts"]}
        ):
            raise Outdated
        with db:
            db.execute("BEGIN")
            db.execute("INSERT OR IGNORE INTO dirty SELECT fingerprint FROM urls WHERE provisional")
            if before and before["blocks"] != basis["blocks"]:
                changed = frozenset(site for _, site in before["blocks"].items() ^ basis["blocks"].items())
                db.create_function("is_affected", 1, Blocklist(changed).covers_host)
                db.execute(
                    "INSERT OR IGNORE INTO dirty SELECT fingerprint FROM urls "
                    "WHERE host IN (SELECT host FROM urls GROUP BY host HAVING is_affected(host)) "
                    "UNION SELECT fingerprint FROM visits WHERE target IS NOT NULL"
                )
            db.execute("DELETE FROM basis")
            db.execute("INSERT INTO basis VALUES (?)", (json.dumps(basis),))

    def _read_tail(self, segment: Segment) -> tuple[int, str]:
        db, stamp = self._db, _stamp(segment)
        is_settled = time.time() - segment.log_path.stat().st_ctime > _SETTLED_S
        is_private = segment.folder in self._view.private
        check_version(segment.log_path)
        with db:
            db.execute("BEGIN")
            db.execute("INSERT OR IGNORE INTO segments (name) VALUES (?)", (segment.name,))
            number, start, checksum, damage = db.execute(
                "SELECT id, read_until, checksum, damage FROM segments WHERE name = ?", (segment.name,)
            ).fetchone()
            if _checksum(segment, 0, start, 0) != checksum:
                raise Outdated
            rows, end = [], start
            damaged = {offset for offset in json.loads(damage) if offset < start}
            for offset, record_end, visit in segment.records(start, lambda found: damaged.add(found.offset)):
                end = record_end
                if isinstance(visit, Visit) and visit.kind in RESOURCE_KINDS:
                    where = visit.fingerprint, number, offset, segment.generation, visit.time
                    what = visit.kind, str(visit.outcome), short_digest(visit.digest), bool(visit.body_at)
                    db.execute(
                        "INSERT OR REPLACE INTO resources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", where + what
                    )
                elif isinstance(visit, Visit):
                    rows.append(row_of(visit, segment.generation, number, offset, is_private))
            rows.sort(key=itemgetter(0))
            db.executemany(_insert("visits", VisitRow._fields), rows)
            self._mark_dirty({row.fingerprint for row in rows})
            damage = json.dumps(sorted(damaged))
            db.execute(
                "UPDATE segments SET read_until = ?, checksum = ?, stamp = ?, damage = ? WHERE id = ?",
                (end, _checksum(segment, start, end, checksum), stamp if is_settled else "", damage, number),
            )
        return number, damage

    def _mark_dirty(self, keys: set[int]) -> None:
        """These URLs, and those that redirect to them."""
        self._db.execute(
            "INSERT OR IGNORE INTO dirty WITH RECURSIVE reached(key, hops) AS ("
            "SELECT value, 0 FROM json_each(?) UNION SELECT fingerprint, hops + 1 FROM reached "
            "JOIN visits ON target = key WHERE hops <= ?) SELECT key FROM reached",
            (json.dumps(sorted(keys)), MAX_REDIRECTS),
        )

    def _fold_until(self, last: int) -> None:
        db = self._db
        with db:
            db.execute("BEGIN")
            batch = "fingerprint IN (SELECT fingerprint FROM dirty WHERE fingerprint <= ?)"
            db.execute(f"DELETE FROM changes WHERE {batch}", (last,))
            if not self._view.basis["blocks"]:
                for statement in _FOLD_NEW_PAGES:
                    db.execute(statement, (last,))
            folds = self.folding.folds(
                db.execute(f"SELECT * FROM visits WHERE {batch} ORDER BY 1, 2, 3, 4, 5", (last,))
            )
            while some := list(islice(folds, 100)):
                db.executemany(_insert("urls", UrlState._fields), [fold.state() for fold in some])
                changes = [change for fold in some for change in fold.changes]
                db.executemany(_insert("changes", ChangeRow._fields), changes)
            db.execute("DELETE FROM dirty WHERE fingerprint <= ?", (last,))

    def read_links(self) -> None:
        """They outnumber visits, so they are read only for a reader that asks for one."""
        db = self._db
        behind = "SELECT id, links_until, read_until FROM segments WHERE links_until < read_until"
        for number, start, end in db.execute(behind).fetchall():
            with db:
                db.execute("BEGIN")
                db.executemany(
                    "INSERT INTO links VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (fingerprint) DO UPDATE SET "
                    "segment = excluded.segment, offset = excluded.offset, rule = excluded.rule "
                    "WHERE rule IS NOT NULL",
                    _links_in(self.segments[number], number, start),
                )
                db.execute("UPDATE segments SET links_until = ? WHERE id = ?", (end, number))


def _links_in(segment: Segment, number: int, start: int) -> Iterator[tuple[object, ...]]:
    for offset, _, visit in segment.records(start):
        if isinstance(visit, Visit):
            for url, rule in (*((url, None) for url in (*visit.links, *visit.listings)), *visit.cuts):
                yield fingerprint(url), number, offset, rule, url, host_of(url)


def _insert(table: str, columns: Sequence[str]) -> str:
    return f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(columns))})"


def _stamp(segment: Segment) -> str:
    stat = segment.log_path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _checksum(segment: Segment, start: int, end: int, so_far: int) -> int:
    with segment.log_path.open("rb") as file:
        file.seek(start)
        return crc32(file.read(end - start), so_far)
