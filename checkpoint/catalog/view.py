"""A view of the log: its segments and events, and the context that they give to the fold of a URL."""

import errno
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from checkpoint.catalog.fold import UrlFold
from checkpoint.catalog.holds import Holds, Ruling
from checkpoint.catalog.rows import LOGIN_FORM, REDIRECTING, WITH_PAGE, Finding, VisitRow
from checkpoint.log.control import Blocklist, ControlLog, EventKind, blocked_since
from checkpoint.log.outcome import MAX_REDIRECTS
from checkpoint.log.refresh_selection import RefreshSelection
from checkpoint.log.segment import Segment, segments_in


class LogView:
    """Some `pages` folders at one moment, as a catalogue sees them."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        controls = {folder: ControlLog(folder) for folder in folders}
        self.events = list({each.id: each for log in controls.values() for each in log.events}.values())
        self.holds = Holds(self.events)
        self.blocked_since = blocked_since(self.events)
        self.blocked = Blocklist(frozenset(self.blocked_since))
        blocks = sorted(each for each in self.events if each.kind in (EventKind.BLOCK, EventKind.UNBLOCK))
        self.unblocked_at = {
            each.data["site"]: each.time for each in blocks if each.kind is EventKind.UNBLOCK
        }
        starts = (each for each in self.events if each.kind is EventKind.GENERATION)
        self.partial_generations = {
            each.data["number"] for each in starts if RefreshSelection.of(each).is_partial
        }
        self.private = [folder for folder, control in controls.items() if control.has(EventKind.PRIVATE)]
        self.on_disk = segments_in(folders)
        self.basis: dict[str, Any] = {
            "private": [folder in self.private for folder in folders],
            "verdicts": self.holds.event_ids,
            "blocks": {each.id: each.data["site"] for each in blocks},
        }

    def require_unchanged(self) -> None:
        """A listing of a folder during a rewrite may lack both revisions of a segment."""
        if not {segment.stem for segment in self.on_disk}.issuperset(
            segment.stem for segment in segments_in(self._folders) if segment.revision
        ):
            raise FileNotFoundError(errno.ENOENT, "a segment is being rewritten")


class Folding:
    """The `FoldContext` of a database's URLs. It caches, so add no visit after the first fold."""

    def __init__(self, db: sqlite3.Connection, view: LogView, segments: Mapping[int, Segment]) -> None:
        self._db, self._view, self._segments = db, view, segments
        self._end_from = lru_cache(maxsize=10_000)(self._find_end)
        self.blocked_at = lru_cache(maxsize=10_000)(self._find_block)
        self.unblocked_at = lru_cache(maxsize=10_000)(self._find_unblock)

    def without_blocks(self) -> "Folding":
        """As it would be if every block had ended."""
        view = copy(self._view)
        view.blocked = Blocklist()
        return Folding(self._db, view, self._segments)

    def folds(self, visits: Iterable[tuple[object, ...]]) -> Iterator[UrlFold]:
        """One for each URL among rows of `visits`, which are in the table's order."""
        for _, rows in groupby(visits, itemgetter(0)):
            yield UrlFold(list(map(VisitRow._make, rows)), self)

    def ruling(self, row: VisitRow) -> Ruling:
        return self._view.holds.ruling(
            self._segments[row.segment].stem, row.generation, row.host, row.signature
        )

    def end_of(self, redirect: VisitRow, hops: int = MAX_REDIRECTS) -> VisitRow | None:
        if (blocked_at := self.blocked_at(redirect.target_host or "")) is not None:  # it will never be asked
            return redirect._replace(finding=Finding.EXCLUDED, time=blocked_at)
        return self._end_from(redirect.target, redirect.generation, hops)

    def _find_end(self, key: int, generation: int, hops: int) -> VisitRow | None:
        """A URL's first answer from a generation on that is no loop, refusal or login form.

        A partial refresh may leave a stored page out, and then that page is the answer.
        """
        query = (
            "SELECT * FROM visits WHERE fingerprint = ? AND generation >= ? AND finding ORDER BY 2, 3 DESC"
        )
        rows = list(map(VisitRow._make, self._db.execute(query, (key, generation))))
        if generation in self._view.partial_generations and not (rows and rows[0].generation == generation):
            before = "SELECT * FROM visits WHERE fingerprint = ? AND generation < ? AND finding"
            last = self._db.execute(f"{before} ORDER BY 2 DESC, 3 DESC LIMIT 1", (key, generation))
            rows[:0] = (row for row in map(VisitRow._make, last) if row.finding in WITH_PAGE)
        for row in rows:
            if row.finding not in REDIRECTING:
                if row.finding != Finding.REFUSED and not row.flags & LOGIN_FORM:
                    return row
            elif hops and (end := self.end_of(row, hops - 1) or row.way_out):
                return end._replace(time=max(row.time, end.time))
        return None

    def _find_block(self, host: str) -> float | None:
        if not self._view.blocked.covers_host(host):
            return None
        return min(_times_for(host, self._view.blocked_since))

    def _find_unblock(self, host: str) -> float:
        return max(_times_for(host, self._view.unblocked_at), default=0.0)


def _times_for(host: str, by_site: Mapping[str, float]) -> Iterator[float]:
    return (time for site, time in by_site.items() if Blocklist(frozenset([site])).covers_host(host))
