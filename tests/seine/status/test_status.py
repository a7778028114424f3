"""The status as a value: its rate, and its file."""

import json

from crawler.status import FailedVisit, Wait, WaitReason
from seine.folder import Folder
from seine.status.model import CrawlStatus, RunState
from seine.status.rate import RateMeter
from seine.status.store import read_status, save_status, saved_status
from seine.status.summary import describe


def rate_while(wait):
    meter = RateMeter()
    return [meter.measure(CrawlStatus(pages=2 * now).stalled(wait), now) for now in range(5)][-1].rate


def test_the_rate_goes_by_the_reason_of_a_wait_and_not_by_its_words():
    assert rate_while(Wait(WaitReason.DELAY, "startpage.replay.test in 1 s (delay)")) == 2
    assert rate_while(Wait(WaitReason.REPLAY, "")) == 0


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
