"""Log replay: bringing Redis up to this generation's records in a worker's share of the log."""

import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import checkpoint
from checkpoint import Outcome, Visit
from checkpoint.log.records import RESOURCE_KINDS
from crawler.recovery.frontier_updates import add_completion, add_links
from crawler.recovery.log_share import LogShare
from frontier import FrontierUpdate, Part, Span
from parser.garbage_collection import collecting_after

_SIEVE_FROM_BYTES = 1 << 20  # of the log; for less, the sieve saves less than numpy takes to load
_SWITCH_S = 0.0002  # the sender needs the GIL for each socket buffer that it fills, and Redis waits meanwhile
_MOST_AHEAD = 8  # batches; Redis is slow in bursts, when its buckets split
_YOUNG_OBJECTS = 1_000_000  # batches have no cycles, so the collector would search them in vain

_Updates = Generator[tuple[FrontierUpdate, Span], None, None]


@contextmanager
def _tuned_for_bulk() -> Iterator[None]:
    switch_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_S)
    try:
        with collecting_after(_YOUNG_OBJECTS):
            yield
    finally:
        sys.setswitchinterval(switch_s)


class Replay:
    """First `completions`, then `links`, so that what is done is not queued at all."""

    def __init__(self, share: LogShare) -> None:
        self._share, self._state, self._sieve = share, share.state, None
        if (log_bytes := share.unapplied_bytes(Part.LINKS)) >= _SIEVE_FROM_BYTES:
            from crawler.recovery.link_sieve import LinkSieve

            self._sieve = LinkSieve(log_bytes, share.frontier.track_depths)

    def completions(self) -> None:
        self._send_all(self._completions(), Part.COMPLETIONS)

    def links(self) -> None:
        self._send_all(self._links(), Part.LINKS)
        self._sieve = None

    def _completions(self) -> _Updates:
        """An unchanged page is not done if the body that it stands on was lost."""
        share, state = self._share, self._state
        with ExitStack() as stack:
            # A first generation never opens it.
            catalog = cache(lambda: stack.enter_context(checkpoint.Catalog([share.settings.pages])))
            for segment in share.current:
                is_whole = share.applied(Part.COMPLETIONS, segment) == [0]
                for span, records in share.batches(segment, Part.COMPLETIONS):
                    update, keys, depths = FrontierUpdate(), [], []
                    for visit in records:
                        if not isinstance(visit, Visit) or (
                            is_whole
                            and visit.outcome is Outcome.UNCHANGED
                            and not catalog().page_of(visit.fingerprint)
                        ):
                            continue
                        size = update.size
                        add_completion(update, visit, state)
                        if update.size > size and visit.kind not in RESOURCE_KINDS:
                            keys.append(visit.fingerprint)
                            depths.append(visit.depth)
                    if self._sieve:
                        self._sieve.note_completions(keys, depths)
                    yield update, span

    def _links(self) -> _Updates:
        sink = self._sieve.collect if self._sieve else None
        for segment in self._share.current:
            for span, records in self._share.batches(segment, Part.LINKS):
                update = FrontierUpdate()
                for record in records:
                    add_links(update, record, self._state, sink)
                if self._sieve:
                    self._sieve.drain_into(update)
                yield update, span

    def _send_all(self, updates: _Updates, part: Part) -> None:
        """In order. The next are made while Redis applies one. It refuses any that would leave a gap."""
        sent: deque[Future[FrontierUpdate]] = deque()
        with _tuned_for_bulk(), ThreadPoolExecutor(1) as sender, closing(updates):
            try:
                for update, span in updates:
                    sent.append(sender.submit(self._share.send, update, span, part))
                    while sent and (sent[0].done() or len(sent) > _MOST_AHEAD):
                        sent.popleft().result()
                while sent:
                    sent.popleft().result()
            finally:
                sender.shutdown(cancel_futures=True)
