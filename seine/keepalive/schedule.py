"""A daily refresh, index update and compaction, run by cron."""

import os
import re
import subprocess
import sys
import time
from contextlib import chdir
from dataclasses import replace

from seine.errors import BadInput, Failure
from seine.folder import Folder, read_env_file
from seine.keepalive import cron
from seine.keepalive.desired_jobs import Purpose, load_desired, save_desired
from seine.keepalive.variables import save_variables, setting_variables, shell_plan
from seine.locks import exclusive, is_held
from seine.settings import load_settings
from seine.settings.sites import site_access

_TIME = re.compile(r"([01]?[0-9]|2[0-3])[:.]([0-5][0-9])")


def schedule(folder: Folder, time_of_day: str, due: bool = False) -> None:
    found = _TIME.fullmatch(time_of_day.strip())
    if not found:
        raise BadInput(f"{time_of_day!r} is not a time of day: write HH:MM from 00:00 to 23:59, or `off`")
    folder.require_crawl()
    entry = cron.entry_for(folder, Purpose.SCHEDULE, f"{int(found[2])} {int(found[1])} * * *")
    settings = load_settings(folder)
    desired, carried = shell_plan(), setting_variables(folder, settings, {})
    try:
        with chdir(folder.root):
            site_access(settings, read_env_file(folder.env_file) | carried | desired.variables)
    except BadInput as error:
        raise BadInput(f"under cron, {error}. It runs in {folder.root}, with only the .env there") from None
    folder.create()
    save_variables(folder, carried)
    save_desired(folder, Purpose.SCHEDULE, replace(desired, due=due))
    cron.put(folder, Purpose.SCHEDULE, entry)


def unschedule(folder: Folder) -> bool:
    save_desired(folder, Purpose.SCHEDULE, None)
    return cron.put(folder, Purpose.SCHEDULE, None)


def scheduled_time(folder: Folder) -> str | None:
    if entry := cron.find(folder, Purpose.SCHEDULE):
        minute, hour, *_ = entry.split()
        return f"{hour:0>2}:{minute:0>2}"
    return None


def is_for_due_pages(folder: Folder) -> bool:
    desired = load_desired(folder, Purpose.SCHEDULE)
    return bool(desired and desired.due)


def refresh_and_index(folder: Folder) -> None:
    """What cron runs. It is silent when all goes well, since cron mails any output to the user."""
    desired = load_desired(folder, Purpose.SCHEDULE)
    if desired is None:
        raise Failure(f"{folder.root} has no schedule: run `seine schedule` for it again, or with `off`")
    os.umask(desired.umask)
    folder.create()
    lock, log = folder.run / "schedule.lock", folder.logs / "refresh.log"
    if is_held(lock):
        raise Failure(f"the last refresh of {folder.root} is still running")
    failed = []
    with exclusive(lock):
        if log.exists():
            log.replace(log.with_suffix(".log.1"))
        with log.open("a", encoding="utf-8") as output:
            # When one site is down the refresh fails, but the others' changes belong in the index.
            for command in ("crawl --refresh" + " --due" * desired.due, "index", "compact --auto"):
                print(time.strftime("%F %T"), "seine", command, file=output, flush=True)
                done = subprocess.run(
                    [sys.executable, "-P", "-m", "seine", *command.split(), "--dir", folder.root],
                    cwd=folder.root,
                    env=desired.variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
                if done.returncode:
                    failed.append(f"`seine {command}`")
    if failed:
        raise Failure(f"{' and '.join(failed)} failed: see {log}")
