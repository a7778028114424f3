"""The bodies file, in which a host's pages are compressed together as *runs*.

Pages of one site share their template, so a run takes little over half the disk and two thirds of the time.
Reading one page costs its run, and so does one damaged byte.
"""

from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import zstandard
from zlib_ng.zlib_ng import crc32

from checkpoint.log.records import Visit
from parser import host_of

MAX_RUN_PAGES = 32
MAX_RUN_BYTES = 1 << 20  # before compression; a larger page is a run by itself

# Level 1, able to find a match anywhere in a run. Level 3 takes a sixth longer for a twentieth less disk.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(1, window_log=20, hash_log=17, min_match=6)
_MAX_KEPT_BYTES = 32 << 20  # of runs that are partly read: all those of a worker's largest batch


class PackedBodies(NamedTuple):
    data: bytes
    places: list[tuple[int, ...]]  # each body's `body_at`


def _runs(bodies: Sequence[tuple[Visit, bytes]]) -> list[list[int]]:
    """The bodies' numbers, by run. Runs are in the order of their first pages, so a scan never seeks back."""
    runs: list[list[int]] = []
    latest: dict[str, tuple[list[int], int]] = {}  # each host's last run, and its size
    for number, (visit, body) in enumerate(bodies):
        if visit.coding:
            runs.append([number])
            continue
        run, size = latest.get(host := host_of(visit.url), ([], 0))
        if not 0 < len(run) < MAX_RUN_PAGES or size + len(body) > MAX_RUN_BYTES:
            runs.append(run := [])
            size = 0
        run.append(number)
        latest[host] = run, size + len(body)
    return runs


class BodyPacker:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._compress = zstandard.ZstdCompressor(compression_params=_PARAMETERS).compress

    def pack(self, bodies: Sequence[tuple[Visit, bytes]], offset: int) -> PackedBodies:
        """What goes at `offset` of the file. A body whose visit has a `coding` is compressed already."""
        pieces, places = [], list[tuple[int, ...]]([()] * len(bodies))
        for run in _runs(bodies):
            joined = b"".join([bodies[number][1] for number in run])
            pieces.append(packed := joined if bodies[run[0]][0].coding else self._compress(joined))
            stored, start = (offset, len(packed), crc32(packed)), 0
            for number in run:
                end = start + len(bodies[number][1])
                places[number] = (*stored, start, end, len(joined)) if len(run) > 1 else stored
                start = end
            offset += len(packed)
        return PackedBodies(b"".join(pieces), places)


def stored_size(visit: Visit) -> int:
    """The bytes of the file that a visit's body takes, or its share of a run's."""
    match visit.body_at:
        case (_, length, _, start, end, run_size):
            return length * (end - start) // max(run_size, 1)
        case (_, length, _):
            return length
    return 0


class BodyReader:
    """Reads the bodies of visits. If they come in the order of the log, each run is unpacked once."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._decompress = file, zstandard.ZstdDecompressor().decompress
        self._sound: set[int] = set()  # offsets
        self._runs: dict[int, bytes] = {}  # by offset, the least recently read first
        self._kept_bytes = 0

    def is_sound(self, visit: Visit) -> bool:
        """Whether `read` would give the body. It unpacks nothing."""
        return visit.body_at[0] in self._sound or self._stored(visit) is not None

    def read(self, visit: Visit) -> bytes | None:
        """The body as the writer was given it, or None if it is damaged."""
        offset, _, _, *in_run = visit.body_at
        if (run := self._runs.pop(offset, None)) is not None:
            self._kept_bytes -= len(run)
        elif (stored := self._stored(visit)) is None or visit.coding:
            return stored
        else:
            run = self._decompress(stored)
        if not in_run:
            return run
        start, end, _ = in_run
        if end < len(run):
            self._keep(offset, run)
        return run[start:end]

    def _stored(self, visit: Visit) -> bytes | None:
        offset, length, checksum = visit.body_at[:3]
        self._file.seek(offset)
        if len(stored := self._file.read(length)) != length or crc32(stored) != checksum:
            return None
        self._sound.add(offset)
        return stored

    def _keep(self, offset: int, run: bytes) -> None:
        self._runs[offset] = run
        self._kept_bytes += len(run)
        while self._kept_bytes > _MAX_KEPT_BYTES:
            self._kept_bytes -= len(self._runs.pop(next(iter(self._runs))))
