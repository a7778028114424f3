"""The status file, which the driver keeps up to date so that reading a crawl's status is quick."""

import json
import shutil
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from msgspec import ValidationError, convert

from crawler.heartbeat import Heartbeat
from crawler.status import NOT_WAITING, Wait, WaitReason
from seine.folder import Folder, replace_file
from seine.keepalive import kept_jobs, supervisor_pid
from seine.keepalive.desired_jobs import Job, failure_of
from seine.locks import driver_pid
from seine.status.model import CrawlStatus, DiskSpace, InstanceState, RunState
from seine.terminal import duration

_VERSION = 1
_LOW_DISK_BYTES = 16 << 20
_SILENT_S = 15.0  # a driver saves its status several times a second


def save_status(folder: Folder, status: CrawlStatus) -> None:
    with suppress(OSError):  # the disk is full, and `read_status` sees that for itself
        text = json.dumps(asdict(status) | {"version": _VERSION, "updated": time.time()})
        replace_file(folder.run / "status.json", text, durable=False)


def saved_status(folder: Folder) -> CrawlStatus:
    """One that was never `updated`, if there is no readable file."""
    with suppress(OSError, ValueError, ValidationError):
        saved = json.loads((folder.run / "status.json").read_bytes())
        if saved.get("version") == _VERSION:
            return convert(saved, CrawlStatus)
    return CrawlStatus()


def mark_unfinished(folder: Folder) -> None:
    """After steering that gives a finished crawl more to do."""
    if (saved := saved_status(folder)).finished:
        save_status(folder, replace(saved, finished=False))


def mark_accepted(folder: Folder, sites: Container[str]) -> None:
    if (saved := saved_status(folder)).updated:
        if refresh := saved.refresh:
            refresh = replace(refresh, held=[site for site in refresh.held if site not in sites])
        held = [hold for hold in saved.held if hold.site not in sites]
        save_status(folder, replace(saved, held=held, refresh=refresh))


def read_status(folder: Folder) -> CrawlStatus:
    pid, supervised = driver_pid(folder), supervisor_pid(folder) is not None
    status = saved_status(folder)
    disk = shutil.disk_usage(folder.root) if folder.root.is_dir() else None
    if pid:
        state = RunState.PAUSED if status.paused else RunState.RUNNING
        wait = Heartbeat(folder.run, 0).wait if disk and disk.free < _LOW_DISK_BYTES else NOT_WAITING
        if wait.reason is WaitReason.DISK:  # which the driver may have had no room to save
            status = status.stalled(wait)
        elif (silent_s := time.time() - status.updated) > _SILENT_S and status.worker_pids:
            text = f"the driver, which has not reported for {duration(silent_s)}"
            status = status.stalled(Wait(WaitReason.DRIVER, text))
    else:
        status = _without_driver(folder, status)
        state = RunState.STOPPED if folder.pages.is_dir() else RunState.EMPTY
        state = RunState.FINISHED if status.finished else state
        if supervised and (failure := failure_of(folder, Job.CRAWL)):
            status = status.stalled(Wait(WaitReason.RESTART, f"another try: {failure}"))
        elif not supervised and Job.CRAWL in kept_jobs(folder):
            status = status.stalled(Wait(WaitReason.RESTART, "cron, or `seine start`, to start it again"))
    space = DiskSpace(disk.free, disk.total) if disk else None
    status = replace(status, incomplete=state is RunState.FINISHED and status.unreached > 0)
    return replace(status, state=state, folder=str(folder.root), pid=pid, supervised=supervised, disk=space)


def _without_driver(folder: Folder, saved: CrawlStatus) -> CrawlStatus:
    instances = [replace(each, workers=()) for each in saved.instances]
    status = replace(saved.stalled(NOT_WAITING), slowed=(), busiest=(), worker_pids=(), instances=instances)
    status = replace(status, parked=[replace(host, next_try=None) for host in saved.parked])
    if status.finished:  # the instances end together, but this one may have been the first to sign off
        status = status.with_running_as(InstanceState.FINISHED)
    elif status.shared:
        return _from_shared_redis(folder, status)
    if not (status.pages or status.instances) and folder.pages.is_dir():  # no driver has counted them
        from checkpoint import Catalog

        with Catalog([folder.pages]) as catalog:
            return replace(status, pages=catalog.page_count(), held=list(catalog.view.holds.active.values()))
    return status


def _from_shared_redis(folder: Folder, status: CrawlStatus) -> CrawlStatus:
    """The other instances go on while this one is stopped."""
    from frontier import REDIS_ERRORS
    from seine.shared_state import shared_crawl
    from seine.status.cluster_view import ClusterView

    try:
        with shared_crawl(folder) as sync:
            view = ClusterView.of(sync) if sync else None
    except REDIS_ERRORS as error:
        return status.stalled(Wait(WaitReason.REDIS, f"Redis: {error}"))
    return view.update(status) if view and view.stats.epoch else status


def absent_instances(folders: Sequence[Folder]) -> str:
    """A notice if these folders hold only some instances' share of a crawl, else ""."""
    from checkpoint import ControlLog, EventKind, segments_in

    roster: set[int] = set()
    by_id = {event.id: event for folder in folders for event in ControlLog(folder.pages).events}
    for event in (events := sorted(by_id.values())):
        if event.kind is EventKind.JOINED:
            roster.add(event.data["instance"])
        elif event.kind is EventKind.RETIRED:
            roster.discard(event.data["instance"])
    present = {segment.instance for segment in segments_in([folder.pages for folder in folders])}
    crawled_here = {status.instance for status in map(saved_status, folders) if status.updated}
    present |= crawled_here
    if roster - present and not crawled_here:  # a pull has all instances' last events; one's folder may not
        from crawler.policy.crawl_state import CrawlState
        from crawler.policy.leftovers import logged_nothing

        state = CrawlState.of(events)
        present.update(instance for instance in roster if logged_nothing(state, instance))
    if len(roster) < 2 or not (absent := sorted(roster - present)):
        return ""
    return (
        f"This is only part of the crawl: the pages of instance {', '.join(map(str, absent))} are not here. "
        "For the whole, name each instance's folder with --dir (docs/operations.md)."
    )
