"""Spilling the backlog to queue files in a thread of the driver, so that no worker's replay holds it up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock
from time import monotonic

from crawler.recovery.control_sync import ControlLogSync, rebuild_without
from frontier import REDIS_ERRORS, QueueFileLost, Spiller, deal
from frontier.spiller import SPENT_KEPT_S
from seine.driver.config import CrawlConfig
from seine.driver.periodic import repeating
from seine.shared_state import connect_redis
from seine.terminal import log

_EVERY_S = 0.1
_RETRY_S = 1.0
_SWEEP_EVERY_S = 30.0


class Spilling:
    def __init__(self, config: CrawlConfig, sync: ControlLogSync) -> None:
        self._config, self._sync = config, sync
        self._connection = connect_redis(config.folder, config.settings)
        self._spiller, self._lock = Spiller(), Lock()
        self._sweep_at = self._retry_at = 0.0
        self._complaint = ""

    @contextmanager
    def running(self) -> Iterator[None]:
        """At the end every spent file goes, however young."""
        with self._connection:
            try:
                with repeating(self.step, _EVERY_S):
                    yield
            finally:
                self._sweep_at = self._retry_at = 0.0
                self.step(spent_kept_s=0)

    def step(self, spent_kept_s: float = SPENT_KEPT_S) -> None:
        """One round. While it fails, the backlog grows in Redis."""
        state, instance = self._sync.state, self._config.instance.id
        if instance not in state.instances or monotonic() < self._retry_at:
            return
        frontier = replace(self._sync.frontier(state), connection=self._connection)
        shards = set(deal(state.instances, instance, 1, 0))
        with self._lock:
            try:
                try:
                    if monotonic() >= self._sweep_at:
                        self._sweep_at = monotonic() + _SWEEP_EVERY_S
                        self._spiller.sweep(frontier, shards, state.supersedes, spent_kept_s)
                except QueueFileLost as lost:
                    rebuild_without(lost, self._config.folder.pages)
                self._spiller.spill(frontier, shards)
            except REDIS_ERRORS:
                self._connection.disconnect()
                self._retry_at = monotonic() + _RETRY_S
            except OSError as error:
                complaint = f"cannot write to {frontier.backlog.folder}: {error.strerror}"
                if complaint != self._complaint:
                    log.warning(f"{complaint}; queued URLs stay in Redis meanwhile")
                self._complaint, self._retry_at = complaint, monotonic() + _RETRY_S
