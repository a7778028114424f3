"""Thinning: the compaction that runs unattended between generations, a segment at a time.

It drops the bodies of earlier versions, and the visits that only repeat an answer. Each URL's state and
history fold from the rest as they did from the whole, whichever of its segments have been thinned so far.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.fold import UrlFold
from checkpoint.catalog.rows import NO_BODY, NO_BODY_DETAIL, TOUCH, Finding, VisitRow
from checkpoint.catalog.view import Folding
from checkpoint.log.bodies import stored_size
from checkpoint.log.frames import Damage, OnDamage
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import RESOURCE_KINDS, Record, Visit, pack
from checkpoint.log.segment import Segment
from checkpoint.maintenance.repair import repair, rewrite
from checkpoint.maintenance.stubs import link_stub

_LEAST_GAIN = 1 / 3  # of a segment, so that no more than two bytes are written for each that is freed
_LEAST_BYTES = 1 << 20  # in all
_SPARE_BYTES = 64 << 20  # of free room, beside a segment's next revision

# For each segment but the newest generation's, the bytes that can probably go. It errs on the high side.
_ESTIMATE = f"""
    SELECT visits.segment, sum(size) FROM visits CROSS JOIN urls USING (fingerprint)
    WHERE tried > generation AND visits.outcome != '{Outcome.SUPERSEDED}' AND NOT provisional
    AND iif(finding = {Finding.STORED}, (visits.segment, visits.offset) IS NOT (urls.segment, urls.offset),
        generation > 1)
    GROUP BY 1 ORDER BY 2 DESC
"""
_answer_of = attrgetter("outcome", "finding", "digest", "signature", "labels", "flags", "target")


class _Damaged(Exception):
    pass


class _Thinning:
    """Decides what stays of each record, from one snapshot."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._generation = max((segment.generation for segment in catalog.view.on_disk), default=0)
        self._host_records = {(place.segment, place.offset) for place, _ in catalog.host_records()}
        self._foldings = [catalog.update.folding]
        if catalog.view.blocked.sites:  # what an unblock would bring back stays too
            self._foldings.append(catalog.update.folding.without_blocks())

    def revisions(self, number: int, segment: Segment) -> Iterator[tuple[int, Record | None, int]]:
        """For each record that changes: its offset, what takes its place, and the bytes that this frees."""
        for offset, end, record in segment.records():
            if isinstance(record, Visit):
                revised = self._revised(record, number, offset)
                size = end - offset + stored_size(record)
                if revised is not record and (not revised or pack(revised) != pack(record)):
                    yield offset, revised, size - (len(pack(revised)) if revised else 0)
            elif (segment, offset) not in self._host_records:
                yield offset, None, end - offset

    def _revised(self, visit: Visit, segment: int, offset: int) -> Visit | None:
        if visit.kind in RESOURCE_KINDS or self._catalog.view.blocked.covers_url(visit.url):
            return visit
        query = "SELECT * FROM visits WHERE fingerprint = ? ORDER BY 1, 2, 3, 4, 5"
        rows = list(map(VisitRow._make, self._catalog.rows(query, visit.fingerprint)))
        row = next((each for each in rows[:-1] if (each.segment, each.offset) == (segment, offset)), None)
        if row is None or row.flags & TOUCH:
            return visit
        folds = [UrlFold(rows, folding) for folding in self._foldings]
        # The file has no checksums, so two of its tables must agree before anything is erased.
        is_sound = folds[0].state() == self._catalog.state_of(visit.fingerprint)
        if not is_sound or any(self._needs(fold, row) for fold in folds):
            return visit
        if row.finding == Finding.STORED:
            stub = link_stub(self._catalog, visit)
            visit = visit._replace(links=stub.links, cuts=stub.cuts, vouched=(), priorities=())
            return visit._replace(outcome=Outcome.SUPERSEDED, detail=NO_BODY_DETAIL, body_at=())
        if row not in self._repeats(folds):
            return visit
        return stub if (stub := link_stub(self._catalog, visit)).links or stub.cuts else None

    def _needs(self, fold: UrlFold, row: VisitRow) -> bool:
        """A held URL keeps all it has, and a change of the last refresh the body before it, for its diff."""
        earlier = (each[-2:] for each in fold.changes if each.generation >= self._generation)
        return fold.state().provisional or row in fold.needed() or (row.segment, row.offset) in earlier

    def _repeats(self, folds: Sequence[UrlFold]) -> set[VisitRow]:
        """The visits that the next one repeats, and bare stubs, if the folds are the same without them."""
        rows = folds[0].rows
        stubs = {
            row for row in rows if row.outcome == Outcome.SUPERSEDED and not row.flags & (NO_BODY | TOUCH)
        }
        pairs = pairwise(row for row in rows if row not in stubs)
        repeats = stubs | {row for row, later in pairs if _answer_of(row) == _answer_of(later)}
        changed_by = {(each.segment, each.offset) for fold in folds for each in fold.changes}
        repeats -= {
            row for row in repeats if row.finding == Finding.STORED or (row.segment, row.offset) in changed_by
        }
        repeats -= {rows[0], rows[-1], *(row for fold in folds for row in fold.needed())}
        query = "SELECT DISTINCT generation FROM visits WHERE target = ?"
        for (generation,) in self._catalog.rows(query, rows[0].fingerprint):  # where these redirects end
            answered_in = next(
                (row.generation for row in rows if row.generation >= generation and row.finding), 0
            )
            repeats -= {row for row in rows if row.generation == answered_in}
        rest = [row for row in rows if row not in repeats]
        return repeats if all(map(_folds_alike, folds, self._foldings, [rest] * len(folds))) else set()


def _folds_alike(whole: UrlFold, folding: Folding, rows: Sequence[VisitRow]) -> bool:
    fold = UrlFold(rows, folding)
    return (fold.state(), fold.changes) == (whole.state(), whole.changes)


def thin(folder: Path, on_damage: OnDamage) -> int:
    """Returns how many records were dropped or cut down. It needs the folder to itself.

    It leaves the newest generation, from which the frontier is rebuilt, and segments that are in a store.
    """
    repair(folder, on_damage)
    changed = 0
    with Catalog([folder]) as catalog:
        thinning = _Thinning(catalog)
        estimates = [
            (number, segment, gain)
            for number, gain in catalog.rows(_ESTIMATE)
            if not (segment := catalog.update.segments[number]).pointer_path.exists()
            and gain >= _LEAST_GAIN * _size_of(segment)
        ]
        if sum(gain for _, _, gain in estimates) >= _LEAST_BYTES:
            changed = sum(_thin(thinning, number, segment, on_damage) for number, segment, _ in estimates)
    with Catalog([folder]):  # it follows now, and not at the start of the next refresh
        return changed


def _thin(thinning: _Thinning, number: int, segment: Segment, on_damage: OnDamage) -> int:
    revisions: dict[int, Record | None] = {}
    size = left = _size_of(segment)
    for offset, revised, freed in thinning.revisions(number, segment):
        revisions[offset], left = revised, left - freed
    if size - left < _LEAST_GAIN * size or shutil.disk_usage(segment.folder).free < left + _SPARE_BYTES:
        return 0

    def give_up(damage: Damage) -> None:
        segment.mark_suspect()  # for the next crawl, which fetches what is lost
        on_damage(damage)
        raise _Damaged

    with suppress(_Damaged):
        rewrite(segment, revisions.get, give_up)
        return len(revisions)
    return 0


def _size_of(segment: Segment) -> int:
    return sum(path.stat().st_size for path in (segment.log_path, segment.bodies_path) if path.exists())
