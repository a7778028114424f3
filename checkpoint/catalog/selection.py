"""A selection of one segment's pages, and the reader of their bodies."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from checkpoint.catalog.place import page_of
from checkpoint.log.bodies import BodyReader
from checkpoint.log.frames import Damage, OnDamage, ignore_damage, payload_at
from checkpoint.log.labels import PageLabels
from checkpoint.log.records import Page, Visit, unpack
from checkpoint.log.segment import Segment

_FIRST_READ_BYTES = 8192


@dataclass(frozen=True)
class SegmentSelection:
    """Some pages of one segment, in the order of the file."""

    segment: Segment
    offsets: NDArray[np.int64]
    fingerprints: NDArray[np.int64]
    digests: NDArray[np.int64]  # the first 8 bytes of each digest
    label_keys: NDArray[np.int64]
    labels: Mapping[int, PageLabels]  # by key

    @property
    def versions(self) -> NDArray[np.int64]:
        """A key for each page, which changes with its body or its labels."""
        return self.fingerprints ^ self.digests ^ self.label_keys

    @property
    def is_private(self) -> bool:
        """Whether any of the pages was fetched with a login."""
        return any(labels.private for labels in self.labels.values())

    def __len__(self) -> int:
        return len(self.offsets)

    def take(self, which: Any) -> "SegmentSelection":
        """The pages picked by a slice, a mask or an array of indices."""
        columns = self.offsets[which], self.fingerprints[which], self.digests[which], self.label_keys[which]
        return SegmentSelection(self.segment, *columns, labels_among(self.labels, self.label_keys[which]))


def labels_among(labels: Mapping[int, PageLabels], keys: NDArray[np.int64]) -> dict[int, PageLabels]:
    return {key: labels[key] for key in set(keys.tolist())}


def _payload_at(log: BinaryIO, offset: int) -> bytes | None:
    """That of a sound frame. Most fit the first read, and none is read past the end of the file."""
    size = _FIRST_READ_BYTES
    while True:
        data = os.pread(log.fileno(), size, offset)
        if (payload := payload_at(data, 0)) or len(data) < size:
            return payload
        size *= 8


def read_pages(selection: SegmentSelection, on_damage: OnDamage = ignore_damage) -> Iterator[Page]:
    """A damaged page is reported and left out, and the next crawl fetches it again."""
    segment = selection.segment
    with segment.log_path.open("rb") as log, segment.open_bodies() as file:
        bodies = BodyReader(file)
        for offset, key in zip(selection.offsets.tolist(), selection.label_keys.tolist(), strict=True):
            payload = _payload_at(log, offset)
            visit = unpack(payload) if payload else None
            if not isinstance(visit, Visit):
                damage = Damage(segment.log_path, offset)
            elif (page := page_of(visit, bodies, selection.labels[key])) is None:
                damage = Damage(segment.bodies_path, visit.body_at[0], visit.url)
            else:
                yield page
                continue
            segment.mark_suspect()
            on_damage(damage)
