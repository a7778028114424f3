"""`seine start` and `seine stop`."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from checkpoint import ControlLog
from crawler import Orders
from seine.crawling import prepare
from seine.driver.plan import instance_of
from seine.errors import BadInput
from seine.folder import Folder
from seine.keepalive import cron
from seine.keepalive.control import halt, turn, withdraw
from seine.keepalive.plan import Job, Purpose, failure_of, kept_jobs, load_plan, save_plan
from seine.keepalive.supervisor import end_process, launch, supervisor_pid
from seine.keepalive.variables import save_variables, secret_variables, setting_variables, shell_plan
from seine.locks import driver_pid, refuse_if_busy
from seine.settings import Settings, load_settings
from seine.status import read_status
from seine.terminal import say

_WATCH_S = 30  # a driver is up in about a second; the rest is for a loaded machine


def start(
    folder: Folder,
    seeds: Sequence[str],
    flags: Mapping[str, Any],
    *,
    serve: bool,
    refresh: bool,
    use_cron: bool,
) -> None:
    """Check everything, then run the jobs under supervisor. Jobs that already run as asked are left alone."""
    entry = cron.keepalive_entry(folder) if use_cron else None
    if Job.CRAWL not in kept_jobs(folder):
        refuse_if_busy(folder)
    was_serving = Job.SERVE in kept_jobs(folder)
    before, asked = load_settings(folder), load_settings(folder, **flags)
    if serve and not (was_serving and before.port == asked.port):
        from seine.web import listen

        listen(asked).close()
    settings = prepare(folder, seeds, flags, need_seeds=not (serve or was_serving))
    variables = setting_variables(folder, settings, flags) | secret_variables(folder, settings)
    if saved := save_variables(folder, variables):
        say(f"Saved {', '.join(saved)} in {folder.env_file}, which only you can read.")

    orders = Orders(ControlLog(folder.pages).events)
    jobs: list[str] = [Job.CRAWL] if orders.seeds or instance_of(settings).of > 1 else []
    if serve or was_serving:
        jobs.append(Job.SERVE)
        folder.logs.chmod(0o700)  # the server prints its token
    with turn(folder):
        old = load_plan(folder, Purpose.KEEPALIVE)
        refresh_after = orders.generation if refresh else old.refresh_after if old else None
        inputs = _inputs(folder, settings, len(orders.seeds))
        plan = replace(shell_plan(), jobs=jobs, refresh_after=refresh_after, inputs=inputs)
        is_new = not (supervisor_pid(folder) and old and replace(old, variables=plan.variables) == plan)
        cron.put(folder, Purpose.KEEPALIVE, entry)
        if is_new:
            halt(folder)
            save_plan(folder, Purpose.KEEPALIVE, plan)
        began = time.time()
        launch(folder, plan)
    if is_new and (refusal := _watch_driver(folder, began)):
        stop(folder)
        raise BadInput(refusal)
    say(f"{'Started' if is_new else 'Already running'} in the background; logs are in {folder.logs}.")
    if Job.SERVE in jobs:
        say(f"Serving at http://{settings.host}:{settings.port}/")
    say("`seine status` shows progress, and `seine stop` stops it.")


def _inputs(folder: Folder, settings: Settings, seeds: int) -> str:
    """A digest of what running jobs might not notice a change in. A driver that is finishing misses seeds."""
    files = [folder.settings_file, folder.env_file, settings.instance_file]
    contents = [path.read_bytes() for path in files if path and path.exists()]
    return hashlib.sha256(repr((contents, seeds)).encode()).hexdigest()


def _watch_driver(folder: Folder, since: float) -> str | None:
    """Wait until the driver has workers. Only it can find some faults, such as an id that is already live."""
    while Job.CRAWL in kept_jobs(folder) and time.time() < since + _WATCH_S:
        if refusal := failure_of(folder, Job.CRAWL):
            return refusal
        status = read_status(folder) if driver_pid(folder) else {}
        if status.get("updated", 0) > since and status.get("worker_pids"):
            break
        time.sleep(0.05)
    return None


def stop(folder: Folder) -> bool:
    """Stop whatever runs in the folder, a foreground crawl included. True if anything did."""
    if not folder.run.is_dir():
        return cron.put(folder, Purpose.KEEPALIVE, None)
    with turn(folder):
        was_kept = withdraw(folder)
        folder.crawl_asked.unlink(missing_ok=True)
        return end_process(lambda: driver_pid(folder)) or was_kept
