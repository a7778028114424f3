"""The segment reader.

A segment is two files. NAME.log holds the records and NAME.bodies the compressed pages, so replay, `why` and
the catalogue read a few percent of the bytes, and bodies can move to object storage while records stay.
NAME.stored then says where they went.
"""

import os
import re
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from checkpoint.log.bodies import BodyReader
from checkpoint.log.frames import (
    HEADER,
    Damage,
    OnDamage,
    frame,
    ignore_damage,
    payload_at,
    read_frame,
    read_frames,
)
from checkpoint.log.records import Record, Visit, unpack
from checkpoint.remote.pointer import RemotePointer

_NAME = re.compile(r"(g(\d+)-\d+-i(\d+)-w(\d+)-[0-9a-f]+)-r(\d+)")
_SEAL = struct.Struct("<4sQQ")
_SEAL_TAG = b"\xc1end"  # 0xC1 is no record's tag


class Seal(NamedTuple):
    """The last frame of a finished segment."""

    bodies_bytes: int
    stamp: int  # the modification time that both files were given; any later write shows against it

    def framed(self) -> bytes:
        return frame(_SEAL.pack(_SEAL_TAG, *self))


_SEAL_BYTES = len(Seal(0, 0).framed())


@dataclass(frozen=True, order=True)
class Segment:
    """One worker's records from one generation. Segments sort by generation, then by age."""

    generation: int
    stem: str  # unique across machines
    revision: int  # a rewrite (repair, compaction) keeps the stem and counts this up
    instance: int
    worker: int
    folder: Path

    @classmethod
    def named(cls, name: str, folder: Path) -> "Segment | None":
        if found := _NAME.fullmatch(name):
            return cls(int(found[2]), found[1], int(found[5]), int(found[3]), int(found[4]), folder)
        return None

    @property
    def name(self) -> str:
        return f"{self.stem}-r{self.revision}"

    @property
    def log_path(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def bodies_path(self) -> Path:
        return self.folder / f"{self.name}.bodies"

    @property
    def pointer_path(self) -> Path:
        return self.folder / f"{self.name}.stored"

    def moved_to(self) -> RemotePointer | None:
        """Where the bodies are, if they have left this disk and no whole copy was put back."""
        pointer = RemotePointer.read(self.pointer_path)
        with suppress(FileNotFoundError):
            if pointer and self.bodies_path.stat().st_size == pointer.bodies_bytes:
                return None
        return pointer

    def seal(self) -> Seal | None:
        with self.log_path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _SEAL_BYTES))
            payload = payload_at(file.read(), 0)
        if payload is None or not payload.startswith(_SEAL_TAG):
            return None
        return Seal(*_SEAL.unpack(payload)[1:])

    def sealed_end(self) -> int | None:
        """Where the records of a sealed segment end."""
        return self.log_path.stat().st_size - _SEAL_BYTES if self.seal() else None

    def records(
        self, start: int = 0, on_damage: OnDamage = ignore_damage
    ) -> Iterator[tuple[int, int, Record]]:
        """Yield (offset, end, record) for those of known types, also while a worker appends."""
        for offset, end, payload in self.frames(start, on_damage):
            if record := unpack(payload):
                yield offset, end, record

    def frames(self, start: int, on_damage: OnDamage) -> Iterator[tuple[int, int, bytes]]:
        """`records`, still packed and of any type."""
        return read_frames(self.log_path, start, self.sealed_end(), on_damage)

    def visits(self, on_damage: OnDamage = ignore_damage) -> Iterator[Visit]:
        return (record for _, _, record in self.records(0, on_damage) if isinstance(record, Visit))

    def visit_at(self, offset: int) -> Visit:
        """The visit that `records` gave at this offset."""
        visit = unpack(read_frame(self.log_path, offset))
        assert isinstance(visit, Visit)
        return visit

    def open_bodies(self) -> BinaryIO:
        """The bodies file. One that is lost reads as empty, so each of its pages shows as damaged.

        Bodies that a store cannot give raise `StoreError`: nothing says that they are lost.
        """
        if pointer := self.moved_to():
            return pointer.open_bodies()
        try:
            return self.bodies_path.open("rb")
        except FileNotFoundError:
            if pointer := self.moved_to():  # they moved just now
                return pointer.open_bodies()
            if not self.log_path.exists():
                raise
            return open(os.devnull, "rb")

    def sound_records(
        self, on_damage: OnDamage, with_bodies: bool = False
    ) -> Iterator[tuple[int, bytes, Record | None, bytes | None]]:
        """(offset, payload, record, body) for all that can be read whole, of unknown types too."""
        with self.open_bodies() as file:
            bodies = BodyReader(file)
            for offset, _, payload in read_frames(self.log_path, 0, self.sealed_end(), on_damage):
                if payload.startswith(_SEAL_TAG):
                    continue
                record = unpack(payload)
                body = None
                if isinstance(record, Visit) and record.body_at:
                    if with_bodies:
                        body = bodies.read(record)
                        is_sound = body is not None
                    else:
                        is_sound = bodies.is_sound(record)
                    if not is_sound:
                        on_damage(Damage(self.bodies_path, record.body_at[0], record.url))
                        continue
                yield offset, payload, record, body

    def damage(self) -> list[Damage]:
        """Found by reading every byte."""
        found: list[Damage] = []
        deque(self.sound_records(found.append), maxlen=0)
        return found

    def looks_untouched(self) -> bool:
        """Whether a sealed segment still has the sizes and times that it was sealed with."""
        seal = self.seal()
        if seal is None or self.log_path.stat().st_mtime != seal.stamp:
            return False
        try:
            bodies = self.bodies_path.stat()
        except FileNotFoundError:
            return self.pointer_path.exists()
        return (bodies.st_size, bodies.st_mtime) == seal

    def mark_sound(self) -> None:
        """Give a sealed segment that was checked the times that it was sealed with."""
        if seal := self.seal():
            for path in filter(Path.exists, (self.log_path, self.bodies_path)):
                os.utime(path, (seal.stamp, seal.stamp))

    def mark_suspect(self) -> None:
        """Have the next crawl check and repair this segment. A read-only copy has no next crawl."""
        with suppress(OSError):
            os.utime(self.log_path)

    def delete(self) -> None:
        """Remove the segment from the disk and from its store. The log goes first, and readers with it."""
        pointer = RemotePointer.read(self.pointer_path)
        self.log_path.unlink(missing_ok=True)
        self.bodies_path.unlink(missing_ok=True)
        if pointer:
            pointer.delete_with_objects()


#: Where the first record of a segment lies.
FIRST_OFFSET = len(HEADER)


def all_revisions(folder: Path) -> list[Segment]:
    named = (Segment.named(path.stem, folder) for path in folder.glob("*.log"))
    return sorted(segment for segment in named if segment)


def segments_in(folders: Iterable[Path]) -> list[Segment]:
    """The segments of some `pages` folders, oldest first. Of copies or revisions, the fullest counts."""
    found = [segment for folder in folders for segment in all_revisions(folder)]
    newest: dict[str, Segment] = {}
    for segment in found:
        rival = newest.setdefault(segment.stem, segment)
        if rival is not segment and _fullness(segment) > _fullness(rival):
            newest[segment.stem] = segment
    return sorted(newest.values())


def _fullness(segment: Segment) -> tuple[int, int]:
    return segment.revision, segment.log_path.stat().st_size


def visits_in(folders: Iterable[Path], on_damage: OnDamage = ignore_damage) -> Iterator[Visit]:
    """Every visit of every generation, oldest segment first."""
    for segment in segments_in(folders):
        yield from segment.visits(on_damage)
