"""`seine start` and `seine stop`."""

import hashlib
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any

from checkpoint import ControlLog
from seine.crawling import prepare
from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.keepalive import cron
from seine.keepalive.control import halt, turn, withdraw
from seine.keepalive.jobs import newest_generation
from seine.keepalive.plan import Job, Plan, Purpose, failure_of, kept_jobs, load_plan, save_plan
from seine.keepalive.supervisor import end_process, launch, supervisor_pid
from seine.keepalive.variables import process_variables, save_variables, secret_variables, setting_variables
from seine.settings import Settings, load_settings, remember
from seine.status import driver_pid
from seine.terminal import say

_WATCH_S = 30  # a driver is up in about a second; the rest is for a loaded machine


def start(
    folder: Folder,
    seeds: Sequence[str],
    flags: Mapping[str, Any],
    *,
    serve: Mapping[str, Any] | None,
    refresh: bool,
    use_cron: bool,
) -> None:
    """Check everything, then run the jobs under supervisor. `serve` is None, or the server's flags."""
    entry = cron.keepalive_entry(folder) if use_cron else None
    if (pid := driver_pid(folder)) and not kept_jobs(folder):
        raise BadInput(f"a crawl is already running in {folder.root} (pid {pid}): `seine stop` ends it")
    jobs = _prepare(folder, seeds, flags, serve)
    settings = load_settings(folder, **flags, **serve or {})
    variables = setting_variables(folder, settings, {**flags, **(serve or {})})
    if saved := save_variables(folder, variables | secret_variables(folder, settings)):
        say(f"Saved {', '.join(saved)} in {folder.env_file}, which only you can read.")

    with turn(folder):
        before = load_plan(folder, Purpose.KEEPALIVE)
        if before and Job.SERVE in before.jobs and Job.SERVE not in jobs:
            jobs.append(Job.SERVE)
        refresh_after = newest_generation(folder) if refresh else before.refresh_after if before else None
        plan = Plan(process_variables(), jobs, refresh_after, _inputs(folder, settings))
        is_new = not (supervisor_pid(folder) and before and _same_work(before, plan))
        if is_new:
            halt(folder)
            if Job.SERVE in jobs:
                _prepare_to_serve(folder, settings)
            save_plan(folder, Purpose.KEEPALIVE, plan)
        cron.put(folder, Purpose.KEEPALIVE, entry)
        launch(folder, plan.variables)
    _report(folder, settings, jobs, is_new)


def _prepare(
    folder: Folder, seeds: Sequence[str], flags: Mapping[str, Any], serve: Mapping[str, Any] | None
) -> list[str]:
    """Validate and remember what was asked, and give the jobs. A server needs no crawl."""
    if serve is None:
        prepare(folder, seeds, dict(flags))
        return [Job.CRAWL]
    settings = load_settings(folder, **flags, **serve)
    has_crawl = bool(seeds or settings.seeds or ControlLog(folder.pages).events)
    if has_crawl:
        prepare(folder, seeds, dict(flags))
    folder.create()
    given = serve if has_crawl else {**flags, **serve}
    remember(folder, **{name: getattr(settings, name) for name, value in given.items() if value is not None})
    return [Job.CRAWL, Job.SERVE] if has_crawl else [Job.SERVE]


def _inputs(folder: Folder, settings: Settings) -> str:
    """A digest of what running jobs would not notice a change in."""
    files = [folder.settings_file, folder.env_file, settings.instance_file]
    contents = [path.read_bytes() for path in files if path and path.exists()]
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def _same_work(one: Plan, other: Plan) -> bool:
    return (one.jobs, one.refresh_after, one.inputs) == (other.jobs, other.refresh_after, other.inputs)


def _prepare_to_serve(folder: Folder, settings: Settings) -> None:
    folder.logs.chmod(0o700)  # the server prints its token
    try:
        family, _, _, _, address = socket.getaddrinfo(settings.host, settings.port)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise BadInput(f"cannot serve on {settings.host}:{settings.port}: {error.strerror}") from None


def _report(folder: Folder, settings: Settings, jobs: Sequence[str], is_new: bool) -> None:
    deadline = time.monotonic() + _WATCH_S
    while Job.CRAWL in kept_jobs(folder) and not driver_pid(folder) and time.monotonic() < deadline:
        if reason := failure_of(folder, Job.CRAWL):
            raise Failure(f"{reason}. Supervisor keeps trying until `seine stop`")
        time.sleep(0.05)
    say(f"{'Started' if is_new else 'Already running'} in the background; logs are in {folder.logs}.")
    if Job.SERVE in jobs:
        say(f"Serving at http://{settings.host}:{settings.port}/")
    say("`seine status` shows progress, and `seine stop` stops it.")


def stop(folder: Folder) -> bool:
    """Stop whatever runs in the folder, a foreground crawl included. True if anything did."""
    if not folder.run.is_dir():
        return cron.put(folder, Purpose.KEEPALIVE, None)
    with turn(folder):
        was_kept = withdraw(folder)
        return end_process(lambda: driver_pid(folder)) or was_kept
