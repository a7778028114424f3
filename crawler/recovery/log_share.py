"""A worker's share of the log, and the one way by which its updates reach the frontier without a lease."""

from collections.abc import Callable, Iterator

from checkpoint import Record, Segment, seal_abandoned, segments_in
from checkpoint.log.records import unpack
from crawler.policy.crawl_state import CrawlState
from crawler.settings import CrawlSettings
from frontier import Frontier, FrontierUpdate, Part, Span

BATCH_SIZE = 10_000  # links and completions; Redis serves nobody else while it applies them
_BATCH_BYTES = 1 << 22  # of the log: some 80,000 links, so that each host has several


def span_name(instance: int, segment: Segment) -> str:
    """Redis knows a segment by who answers for it, as an adopted one keeps its old instance's name."""
    return f"{instance}/{segment.name}"


class LogShare:
    """A worker answers for the segments that a worker of its number wrote, and its share of the others'.

    Its methods block, so they run in a thread.
    """

    def __init__(
        self,
        settings: CrawlSettings,
        frontier: Frontier,
        state: CrawlState,
        instance: int,
        share: tuple[int, int],
        check_in: Callable[[], None],
    ) -> None:
        """`share` is (worker, workers). `check_in` is called between batches, and may raise to stop."""
        self.settings, self.frontier, self.state, self.instance = settings, frontier, state, instance
        self.worker, self.workers = share
        self.check_in = check_in
        self._offsets = frontier.offsets()  # before the listing, or a new segment could seem to be missing
        self.on_disk = segments_in([settings.pages])
        self.segments = [each for each in self.on_disk if each.worker % self.workers == self.worker]
        self.current = [each for each in self.segments if each.generation == state.generation]

    def unbacked(self) -> str | None:
        """A segment of which Redis has applied more than the disk holds now, if there is one."""
        names = {span_name(self.instance, segment) for segment in self.on_disk}
        for _, name in self._offsets:
            if name.startswith(f"{self.instance}/") and name not in names:
                return name.partition("/")[2]
        for segment in self.segments:
            seal_abandoned(segment)
            if max(max(self.applied(part, segment)) for part in Part) > (segment.sealed_end() or 0):
                return segment.name
        return None

    def applied(self, part: Part, segment: Segment) -> list[int]:
        """The distinct offsets that the partitions were at when this share was made, lowest first."""
        return self._offsets.get((part, span_name(self.instance, segment)), [0])

    def unapplied_bytes(self, part: Part) -> int:
        """Of this generation's segments."""
        return sum((each.sealed_end() or 0) - self.applied(part, each)[0] for each in self.current)

    def batches(self, segment: Segment, part: Part) -> Iterator[tuple[Span, Iterator[Record]]]:
        """The records that Redis lacks.

        A batch ends wherever a partition stands, so each either takes it whole or has it already. Its
        records are unpacked one at a time, so that each is used and freed while the processor's cache has it.
        """
        name, stops = span_name(self.instance, segment), self.applied(part, segment)
        start, last = stops[0], segment.sealed_end() or 0
        if start >= last:
            return
        stops, batch = [*stops[1:], last], list[bytes]()
        for offset, _, payload in segment.frames(start, lambda _: segment.mark_suspect()):
            while offset >= stops[0] or offset - start >= _BATCH_BYTES:
                stop = stops.pop(0) if offset >= stops[0] else offset
                yield Span(name, start, stop), filter(None, map(unpack, batch))
                start, batch = stop, []
            batch.append(payload)
        for stop in stops:
            yield Span(name, start, stop), filter(None, map(unpack, batch))
            start, batch = stop, []

    def apply(self, segment: Segment, part: Part, add: Callable[[FrontierUpdate, Record], None]) -> None:
        """Apply, exactly once, what `add` makes of each record that Redis lacks."""
        for span, records in self.batches(segment, part):
            update = FrontierUpdate()
            for record in records:
                add(update, record)
            self.send(update, span, part)

    def send(
        self, update: FrontierUpdate, span: Span | None = None, part: Part = Part.LINKS
    ) -> FrontierUpdate:
        """Apply one batch, and return an empty one."""
        self.check_in()
        self.frontier.apply(update, span, part)
        return FrontierUpdate()
