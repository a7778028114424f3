"""The programs that supervisor keeps running. Exit code 0 keeps one down, and any other restarts it."""

import os
import signal
import threading
import time
import traceback
from contextlib import suppress

from seine.folder import Folder, replace_file
from seine.keepalive import cron
from seine.keepalive.control import finish_crawl
from seine.keepalive.desired_jobs import Job, Purpose, failure_file, kept_jobs, load_desired
from seine.keepalive.supervisor import supervisor_pid
from seine.parent_watch import stop_with_parent
from seine.terminal import log

_RETRY_S = 5  # long enough not to fill the log, short enough to count as "within seconds"
_LOOK_EVERY_S = 0.25  # sooner than another `seine start` can get going


def _crawl(folder: Folder) -> None:
    desired = load_desired(folder, Purpose.KEEPALIVE)
    if desired and Job.CRAWL in desired.jobs:
        from seine.crawling.refreshing import selection_of
        from seine.crawling.starting import run_crawl
        from seine.shared_state import state_of

        is_owed = desired.refresh_after == state_of(folder).generation
        run_crawl(folder, selection_of(folder, due=desired.due) if is_owed else None, patient=True)
    finish_crawl(folder)


def _serve(folder: Folder) -> None:
    desired = load_desired(folder, Purpose.KEEPALIVE)
    if desired and Job.SERVE in desired.jobs:
        from seine.cli.main import app

        flags = ["--follow", "--dir", str(folder.root), *["--public-search"] * desired.public_search]
        app(["serve", *flags], prog_name="seine", standalone_mode=False)
        raise KeyboardInterrupt  # only a signal ends a server


def _end_with_folder(folder: Folder) -> None:
    """Stop supervisor once its folder is deleted or moved, since `seine stop` can no longer find it."""
    supervisor = os.getsid(0)
    while supervisor_pid(folder) == supervisor:
        time.sleep(_LOOK_EVERY_S)
    if os.getppid() != supervisor or "SUPERVISOR_ENABLED" not in os.environ:
        return
    try:
        if not kept_jobs(folder):  # else the line belongs to a new start in the same place
            cron.put(folder, Purpose.KEEPALIVE, None)
    finally:
        os.kill(supervisor, signal.SIGTERM)


def run_job(job: Job, folder: Folder) -> int:
    stop_with_parent()  # a killed supervisor would leave its programs running
    threading.Thread(target=_end_with_folder, args=[folder], daemon=True).start()
    failure = failure_file(folder, job)
    failure.unlink(missing_ok=True)
    with suppress(KeyboardInterrupt):
        try:
            (_crawl if job is Job.CRAWL else _serve)(folder)
            return 0
        except Exception as error:
            if not hasattr(error, "exit_code") and not isinstance(error, OSError):
                traceback.print_exc()
            log.error(f"{time.strftime('%F %T')} {error}; trying again in {_RETRY_S} s")
            replace_file(failure, str(error), durable=False)
            time.sleep(_RETRY_S)
    return 1
