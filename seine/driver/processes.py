"""Starting and ending child processes.

A child writes to a log, dies with its parent, and has a session of its own, so that Ctrl-C reaches only the
driver, which stops things in order.
"""

import gc
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn, TypeAlias

from crawler.parent_death import dying_with_parent

_MAX_LOG_BYTES = 10 << 20
_POLL_S = 0.002


class Fork:
    """A copy of this process that runs a function, and is spared every import. Used as a `Popen` is."""

    def __init__(self, work: Callable[[], NoReturn], log: Path) -> None:
        self.returncode: int | None = None
        parent = os.getpid()
        with _opened(log) as output:
            self.pid = os.fork()
            if self.pid:
                return
            try:
                _cut_loose(output)
                if os.getppid() == parent:
                    work()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)  # never back into the parent's stack

    def poll(self) -> int | None:
        if self.returncode is None:
            try:
                ended, status = os.waitpid(self.pid, os.WNOHANG)
            except ChildProcessError:  # SIGCHLD is ignored, and the kernel kept no status
                ended, status = self.pid, 0
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)


Process: TypeAlias = "Fork | subprocess.Popen[bytes]"


def can_fork() -> bool:
    """Only with one thread: a lock that another holds would stay locked in the copy."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


def spawn(command: Sequence[str], log: Path, last_signal: int, **options: Any) -> "subprocess.Popen[bytes]":
    with _opened(log) as output:
        preexec = dying_with_parent(last_signal)
        return subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, preexec_fn=preexec, **options
        )


def end(processes: Sequence[Process], within_s: float) -> None:
    """SIGTERM now, and SIGKILL for those that outlast the time."""
    deadline = time.monotonic() + within_s
    for process in processes:
        process.send_signal(signal.SIGTERM)
    for process in processes:
        while process.poll() is None:
            if time.monotonic() > deadline:
                process.send_signal(signal.SIGKILL)
            time.sleep(_POLL_S)


def last_words(log: Path) -> str:
    line = log.read_bytes()[-2000:].decode(errors="replace").strip().rpartition("\n")[2]
    return f"{line} (see {log})"


def _opened(log: Path) -> IO[bytes]:
    with suppress(FileNotFoundError):
        if log.stat().st_size > _MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old"))
    return log.open("ab")


def _cut_loose(output: IO[bytes]) -> None:
    """Give a fork what `exec` gives a new program: none of the parent's locks, sockets or handlers."""
    gc.freeze()  # or collecting one of the parent's files would close a descriptor that has been reused
    os.setsid()
    dying_with_parent(signal.SIGKILL)()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    log = os.dup(output.fileno())
    for source, target in ((log, 1), (log, 2), (os.open(os.devnull, os.O_RDONLY), 0)):
        os.dup2(source, target)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
