"""The segment writer: durable appends and sealing."""

import fcntl
import os
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from checkpoint.atomic import sync_folder
from checkpoint.log.bodies import BodyPacker
from checkpoint.log.frames import HEADER, frame, ignore_damage, read_frames, write_synced
from checkpoint.log.records import Record, Visit, pack, unpack
from checkpoint.log.segment import FIRST_OFFSET, Seal, Segment

# Small enough to upload, repair or read into memory in a moment; 50 million pages make some thousands.
_MAX_BODIES_BYTES = 128 << 20
_MAX_LOG_BYTES = 32 << 20

#: A record, which may be packed already, and its body if it has one.
Entry = tuple[Record | bytes, bytes | None]


class SegmentWriter:
    """Appends batches to one new segment.

    The log file is locked while the writer lives. A body is durable before its record is written, so a sound
    record always has its body. A failed append leaves the segment as it was, and may be repeated.
    """

    def __init__(self, segment: Segment, log_path: Path) -> None:
        self.segment = segment
        self.end = FIRST_OFFSET
        self.offsets: list[int] = []  # of the records of the last batch
        self._bodies_end = 0
        self._log_path = log_path
        self._log = self._bodies = -1
        self._packer = BodyPacker()

    @classmethod
    def create(cls, folder: Path, generation: int = 1, instance: int = 0, worker: int = 0) -> "SegmentWriter":
        """A writer of a new segment, whose files appear with the first batch."""
        born_ms = time.time_ns() // 1_000_000
        stem = f"g{generation:04}-{born_ms}-i{instance}-w{worker}-{secrets.token_hex(4)}"
        segment = Segment(generation, stem, 0, instance, worker, folder)
        return cls(segment, segment.log_path)

    @classmethod
    def revise(cls, old: Segment) -> "SegmentWriter":
        """A writer of the next revision of `old`, which readers see only once it is sealed."""
        segment = replace(old, revision=old.revision + 1)
        return cls(segment, segment.log_path.with_suffix(".partial"))

    @property
    def full(self) -> bool:
        return self._bodies_end >= _MAX_BODIES_BYTES or self.end >= _MAX_LOG_BYTES

    def append(self, batch: Sequence[Entry]) -> int:
        """Compress the bodies, and write and sync them and the records. Returns the log's new end."""
        if self._log < 0:
            self._open()
        bodies = [(_visit_of(record), body) for record, body in batch if body is not None]
        packed = self._packer.pack(bodies, self._bodies_end)
        places = iter(packed.places)
        frames = [frame(pack(record, () if body is None else next(places))) for record, body in batch]
        if packed.data:
            write_synced(self._bodies, packed.data, self._bodies_end)
        data = b"".join(frames)
        write_synced(self._log, data, self.end)
        *self.offsets, self.end = accumulate(map(len, frames), initial=self.end)
        self._bodies_end += len(packed.data)
        return self.end

    def seal(self) -> None:
        """Finish the segment. If the disk refuses, `seal_abandoned` can do it later."""
        if self._log < 0:
            return
        try:
            os.ftruncate(self._bodies, self._bodies_end)
            seal = _write_seal(self._log, self.end, self._bodies_end)
            for descriptor in (self._log, self._bodies):
                os.utime(descriptor, (seal.stamp, seal.stamp))
            if self._log_path != self.segment.log_path:
                self._log_path.rename(self.segment.log_path)
                sync_folder(self.segment.folder)
        finally:
            os.close(self._log)
            os.close(self._bodies)
            self._log = self._bodies = -1

    def discard(self) -> None:
        """Give up a revision that is not sealed, and free its room."""
        if self._log >= 0:
            os.close(self._log)
            os.close(self._bodies)
            self._log = self._bodies = -1
        self.segment.bodies_path.unlink(missing_ok=True)
        self._log_path.unlink(missing_ok=True)

    def _open(self) -> None:
        self.segment.folder.mkdir(parents=True, exist_ok=True)
        log = os.open(self._log_path, os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            fcntl.flock(log, fcntl.LOCK_EX)
            os.ftruncate(log, 0)
            write_synced(log, HEADER, 0)
            self.segment.bodies_path.touch()
            sync_folder(self.segment.folder)
            self._bodies = os.open(self.segment.bodies_path, os.O_WRONLY)
        except OSError:
            os.close(log)
            raise
        self._log = log


def _visit_of(record: Record | bytes) -> Visit:
    visit = unpack(record) if isinstance(record, bytes) else record
    assert isinstance(visit, Visit), "only a visit has a body"
    return visit


def _write_seal(log: int, end: int, bodies_bytes: int) -> Seal:
    # A time in the past, and even, as some file systems keep no finer one.
    seal = Seal(bodies_bytes, int(time.time()) // 2 * 2 - 2)
    write_synced(log, seal.framed(), end)
    return seal


def seal_abandoned(segment: Segment) -> bool:
    """Cut the torn tail off a segment whose writer died, and seal it. False means that its writer lives.

    The files' times are left as they are, so that the next repair checks the segment.
    """
    if segment.seal():
        return True
    with segment.log_path.open("r+b") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if segment.seal():
            return True
        ends = [end for _, end, _ in read_frames(segment.log_path, 0, None, ignore_damage)]
        end = max(ends, default=FIRST_OFFSET)
        log.truncate(end)
        if not ends:
            write_synced(log.fileno(), HEADER, 0)
        segment.bodies_path.touch()
        _write_seal(log.fileno(), end, segment.bodies_path.stat().st_size)
    return True
