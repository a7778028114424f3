"""The driver's loop."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from threading import Thread
from typing import Any, TypeVar

from checkpoint import Damage, EventKind
from checkpoint.maintenance.repair import repair
from crawler import ControlLogSync, CrawlState
from frontier import REDIS_ERRORS
from seine.driver.children import SupervisedRedis, SupervisedWorker, stop_workers
from seine.driver.config import CrawlConfig, connect_redis
from seine.driver.finish import conclude
from seine.driver.offloading import offloading
from seine.driver.registration import new_registration, refusal, register_instance
from seine.errors import BadInput
from seine.settings.load import without_password
from seine.status import summary
from seine.status.overview import Overview, Speedometer
from seine.status.store import save_status, saved_status
from seine.terminal import Progress, log

_LOOK_EVERY_S = 0.4  # as often as workers report
_GLANCE_S = 0.02
_RETRY_S = 0.5
_COUNTS = ("pages", "queued", "errors")

T = TypeVar("T")


class Driver:
    """Runs one instance of a crawl to its end. The caller holds the folder's lock."""

    def __init__(self, config: CrawlConfig) -> None:
        self._config = config
        self._sync = ControlLogSync(config.folder.pages, connect_redis(config.folder, config.settings))
        self._me = new_registration(config)
        self._redis = None if config.settings.redis else SupervisedRedis(config.folder, self._sync.connection)
        self._workers: list[SupervisedWorker] = []
        self._progress = Progress()
        self._speedometer = Speedometer()
        # The last counts show until Redis has newer ones.
        saved = saved_status(config.folder)
        self._status: dict[str, Any] = {name: saved[name] for name in _COUNTS if name in saved}
        self._swept = CrawlState().edition
        self._noticed: set[str] = set()

    def run(self, refresh: bool, patient: bool) -> dict[str, Any]:
        """Returns the final status. Raises KeyboardInterrupt when it is stopped before the end."""
        with ExitStack() as stack:
            if self._redis:
                stack.callback(self._redis.stop)
            stack.enter_context(self._sync.connection)
            stack.enter_context(self._progress)
            self._repair()
            self._insist(
                lambda: register_instance(self._config, self._sync, self._me, refresh),
                patient or bool(self._redis),
            )
            stack.callback(self._sign_off)
            log.info(summary.opening(self._config, self._sync.state))
            began, logged = time.monotonic(), self._log_size()
            while True:
                with offloading(self._config):
                    self._work()
                if not self._repair():
                    break
            self._me = replace(self._me, finished=True)
            did_work = self._log_size() != logged
            ending = self._insist(lambda: conclude(self._config, self._sync, self._status["pages"], did_work))
            self._status |= ending | {
                "finished": True,
                "did_work": did_work,
                "took_s": time.monotonic() - began,
            }
            self._sweep()
        return self._status

    def _work(self) -> None:
        config, previous = self._config, None
        try:
            for number in range(config.settings.workers):
                self._workers.append(SupervisedWorker(config.folder, config.crawl, self._me, number))
            while True:
                overview = self._insist(self._look)
                # The partitions of a cluster are not read at one instant, so the end must hold for two looks.
                counts = overview.stats.counts if overview.is_over() else None
                if counts is not None and counts == previous:
                    return
                previous = counts
                soon = overview.no_work_left and not self._status["waiting"].startswith(
                    ("instance", "SupervisedRedis")
                )
                if counts is None:
                    self._rest(_GLANCE_S if soon else _LOOK_EVERY_S)
        finally:
            stop_workers(self._workers)
            self._workers = []

    def _rest(self, seconds: float) -> None:
        """Sleep, but wake when the last worker runs out of work. That shows without a call to Redis."""
        was_idle, until = all(each.is_idle for each in self._workers), time.monotonic() + seconds
        while time.monotonic() < until and (was_idle or not all(each.is_idle for each in self._workers)):
            time.sleep(_GLANCE_S)

    def _look(self) -> Overview:
        if rival := self._sync.membership.register(self._me):
            raise refusal(self._me, rival)
        overview = Overview.of(self._sync)
        if self._swept != overview.state.edition:
            self._swept = overview.state.edition
            Thread(target=self._sweep, daemon=True).start()
        status = overview.as_status()
        self._show(status | self._speedometer.measure(status))
        notices = {host["host"]: summary.slow_host(host) for host in status["slowed"]}
        notices |= {
            url: f"A seed redirects to {url}, which joins the scope."
            for _, url in overview.state.scope_extensions[:10]
        }
        for subject, notice in notices.items():
            if notice and subject not in self._noticed:
                self._noticed.add(subject)
                log.info(notice)
        return overview

    def _insist(self, action: Callable[[], T], patient: bool = True) -> T:
        """Keep the children alive, and do something with Redis, however long that is away."""
        while True:
            if self._redis:
                self._redis.supervise()
            for worker in self._workers:
                worker.supervise()
            try:
                return action()
            except REDIS_ERRORS as error:
                self._sync.connection.disconnect()
                if not patient:
                    raise unreachable(self._config.crawl.redis_url, error) from None
                self._show({"waiting": f"Redis: {error}", "rate": 0.0})
            except OSError as error:
                self._show({"waiting": f"room on the disk: {error.strerror}", "rate": 0.0})
            time.sleep(_RETRY_S)

    def _show(self, news: dict[str, Any]) -> None:
        config = self._config
        self._status |= news | {
            "instance": config.instance.id,
            "shared": not self._redis,
            "delay_s": config.crawl.delay_s,
        }
        self._status["worker_pids"] = [worker.process.pid for worker in self._workers]
        save_status(config.folder, self._status)
        self._progress.show(summary.progress(self._status))

    def _sign_off(self) -> None:
        with suppress(*REDIS_ERRORS, OSError):
            self._sync.membership.register(self._me, for_s=0)
            self._status |= Overview.of(self._sync).as_status()
        self._show({"waiting": "", "rate": 0.0, "eta_s": None})

    def _sweep(self) -> None:
        """Free the Redis memory of earlier editions. A slow worker may write to one again, hence twice."""
        if self._sync.state.edition != CrawlState().edition:
            state = CrawlState(list(self._sync.control.events))  # a copy, as this may be another thread
            with suppress(*REDIS_ERRORS), connect_redis(self._config.folder, self._config.settings) as store:
                store.drop_editions(state.supersedes)

    def _log_size(self) -> int:
        return sum(path.stat().st_size for path in self._config.folder.pages.glob("*.log"))

    def _repair(self) -> bool:
        """Drop damaged records. Returns whether there were any; their pages are then fetched again."""
        found: list[Damage] = []

        def report(damage: Damage) -> None:
            if not found:
                self._sync.control.record(EventKind.REBUILD, reason=str(damage))
            if len(found) < 10:
                log.warning(f"{damage}; what it held will be fetched again")
            found.append(damage)

        repair(self._config.folder.pages, report)
        return bool(found)


def unreachable(url: str, error: BaseException) -> BadInput:
    return BadInput(f"cannot use the Redis at {without_password(url)}: {error}")
