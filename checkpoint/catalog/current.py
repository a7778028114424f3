"""The catalogue's readers: current pages, visits, links and changes, over any number of instances' logs."""

import errno
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from checkpoint.catalog import database
from checkpoint.catalog.place import Place
from checkpoint.catalog.rows import ChangeKind, ChangeRow, UrlState
from checkpoint.catalog.update import CatalogUpdate, Outdated
from checkpoint.catalog.view import LogView
from checkpoint.log.frames import OnDamage, check_version, ignore_damage
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import Visit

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
        self, folders: Sequence[Path], on_damage: OnDamage = ignore_damage, with_links: bool = False
    ) -> None:
        """The table `links` is brought up to date only `with_links`, or from the first `link_to` on."""
        self._folders = list(dict.fromkeys(folders))
        self._on_damage = on_damage
        self._db: sqlite3.Connection | None = None
        self._path: Path | None = None
        self._is_temporary, self._with_links = False, with_links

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
                if not tries_left and isinstance(error, sqlite3.DatabaseError | Outdated):
                    is_full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
                    raise OSError(errno.ENOSPC if is_full else errno.EIO, f"the catalogue: {error}") from None
                if not tries_left:
                    raise
                cannot_write = isinstance(error, OSError | sqlite3.OperationalError)
                self._is_temporary |= cannot_write and (afresh or not isinstance(error, sqlite3.Error))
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
            if self._with_links:
                self.update.read_links()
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
        """A visit that links to a URL, and the rule that cut the link if none was followed."""
        if not self._with_links:
            self._with_links = True
            self._open()
        rows = self.rows("SELECT segment, offset, rule FROM links WHERE fingerprint = ?", fingerprint)
        return (self.place(*rows[0][:2]), rows[0][2]) if rows else None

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
