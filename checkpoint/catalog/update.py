"""Incremental update of the catalogue: ingest the log's tail, then fold the URLs that it touched.

Each step is a transaction that notes how far it got, so the next reader goes on after a kill.
"""

import json
import sqlite3
from collections.abc import Sequence
from itertools import islice

from checkpoint.catalog.ingest import Outdated, forget_segments, ingest, mark_dirty, stamp_of
from checkpoint.catalog.rows import HAD_PAGE, HOSTS, ChangeRow, Finding, UrlState
from checkpoint.catalog.view import Folding, LogView
from checkpoint.log.control import Blocklist
from checkpoint.log.frames import Damage
from checkpoint.log.segment import Segment

_FOLD_BATCH = 400_000  # URLs in a transaction, which rewrites much of each index

# What `UrlFold` makes of a page that only a first crawl has visited, as most are, at a fifth of the cost.
_FOLD_NEW_PAGES = (
    "CREATE TEMP TABLE new_pages AS SELECT fingerprint, host, outcome, segment, offset, digest, labels, time "
    "FROM dirty CROSS JOIN visits USING (fingerprint) WHERE fingerprint <= :last GROUP BY dirty.fingerprint "
    f"HAVING count(*) = 1 AND generation = 1 AND outcome = 'page' AND finding = {Finding.STORED} "
    f"AND NOT flags & {HAD_PAGE} AND NOT (:has_blocks AND was_blocked(host)) "
    "AND NOT EXISTS (SELECT 1 FROM urls WHERE urls.fingerprint = dirty.fingerprint)",
    "INSERT OR FAIL INTO urls SELECT fingerprint, host, 1, outcome, 1, 1, segment, offset, digest, "
    "labels, time, 1, NULL, 0, 0, time, NULL, NULL, NULL, NULL, NULL FROM new_pages",
    "INSERT OR FAIL INTO changes "
    "SELECT fingerprint, 0, time, 1, 'added', segment, offset, NULL, NULL FROM new_pages",
    "DELETE FROM dirty WHERE fingerprint IN (SELECT fingerprint FROM new_pages)",
    "DROP TABLE new_pages",
)
_UNVISITED = (
    "SELECT fingerprint FROM dirty WHERE fingerprint <= :last "
    "AND NOT EXISTS (SELECT 1 FROM visits WHERE visits.fingerprint = dirty.fingerprint)"
)
_END_BATCH = (
    f"DELETE FROM changes WHERE fingerprint IN ({_UNVISITED})",
    f"DELETE FROM urls WHERE fingerprint IN ({_UNVISITED})",
    "DELETE FROM dirty WHERE fingerprint <= :last",
    "INSERT OR IGNORE INTO feed_commits (until) SELECT coalesce(max(sequence), 0) FROM feed",
)


class CatalogUpdate:
    """Brings a database up to a view of the log."""

    def __init__(self, db: sqlite3.Connection, view: LogView) -> None:
        self._db, self._view = db, view
        self.segments: dict[int, Segment] = {}
        self.damage: list[Damage] = []
        self.folding = Folding(db, view, self.segments)

    def run(self) -> None:
        db, view = self._db, self._view
        on_disk = {segment.name: segment for segment in view.on_disk}
        self._follow_events()
        known = db.execute("SELECT name, id, stamp FROM segments").fetchall()
        if missing := [number for name, number, _ in known if name not in on_disk]:
            view.require_unchanged()
            forget_segments(db, missing)
        stamps = {name: stamp for name, _, stamp in known}
        behind = (segment for name, segment in on_disk.items() if stamps.get(name) != stamp_of(segment))
        ingest(db, [(segment, segment.folder in view.private) for segment in behind])
        for name, number, damage in db.execute("SELECT name, id, damage FROM segments ORDER BY 1").fetchall():
            segment = self.segments[number] = on_disk[name]
            self.damage += [Damage(segment.log_path, offset) for offset in json.loads(damage)]
        next_batch = "SELECT max(fingerprint) FROM (SELECT * FROM dirty ORDER BY 1 LIMIT ?)"
        while (last := db.execute(next_batch, (_FOLD_BATCH,)).fetchone()[0]) is not None:
            self._fold_until(last)

    def _follow_events(self) -> None:
        db, basis = self._db, self._view.basis
        db.create_function("was_blocked", 1, Blocklist(frozenset(basis["blocks"].values())).covers_host)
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
                hosts = f"SELECT host FROM ({HOSTS}) WHERE is_affected(host)"
                mark_dirty(db, f"SELECT fingerprint FROM urls WHERE host IN ({hosts})")
                redirects = "visits INDEXED BY visits_by_target WHERE target IS NOT NULL"
                mark_dirty(db, f"SELECT fingerprint FROM {redirects} AND is_affected(target_host)")
            db.execute("DELETE FROM basis")
            db.execute("INSERT INTO basis VALUES (?)", (json.dumps(basis),))

    def _fold_until(self, last: int) -> None:
        db, batch = self._db, {"last": last, "has_blocks": bool(self._view.basis["blocks"])}
        with db:
            db.execute("BEGIN")
            for statement in _FOLD_NEW_PAGES:
                db.execute(statement, batch)
            dirty = "SELECT fingerprint FROM dirty WHERE fingerprint <= :last"
            visits = f"SELECT * FROM visits WHERE fingerprint IN ({dirty}) ORDER BY 1, 2, 3, 4, 5"
            folds = self.folding.folds(db.execute(visits, batch))
            while some := list(islice(folds, 100)):
                db.executemany(_UPSERT_URL, [fold.state() for fold in some])
                db.executemany(_UPSERT_CHANGE, [change for fold in some for change in fold.changes])
                db.executemany(
                    "DELETE FROM changes WHERE fingerprint = ? AND number >= ?",
                    [(fold.rows[0].fingerprint, len(fold.changes)) for fold in some],
                )
            for statement in _END_BATCH:
                db.execute(statement, batch)


def _upsert(table: str, columns: Sequence[str], key: str, fixed: int) -> str:
    """It leaves a row that is the same unwritten, and the first `fixed` columns of any row."""
    old, new = (", ".join(prefix + name for name in columns[fixed:]) for prefix in ("", "excluded."))
    return (
        f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT ({key}) DO UPDATE SET ({old}) = ({new}) WHERE ({old}) IS NOT ({new})"
    )


_UPSERT_URL = _upsert("urls", UrlState._fields, "fingerprint", 2)
_UPSERT_CHANGE = _upsert("changes", ChangeRow._fields, "fingerprint, number", 2)
