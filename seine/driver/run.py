"""The driver's main loop: supervise the children, publish the status, and detect the end of the crawl."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from threading import Thread
from typing import TypeVar

from redis.exceptions import OutOfMemoryError

from checkpoint import Damage, EventKind
from checkpoint.log.refresh_selection import RefreshSelection
from checkpoint.maintenance.repair import repair
from crawler.access.lost_logins import LostLogins
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.control_sync import ControlLogSync
from crawler.recovery.outages import wait_for_outage
from crawler.status import NOT_WAITING, WaitReason
from frontier import REDIS_ERRORS
from seine.driver.cataloguing import cataloguing, catch_up
from seine.driver.children import SupervisedRedis, SupervisedWorker, stop_workers
from seine.driver.clearing import clearing
from seine.driver.config import CrawlConfig
from seine.driver.finish import conclude
from seine.driver.offloading import offloading
from seine.driver.registration import new_registration, refusal, register_instance
from seine.driver.seed_watch import SeedWatch
from seine.driver.spilling import Spilling
from seine.errors import BadInput
from seine.settings.load import without_password
from seine.shared_state import connect_redis
from seine.status import summary
from seine.status.cluster_view import ClusterView
from seine.status.model import CrawlStatus
from seine.status.rate import RateMeter
from seine.status.store import save_status, saved_status
from seine.terminal import Progress, count, log

_LOOK_EVERY_S = 0.4  # as often as workers report
_GLANCE_S = 0.02
_RETRY_S = 0.5
_LONG_WAITS = (WaitReason.PEER_REPLAY, WaitReason.MISSING_INSTANCE, WaitReason.REDIS)

T = TypeVar("T")


class Driver:
    """Runs one instance of a crawl to its end. The caller holds the folder's lock."""

    def __init__(self, config: CrawlConfig) -> None:
        self._config = config
        self._sync = ControlLogSync(
            config.folder.pages, connect_redis(config.folder, config.settings), config.crawl.queue_bytes
        )
        self._spilling = Spilling(config, self._sync)
        self._me = new_registration(config)
        private = config.folder, self._sync.connection, config.settings.redis_memory_mb * 10**6
        self._redis = None if config.settings.redis else SupervisedRedis(*private)
        self._workers: list[SupervisedWorker] = []
        self._progress = Progress()
        self._rate = RateMeter()
        self._seeds = SeedWatch(config.folder.pages, self._sync)
        saved = saved_status(config.folder)  # its counts show until Redis has newer ones
        self._status = CrawlStatus(pages=saved.pages, queued=saved.queued, errors=saved.errors)
        self._swept = ""
        self._noticed: set[str] = set()

    def run(self, refresh: RefreshSelection | None, patient: bool) -> CrawlStatus:
        """Returns the final status. Raises KeyboardInterrupt when it is stopped before the end."""
        with ExitStack() as stack:
            if self._redis:
                if refresh is not None and self._sync.state.finished:
                    self._redis.discard_snapshot()  # the next generation would only wait for it to load
                stack.callback(self._redis.stop)
            stack.enter_context(self._sync.connection)
            stack.enter_context(self._progress)
            self._repair()
            LostLogins(self._config.folder.run).clear()
            self._insist(
                lambda: register_instance(self._config, self._sync, self._me, refresh),
                patient or bool(self._redis),
            )
            stack.callback(self._sign_off)
            log.info(_opening(self._config, self._sync.state))
            began, logged = time.monotonic(), self._log_size()
            while True:
                with (
                    offloading(self._config),
                    self._running_workers(),
                    self._spilling.running(),
                    clearing(self._config, self._sync),
                    cataloguing(self._config.folder.pages, lambda: self._status),
                    self._seeds.watching(),
                ):
                    self._watch()
                if not self._repair():
                    break
            self._me = replace(self._me, finished=True)
            self._seeds.look()
            status = replace(self._status, did_work=self._log_size() != logged)
            status = self._insist(lambda: conclude(self._config, self._sync, status))
            self._status = replace(status, took_s=time.monotonic() - began)
            self._sweep()
        catch_up(self._config.folder.pages, self._status)
        return self._status

    @contextmanager
    def _running_workers(self) -> Iterator[None]:
        """Enter it before a thread starts, so that workers can be forked."""
        config = self._config
        try:
            for number in range(config.settings.workers):
                self._workers.append(SupervisedWorker(config.folder, config.crawl, self._me, number))
            yield
        finally:
            stop_workers(self._workers)
            self._workers = []

    def _watch(self) -> None:
        previous = None
        while True:
            view = self._insist(self._look)
            # The partitions of a cluster are not read at one instant, so the end must hold for two looks.
            counts = view.stats.counts if view.is_over() else None
            if counts is not None and counts == previous:
                return
            previous = counts
            soon = view.no_work_left and self._status.wait_reason not in _LONG_WAITS
            if counts is None:
                self._rest(_GLANCE_S if soon else _LOOK_EVERY_S)

    def _rest(self, seconds: float) -> None:
        """Sleep, but wake when the last worker runs out of work. That shows without a call to Redis."""
        was_idle, until = all(each.is_idle for each in self._workers), time.monotonic() + seconds
        while time.monotonic() < until and (was_idle or not all(each.is_idle for each in self._workers)):
            time.sleep(_GLANCE_S)

    def _look(self) -> ClusterView:
        if rival := self._sync.membership.register(self._me):
            raise refusal(self._me, rival)
        view = ClusterView.of(self._sync)
        self._seeds.failures = view.stats.counts["seed-failures"]
        if self._swept != view.state.edition:
            self._swept = view.state.edition
            Thread(target=self._sweep, daemon=True).start()
        self._show(self._rate.measure(view.update(self._status), time.monotonic()))
        notices = {host.host: summary.slow_host(host) for host in self._status.slowed}
        notices |= {
            url: f"A seed redirects to {url}, which joins the scope."
            for _, url in view.state.scope_extensions[:10]
        }
        notices |= {error: f"A hook failed: {error}" for error in self._status.hook_errors}
        for subject, notice in notices.items():
            if notice and subject not in self._noticed:
                self._noticed.add(subject)
                log.info(notice)
        return view

    def _insist(self, action: Callable[[], T], patient: bool = True) -> T:
        """Keep the children alive, and do something with Redis, however long that is away."""
        while True:
            if self._redis:
                self._redis.supervise()
            for worker in self._workers:
                worker.supervise()
            try:
                return action()
            except (*REDIS_ERRORS, OSError) as error:
                self._sync.connection.disconnect()
                if isinstance(error, OutOfMemoryError):
                    self._sweep()
                    self._spilling.step()
                if not (patient or isinstance(error, OSError)):
                    raise unreachable(self._config.crawl.redis_url, error) from None
                self._show(self._status.stalled(wait_for_outage(error)))
            time.sleep(_RETRY_S)

    def _show(self, status: CrawlStatus) -> None:
        config = self._config
        self._status = replace(
            status,
            instance=config.instance.id,
            shared=not self._redis,
            delay_s=config.crawl.delay_s,
            failed_seeds=self._seeds.failed,
            worker_pids=[worker.process.pid for worker in self._workers],
        )
        save_status(config.folder, self._status)
        self._progress.show(summary.progress(self._status))

    def _sign_off(self) -> None:
        with suppress(*REDIS_ERRORS, OSError):
            self._sync.membership.register(self._me, for_s=0)
            self._status = ClusterView.of(self._sync).update(self._status)
        self._show(self._status.stalled(NOT_WAITING))

    def _sweep(self) -> None:
        """Free the Redis memory of earlier editions. A slow worker may write to one again, hence twice."""
        state = self._sync.state.after(self._sync.control.events)  # a full Redis may not have taken the last
        with suppress(*REDIS_ERRORS), connect_redis(self._config.folder, self._config.settings) as redis:
            redis.drop_editions(state.supersedes)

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


def _opening(config: CrawlConfig, state: CrawlState) -> str:
    seeds = next(iter(state.seeds)) if len(state.seeds) == 1 else count(len(state.seeds), "seed")
    if sites := sorted(state.coverage.selection.sites) * (not state.coverage.is_continued):
        seeds = sites[0] if len(sites) == 1 else count(len(sites), "site")
    verb = "Refreshing" if state.generation > 1 else "Crawling"
    place = f" as instance {config.instance.id} of {config.instance.of}" if config.instance.of > 1 else ""
    return (
        f"{verb} {seeds} into {config.folder.root}{place}. Scope: {state.rules.scope} (change with --scope). "
        f"Delay: {config.crawl.delay_s:g} s between requests to a host (change with --delay)."
    )


def unreachable(url: str, error: BaseException) -> BadInput:
    return BadInput(f"cannot use the Redis at {without_password(url)}: {error}")
