"""Starting and stopping a folder's supervisord.

It holds run/supervisor.lock as its standard input, which its programs do not inherit and a reload does not
close. So the lock, and never a pid that may have been reused, says whether it runs.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from seine.errors import Failure
from seine.folder import Folder
from seine.keepalive.lock import exclusive, is_held

_CONFIGURATION = Path(__file__).with_name("supervisord.conf")
_GRACE_S = 70  # supervisor stops its two programs in turn, and kills each after 30 s
_POLL_S = 0.05


def _lock(folder: Folder) -> Path:
    return folder.run / "supervisor.lock"


def _pid_file(folder: Folder) -> Path:
    return folder.run / "supervisor.pid"


def supervisor_pid(folder: Folder) -> int | None:
    if is_held(_lock(folder)):
        # It has no pid file for a moment as it starts, reloads or exits.
        with suppress(FileNotFoundError, ValueError):
            return int(_pid_file(folder).read_text())
    return None


def launch(folder: Folder, variables: Mapping[str, str]) -> None:
    """Start supervisord unless it runs. Callers take turns, under the folder's keepalive lock."""
    if is_held(_lock(folder)):
        return
    folder.create()
    _pid_file(folder).unlink(missing_ok=True)
    log = folder.logs / "supervisor.log"
    with exclusive(_lock(folder)) as lock, log.open("ab") as complaints:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "supervisor.supervisord", "-c", _CONFIGURATION],
            cwd=folder.root,
            env={**variables, "SEINE_PYTHON": sys.executable},
            stdin=lock,
            stdout=complaints,
            stderr=complaints,
            start_new_session=True,
        )
    while not _pid_file(folder).exists() and process.poll() is None:
        time.sleep(_POLL_S)
    if process.returncode:
        raise Failure(f"supervisor did not start: see {log}")


def shut_down(folder: Folder) -> bool:
    """Stop supervisord and its programs, and wait for that. True if it was running."""
    was_running = is_held(_lock(folder))
    while is_held(_lock(folder)):
        end_process(lambda: supervisor_pid(folder))
        time.sleep(_POLL_S)
    return was_running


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
