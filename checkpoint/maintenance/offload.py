"""Offloading a `pages` folder to object storage, and pulling it back.

pages/NAME.bodies   written first
pages/NAME.log      so a log in the store always has its bodies
events/ID           one control event each, so instances never write over one another
"""

import shutil
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from checkpoint.atomic import atomic_write
from checkpoint.log.control import ControlLog, Event
from checkpoint.log.frames import HEADER, HEADERS, frame, payload_at
from checkpoint.log.segment import Segment, all_revisions, segments_in
from checkpoint.remote.object_store import MissingObject, ObjectStore, StoreError
from checkpoint.remote.pointer import PAGES, RemotePointer, UnreadablePointer, object_name

_EVENTS = "events"


class NameTaken(StoreError):
    """The store has another segment of this name, whose pages are nowhere else."""


def _require_free_name(segment: Segment, store: ObjectStore) -> None:
    """Copies of a crawl folder give one name to different bytes when each finishes or compacts a segment."""
    with suppress(MissingObject):
        if store.read(object_name(segment.log_path)) != segment.log_path.read_bytes():
            raise NameTaken(
                f"the store {store} has another {segment.name}, from a copy of this crawl: give this copy "
                f"a store of its own, or delete {segment.folder / segment.name}.* and run `seine pull`"
            )


def move_to_store(segment: Segment, store: ObjectStore) -> None:
    """Move a sealed segment's bodies and copy its log. A kill at any point leaves the bodies readable."""
    _require_free_name(segment, store)
    size = segment.bodies_path.stat().st_size
    for path in (segment.bodies_path, segment.log_path):
        with path.open("rb") as file:
            store.put(object_name(path), file)
    RemotePointer(segment.pointer_path, store.url, store.endpoint, size).write()
    segment.bodies_path.unlink(missing_ok=True)


class Uploader:
    """Keeps a store up to date with one `pages` folder. It makes no request when there is nothing to send."""

    def __init__(self, folder: Path, store: ObjectStore) -> None:
        self._folder = folder
        self._store = store
        self._control = ControlLog(folder)
        self._events_there: set[str] | None = None
        self._damaged: set[Segment] = set()

    def push(self) -> int:
        """Send new events and sealed segments. Returns how many segments moved."""
        self._push_events()
        ready = [segment for segment in self.on_disk() if self._is_ready(segment)]
        clashes = []
        for segment in ready:
            try:
                move_to_store(segment, self._store)
            except NameTaken as clash:
                clashes.append(clash)
        if clashes:
            raise clashes[0]
        return len(ready)

    def on_disk(self) -> list[Segment]:
        """The segments whose bodies are still here."""
        here = {path.stem for path in self._folder.glob("*.bodies")}
        return [each for each in segments_in([self._folder]) if each.name in here and not each.moved_to()]

    def _is_ready(self, segment: Segment) -> bool:
        """Sealed and sound. One that was copied, or whose writer died, is checked first."""
        if segment.looks_untouched():
            return True
        if segment in self._damaged or not segment.seal():
            return False
        if segment.damage():
            self._damaged.add(segment)
            return False
        segment.mark_sound()
        return True

    def _push_events(self) -> None:
        self._control.refresh()
        if self._events_there is None:
            self._events_there = _events_of_this_crawl(self._store, self._control)
        for event in self._control.events:
            if event.id not in self._events_there:
                self._store.put(f"{_EVENTS}/{event.id}", BytesIO(HEADER + frame(event.packed())))
                self._events_there.add(event.id)


def pull(store: ObjectStore, folder: Path) -> int:
    """Fetch the logs and events that `folder` lacks, of every instance. Returns how many segments came.

    Bodies stay in the store. A segment that compaction replaced or dropped there is dropped here too.
    """
    # Found before the store is listed, or a segment that a crawl moves meanwhile would seem dropped.
    moved = [
        segment for segment in all_revisions(folder) if _points_at(segment, store) and segment.moved_to()
    ]
    names = store.names(PAGES)
    named = (Segment.named(name.removesuffix(".log"), folder) for name in names if name.endswith(".log"))
    newest = {segment.stem: segment for segment in sorted(filter(None, named))}
    if not newest:
        return 0
    folder.mkdir(parents=True, exist_ok=True)
    _pull_events(store, ControlLog(folder))
    held = {segment.stem: segment for segment in segments_in([folder])}
    fetched = 0
    lost = []
    for segment in newest.values():
        if segment.stem in held and held[segment.stem].revision > segment.revision:
            continue
        if segment.bodies_path.name in names:
            fetched += _pull_segment(store, segment)
        else:
            lost.append(segment)
    for segment in moved:
        if names.isdisjoint((segment.log_path.name, segment.bodies_path.name)):
            segment.log_path.unlink()
            segment.pointer_path.unlink()
    if lost:
        raise MissingObject(
            f"the store {store} has no {object_name(lost[0].bodies_path)}, and the rest was fetched: "
            f"put it back, or delete {object_name(lost[0].log_path)} there to do without its pages"
        )
    return fetched


def _pull_segment(store: ObjectStore, segment: Segment) -> bool:
    """Whether its log had to be fetched."""
    if segment.log_path.exists() and segment.bodies_path.exists() and not segment.pointer_path.exists():
        return False
    if segment.log_path.exists() and _points_at(segment, store):
        return False
    size = store.size(object_name(segment.bodies_path))
    RemotePointer(segment.pointer_path, store.url, store.endpoint, size).write()
    with store.open(object_name(segment.log_path)) as source, atomic_write(segment.log_path) as target:
        shutil.copyfileobj(source, target)
    segment.mark_sound()
    return True


def _points_at(segment: Segment, store: ObjectStore) -> bool:
    try:
        pointer = RemotePointer.read(segment.pointer_path)
    except UnreadablePointer:
        return False
    return pointer is not None and (pointer.url, pointer.endpoint) == (store.url, store.endpoint)


def _events_of_this_crawl(store: ObjectStore, control: ControlLog) -> set[str]:
    """The ids of the store's events. Instances and copies of one crawl always have some in common."""
    there = store.names(_EVENTS)
    if there and control.ids and there.isdisjoint(control.ids):
        raise StoreError(f"the store {store} holds another crawl: give each its own prefix and folder")
    return there


def _pull_events(store: ObjectStore, control: ControlLog) -> None:
    events = []
    for name in sorted(_events_of_this_crawl(store, control) - control.ids):
        data = store.read(f"{_EVENTS}/{name}")
        if not data.startswith(HEADERS) or (payload := payload_at(data, len(HEADER))) is None:
            raise StoreError(f"{_EVENTS}/{name} in the store {store} is damaged, or from a newer Seine")
        events.append(Event.unpacked(payload))
    control.merge(sorted(events))
