"""Process supervision: workers and the embedded Redis are restarted when they die or hang."""

import fcntl
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from crawler.heartbeat import Heartbeat
from crawler.settings import CrawlSettings
from frontier import REDIS_ERRORS, EmbeddedRedis, RedisConnection, Registration
from frontier.embedded_redis import snapshot_rule
from seine.driver.hangs import Silence
from seine.driver.processes import Fork, Process, can_fork, end, last_words, spawn
from seine.errors import Failure
from seine.folder import Folder
from seine.terminal import log

HANG_S = 10.0  # of `Silence`; a worker beats four times a second, and for every page

_START_UP_S = 30.0
_STOP_S = 10.0
_PACE_EVERY_S = 5.0
_SNAPSHOT_S = 120.0
_RESTART_EVERY_S = 0.5
_MAX_ERRORS_A_MINUTE = 5
_MAX_FULL_LOOKS = 3  # time enough to spill, and to drop earlier editions


class SupervisedWorker:
    def __init__(
        self, folder: Folder, settings: CrawlSettings, registration: Registration, number: int
    ) -> None:
        self.number = number
        self.heartbeat = Heartbeat(folder.run, number)
        self._log = folder.logs / f"worker-{number}.log"
        self._arguments = settings, registration, number
        self._pipe: IO[bytes] | None = None
        self._errors: deque[float] = deque(maxlen=_MAX_ERRORS_A_MINUTE)
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self.process = self._new_process()
        self._silence = Silence(self.process.pid)

    def _new_process(self) -> Process:
        if can_fork():
            from seine.driver.worker import work  # here, so that all workers share the one import

            return Fork(lambda: work(*self._arguments), self._log)
        command = [sys.executable, "-P", "-m", "seine.driver.worker"]
        process = spawn(command, self._log, signal.SIGKILL, stdin=subprocess.PIPE)
        self._pipe = process.stdin
        assert self._pipe
        with suppress(BrokenPipeError):
            pickle.dump(self._arguments, self._pipe)
            self._pipe.flush()
        return process

    @property
    def is_idle(self) -> bool:
        return self.heartbeat.wait.is_idle

    def supervise(self) -> None:
        now, beat = time.monotonic(), self.heartbeat.last_beat
        if (code := self.process.poll()) is None:
            has_beaten = self._started_at < beat <= now + 1
            since, limit_s = (beat, HANG_S) if has_beaten else (self._started_at, _START_UP_S)
            if self._silence.charged_s(since, now) > limit_s:
                log.warning(f"worker {self.number} hangs; ending it")
                self.process.send_signal(signal.SIGKILL)
                self._silence = Silence(self.process.pid)  # it may be slow to die
            return
        if code == os.EX_IOERR:
            raise Failure(f"worker {self.number} cannot go on: {last_words(self._log)}")
        if now - self._started_at < _RESTART_EVERY_S:
            return
        if code > 0:
            self._errors.append(now)
            if len(self._errors) == _MAX_ERRORS_A_MINUTE and now - self._errors[0] < 60:
                raise Failure(f"worker {self.number} keeps failing: {last_words(self._log)}")
        cause = signal.strsignal(-code) if code < 0 else f"exit {code}"
        log.warning(f"worker {self.number} ended ({cause}); restarting it")
        self.close_pipe()
        self._start()

    def close_pipe(self) -> None:
        if self._pipe:
            with suppress(BrokenPipeError):
                self._pipe.close()


def stop_workers(workers: Sequence[SupervisedWorker]) -> None:
    end([worker.process for worker in workers], _STOP_S)
    for worker in workers:
        worker.close_pipe()


class SupervisedRedis:
    """The folder's private server."""

    def __init__(self, folder: Folder, store: RedisConnection, max_bytes: int = 0) -> None:
        self._server, self._store = EmbeddedRedis(folder.redis, max_bytes), store
        self._log = folder.logs / "redis.log"
        self._pace_at = 0.0
        self._refusals = self._used_bytes = self._full_looks = 0
        self._activity: object = None
        self._active_at = 0.0
        self.process: subprocess.Popen[bytes] | None = None

    def supervise(self) -> None:
        if self.process and self.process.poll() is None:
            self._look()
            self._end_if_hung(self.process)
            return
        if self.process:
            log.warning("the private Redis ended; restarting it")
        if not self._start() and self._server.snapshot.exists():
            log.warning("Redis cannot load its snapshot; rebuilding the frontier from the log")
            self._server.snapshot.unlink()
            self._start()
        if self.process is None or self.process.poll() not in (None, -signal.SIGKILL):
            raise Failure(f"Redis does not start: {last_words(self._log)}")

    def discard_snapshot(self) -> None:
        self._server.snapshot.unlink(missing_ok=True)

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(signal.SIGCONT)  # a stopped process would not see the SIGTERM
            end([self.process], _SNAPSHOT_S)

    def _look(self) -> None:
        """Pace the snapshots, and give up on a server that stays full."""
        if time.monotonic() >= self._pace_at:
            self._pace_at = time.monotonic() + _PACE_EVERY_S
            with suppress(*REDIS_ERRORS):
                info = self._store.client.info()
                self._store.client.config_set("save", snapshot_rule(info["rdb_last_bgsave_time_sec"]))
                self._active_at = time.monotonic()
                self._end_if_full(info.get("errorstat_OOM", {"count": 0})["count"], info["used_memory"])

    def _end_if_full(self, refusals: int, used_bytes: int) -> None:
        is_stuck = refusals > self._refusals and used_bytes > 0.95 * self._used_bytes
        self._refusals, self._used_bytes = refusals, used_bytes
        self._full_looks = self._full_looks + 1 if is_stuck else 0
        if self._full_looks >= _MAX_FULL_LOOKS:
            limit_mb = self._server.max_bytes // 10**6
            raise Failure(
                f"the private Redis has reached its limit of {limit_mb:,} MB. Nothing is lost: "
                f"go on with a higher one, such as --redis-memory-mb {2 * max(limit_mb, used_bytes // 10**6)}"
            )

    def _end_if_hung(self, process: subprocess.Popen[bytes]) -> None:
        """A server that is loading or saving may not answer either, but it computes or waits for the disk."""
        now = time.monotonic()
        if now < self._active_at + _PACE_EVERY_S:
            return
        import psutil

        with suppress(psutil.Error):
            server = psutil.Process(process.pid)
            activity = server.cpu_times(), server.num_ctx_switches()
            if activity != self._activity or server.status() == psutil.STATUS_DISK_SLEEP:
                self._activity, self._active_at = activity, now
            elif now > self._active_at + HANG_S:
                log.warning("the private Redis hangs; ending it")
                process.kill()
                process.wait()

    def _start(self) -> bool:
        """Returns whether the server came up, or was killed on the way through no fault of its own."""
        folder = self._server.folder
        folder.mkdir(exist_ok=True)
        # The server inherits this lock, so one that outlived its driver is gone before another starts.
        with (folder / "lock").open("a") as lock:
            while not _try_lock(lock):
                with suppress(*REDIS_ERRORS):
                    self._store.client.shutdown()
                time.sleep(0.05)
            for leftover in folder.glob("temp-*.rdb"):
                leftover.unlink()
            command = self._server.command()
            self.process = spawn(command, self._log, signal.SIGTERM, cwd=folder, pass_fds=[lock.fileno()])
        self._active_at = time.monotonic()
        while self.process.poll() is None:
            with suppress(*REDIS_ERRORS):
                self._store.client.dbsize()
                return True
            self._end_if_hung(self.process)
            time.sleep(0.003)
        return self.process.returncode == -signal.SIGKILL


def _try_lock(file: IO[str]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
