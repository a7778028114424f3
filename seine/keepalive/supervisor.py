"""A folder's supervisord. Its programs do not inherit its lock, and a reload does not close that."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seine.folder import Folder
from seine.keepalive.daemons import end_holder, start_daemon
from seine.keepalive.desired_jobs import DesiredJobs
from seine.locks import holder_of, is_held

_CONFIGURATION = Path(__file__).with_name("supervisord.conf")


def _lock(folder: Folder) -> Path:
    return folder.run / "supervisor.lock"


def supervisor_pid(folder: Folder) -> int | None:
    return holder_of(_lock(folder))


def supervises(folder: Folder, pid: int) -> bool:
    """Whether the process is one of the folder's jobs, or was started by one."""
    import psutil

    with suppress(psutil.Error):
        return supervisor_pid(folder) in [parent.pid for parent in psutil.Process(pid).parents()]
    return False


def launch(folder: Folder, desired: DesiredJobs) -> None:
    """Start supervisord unless it runs. Callers take turns, under the folder's keepalive lock."""
    if is_held(_lock(folder)):
        return
    folder.create()
    pid_file = (
        folder.run / "supervisor.pid"
    )  # appears once it handles signals, but stays empty on a full disk
    pid_file.unlink(missing_ok=True)
    start_daemon(
        [sys.executable, "-P", "-m", "supervisor.supervisord", "-c", _CONFIGURATION],
        replace(desired, variables=desired.variables | {"SEINE_PYTHON": sys.executable}),
        cwd=folder.root,
        lock=_lock(folder),
        log=folder.logs / "supervisor.log",
        is_up=pid_file.exists,
    )


def shut_down(folder: Folder) -> bool:
    """Stop supervisord and its programs, and wait for that. True if it was running."""
    return end_holder(_lock(folder))
