"""Control log replication: the same events on this disk and in Redis, and the state that they give."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from checkpoint import ControlLog, Event, EventKind
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason
from frontier import Backlog, Frontier, Membership, QueueFileLost
from frontier.backlog import QUEUE_BYTES

if TYPE_CHECKING:
    from frontier import RedisConnection


class ControlLogSync:
    """One thread at a time may exchange events. Any may read `state`, which is replaced and never changed."""

    def __init__(self, pages: Path, connection: "RedisConnection", queue_bytes: int = QUEUE_BYTES) -> None:
        self.connection = connection
        self.membership = Membership(connection)
        self.control = ControlLog(pages)
        self.state = CrawlState.of(self.control.events)
        self._backlog = Backlog(pages.with_name("queues"), queue_bytes)
        self._exchanged = -1

    def exchange(self, events_in_redis: int | None = None) -> None:
        """Give each side the events that only the other has. Redis's count spares a needless look."""
        self.control.refresh()
        if self._exchanged == events_in_redis == len(self.control.events):
            return
        remote = self.membership.event_ids()
        self.control.merge(map(Event.unpacked, self.membership.events(remote - self.control.ids)))
        self.membership.publish(
            {event.id: event.packed() for event in self.control.events if event.id not in remote}
        )
        self._exchanged = len(self.control.events)

    def catch_up(self, events_in_redis: int | None = None) -> CrawlState:
        """Exchange events if need be, and apply them."""
        self.exchange(self.membership.event_count() if events_in_redis is None else events_in_redis)
        self.state = self.state.after(self.control.events)
        return self.state

    def frontier(self, state: CrawlState) -> Frontier:
        reasons, track_depths = list(RejectReason), state.rules.max_depth is not None
        return Frontier(
            self.connection,
            state.edition,
            state.shard_of,
            reasons,
            state.cuts_version,
            track_depths,
            bool(state.rules.hooks),
            self._backlog,
        )


def rebuild_without(lost: QueueFileLost, pages: Path) -> None:
    """Start a new edition in place of the one that lost a file, unless another process has."""
    control = ControlLog(pages)
    if CrawlState.of(control.events).edition == lost.edition:
        control.record(EventKind.REBUILD, reason=lost.reason)
        logging.getLogger("seine").warning(f"{lost.reason}; rebuilding the frontier from the log")


def rescope_stamp(state: CrawlState, lowered: int, visits: int, suspended: int) -> str:
    """Changes whenever a URL that was left out may be due, by new rules, a shorter path or a sitemap."""
    counts_visits = lowered or suspended or state.known_pages_first
    return f"{state.edition} {state.rules_version} {lowered} {visits if counts_visits else 0}"
