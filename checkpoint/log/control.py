"""The control log: everything about a crawl that is not a visit, such as seeds, blocks and the roster.

Events form a set that only grows. Every instance copies the events that it learns of into its own log, so any
one folder can restore them all. They apply in order of time, whatever order they arrived in.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from checkpoint.atomic import sync_folder
from checkpoint.log.frames import HEADER, OnDamage, frame, ignore_damage, read_frames, write_synced
from parser import host_of, port_of


class EventKind(StrEnum):
    SEEDS = "seeds"  # urls, guessed (those typed without a scheme), trusted (false if sent over HTTP)
    UNSEED = "unseed"  # urls, targets (of seeds' redirects, which no longer widen the scope)
    WIDEN = "widen"  # moves: pairs of a seed's fingerprint and the URL that it redirected to
    NARROW = "narrow"  # moves: the same pairs, for redirects that have ended
    SETTINGS = "settings"  # instance, declared (its rules), changed (which of them count from now on)
    JOINED = "joined"  # instance, count
    RETIRED = "retired"  # instance
    BLOCK = "block"  # site
    UNBLOCK = "unblock"  # site
    RETRY = "retry"  # sites: their robots.txt is read again, and the URLs that gave no page are asked for
    PAUSE = "pause"
    RESUME = "resume"
    GENERATION = "generation"  # number, and for a partial refresh its `RefreshSelection`
    CONTINUE = "continue"  # generation: after its named sites, it takes up what the others have left undone
    FINISHED = "finished"  # number, instance, good and failed (sites), retries (now done), left, drained
    VERDICT = "verdict"  # segments (their stems), holds, lapsed and confirmed (sites): see `catalog/holds.py`
    CLEAR = "clear"  # generation, sites: these need not wait for its verdict
    ACCEPT = "accept"  # site, since (of its hold)
    ERASED = "erased"  # sites: blocked ones whose URLs compaction dropped, each with its last removal
    REBUILD = "rebuild"  # reason: Redis holds marks that the logs no longer back
    PRIVATE = "private"  # the visits from format 1, which do not say, count as made with a login


_KINDS = {kind.value: kind for kind in EventKind}


class Event(NamedTuple):
    time: float
    id: str
    kind: EventKind | str  # a plain string is from a later release: it is passed on, and does nothing
    data: dict[str, Any]

    def packed(self) -> bytes:
        packed: bytes = msgpack.packb(self)
        return packed

    @classmethod
    def unpacked(cls, payload: bytes) -> "Event":
        moment, event_id, kind, data = msgpack.unpackb(payload, strict_map_key=False)
        return cls(moment, event_id, _KINDS.get(kind, kind), data)


class ControlLog:
    """The events of one `pages` folder. Any number of processes may read and append at once."""

    def __init__(self, folder: Path, on_damage: OnDamage = ignore_damage) -> None:
        self.path = folder / "control.events"
        self.events: list[Event] = []  # in order of arrival
        self.ids: set[str] = set()
        self._end = len(HEADER)
        self._on_damage = on_damage
        self.refresh()

    def refresh(self) -> None:
        """Read what other processes have appended."""
        if not self.path.exists() or self.path.stat().st_size <= self._end:
            return
        for _, end, payload in read_frames(self.path, self._end, None, self._on_damage):
            event = Event.unpacked(payload)
            self._end = end
            self.events.append(event)
            self.ids.add(event.id)

    def has(self, kind: EventKind) -> bool:
        return any(event.kind is kind for event in self.events)

    def record(self, kind: EventKind, **data: Any) -> None:
        """Append a new event. It sorts after every known one, even if this machine's clock is behind."""
        self.refresh()
        moment = max([time.time(), *(event.time + 0.001 for event in self.events[-100:])])
        self.merge([Event(moment, secrets.token_hex(8), kind, data)])

    def merge(self, events: Iterable[Event]) -> None:
        """Durably append those of `events` that are new here."""
        fresh = {event.id: event for event in events if event.id not in self.ids}
        if not fresh:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab"), self.path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.refresh()
            # Also over an older one, whose release must now refuse the folder. The append syncs it.
            os.pwrite(file.fileno(), HEADER, 0)
            if not self.events:
                sync_folder(self.path.parent)
            os.ftruncate(file.fileno(), self._end)  # a torn tail
            frames = [frame(event.packed()) for event in fresh.values() if event.id not in self.ids]
            write_synced(file.fileno(), b"".join(frames), self._end)
        self.refresh()


def blocked_since(events: Iterable[Event]) -> dict[str, float]:
    """The sites that are blocked now, each with the time from which it has been."""
    since: dict[str, float] = {}
    for event in sorted(each for each in events if each.kind in (EventKind.BLOCK, EventKind.UNBLOCK)):
        if event.kind is EventKind.BLOCK:
            since.setdefault(event.data["site"], event.time)
        else:
            since.pop(event.data["site"], None)
    return since


class Blocklist(NamedTuple):
    """Blocked sites. A name covers its subdomains, and every port unless it names one."""

    sites: frozenset[str] = frozenset()

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Blocklist":
        return cls(frozenset(blocked_since(events)))

    def covers_host(self, host: str) -> bool:
        if not self.sites:
            return False
        port = f":{port_of(host)}"
        while host:
            if host in self.sites or host.removesuffix(port) in self.sites:
                return True
            host = host.partition(".")[2]
        return False

    def covers_url(self, url: str) -> bool:
        return bool(self.sites) and self.covers_host(host_of(url))


def blocklist_of(folders: Iterable[Path]) -> Blocklist:
    return Blocklist.of(event for folder in folders for event in ControlLog(folder).events)
