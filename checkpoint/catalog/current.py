"""The catalogue: each URL's current page, over any number of instances' logs.

The newest conclusive visit of a URL decides. If that found the page unchanged, the page is the newest stored
one with the same digest. Choosing takes 51 bytes of memory a visit, and reads no bodies.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from checkpoint.catalog.redirects import VisitKeys, arriving
from checkpoint.catalog.selection import SegmentSelection, labels_among, read_pages
from checkpoint.log.control import Blocklist, ControlLog, EventKind
from checkpoint.log.frames import OnDamage, ignore_damage
from checkpoint.log.identity import fingerprint
from checkpoint.log.labels import UNLABELLED, PageLabels, robots_tags_in
from checkpoint.log.outcome import CONCLUSIVE, Outcome
from checkpoint.log.records import Page, Visit
from checkpoint.log.segment import Segment, segments_in

# A move decides once it arrives; a temporary redirect never does, but a move may arrive through one.
MOVED, TEMPORARY_REDIRECT, NO_PAGE, STORED, UNCHANGED = range(5)
_STATES = dict.fromkeys(CONCLUSIVE, NO_PAGE) | {
    Outcome.MOVED: MOVED,
    Outcome.REDIRECT: TEMPORARY_REDIRECT,
    Outcome.PAGE: STORED,
    Outcome.UNCHANGED: UNCHANGED,
}
_ROW = np.dtype(
    [
        ("fingerprint", "i8"),
        ("digest", "i8"),  # of a redirect: the fingerprint of its target
        ("time", "f8"),
        ("offset", "i8"),
        ("generation", "i4"),
        ("segment", "i4"),
        ("state", "i1"),
        ("login_form", "?"),
        ("is_304", "?"),
        ("labels", "i8"),  # their key
    ]
)
Rows = NDArray[np.void]
# In place of a target's fingerprint. A blocked site has no rows to arrive at, so the redirect counts at once.
_BLOCKED_TARGET = 0


class Catalog:
    """Works out the current pages. One that is kept reads only what was appended since its last call."""

    def __init__(self, folders: Sequence[Path], on_damage: OnDamage = ignore_damage) -> None:
        self._folders = folders
        self._on_damage = on_damage
        self._blocked = Blocklist()
        self._private_folders: set[Path] = set()  # by a PRIVATE event
        self._labels = {0: UNLABELLED}
        self._read: dict[Segment, tuple[int, Rows]] = {}
        self.temporary_redirects = np.empty(0, _ROW)  # those that arrive, as of the last call
        self.redirects = np.empty(0, _ROW)  # of both kinds, whether they arrive or not

    def conclusive(self) -> tuple[list[Segment], Rows]:
        """A row for each conclusive visit outside blocked sites, sorted by URL and then from old to new."""
        controls = {folder: ControlLog(folder) for folder in self._folders}
        blocked = Blocklist.of(event for control in controls.values() for event in control.events)
        private = {folder for folder, control in controls.items() if control.has(EventKind.PRIVATE)}
        if (blocked, private) != (self._blocked, self._private_folders):
            self._blocked, self._private_folders, self._read = blocked, private, {}
        segments = segments_in(self._folders)
        self._read = {segment: self._read_on(segment) for segment in segments}
        for number, (_, rows) in enumerate(self._read.values()):
            rows["segment"] = number
        rows = np.concatenate([np.empty(0, _ROW), *(rows for _, rows in self._read.values())])
        self.redirects = rows[rows["state"] <= TEMPORARY_REDIRECT]
        rows = _without_unresolved(rows)
        self.temporary_redirects = rows[rows["state"] == TEMPORARY_REDIRECT]
        rows = rows[rows["state"] != TEMPORARY_REDIRECT] if len(self.temporary_redirects) else rows
        return segments, rows[np.lexsort((rows["time"], rows["generation"], rows["fingerprint"]))]

    def locate_pages(self) -> list[SegmentSelection]:
        return self.pages_among(*self.conclusive())

    def pages_among(self, segments: Sequence[Segment], rows: Rows) -> list[SegmentSelection]:
        """The current pages in what `conclusive` gave, with the labels of their newest visits."""
        current, newest = current_rows(rows), np.flatnonzero(last_of_each(rows["fingerprint"]))
        pages, deciding = rows[current], newest[newest.searchsorted(current)]
        keys = pages["labels"]
        for place in np.flatnonzero(keys != rows["labels"][deciding]).tolist():
            later = rows[deciding[place]]
            labels = self._labels[keys[place]].confirmed_by(self._labels[later["labels"]], later["is_304"])
            keys[place] = self._key_of(labels)
        return self.group_by_segment(segments, pages)

    def group_by_segment(self, segments: Sequence[Segment], rows: Rows) -> list[SegmentSelection]:
        rows = rows[np.lexsort((rows["offset"], rows["segment"]))]
        groups = np.split(rows, np.flatnonzero(np.diff(rows["segment"])) + 1)
        return [
            SegmentSelection(
                segments[group["segment"][0]],
                group["offset"].copy(),
                group["fingerprint"].copy(),
                group["digest"].copy(),
                group["labels"].copy(),
                labels_among(self._labels, group["labels"]),
            )
            for group in groups
            if len(group)
        ]

    def _key_of(self, labels: PageLabels) -> int:
        self._labels[key := labels.key] = labels
        return key

    def _read_on(self, segment: Segment) -> tuple[int, Rows]:
        end, known = self._read.get(segment, (0, np.empty(0, _ROW)))
        rows, private_if_unsaid = [], segment.folder in self._private_folders
        for offset, record_end, visit in segment.records(end, self._on_damage):
            end = record_end
            if isinstance(visit, Visit) and (state := _STATES.get(visit.outcome)) is not None:
                if self._blocked.covers_url(visit.url):
                    continue
                digest = int.from_bytes(visit.digest[:8], "little", signed=True)
                if state == MOVED and visit.cuts:
                    state = NO_PAGE  # it has moved out of the crawl
                elif state <= TEMPORARY_REDIRECT:
                    is_blocked = self._blocked.covers_url(visit.location)
                    digest = _BLOCKED_TARGET if is_blocked else fingerprint(visit.location)
                place = offset, segment.generation, 0
                private = private_if_unsaid if visit.private is None else visit.private
                labels = private, robots_tags_in(visit.headers), visit.content_signals
                key = self._key_of(PageLabels(*labels)) if any(labels) else 0
                flags = visit.login_form, visit.status == 304
                rows.append((visit.fingerprint, digest, visit.time, *place, state, *flags, key))
        return end, np.concatenate([known, np.array(rows, _ROW)]) if rows else known


def _without_unresolved(rows: Rows) -> Rows:
    """Drop the redirects that end in a loop, at a login form, or at a URL that has not answered."""
    redirects = rows["state"] <= TEMPORARY_REDIRECT
    if not redirects.any():
        return rows
    places = VisitKeys(rows["fingerprint"], rows["generation"])
    keep: NDArray[np.bool_] = ~redirects | (rows["digest"] == _BLOCKED_TARGET)
    ends = places.take(keep & ~rows["login_form"])
    keep[redirects] |= arriving(places.take(redirects), rows["digest"][redirects], ends)
    return rows[keep]


def last_of_each(fingerprints: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Marks the last of each run of equal values."""
    return np.append(fingerprints[1:] != fingerprints[:-1], True)[: len(fingerprints)]


def current_rows(rows: Rows) -> NDArray[np.intp]:
    """The indices of the rows, sorted as `Catalog.conclusive` gives them, that hold current pages."""
    is_last = last_of_each(rows["fingerprint"])
    deciding = np.flatnonzero(is_last)[np.cumsum(is_last) - is_last]
    fits = (rows["state"] == STORED) & (rows["state"][deciding] >= STORED)
    candidates = np.flatnonzero(fits & (rows["digest"] == rows["digest"][deciding]))
    return candidates[last_of_each(rows["fingerprint"][candidates])]


def locate_pages(folders: Sequence[Path], on_damage: OnDamage = ignore_damage) -> list[SegmentSelection]:
    """The current page of every URL in some `pages` folders, less blocked sites. Safe while a crawl runs."""
    return Catalog(folders, on_damage).locate_pages()


def holds(sorted_values: NDArray[np.int64], value: int) -> bool:
    index = int(sorted_values.searchsorted(value))
    return index < len(sorted_values) and bool(sorted_values[index] == value)


def current_pages(folders: Sequence[Path], on_damage: OnDamage = ignore_damage) -> Iterator[Page]:
    """Each current page once."""
    for selection in locate_pages(folders, on_damage):
        yield from read_pages(selection, on_damage)
