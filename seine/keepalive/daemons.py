"""Starting and stopping daemons.

It holds a lock as its standard input, with its pid written in it. So the lock, and never a pid that may have
been reused, says whether it runs.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path

from seine.errors import Failure
from seine.keepalive.desired_jobs import DesiredJobs
from seine.locks import exclusive, holder_of, sign

_PATIENCE_S = 70  # supervisor stops its two programs in turn, and kills each after 30 s
_ORPHANS_S = 3  # the children of a holder that has just died keep its lock for a moment
_POLL_S = 0.05


def start_daemon(
    command: Sequence[str | Path],
    desired: DesiredJobs,
    *,
    cwd: Path,
    lock: Path,
    log: Path,
    is_up: Callable[[], bool],
) -> None:
    """Run a command in a session of its own, and wait until it is up. The lock must be free."""
    with exclusive(lock) as descriptor, log.open("ab") as output:
        sign(descriptor, 0)  # a full disk shows here, as an OSError
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=desired.variables,
            umask=desired.umask,
            stdin=descriptor,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: sign(descriptor, os.getpid()),
        )
    deadline = time.monotonic() + _PATIENCE_S
    while not is_up() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    if process.returncode:
        raise Failure(f"{lock.stem} did not start: see {log}")


def end_holder(lock: Path) -> bool:
    """Ask a lock's holder to stop, even if suspended, and kill it if it will not. True if there was one."""
    pid = holder_of(lock)
    if pid is None:
        return False
    is_here = _has_open(pid, lock)
    deadline = time.monotonic() + (_PATIENCE_S if is_here else _ORPHANS_S)
    with suppress(ProcessLookupError):
        if is_here:
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
        while holder_of(lock) == pid:
            if time.monotonic() > deadline:
                if not is_here:
                    raise Failure(f"{lock} is held by another user, container or machine: stop it from there")
                os.kill(pid, signal.SIGKILL)
            time.sleep(_POLL_S)
    return True


def _has_open(pid: int, lock: Path) -> bool:
    """In a folder that a container or another machine shares, the pid may mean some other process here."""
    for descriptor in glob(f"/proc/{pid}/fd/*"):
        with suppress(OSError):
            if lock.samefile(descriptor):
                return True
    return sys.platform != "linux"  # elsewhere there is no telling
