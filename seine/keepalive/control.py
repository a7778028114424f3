"""Reconciling supervisor and cron with the desired jobs, always under run/keepalive.lock."""

import os
import signal
from contextlib import AbstractContextManager
from dataclasses import replace

from seine.folder import Folder
from seine.keepalive import cron
from seine.keepalive.desired_jobs import Job, Purpose, failure_file, load_desired, save_desired
from seine.keepalive.supervisor import launch, shut_down, supervisor_pid
from seine.locks import exclusive


def turn(folder: Folder) -> AbstractContextManager[int]:
    return exclusive(folder.run / "keepalive.lock")


def revive(folder: Folder) -> None:
    """What cron does each minute. A missing folder may be on a disk that is not mounted yet, so it waits."""
    if not folder.run.is_dir():
        return
    with turn(folder):
        if desired := load_desired(folder, Purpose.KEEPALIVE):
            launch(folder, desired)
        else:
            withdraw(folder)


def halt(folder: Folder) -> bool:
    """Stop the jobs, but keep them desired. True if supervisor was running."""
    was_running = shut_down(folder)
    for job in Job:
        failure_file(folder, job).unlink(missing_ok=True)
    return was_running


def withdraw(folder: Folder) -> bool:
    """Stop for good. The desired jobs go first, so that nothing comes back if this is cut short."""
    save_desired(folder, Purpose.KEEPALIVE, None)
    was_running = halt(folder)
    return cron.put(folder, Purpose.KEEPALIVE, None) or was_running


def finish_crawl(folder: Folder) -> None:
    """Called by the crawl job at its end. With no job left, supervisor and the cron entry go too."""
    with turn(folder):
        desired = load_desired(folder, Purpose.KEEPALIVE)
        if desired and Job.SERVE in desired.jobs:
            save_desired(folder, Purpose.KEEPALIVE, replace(desired, jobs=[Job.SERVE], refresh_after=None))
            return
        save_desired(folder, Purpose.KEEPALIVE, None)
        try:
            cron.put(folder, Purpose.KEEPALIVE, None)
        finally:
            if pid := supervisor_pid(folder):
                os.kill(pid, signal.SIGTERM)
