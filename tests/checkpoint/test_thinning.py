"""Unattended compaction: it frees room, and no reader can tell."""

import random
import shutil
import signal
import subprocess
import sys

import pytest

from checkpoint import (
    Catalog,
    ControlLog,
    EventKind,
    HostPoliteness,
    Outcome,
    current_pages,
    digest_of,
    fingerprint,
    segments_in,
)
from checkpoint.catalog.database import discard_catalogs
from checkpoint.catalog.feed import cursor_of, feed_since
from checkpoint.maintenance import thinning
from checkpoint.maintenance.compaction import compact
from checkpoint.maintenance.thinning import thin
from tests.support.logs import page, random_generation, visit, write_pages, write_segment

URLS = [f"http://a.test/{number}" for number in range(12)]


def everything(pages):
    """All that readers are told, without places."""
    with Catalog([pages]) as catalog:
        columns = "tried, outcome, decided, confirmed, digest, labels, added, redirect, touched, doubt"
        states = catalog.rows(f"SELECT fingerprint, {columns} FROM urls")
        changes = [
            (each.place.visit().url, each.place.visit().location, *each[:3]) for each in catalog.changes()
        ]
    return states, changes, sorted((each.url, each.body) for each in current_pages([pages], pytest.fail))


def size_of(pages):
    return sum(path.stat().st_size for path in pages.iterdir())


@pytest.fixture
def edited(tmp_path):
    """Pages of 100 KB, of which the second refresh finds all but one as the first one changed them."""
    rng, pages = random.Random(0), tmp_path / "pages"
    bodies = [{url: rng.randbytes(100_000) for url in URLS} for _ in range(2)]
    polite = HostPoliteness("a.test", 5.0, 0.0), None
    write_segment(pages, [polite, *(page(*each, links=[f"{each[0]}/left"]) for each in bodies[0].items())])
    write_pages(pages, bodies[1], 2)
    same = [visit(url, Outcome.UNCHANGED, digest=digest_of(bodies[1][url]), status=200) for url in URLS[1:]]
    write_segment(pages, [page(URLS[0], "new"), *same], 3)
    return pages


@pytest.mark.parametrize("seed", range(8))
def test_a_thinned_log_folds_as_the_whole_one_does_then_and_later(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(thinning, "_LEAST_BYTES", 0)
    rng, whole, thinned, dropped = random.Random(seed), tmp_path / "a" / "pages", tmp_path / "b" / "pages", 0
    thinned.mkdir(parents=True)
    for generation in range(1, 10):
        *_, segment = random_generation(rng, whole, generation, steady=0.7)
        for path in (segment.log_path, segment.bodies_path, whole / "control.events"):
            shutil.copy2(path, thinned)
        monkeypatch.setattr(thinning, "_LEAST_GAIN", rng.choice([0.01, 0.3]))  # so only some segments
        dropped += thin(thinned, pytest.fail)
        assert everything(thinned) == everything(whole)
    for pages in (whole, thinned):
        discard_catalogs(pages)
    assert dropped and everything(thinned) == everything(whole)
    compact(thinned, pytest.fail)
    assert everything(thinned)[2] == everything(whole)[2]


def test_it_frees_earlier_bodies_and_keeps_the_feed_the_last_diff_links_and_delays(edited):
    before, size = everything(edited), size_of(edited)
    with Catalog([edited]) as catalog:
        cursor = cursor_of(catalog)
    assert thin(edited, pytest.fail) == len(URLS)
    assert size_of(edited) < 0.55 * size and everything(edited) == before
    with Catalog([edited]) as catalog:
        assert not list(feed_since(catalog, cursor))
        _, first, last = catalog.history_of(fingerprint(URLS[0]))
        assert first.earlier is None and len(last.earlier.page().body) == 100_000
        assert catalog.link_to(fingerprint(f"{URLS[3]}/left"))[0].visit().url == URLS[3]
        assert [record.crawl_delay_s for _, record in catalog.host_records()] == [5.0]
    assert thin(edited, pytest.fail) == 0


def test_it_leaves_a_blocked_site_a_full_disk_and_a_small_gain_alone(edited, monkeypatch):
    ControlLog(edited).record(EventKind.BLOCK, site="a.test")
    assert thin(edited, pytest.fail) == 0
    ControlLog(edited).record(EventKind.UNBLOCK, site="a.test")
    for limit in ("_SPARE_BYTES", "_LEAST_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(thinning, limit, 1 << 60)
            assert thin(edited, pytest.fail) == 0
    assert thin(edited, pytest.fail) and len(list(current_pages([edited]))) == len(URLS)


def test_a_page_whose_later_versions_are_lost_is_gone_and_not_empty(edited):
    thin(edited, pytest.fail)
    for segment in segments_in([edited])[1:]:
        segment.delete()
    assert not list(current_pages([edited], pytest.fail))


def test_a_damaged_segment_is_left_for_the_next_crawl(edited):
    first, found = segments_in([edited])[0], []
    with first.bodies_path.open("r+b") as file:
        file.write(b"harm")
    first.mark_sound()
    assert thin(edited, found.append) == 0 and [each.url for each in found] == URLS[:1]
    assert not first.looks_untouched() and len(list(edited.iterdir())) == 6


KILLED = """
import os, sys, pathlib
from checkpoint import Segment, SegmentWriter
from checkpoint.maintenance.thinning import thin
die = lambda *_: os.kill(os.getpid(), 9)
if sys.argv[2] == "seal":
    SegmentWriter.seal = die
else:
    Segment.delete = lambda self: die(sys.argv[2] == "log" and self.log_path.unlink())
thin(pathlib.Path(sys.argv[1]), print)
"""


@pytest.mark.parametrize("step", ["seal", "delete", "log"])
def test_a_kill_loses_nothing_and_the_next_run_clears_up(edited, step):
    before = everything(edited)
    assert subprocess.run([sys.executable, "-c", KILLED, edited, step]).returncode == -signal.SIGKILL
    assert everything(edited) == before
    thin(edited, pytest.fail)
    assert everything(edited) == before and len(list(edited.iterdir())) == 6 and size_of(edited) < 1_300_000
