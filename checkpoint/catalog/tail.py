"""Tailing the log of a first crawl, whose pages take effect as they are stored and so need no fold."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from checkpoint.catalog.place import page_of
from checkpoint.log.bodies import BodyReader
from checkpoint.log.control import ControlLog, EventKind
from checkpoint.log.frames import Damage
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import Page, Visit
from checkpoint.log.segment import Segment, segments_in

_RECORDS_AT_ONCE = 256
_OVERRULING = (EventKind.BLOCK, EventKind.UNBLOCK, EventKind.GENERATION, EventKind.REBUILD)


class TailLost(Exception):
    """After a block, a refresh, a rewrite or damage, only the catalogue knows which pages are current."""


class LogTail:
    """Goes on from a snapshot of the catalogue: `control` is no newer; `read_until` is by segment name."""

    def __init__(self, folder: Path, control: ControlLog, read_until: Mapping[str, int]) -> None:
        self._folder, self._control, self._known_events = folder, control, len(control.events)
        self._read_until = dict(read_until)
        self._finished: set[str] = set()

    def pages(self) -> Iterator[Page]:
        """Those stored since the last call. Raises TailLost, or FileNotFoundError during a rewrite."""
        self._check_events()
        segments = segments_in([self._folder])
        if self._read_until.keys() - {segment.name for segment in segments}:
            raise TailLost
        for segment in segments:
            if segment.generation > 1 or (segment.revision and segment.name not in self._read_until):
                raise TailLost
            if segment.name not in self._finished:
                yield from self._pages_in(segment)

    def _pages_in(self, segment: Segment) -> Iterator[Page]:
        is_sealed = segment.seal()
        records = segment.records(self._read_until.get(segment.name, 0), _lose_tail)
        while batch := list(islice(records, _RECORDS_AT_ONCE)):
            self._check_events()
            visits = [record for _, _, record in batch if isinstance(record, Visit)]
            retracted = {visit.fingerprint for visit in visits if visit.retracts}
            with segment.open_bodies() as file:
                bodies = BodyReader(file)
                for visit in visits:
                    if visit.outcome is Outcome.PAGE and visit.body_at and visit.fingerprint not in retracted:
                        if (page := page_of(visit, bodies, visit.labels)) is None:
                            raise TailLost
                        yield page
            self._read_until[segment.name] = batch[-1][1]
        if is_sealed:
            self._finished.add(segment.name)

    def _check_events(self) -> None:
        self._control.refresh()
        if any(event.kind in _OVERRULING for event in self._control.events[self._known_events :]):
            raise TailLost
        self._known_events = len(self._control.events)


def _lose_tail(_: Damage) -> None:
    raise TailLost
