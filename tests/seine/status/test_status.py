"""The status as a value: its rate, and its file."""

import json
import random
import time
from dataclasses import replace

from checkpoint import ControlLog, EventKind
from crawler.policy.crawl_state import CrawlState
from crawler.status import FailedVisit, HostStatus, PaceCause, Wait, WaitReason
from seine.folder import Folder
from seine.locks import driver_lock
from seine.status.cluster_view import site_refreshes
from seine.status.model import (
    CrawlStatus,
    InstanceState,
    InstanceStatus,
    RefreshReport,
    RunState,
    WorkerSummary,
)
from seine.status.rate import RateMeter
from seine.status.store import read_status, save_status, saved_status
from seine.status.summary import describe


def rate_while(wait):
    meter = RateMeter()
    return [meter.measure(CrawlStatus(pages=2 * now).stalled(wait), now) for now in range(5)][-1].rate


def test_the_rate_goes_by_the_reason_of_a_wait_and_not_by_its_words():
    assert rate_while(Wait(WaitReason.DELAY, "startpage.replay.test in 1 s (delay)")) == 2
    assert rate_while(Wait(WaitReason.REPLAY, "")) == 0


def test_the_time_left_is_never_overstated_through_pauses_and_lost_sites():
    estimates = 0
    for seed in range(200):
        chance, meter = random.Random(seed), RateMeter()
        pace, left, done = chance.choice([1, 5, 200]), 20_000, 0
        lost, rest_at, rest_s = chance.choice([0, 15_000]), chance.randrange(5, 20), chance.randrange(1, 30)
        is_pause = chance.random() < 0.5  # or else answers just stop coming
        slowed = [HostStatus("a.test", lost // 2, 0, 16.0, PaceCause.BACK_OFF, "refused")]
        for now in range(60):
            is_resting = rest_at <= now < rest_at + rest_s
            done += 0 if is_resting else pace
            status = CrawlStatus(pages=done, queued=left + lost - done, seen=left + lost, slowed=slowed)
            status = replace(status, paused=is_resting and is_pause, parked_urls=lost // 2)
            if eta_s := meter.measure(status, now).eta_s:
                estimates += 1
                assert not status.paused and eta_s <= (left - done) / pace + 1, (seed, now)
    assert estimates > 4000


def test_a_driver_that_has_stopped_reporting_gives_no_rate(tmp_path, monkeypatch):
    (folder := Folder(tmp_path)).create()
    with driver_lock(folder):
        with monkeypatch.context() as earlier:
            earlier.setattr(time, "time", lambda: 1e9)
            save_status(folder, CrawlStatus(rate=5.0, eta_s=60, worker_pids=[1]))
        status = read_status(folder)
    assert (status.wait_reason, status.rate, status.eta_s) == (WaitReason.DRIVER, 0, None)


def test_a_status_survives_its_file_with_text_that_is_not_unicode(tmp_path):
    errors = (FailedVisit(1.0, "http://a.test/", "timeout", "caf\udce9"),)
    save_status(Folder(tmp_path), CrawlStatus(pages=3, recent_errors=errors, wait_reason=WaitReason.DISK))
    saved = saved_status(Folder(tmp_path))
    assert (saved.pages, tuple(saved.recent_errors), saved.wait_reason) == (3, errors, WaitReason.DISK)


def test_the_status_file_of_the_first_release_is_read(tmp_path):
    folder = Folder(tmp_path)
    folder.create()
    saved = {
        "version": 1,
        "updated": 1.8e9,
        "pages": 7,
        "queued": 2,
        "finished": True,
        "waiting": "",
        "eta_s": None,
        "instances": [{"id": 0, "host": "m", "state": "finished", "workers": []}],
        "left": {"failing": 2},
        "parked": [{"host": "a.test", "reason": "connection refused", "queued": 2}],
        "refresh": {"pages": 7, "added": 1, "changed": 0, "removed": 0, "kept": 2, "failed": ["a.test"]},
        "sites": [{"site": "a.test", "last_good_refresh": None, "failing": True}],
    }
    (folder.run / "status.json").write_text(json.dumps(saved))
    status = read_status(folder)
    assert (status.state, status.pages, status.is_failure) == (RunState.FINISHED, 7, True)
    assert "  a.test: connection refused (2 URLs left)" in describe(status)
    (folder.run / "status.json").write_text(json.dumps(saved | {"pages": "many"}))
    assert read_status(folder).state is RunState.STOPPED


def test_status_counts_refreshes_as_the_dashboard_does():
    assert next(describe(CrawlStatus(folder="crawl", generation=3))).endswith(", refresh 2")


def test_no_instance_is_shown_as_running_after_the_end_or_while_redis_is_away(tmp_path):
    running = InstanceStatus(1, "c1", InstanceState.RUNNING, [WorkerSummary(0, "", 9, 1, 1)])
    status = CrawlStatus(shared=True, instances=[running, InstanceStatus(2, "c2", InstanceState.RETIRED, ())])
    blind = status.stalled(Wait(WaitReason.REDIS, "Redis: refused"))
    assert list(describe(blind))[2:] == ["instance 1 on c1: unknown", "instance 2 on c2: retired"]
    save_status(Folder(tmp_path), replace(status, finished=True))
    ended = read_status(Folder(tmp_path))
    assert list(describe(ended))[2:] == ["instance 1 on c1: finished", "instance 2 on c2: retired"]


def test_the_changes_of_a_refresh_are_not_passed_off_as_those_of_all_instances():
    instances = [InstanceStatus(each, None, InstanceState.FINISHED, ()) for each in (0, 1)]
    status = CrawlStatus(finished=True, instances=instances, refresh=RefreshReport(0, 1, 2, 3, 0, []))
    assert "Refresh of this instance's sites: 1 added, 2 changed, 3 removed." in describe(status)


def test_the_sites_of_an_instance_that_is_still_concluding_can_be_left_out(tmp_path):
    control = ControlLog(tmp_path)
    for instance, site in enumerate(["a.test", "b.test"]):
        control.record(EventKind.FINISHED, number=1, instance=instance, good=[site], failed=[], retries=[])
    assert list(site_refreshes(CrawlState.of(control.events), but_instances={1})) == ["a.test"]
