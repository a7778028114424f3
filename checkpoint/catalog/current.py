"""The catalogue's readers: current pages, visits, links and changes, over any number of instances' logs."""

import errno
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from checkpoint.catalog import database
from checkpoint.catalog.ingest import Outdated
from checkpoint.catalog.links import BLOCKS, BUCKET_SHIFT, mentions_in
from checkpoint.catalog.place import Place
from checkpoint.catalog.rows import HOSTS, ChangeKind, ChangeRow, UrlState
from checkpoint.catalog.update import CatalogUpdate
from checkpoint.catalog.view import LogView
from checkpoint.log.frames import OnDamage, check_version, ignore_damage
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import HostPoliteness, ShapeVerdict, Visit, unpack

T = TypeVar("T")

_TRIES = 5  # a compaction beside a reader takes segments away under it
_ROWS_AT_ONCE = 1000


class Change(NamedTuple):
    kind: ChangeKind
    time: float  # when it took effect, which a verdict or a hold puts after its visit
    generation: int
    place: Place  # of the visit that made it
    earlier: Place | None  # of the page before it, until compaction drops that


class Catalog:
    """Each `with` block brings it up to the log, and reads one snapshot of it. Safe while a crawl runs.

    A file that is damaged or outdated is built again. Where none can be written, a temporary one serves, for
    as long as this object lives.
    """

    view: LogView
    update: CatalogUpdate

    def __init__(
        self, folders: Sequence[Path], on_damage: OnDamage = ignore_damage, snapshot: bool = True
    ) -> None:
        """One that stays open for long reads no `snapshot`, which would let SQLite's write-ahead log grow."""
        self._snapshot = snapshot
        self._folders = list(dict.fromkeys(folders))
        self._on_damage = on_damage
        self._db: sqlite3.Connection | None = None
        self._path: Path | None = None
        self._is_temporary = False

    def __enter__(self) -> Self:
        try:
            self._open()
            for damage in self.update.damage:
                self._on_damage(damage)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._db and self._is_temporary:
            self._db.rollback()
        else:
            self._close()

    def _close(self) -> None:
        if self._db and self._path:
            database.disconnect(self._db, self._path)
        elif self._db:
            self._db.close()
        self._db = None

    def _open(self, afresh: bool = False) -> None:
        for tries_left in reversed(range(_TRIES)):
            self.__exit__()
            try:
                self._catch_up(afresh)
                return
            except (Outdated, sqlite3.DatabaseError, OSError, ValueError) as error:
                self._close()
                is_full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
                if not tries_left and isinstance(error, sqlite3.DatabaseError | Outdated):
                    raise OSError(errno.ENOSPC if is_full else errno.EIO, f"the catalogue: {error}") from None
                if not tries_left:
                    raise
                if isinstance(error, FileNotFoundError) and self._folders[0].is_dir():
                    continue  # a rewrite took a segment away, and the file is none the worse
                if is_full or isinstance(error, OSError):
                    self._is_temporary = True
                self._is_temporary |= afresh and isinstance(error, sqlite3.OperationalError)
                afresh = True

    def _catch_up(self, afresh: bool) -> None:
        self._is_temporary |= not (self._folders and self._folders[0].is_dir())
        path = self._path = None if self._is_temporary else database.path_for(self._folders)
        with database.locked(path) if path else nullcontext():
            self.view = LogView(self._folders)  # under the lock, so never older than the file
            if path and afresh:
                database.delete(path)
            elif path and not path.exists():  # a folder from a later release is refused untouched
                for segment in self.view.on_disk:
                    check_version(segment.log_path)
            self._db = self._db or (database.connect(path) if path else database.temporary())
            self.update = CatalogUpdate(self._db, self.view)
            self.update.run()
            if self._snapshot:
                self._db.execute("BEGIN")
                self._db.execute("SELECT * FROM basis").fetchall()  # which starts the snapshot

    def read(self, collect: Callable[[Iterable[Any]], T], query: str, *parameters: object) -> T:
        """What `collect` makes of a query's rows. It is called again if the file turns out to be damaged."""
        assert self._db
        try:
            return collect(self._db.execute(query, parameters))
        except sqlite3.DatabaseError:
            self._close()
            self._open(afresh=True)
            return collect(self._db.execute(query, parameters))

    def rows(self, query: str, *parameters: object) -> list[Any]:
        return self.read(list, query, *parameters)

    def rows_by_key(self, query: str, *parameters: object) -> Iterator[Any]:
        """Any number of rows, a few at a time. Their first column is distinct, and above the first `?`."""
        after: float = float("-inf")
        while rows := self.rows(f"{query} ORDER BY 1 LIMIT {_ROWS_AT_ONCE}", after, *parameters):
            yield from rows
            after = rows[-1][0]

    def batches(self, query: str, *parameters: object, size: int = _ROWS_AT_ONCE) -> Iterator[list[Any]]:
        """Any number of rows, in lists. The query starts at the call, and SQLite sorts on disk if it must.

        Damage that shows after the first row raises OSError, and has the next reader build the file again.
        """
        rows = self.read(iter, query, *parameters)

        def fetch() -> list[Any]:
            try:
                return list(islice(rows, size))
            except sqlite3.ProgrammingError:
                raise OSError(
                    errno.EIO, "the catalogue was built again while it was read: try again"
                ) from None
            except sqlite3.DatabaseError as error:
                if self._path and not isinstance(error, sqlite3.OperationalError):
                    with database.locked(self._path):
                        database.delete(self._path)
                raise OSError(errno.EIO, f"the catalogue: {error}: try again") from None

        return iter(fetch, [])

    def place(self, segment: int, offset: int) -> Place:
        return Place(self.update.segments[segment], offset)

    def state_of(self, fingerprint: int) -> UrlState | None:
        rows = self.rows("SELECT * FROM urls WHERE fingerprint = ?", fingerprint)
        return UrlState._make(rows[0]) if rows else None

    def page_of(self, fingerprint: int) -> tuple[int, Place] | None:
        """The `short_digest` and the place of a URL's current page."""
        query = "SELECT digest, segment, offset FROM urls WHERE fingerprint = ? AND segment IS NOT NULL"
        rows = self.rows(query, fingerprint)
        return (rows[0][0], self.place(*rows[0][1:])) if rows else None

    def page_count(self) -> int:
        return int(self.rows("SELECT count(segment) FROM urls")[0][0])

    def visits_of(self, fingerprint: int, last: int | None = None) -> list[Place]:
        """From old to new, those of a URL or of a range of fingerprints."""
        query = (
            "SELECT segment, offset FROM visits WHERE fingerprint BETWEEN ? AND ? ORDER BY generation, time"
        )
        return [
            self.place(*row) for row in self.rows(query, fingerprint, fingerprint if last is None else last)
        ]

    def last_visit(self, fingerprint: int) -> Visit | None:
        query = "SELECT segment, offset FROM visits WHERE fingerprint = ? AND outcome != ?"
        rows = self.rows(f"{query} ORDER BY time DESC LIMIT 1", fingerprint, Outcome.SUPERSEDED)
        return self.place(*rows[0]).visit() if rows else None

    def visits_on(self, host: str) -> Iterator[Visit]:
        for (key,) in self.rows_by_key(
            "SELECT fingerprint FROM urls WHERE fingerprint > ? AND host = ?", host
        ):
            yield from (place.visit() for place in self.visits_of(key))

    def link_to(self, fingerprint: int) -> tuple[Place, str | None] | None:
        """The first visit whose link to a URL was followed, or else the last, with the rule that cut it."""
        link = None
        found = self.read(lambda rows: [*mentions_in(rows, fingerprint)], BLOCKS, fingerprint >> BUCKET_SHIFT)
        for segment, offset, group in found:
            ((rule,),) = self.rows("SELECT rule FROM link_groups WHERE id = ?", group)
            link = self.place(segment, offset), rule or None
            if not rule:
                break
        return link

    def hosts(self) -> Iterator[str]:
        """Each that was ever visited, in order."""
        return (host for rows in self.batches(HOSTS) for (host,) in rows)

    def host_records(self) -> Iterator[tuple[Place, HostPoliteness | ShapeVerdict]]:
        """The newest `HostPoliteness` of each host and `ShapeVerdict` of each shape, by host."""
        query = (
            "SELECT segment, offset, record, max(name) FROM host_records CROSS JOIN segments ON id = segment "
            "GROUP BY host, shape"
        )
        for rows in self.batches(query):
            yield from (
                (self.place(*row[:2]), record)
                for row in rows
                if isinstance(record := unpack(row[2]), HostPoliteness | ShapeVerdict)
            )

    def history_of(self, fingerprint: int) -> list[Change]:
        return self._changes(self.rows("SELECT * FROM changes WHERE fingerprint = ? ORDER BY 2", fingerprint))

    def changes(self, since: float = 0.0) -> Iterator[Change]:
        """Those that took effect at or after a time, in that order."""
        after = since, -(1 << 63), -1
        query = "SELECT * FROM changes WHERE (time, fingerprint, number) > (?, ?, ?) ORDER BY 3, 1, 2 LIMIT ?"
        while rows := self.rows(query, *after, _ROWS_AT_ONCE):
            yield from self._changes(rows)
            after = rows[-1][2], *rows[-1][:2]

    def _changes(self, rows: Iterable[Any]) -> list[Change]:
        return [
            Change(
                ChangeKind(row.kind),
                row.time,
                row.generation,
                self.place(row.segment, row.offset),
                self.place(row.earlier_segment, row.earlier_offset or 0) if row.earlier_segment else None,
            )
            for row in map(ChangeRow._make, rows)
        ]
