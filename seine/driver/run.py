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
from seine.driver.registration import enrol, new_registration, refusal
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

    def __init__(self, plan: CrawlConfig) -> None:
        self._plan = plan
        self._shared = ControlLogSync(plan.folder.pages, connect_redis(plan.folder, plan.settings))
        self._me = new_registration(plan)
        self._redis = None if plan.settings.redis else SupervisedRedis(plan.folder, self._shared.store)
        self._workers: list[SupervisedWorker] = []
        self._progress = Progress()
        self._speedometer = Speedometer()
        # The last counts show until Redis has newer ones.
        saved = saved_status(plan.folder)
        self._status: dict[str, Any] = {name: saved[name] for name in _COUNTS if name in saved}
        self._swept = CrawlState().edition
        self._noticed: set[str] = set()

    def run(self, refresh: bool, patient: bool) -> dict[str, Any]:
        """Returns the final status. Raises KeyboardInterrupt when it is stopped before the end."""
        with ExitStack() as stack:
            if self._redis:
                stack.callback(self._redis.stop)
            stack.enter_context(self._shared.store)
            stack.enter_context(self._progress)
            self._repair()
            self._insist(
                lambda: enrol(self._plan, self._shared, self._me, refresh), patient or bool(self._redis)
            )
            stack.callback(self._sign_off)
            log.info(summary.opening(self._plan, self._shared.orders))
            began, logged = time.monotonic(), self._log_size()
            while True:
                with offloading(self._plan):
                    self._work()
                if not self._repair():
                    break
            self._me = replace(self._me, finished=True)
            did_work = self._log_size() != logged
            ending = self._insist(lambda: conclude(self._plan, self._shared, self._status["pages"], did_work))
            self._status |= ending | {
                "finished": True,
                "did_work": did_work,
                "took_s": time.monotonic() - began,
            }
            self._sweep()
        return self._status

    def _work(self) -> None:
        plan, previous = self._plan, None
        try:
            for number in range(plan.settings.workers):
                self._workers.append(SupervisedWorker(plan.folder, plan.crawl, self._me, number))
            while True:
                overview = self._insist(self._look)
                # The cells of a cluster are not read at one instant, so the end must hold for two looks.
                counts = overview.survey.counts if overview.is_over() else None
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
        if rival := self._shared.roster.register(self._me):
            raise refusal(self._me, rival)
        overview = Overview.of(self._shared)
        if self._swept != overview.orders.edition:
            self._swept = overview.orders.edition
            Thread(target=self._sweep, daemon=True).start()
        status = overview.as_status()
        self._show(status | self._speedometer.measure(status))
        notices = {host["host"]: summary.slow_host(host) for host in status["slowed"]}
        notices |= {
            url: f"A seed redirects to {url}, which joins the scope."
            for _, url in overview.orders.widenings[:10]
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
                self._redis.tend()
            for worker in self._workers:
                worker.tend()
            try:
                return action()
            except REDIS_ERRORS as error:
                self._shared.store.disconnect()
                if not patient:
                    raise unreachable(self._plan.crawl.redis_url, error) from None
                self._show({"waiting": f"Redis: {error}", "rate": 0.0})
            except OSError as error:
                self._show({"waiting": f"room on the disk: {error.strerror}", "rate": 0.0})
            time.sleep(_RETRY_S)

    def _show(self, news: dict[str, Any]) -> None:
        plan = self._plan
        self._status |= news | {
            "instance": plan.instance.id,
            "shared": not self._redis,
            "delay_s": plan.crawl.delay_s,
        }
        self._status["worker_pids"] = [worker.process.pid for worker in self._workers]
        save_status(plan.folder, self._status)
        self._progress.show(summary.progress(self._status))

    def _sign_off(self) -> None:
        with suppress(*REDIS_ERRORS, OSError):
            self._shared.roster.register(self._me, for_s=0)
            self._status |= Overview.of(self._shared).as_status()
        self._show({"waiting": "", "rate": 0.0, "eta_s": None})

    def _sweep(self) -> None:
        """Free the Redis memory of earlier editions. A slow worker may write to one again, hence twice."""
        if self._shared.orders.edition != CrawlState().edition:
            orders = CrawlState(list(self._shared.control.events))  # a copy, as this may be another thread
            with suppress(*REDIS_ERRORS), connect_redis(self._plan.folder, self._plan.settings) as store:
                store.drop_editions(orders.supersedes)

    def _log_size(self) -> int:
        return sum(path.stat().st_size for path in self._plan.folder.pages.glob("*.log"))

    def _repair(self) -> bool:
        """Drop damaged records. Returns whether there were any; their pages are then fetched again."""
        found: list[Damage] = []

        def report(damage: Damage) -> None:
            if not found:
                self._shared.control.record(EventKind.REBUILD, reason=str(damage))
            if len(found) < 10:
                log.warning(f"{damage}; what it held will be fetched again")
            found.append(damage)

        repair(self._plan.folder.pages, report)
        return bool(found)


def unreachable(url: str, error: BaseException) -> BadInput:
    return BadInput(f"cannot use the Redis at {without_password(url)}: {error}")
