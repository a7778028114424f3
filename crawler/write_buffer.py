"""The write buffer: records are batched for a group commit, by size and by deadline."""

import asyncio
from typing import NamedTuple

from checkpoint import Record, ShapeVerdict, Visit
from crawler.clock import Clock
from crawler.policy.crawl_state import ScopeExtension

SYNC_EVERY_S = 0.25

# A batch goes when it reaches one of these. At twice as much, no new request starts until it has gone.
_BATCH_RECORDS = 128
_BATCH_BYTES = 16 << 20  # before compression
_BATCH_LINKS = 20_000


class LogBatch(NamedTuple):
    records: list[tuple[Record, bytes | None]]  # each with its body, if it has one
    scope_extensions: list[ScopeExtension]

    @property
    def revokes(self) -> bool:
        """Whether it ends a shape's suspension."""
        return any(type(record) is ShapeVerdict and record.revokes for record, _ in self.records)


class WriteBuffer:
    def __init__(self, clock: Clock) -> None:
        self._now = clock.now
        self.records: list[tuple[Record, bytes | None]] = []
        self.scope_extensions: list[ScopeExtension] = []
        self.fullness = 0.0  # in batches
        self._deadline = self._now()
        self._moved = asyncio.Event()

    def add(self, record: Record, body: bytes | None = None) -> None:
        self.records.append((record, body))
        links = 0
        if isinstance(record, Visit):
            links = len(record.links) + len(record.cuts) + len(record.assets) + len(record.checks)
        self.fullness += max(1 / _BATCH_RECORDS, len(body or b"") / _BATCH_BYTES, links / _BATCH_LINKS)
        if self.fullness >= 1:
            self.send_within(0)

    def send_within(self, seconds: float) -> None:
        if (deadline := self._now() + seconds) < self._deadline:
            self._deadline = deadline
            self._moved.set()

    async def due(self) -> None:
        while (wait_s := self._deadline - self._now()) > 0.001:
            self._moved.clear()
            timer = asyncio.get_running_loop().call_later(wait_s, self._moved.set)
            await self._moved.wait()
            timer.cancel()

    def take(self) -> LogBatch:
        taken = LogBatch(self.records, self.scope_extensions)
        self.records, self.scope_extensions, self.fullness = [], [], 0.0
        self._deadline = self._now() + SYNC_EVERY_S
        return taken
