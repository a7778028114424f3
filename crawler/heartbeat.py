"""A worker's heartbeat: a small memory-mapped file that the driver watches, and that outlives a crash."""

import asyncio
import fcntl
import mmap
import os
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from crawler.status import Wait, WaitReason

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_BEAT_EVERY_S = 1.0  # while a thread blocks
_CRASHES = struct.Struct("<64q")  # the pages that were being parsed when a worker died, newest first
_WAITING = struct.Struct("1023sB")  # a `Wait`: its text, and its reason's place in _REASONS
_REASONS = [None, *WaitReason]
_PARSING_AT = 8  # after the monotonic time of the last beat: the fingerprint of the page being parsed, or 0
_CRASHES_AT = 16
_WAITING_AT = _CRASHES_AT + _CRASHES.size
_SIZE = _WAITING_AT + _WAITING.size

#: One death may be a kill that happened to fall on the page; this many on one page are its doing.
_MAX_CRASHES = 3


class Heartbeat:
    """A write takes no system call and no new disk space, so it can be made per page and on a full disk."""

    def __init__(self, run: Path, worker: int) -> None:
        self._descriptor = os.open(run / f"worker-{worker}.slot", os.O_RDWR | os.O_CREAT, 0o666)
        if os.fstat(self._descriptor).st_size < _SIZE:
            os.pwrite(self._descriptor, bytes(_SIZE), 0)
        self._map = mmap.mmap(self._descriptor, _SIZE)
        # A view stores a number in one step. `pack_into` zeroes it first, which the driver would see.
        self._time = memoryview(self._map)[:_PARSING_AT].cast("d")
        self._parsing = memoryview(self._map)[_PARSING_AT:_CRASHES_AT].cast("q")
        self.used_before = False
        self.poisoned: frozenset[int] = frozenset()

    def occupy(self) -> None:
        """Wait until the last worker of this number is dead, and learn what it died of."""
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        crashes = _CRASHES.unpack_from(self._map, _CRASHES_AT)
        if parsing := self._parsing[0]:
            crashes = (parsing, *crashes[:-1])
            _CRASHES.pack_into(self._map, _CRASHES_AT, *crashes)
        self.poisoned = frozenset(page for page in crashes if page and crashes.count(page) >= _MAX_CRASHES)
        self.used_before = self.last_beat != 0
        self.beat()

    def beat(self, parsing: int = 0) -> None:
        self._time[0], self._parsing[0] = time.monotonic(), parsing

    async def during(self, blocking: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Run in a thread what may rightly take long. The event loop beats meanwhile, unless it hangs."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def beat_again() -> None:
            nonlocal timer
            self.beat()
            timer = loop.call_later(_BEAT_EVERY_S, beat_again)

        self.beat()
        timer = loop.call_later(_BEAT_EVERY_S, beat_again)
        try:
            return await loop.run_in_executor(None, blocking, *arguments)
        finally:
            timer.cancel()

    @property
    def last_beat(self) -> float:
        return self._time[0]

    @property
    def wait(self) -> Wait:
        text, reason = _WAITING.unpack_from(self._map, _WAITING_AT)
        return Wait(_REASONS[reason], text.rstrip(b"\0").decode(errors="replace"))

    @wait.setter
    def wait(self, wait: Wait) -> None:
        text = wait.text.encode(errors="replace")
        _WAITING.pack_into(self._map, _WAITING_AT, text, _REASONS.index(wait.reason))
