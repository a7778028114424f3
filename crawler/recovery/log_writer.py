"""A worker's log writer, which rolls over to a new segment when one is full."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from checkpoint import EventKind, SegmentWriter
from checkpoint.log.frames import write_synced
from crawler.recovery.join import WorkerContext
from crawler.recovery.log_share import span_name
from crawler.recovery.segment_summary import SummaryBuilder, SummaryStore, rules_stamp
from crawler.write_buffer import LogBatch
from frontier import Span

_ROOM_BYTES = 1 << 20


class RollingLogWriter:
    """Appends batches to one segment after another."""

    def __init__(self, context: WorkerContext, generation: int) -> None:
        """Make it before the first of its visits is judged."""
        self._context, self._generation = context, generation
        self._rules, self._summary = rules_stamp(context.sync.state), SummaryBuilder()
        self._writer: SegmentWriter | None = None
        self._applied = 0

    def append(self, batch: LogBatch) -> Span | None:
        """Make a batch durable, and return the span to commit it under."""
        context, instance = self._context, self._context.registration.instance
        records, scope_extensions = batch
        if scope_extensions:
            context.sync.control.record(EventKind.WIDEN, moves=scope_extensions)
        if not records:
            return None
        if self._writer is None or self._writer.full:
            self.close()
            self._writer = SegmentWriter.create(
                context.settings.pages, self._generation, instance, context.worker
            )
            self._applied, self._summary = 0, SummaryBuilder()
        start, self._applied = self._applied, self._writer.append(records)
        for offset, (record, _) in zip(self._writer.offsets, records, strict=True):
            self._summary.add(offset, record)
        return Span(span_name(instance, self._writer.segment), start, self._applied)

    def close(self) -> None:
        if self._writer:
            with suppress(OSError):  # the disk is full; the next replay seals it
                self._writer.seal()
            judged_under = self._rules if self._rules == rules_stamp(self._context.sync.state) else ""
            summary = self._summary.summary(self._writer.end, judged_under)
            SummaryStore(self._context.settings.run).save(self._writer.segment, summary)


def require_room(pages: Path) -> None:
    """Raise OSError while the disk would not take a batch, so that no page is fetched only to be dropped."""
    with TemporaryFile(dir=pages) as probe:
        write_synced(probe.fileno(), os.urandom(_ROOM_BYTES), 0)
