"""The driver's child processes. They are restarted when they die or hang, and they die with the driver."""

import ctypes
import fcntl
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from crawler import CrawlSettings, Slot
from frontier import REDIS_ERRORS, PrivateServer, Registration, Store
from seine.errors import Failure
from seine.folder import Folder
from seine.terminal import say

HANG_S = 10.0  # a worker pulses four times a second, and for every page

_START_UP_S = 30.0
_STOP_S = 10.0
_SNAPSHOT_S = 120.0
_RESTART_EVERY_S = 0.5
_MAX_ERRORS_A_MINUTE = 5
_MAX_LOG_BYTES = 10 << 20
_PR_SET_PDEATHSIG = 1

# glibc would hand the memory of each large page back to the kernel, and fault it in again for the next.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}


def _dying_with_parent(signal_number: int) -> Callable[[], Any] | None:
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal_number)


def _spawn(command: Sequence[str], log: Path, last_signal: int, **options: Any) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C reaches only the driver, which stops things in order."""
    if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
        log.replace(log.with_suffix(".old"))
    with log.open("ab") as output:
        preexec = _dying_with_parent(last_signal)
        return subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, preexec_fn=preexec, **options
        )


def _end(processes: Sequence["subprocess.Popen[bytes]"], within_s: float) -> None:
    deadline = time.monotonic() + within_s
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0.0, deadline - time.monotonic()))
        process.kill()
        process.wait()


def _last_line(log: Path) -> str:
    return log.read_bytes()[-2000:].decode(errors="replace").strip().rpartition("\n")[2]


class Worker:
    def __init__(
        self, folder: Folder, settings: CrawlSettings, registration: Registration, number: int
    ) -> None:
        self.number = number
        self.slot = Slot(folder.run, number)
        self._log = folder.logs / f"worker-{number}.log"
        self._orders = pickle.dumps(
            (settings, registration, number)
        )  # through a pipe, as it may hold secrets
        self._errors: deque[float] = deque(maxlen=_MAX_ERRORS_A_MINUTE)
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        command = [sys.executable, "-P", "-m", "seine.worker", str(self.number)]
        self.process = _spawn(
            command, self._log, signal.SIGKILL, stdin=subprocess.PIPE, env=_MALLOC | os.environ
        )
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(self._orders)
            self.process.stdin.flush()

    def tend(self) -> None:
        now, pulse = time.monotonic(), self.slot.last_pulse
        if self.process.poll() is None:
            if now > (
                pulse + HANG_S if self._started_at < pulse <= now + 1 else self._started_at + _START_UP_S
            ):
                say(f"worker {self.number} hangs; ending it")
                self.process.kill()
            return
        if now - self._started_at < _RESTART_EVERY_S:
            return
        code = self.process.returncode
        if code > 0:
            self._errors.append(now)
            if len(self._errors) == _MAX_ERRORS_A_MINUTE and now - self._errors[0] < 60:
                raise Failure(
                    f"worker {self.number} keeps failing: {_last_line(self._log)} (see {self._log})"
                )
        cause = signal.strsignal(-code) if code < 0 else f"exit {code}"
        say(f"worker {self.number} ended ({cause}); restarting it")
        self.close_pipe()
        self._start()

    def close_pipe(self) -> None:
        if self.process.stdin:
            with suppress(BrokenPipeError):
                self.process.stdin.close()


def stop_workers(workers: Sequence[Worker]) -> None:
    _end([worker.process for worker in workers], _STOP_S)
    for worker in workers:
        worker.close_pipe()


class Redis:
    """The folder's private server."""

    def __init__(self, folder: Folder, store: Store) -> None:
        self._server, self._store = PrivateServer(folder.redis), store
        self._log = folder.logs / "redis.log"
        self.process: subprocess.Popen[bytes] | None = None

    def tend(self) -> None:
        if self.process and self.process.poll() is None:
            return
        if self.process:
            say("the private Redis ended; restarting it")
        if not self._start() and self._server.snapshot.exists():
            say("Redis cannot load its snapshot; rebuilding the frontier from the log")
            self._server.snapshot.unlink()
            self._start()
        if self.process is None or self.process.poll() not in (None, -signal.SIGKILL):
            raise Failure(f"Redis does not start: {_last_line(self._log)} (see {self._log})")

    def stop(self) -> None:
        if self.process:
            _end([self.process], _SNAPSHOT_S)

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
            self.process = _spawn(command, self._log, signal.SIGTERM, cwd=folder, pass_fds=[lock.fileno()])
        while self.process.poll() is None:
            with suppress(*REDIS_ERRORS):
                self._store.client.dbsize()
                return True
            time.sleep(0.01)
        return self.process.returncode == -signal.SIGKILL


def _try_lock(file: IO[str]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
