"""Starting and stopping a folder's supervisord.

It holds run/supervisor.lock as its standard input, which its programs do not inherit and a reload does not
close. So the lock, and never a pid that may have been reused, says whether it runs.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from seine.errors import Failure
from seine.folder import Folder
from seine.keepalive.plan import Plan
from seine.locks import exclusive, holder_of, is_held

_CONFIGURATION = Path(__file__).with_name("supervisord.conf")
_GRACE_S = 70  # supervisor stops its two programs in turn, and kills each after 30 s
_POLL_S = 0.05
_PID = b"%-10d\n"


def _lock(folder: Folder) -> Path:
    return folder.run / "supervisor.lock"


def supervisor_pid(folder: Folder) -> int | None:
    return holder_of(_lock(folder))


def launch(folder: Folder, plan: Plan) -> None:
    """Start supervisord unless it runs. Callers take turns, under the folder's keepalive lock."""
    if is_held(_lock(folder)):
        return
    folder.create()
    log, pid_file = folder.logs / "supervisor.log", folder.run / "supervisor.pid"
    pid_file.unlink(missing_ok=True)
    with exclusive(_lock(folder)) as lock, log.open("ab") as complaints:
        # Its own pid file stays empty on a full disk. Written in place, this takes no new room.
        os.pwrite(lock, _PID % 0, 0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "supervisor.supervisord", "-c", _CONFIGURATION],
            cwd=folder.root,
            env={**plan.variables, "SEINE_PYTHON": sys.executable},
            umask=plan.umask,
            stdin=lock,
            stdout=complaints,
            stderr=complaints,
            start_new_session=True,
            preexec_fn=lambda: os.pwrite(lock, _PID % os.getpid(), 0),
        )
    deadline = time.monotonic() + _GRACE_S
    while not pid_file.exists() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    if process.returncode:
        raise Failure(f"supervisor did not start: see {log}")


def shut_down(folder: Folder) -> bool:
    """Stop supervisord and its programs, and wait for that. True if it was running."""
    return end_process(lambda: supervisor_pid(folder))


def end_process(find_pid: Callable[[], int | None]) -> bool:
    """Ask a process to stop, even a suspended one, and kill it if it will not. True if there was one."""
    pid = find_pid()
    if pid is None:
        return False
    deadline = time.monotonic() + _GRACE_S
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)
        while find_pid() == pid:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
            time.sleep(_POLL_S)
    return True
