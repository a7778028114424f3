"""Ingestion: copy the log's new visits into the catalogue, and mark their URLs for the fold.

Fingerprints are random, so a transaction rewrites a page of the table for almost every row that it adds,
unless it adds very many in key order. Rows therefore wait in a temporary table, which SQLite sorts on disk.
"""

import json
import sqlite3
import time
from collections.abc import Collection, Iterator

from zlib_ng.zlib_ng import crc32

from checkpoint.catalog.links import LinkWriter, forget_links
from checkpoint.catalog.rows import VisitRow, row_of
from checkpoint.log.frames import check_version
from checkpoint.log.identity import short_digest
from checkpoint.log.outcome import MAX_REDIRECTS
from checkpoint.log.records import RESOURCE_KINDS, ShapeVerdict, Visit, pack
from checkpoint.log.segment import Segment

_BATCH = 400_000  # visits in a transaction, give or take a segment; some 50 MB of temporary file
_SETTLED_S = 2.0  # a file that changed this recently may change again without its times showing it
_MAX_AHEAD_S = 3 * 86_400  # a later `lastmod` is a mistake, and would keep its page due

# Segments may be read in any order.
_NOTE_LASTMOD = """
    INSERT INTO lastmods VALUES (?, ?, ?, 0) ON CONFLICT DO UPDATE SET
        has_moved = has_moved OR lastmod != excluded.lastmod,
        generation = CASE
            WHEN lastmod = excluded.lastmod THEN min(generation, excluded.generation)
            WHEN lastmod < excluded.lastmod THEN excluded.generation ELSE generation END,
        lastmod = max(lastmod, excluded.lastmod)
    WHERE lastmod != excluded.lastmod OR generation > excluded.generation
"""


class Outdated(Exception):
    """The log no longer holds all that the catalogue was derived from."""


def ingest(db: sqlite3.Connection, behind: list[tuple[Segment, bool]]) -> None:
    """Read the tails of some segments. With each comes whether its visits of format 1 are private."""
    left = behind[::-1]
    while left:
        with db:
            db.execute("BEGIN")
            db.execute("CREATE TEMP TABLE arrivals AS SELECT * FROM visits LIMIT 0")
            visits = 0
            while left and visits < _BATCH:
                visits += _read_tail(db, *left.pop())
            db.execute("INSERT OR REPLACE INTO visits SELECT * FROM arrivals ORDER BY fingerprint")
            mark_dirty(db, "SELECT fingerprint FROM arrivals")
            db.execute("DROP TABLE arrivals")


def forget_segments(db: sqlite3.Connection, numbers: Collection[int]) -> None:
    """Take out all that came from segments which are lost, or have a new revision."""
    among = f"IN ({', '.join(map(str, numbers))})"
    with db:
        db.execute("BEGIN")
        mark_dirty(db, f"SELECT fingerprint FROM visits WHERE segment {among}")
        for table in ("visits", "resources", "host_records"):
            db.execute(f"DELETE FROM {table} WHERE segment {among}")
        db.execute(f"DELETE FROM segments WHERE id {among}")
        forget_links(db, numbers)


def mark_dirty(db: sqlite3.Connection, query: str) -> None:
    """The URLs that a query gives, and those that redirect to them."""
    db.execute(f"INSERT OR IGNORE INTO dirty {query} ORDER BY 1")
    db.execute(
        "INSERT OR IGNORE INTO dirty WITH RECURSIVE reached(key, hops) AS ("
        f"SELECT source.fingerprint, 1 FROM ({query}) AS marked CROSS JOIN visits AS source "
        "ON source.target = marked.fingerprint UNION SELECT fingerprint, hops + 1 FROM reached "
        f"JOIN visits ON target = key WHERE hops <= {MAX_REDIRECTS}) SELECT key FROM reached"
    )


def stamp_of(segment: Segment) -> str:
    stat = segment.log_path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _read_tail(db: sqlite3.Connection, segment: Segment, is_private: bool) -> int:
    """Returns how many visits it added to `arrivals`."""
    stamp = stamp_of(segment)
    is_settled = time.time() - segment.log_path.stat().st_ctime > _SETTLED_S
    check_version(segment.log_path)
    known = "SELECT id, read_until, checksum, damage FROM segments WHERE name = ?"
    if not db.execute(known, (segment.name,)).fetchone():
        db.execute("INSERT INTO segments (name) VALUES (?)", (segment.name,))
    number, start, checksum, damage = db.execute(known, (segment.name,)).fetchone()
    if _checksum(segment, 0, start, 0) != checksum:
        raise Outdated
    end, links = start, LinkWriter(db, number)
    damaged = {offset for offset in json.loads(damage) if offset < start}

    def rows() -> Iterator[VisitRow]:
        nonlocal end
        for offset, record_end, visit in segment.records(start, lambda found: damaged.add(found.offset)):
            end = record_end
            if not isinstance(visit, Visit):
                shape = visit.shape if isinstance(visit, ShapeVerdict) else ""
                row = visit.host, shape, number, offset, pack(visit)
                db.execute("INSERT OR REPLACE INTO host_records VALUES (?, ?, ?, ?, ?)", row)
                continue
            links.add(visit, offset)
            if visit.lastmods:
                dates = (each for each in visit.lastmods if each[1] <= visit.time + _MAX_AHEAD_S)
                db.executemany(_NOTE_LASTMOD, ((*each, segment.generation) for each in dates))
            if visit.kind in RESOURCE_KINDS:
                where = visit.fingerprint, number, offset, segment.generation, visit.time
                what = visit.kind, str(visit.outcome), short_digest(visit.digest), bool(visit.body_at)
                db.execute(
                    "INSERT OR REPLACE INTO resources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", where + what
                )
            else:
                yield row_of(visit, segment.generation, number, offset, end - offset, is_private)

    added = db.executemany(f"INSERT INTO arrivals VALUES ({', '.join('?' * len(VisitRow._fields))})", rows())
    links.flush()
    checksum, damage = _checksum(segment, start, end, checksum), json.dumps(sorted(damaged))
    db.execute(
        "UPDATE segments SET read_until = ?, checksum = ?, stamp = ?, damage = ? WHERE id = ?",
        (end, checksum, stamp if is_settled else "", damage, number),
    )
    return added.rowcount


def _checksum(segment: Segment, start: int, end: int, so_far: int) -> int:
    with segment.log_path.open("rb") as file:
        file.seek(start)
        return crc32(file.read(end - start), so_far)
