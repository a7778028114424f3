"""Log replay: bringing Redis up to a worker's share of the log. It blocks, so it runs in a thread."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial

import checkpoint
from checkpoint import Outcome, Record, Segment, Visit, seal_abandoned, segments_in
from checkpoint.catalog.place import Place
from checkpoint.log.outcome import UNSTORED
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.frontier_updates import (
    PageLookup,
    add_completion,
    add_links,
    add_rescoped,
    add_revisit,
)
from crawler.recovery.resource_updates import link_scan
from crawler.settings import CrawlSettings
from frontier import Frontier, FrontierUpdate, Part, Span

_BATCH_SIZE = 10_000  # links and completions; Redis serves nobody else while it applies them


def span_name(instance: int, segment: Segment) -> str:
    """Redis knows a segment by who answers for it, as an adopted one keeps its old instance's name."""
    return f"{instance}/{segment.name}"


class Replay:
    """A worker answers for the segments that a worker of its number wrote, and its share of the others'."""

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
        self._settings, self._frontier, self._state, self._instance = settings, frontier, state, instance
        self._check_in = check_in
        self._offsets = frontier.offsets()  # before the listing, or a new segment could seem to be missing
        self._on_disk = segments_in([settings.pages])
        self.segments = [segment for segment in self._on_disk if segment.worker % share[1] == share[0]]
        self._current = [segment for segment in self.segments if segment.generation == state.generation]

    def unbacked(self) -> str | None:
        """A segment of which Redis has applied more than the disk holds now, if there is one."""
        names = {span_name(self._instance, segment) for segment in self._on_disk}
        for _, name in self._offsets:
            if name.startswith(f"{self._instance}/") and name not in names:
                return name.partition("/")[2]
        for segment in self.segments:
            seal_abandoned(segment)
            if max(max(self._applied(part, segment)) for part in Part) > (segment.sealed_end() or 0):
                return segment.name
        return None

    def completions(self) -> None:
        """What is done in this generation, and then what earlier ones knew, newest first."""
        with ExitStack() as stack:
            # A first generation never opens it.
            catalog = cache(lambda: stack.enter_context(checkpoint.Catalog([self._settings.pages])))

            def stored_page(key: int) -> tuple[int, Place] | None:
                return catalog().page_of(key)

            for segment in self._current:
                whole = self._applied(Part.COMPLETIONS, segment) == [0]
                complete = partial(self._add_completion, stored_page=stored_page if whole else None)
                self._apply(segment, Part.COMPLETIONS, complete)
            revisit = partial(add_revisit, state=self._state, stored_page=stored_page)
            for segment in reversed(self.segments):
                if segment.generation < self._state.generation:
                    self._apply(segment, Part.LINKS, revisit)

    def links(self) -> None:
        for segment in self._current:
            self._apply(segment, Part.LINKS, partial(add_links, state=self._state))

    def rescope(self) -> None:
        """Admit the links that were cut and are now in scope, and those that earlier generations left."""
        lowered = self._frontier.lowered_depths()
        for segment in self.segments:
            update = FrontierUpdate()
            for visit in segment.visits():
                add_rescoped(
                    update, visit, self._state, lowered, segment.generation == self._state.generation
                )
                if update.size + sum(map(len, update.cuts.values())) >= _BATCH_SIZE:
                    update = self._send(update, None, Part.LINKS)
            self._send(update, None, Part.LINKS)

    def queue_scans(self) -> None:
        """For the pages that have had none in this generation: those from before a flag, or not visited."""
        with checkpoint.Catalog([self._settings.pages]) as catalog:
            for segment in self.segments:
                update, is_current = FrontierUpdate(), segment.generation == self._state.generation
                for offset, _, visit in segment.records():
                    if not isinstance(visit, Visit):
                        continue
                    if visit.outcome is Outcome.PAGE:
                        place, current = Place(segment, offset), catalog.page_of(visit.fingerprint)
                        if is_current or (current and current[1] == place):
                            link_scan(update, visit, place)
                    elif visit.outcome in UNSTORED and is_current and self._state.rules.check_links:
                        link_scan(update, visit, None)
                    if update.size >= _BATCH_SIZE:
                        update = self._send(update, None, Part.LINKS)
                self._send(update, None, Part.LINKS)

    def _add_completion(self, update: FrontierUpdate, record: Record, stored_page: PageLookup | None) -> None:
        """An unchanged page is not done if the body that it stands on was lost."""
        if stored_page and isinstance(record, Visit) and record.outcome is Outcome.UNCHANGED:
            if stored_page(record.fingerprint) is not None:
                add_completion(update, record, self._state)
        else:
            add_completion(update, record, self._state)

    def _applied(self, part: Part, segment: Segment) -> list[int]:
        return self._offsets.get((part, span_name(self._instance, segment)), [0])

    def _apply(self, segment: Segment, part: Part, add: Callable[[FrontierUpdate, Record], None]) -> None:
        """An update ends wherever a partition stands, so each either takes it whole or has it already."""
        name, stops = span_name(self._instance, segment), self._applied(part, segment)
        start, last, update = stops[0], segment.sealed_end() or 0, FrontierUpdate()
        if start >= last:
            return
        stops = [*stops[1:], last]
        for offset, _, record in segment.records(start, lambda _: segment.mark_suspect()):
            while offset >= stops[0] or update.size >= _BATCH_SIZE:
                stop = stops.pop(0) if offset >= stops[0] else offset
                update, start = self._send(update, Span(name, start, stop), part), stop
            add(update, record)
        for stop in stops:
            update, start = self._send(update, Span(name, start, stop), part), stop

    def _send(self, update: FrontierUpdate, span: Span | None, part: Part) -> FrontierUpdate:
        self._check_in()
        self._frontier.apply(update, span, part)
        return FrontierUpdate()
