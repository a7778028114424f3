"""Checksummed frames under a versioned header: the container of segments and of the control log."""

import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zlib_ng.zlib_ng import crc32

from checkpoint.errors import CheckpointError

VERSION = 2

# 0xFF never occurs in UTF-8, so no text from a page can pass for a frame.
_MARK = b"\xff\xfeSN"
_FRAME_HEAD = struct.Struct("<4sII")  # mark, payload length, CRC-32 of the payload
_SIGNATURE = b"seine-log "


@dataclass(frozen=True)
class Damage:
    """One unreadable stretch of a file."""

    path: Path
    offset: int
    url: str = ""  # known when only the body is damaged

    def __str__(self) -> str:
        return f"{self.path.name} is damaged at byte {self.offset}" + (f" ({self.url})" if self.url else "")


OnDamage = Callable[[Damage], None]


def ignore_damage(damage: Damage) -> None:
    """For readers that leave reporting to `seine verify`."""


def frame(payload: bytes) -> bytes:
    return _FRAME_HEAD.pack(_MARK, len(payload), crc32(payload)) + payload


#: Of every format that can be read. They have one length.
HEADERS = tuple(frame(_SIGNATURE + b"%04d" % version) for version in range(1, VERSION + 1))
HEADER = HEADERS[-1]


def payload_at(data: bytes, offset: int) -> bytes | None:
    """The payload of the frame at `offset`, if a whole and sound one is there."""
    start = offset + _FRAME_HEAD.size
    if start > len(data):
        return None
    mark, length, checksum = _FRAME_HEAD.unpack_from(data, offset)
    if mark != _MARK or not 0 < length <= len(data) - start:
        return None
    payload = data[start : start + length]
    return payload if crc32(payload) == checksum else None


def check_version(path: Path) -> bool:
    """Refuse a file from a later release. False means that its header is damaged, which costs no record."""
    with path.open("rb") as file:
        payload = payload_at(file.read(len(HEADER)), 0)
    if payload is None or not payload.startswith(_SIGNATURE):
        return False
    if (version := int(payload.removeprefix(_SIGNATURE))) > VERSION:
        raise CheckpointError(
            f"{path} has format {version}, from a newer Seine; this one reads up to {VERSION}"
        )
    return True


def read_frame(path: Path, offset: int) -> bytes:
    """The payload of a frame that is known to be sound."""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(_FRAME_HEAD.unpack(file.read(_FRAME_HEAD.size))[1])


def read_frames(
    path: Path, start: int, stop: int | None, on_damage: OnDamage
) -> Iterator[tuple[int, int, bytes]]:
    """Yield (offset, end, payload) for each sound frame from `start` on.

    `stop` is where the frames are known to end. Without it the file may have a torn or growing tail, so
    unreadable bytes count as damage only when a sound frame follows them.
    """
    sound_header = check_version(path)
    start = max(start, len(HEADER))
    with path.open("rb") as file:
        file.seek(start)
        data = file.read(-1 if stop is None else max(0, stop - start))
    if data and not sound_header and start == len(HEADER):
        on_damage(Damage(path, 0))
    offset = sound_until = 0
    while 0 <= offset < len(data):
        payload = payload_at(data, offset)
        if payload is None:
            offset = data.find(_MARK, offset + 1)
            continue
        if offset > sound_until:
            on_damage(Damage(path, start + sound_until))
        sound_until = offset + _FRAME_HEAD.size + len(payload)
        yield start + offset, start + sound_until, payload
        offset = sound_until
    if stop is not None and sound_until < len(data):
        on_damage(Damage(path, start + sound_until))


def write_synced(descriptor: int, data: bytes, offset: int) -> None:
    """Make `data` durable at `offset`, or raise and leave none of it behind."""
    try:
        view = memoryview(data)
        while view:
            view = view[os.pwrite(descriptor, view, offset + len(data) - len(view)) :]
        os.fsync(descriptor)
    except OSError:
        os.ftruncate(descriptor, offset)
        raise
