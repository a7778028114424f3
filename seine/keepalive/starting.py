"""`seine start` and `seine stop`."""

import hashlib
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from seine.crawling.starting import prepare
from seine.driver.config import instance_of
from seine.errors import BadInput
from seine.folder import Folder
from seine.keepalive import cron
from seine.keepalive.control import finish_crawl, halt, turn, withdraw
from seine.keepalive.daemons import end_holder
from seine.keepalive.desired_jobs import Job, Purpose, failure_of, kept_jobs, load_desired, save_desired
from seine.keepalive.supervisor import launch, supervises, supervisor_pid
from seine.keepalive.variables import save_variables, secret_variables, setting_variables, shell_plan
from seine.locks import driver_lock_file, driver_pid, refuse_if_busy
from seine.settings import Settings, load_settings, remember
from seine.settings.serve import server_origin
from seine.shared_state import state_of
from seine.status.store import read_status
from seine.terminal import say

_WATCH_S = 30  # a job is up in about a second; the rest is for a loaded machine


def start(
    folder: Folder,
    seeds: Sequence[str],
    flags: Mapping[str, Any],
    *,
    serve: bool,
    refresh: bool,
    due: bool = False,
    use_cron: bool,
) -> None:
    """Check everything, then run the jobs under supervisor. Jobs that already run as asked are left alone."""
    entry = cron.entry_for(folder, Purpose.KEEPALIVE) if use_cron else None
    if (driver := driver_pid(folder)) and not supervises(folder, driver):
        refuse_if_busy(folder)
    was_serving = Job.SERVE in kept_jobs(folder)
    if serve or was_serving:
        _check_address(folder, load_settings(folder, **flags))
    is_public = flags.get("private_search") is False
    remembered = {**flags, "private_search": None} if is_public else flags
    settings = prepare(folder, seeds, remembered, need_seeds=not (serve or was_serving))
    if is_public:
        remember(folder, private_search=None)
    variables = setting_variables(folder, settings, flags) | secret_variables(folder, settings)
    if saved := save_variables(folder, variables):
        say(f"Saved {', '.join(saved)} in {folder.env_file}, which only you can read.")

    state = state_of(folder)
    jobs: list[str] = [Job.CRAWL] if state.seeds or instance_of(settings).of > 1 else []
    if serve or was_serving:
        jobs.append(Job.SERVE)
        folder.logs.chmod(0o700)  # the server prints its token
    with turn(folder):
        old = load_desired(folder, Purpose.KEEPALIVE)
        refresh_after = state.generation if refresh else old.refresh_after if old else None
        inputs = _inputs(folder, settings, len(state.seeds))
        plan = replace(
            shell_plan(),
            jobs=jobs,
            refresh_after=refresh_after,
            due=due if refresh else bool(old and old.due),
            inputs=inputs,
            public_search=is_public,
        )
        is_new = not (supervisor_pid(folder) and old and replace(old, variables=plan.variables) == plan)
        cron.put(folder, Purpose.KEEPALIVE, entry)
        if is_new:
            halt(folder)
            save_desired(folder, Purpose.KEEPALIVE, plan)
        began = time.time()
        launch(folder, plan)
    host = settings.host.strip("[]")
    if is_new and (refusal := _watch(folder, Job.SERVE, lambda: _accepts(host, settings.port))):
        stop(folder)
        raise BadInput(refusal)
    # Only the driver can find some faults, such as an id that is already live.
    if is_new and (refusal := _watch(folder, Job.CRAWL, lambda: _has_workers(folder, began))):
        (finish_crawl if was_serving else stop)(folder)  # a server that was up stays up
        raise BadInput(refusal)
    say(f"{'Started' if is_new else 'Already running'} in the background; logs are in {folder.logs}.")
    if Job.SERVE in jobs:
        say(f"Serving at {server_origin(host, settings.port)}/ (if it asks for a token, see logs/serve.log)")
    say("`seine status` shows progress, and `seine stop` stops it.")


def _check_address(folder: Folder, asked: Settings) -> None:
    from seine.web.server import listen

    if not asked.port:
        raise BadInput("port 0 would move the server at every restart: give a port with --port")
    is_ours = (
        supervisor_pid(folder) and Job.SERVE in kept_jobs(folder) and load_settings(folder).port == asked.port
    )
    listen(asked.model_copy(update={"port": 0}) if is_ours else asked).close()


def _inputs(folder: Folder, settings: Settings, seeds: int) -> str:
    """A digest of what running jobs might not notice a change in. A driver that is finishing misses seeds."""
    files = [folder.settings_file, folder.env_file, settings.instance_file, settings.hooks]
    contents = [path.read_bytes() for path in files if path and path.exists()]
    return hashlib.sha256(repr((contents, seeds)).encode()).hexdigest()


def _watch(folder: Folder, job: Job, is_up: Callable[[], bool]) -> str | None:
    """Wait until a job is up or done, if it is wanted at all. Gives the reason if it fails."""
    deadline = time.monotonic() + _WATCH_S
    while job in kept_jobs(folder) and time.monotonic() < deadline and not is_up():
        if refusal := failure_of(folder, job):
            return refusal
        time.sleep(0.05)
    return None


def _accepts(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _has_workers(folder: Folder, since: float) -> bool:
    return bool(driver_pid(folder) and (status := read_status(folder)).updated > since and status.worker_pids)


def stop(folder: Folder) -> bool:
    """Stop whatever runs in the folder, a foreground crawl included. True if anything did."""
    if not folder.run.is_dir():
        return cron.put(folder, Purpose.KEEPALIVE, None)
    with turn(folder):
        was_kept = withdraw(folder)
        folder.crawl_asked.unlink(missing_ok=True)
        return end_holder(driver_lock_file(folder)) or was_kept
