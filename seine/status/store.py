"""The state of a crawl folder. The driver keeps it in a file, so reading it is quick."""

import json
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from seine.folder import Folder, replace_file
from seine.keepalive import kept_jobs, supervisor_pid
from seine.keepalive.desired_jobs import failure_of
from seine.locks import driver_pid

_VERSION = 1
_LOW_DISK_BYTES = 16 << 20

_NOTHING_YET: dict[str, Any] = {
    "paused": False,
    "finished": False,
    "shared": False,
    "instance": 0,
    "generation": 1,
    "waiting": "",
    "rate": 0.0,
    "eta_s": None,
    **dict.fromkeys(("seeds", "pages", "queued", "seen", "errors", "set_aside", "shells", "parked_hosts"), 0),
    **{name: {} for name in ("outcomes", "cuts", "meanings")},
    **{name: [] for name in ("instances", "busiest", "slowed", "recent_errors", "sites", "blocked")},
}


def save_status(folder: Folder, status: dict[str, Any]) -> None:
    with suppress(OSError):  # the disk is full, and `read_status` sees that for itself
        text = json.dumps(status | {"version": _VERSION, "updated": time.time()})
        replace_file(folder.run / "status.json", text, durable=False)


def saved_status(folder: Folder) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        saved: dict[str, Any] = json.loads((folder.run / "status.json").read_bytes())
        if saved.pop("version", None) == _VERSION:
            return saved
    return {}


def mark_unfinished(folder: Folder) -> None:
    """After steering that gives a finished crawl more to do."""
    if (saved := saved_status(folder)).get("finished"):
        save_status(folder, saved | {"finished": False})


def read_status(folder: Folder) -> dict[str, Any]:
    """What `seine status --json` prints. `state` is running, paused, stopped, finished, or empty."""
    pid, saved = driver_pid(folder), saved_status(folder)
    status = _NOTHING_YET | saved
    if not pid:
        status |= {"waiting": "", "rate": 0.0, "eta_s": None, "slowed": [], "busiest": [], "worker_pids": []}
        status["instances"] = [each | {"workers": []} for each in status["instances"]]
        if status["shared"] and not status["finished"]:
            status |= _from_shared_redis(folder, status["instances"])
        elif "pages" not in saved and folder.pages.is_dir():
            from checkpoint import locate_pages

            status["pages"] = sum(map(len, locate_pages([folder.pages])))
    disk = shutil.disk_usage(folder.root) if folder.root.is_dir() else None
    if pid and disk and disk.free < _LOW_DISK_BYTES:
        from crawler import Heartbeat

        status["waiting"] = Heartbeat(folder.run, 0).waiting or status["waiting"]
    supervised = supervisor_pid(folder) is not None
    if supervised and not pid and (failure := failure_of(folder, "crawl")):
        status["waiting"] = f"another try: {failure}"
    elif not (supervised or pid) and "crawl" in kept_jobs(folder):
        status["waiting"] = "cron, or `seine start`, to start it again"
    idle = "finished" if status["finished"] else "stopped" if folder.pages.is_dir() else "empty"
    return status | {
        "state": ("paused" if status["paused"] else "running") if pid else idle,
        "folder": str(folder.root),
        "pid": pid,
        "supervised": supervised,
        "disk": {"free_bytes": disk.free, "total_bytes": disk.total} if disk else None,
    }


def _from_shared_redis(folder: Folder, instances: list[dict[str, Any]]) -> dict[str, Any]:
    """The other instances go on while this one is stopped."""
    from frontier import REDIS_ERRORS
    from seine.driver.config import shared_crawl
    from seine.status.overview import Overview

    try:
        with shared_crawl(folder) as sync:
            overview = Overview.of(sync) if sync else None
    except REDIS_ERRORS as error:
        return {
            "waiting": f"Redis: {error}",
            "instances": [each | {"state": "unknown"} for each in instances],
        }
    return overview.as_status() if overview and overview.stats.epoch else {}


def absent_instances(folders: Sequence[Folder]) -> str:
    """A notice if these folders hold only some instances' share of a crawl, else ""."""
    from checkpoint import ControlLog, EventKind, segments_in

    roster: set[int] = set()
    for event in sorted(event for folder in folders for event in ControlLog(folder.pages).events):
        if event.kind is EventKind.JOINED:
            roster.add(event.data["instance"])
        elif event.kind is EventKind.RETIRED:
            roster.discard(event.data["instance"])
    present = {segment.instance for segment in segments_in([folder.pages for folder in folders])}
    present.update(saved_status(folder).get("instance", -1) for folder in folders)
    if len(roster) < 2 or not (absent := sorted(roster - present)):
        return ""
    return (
        f"This is only part of the crawl: the pages of instance {', '.join(map(str, absent))} are not here. "
        "For the whole, name each instance's folder with --dir (docs/operations.md)."
    )
