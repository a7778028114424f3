"""`--since`: a downstream index that applies each delta ends up equal to a full export."""

import csv
import json
import os
import random
import time
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta

import pyarrow.parquet
import pytest

import seine
from checkpoint import Catalog, ControlLog, EventKind, Holds, Outcome, SegmentWriter, current_pages
from checkpoint.catalog.verdicts import sites_to_clear, verdict_on
from checkpoint.maintenance.compaction import compact
from seine.errors import BadInput
from seine.exports import jsonl, passages
from seine.exports.selection import Selection
from seine.folder import Folder
from seine.locks import driver_lock
from seine.moments import moment_text, read_moment
from tests.support.logs import page, visit, write_pages, write_segment

HOSTS = ("a.test", "b.test")
URLS = [f"http://{host}/{name}" for host in HOSTS for name in "cdefghij"]
A, B, C, D = URLS[:4]


def exported(module, folder, since=None):
    selection, out = Selection([folder], since=since), folder.root / "out.jsonl"
    module.export(selection, str(out))
    by_url = defaultdict(list)
    for row in map(json.loads, out.read_text().splitlines()):
        by_url[row["url"]].append(row)
    return by_url, selection


class Follower:
    """It does what docs/exports.md says."""

    def __init__(self, module, folder):
        self.module, self.folder, self.since, self.rows = module, folder, "0", {}

    def follow(self):
        delta, selection = exported(self.module, self.folder, read_moment(self.since))
        self.rows = {
            url: rows for url, rows in self.rows.items() if url.split("/")[2] not in selection.erased
        }
        self.rows = {url: rows for url, rows in (self.rows | delta).items() if "removed" not in rows[0]}
        self.since = moment_text(selection.next_since)
        assert self.rows == exported(self.module, self.folder)[0]
        return delta


def answer(rng, url, known, bad_night):
    """A visit as a worker would log it."""
    moves = [visit(url, how, location=rng.choice(URLS)) for how in (Outcome.MOVED, Outcome.REDIRECT)]
    losses = [visit(url, how) for how in (Outcome.GONE, Outcome.NOINDEX, Outcome.EXCLUDED, Outcome.TIMEOUT)]
    edits = [page(url, body) for body in ("", *(f"<h1>{url}</h1><p>{word} {url}" for word in "xyz"))]
    same = [page(url, known[url])] if url in known else edits
    record, body = (
        losses[0]
        if bad_night and url in known
        else rng.choice(rng.choice([same] * 4 + [edits, moves, losses]))
    )
    record = record._replace(private=False, content_signals=rng.choice([""] * 9 + ["ai-train=no"]))
    if url in known and record.digest == page(url, known[url])[0].digest:
        return record._replace(outcome=Outcome.UNCHANGED), b""
    return record._replace(prior=("", "", b"a digest") if url in known and rng.random() < 0.8 else ()), body


@pytest.mark.parametrize("seed", range(5))
def test_followers_miss_nothing(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, folder = random.Random(seed), Folder(tmp_path)
    folder.create()
    control, blocked = ControlLog(folder.pages), set()
    followers = {Follower(jsonl, folder): 0.5, Follower(jsonl, folder): 0.1, Follower(passages, folder): 0.1}

    def perhaps_follow():
        for follower, chance in followers.items():
            if rng.random() < chance:
                follower.follow()

    def record(kind, **data):
        control.record(kind, **data)
        time.sleep(0.002)  # an event may be dated a millisecond ahead
        perhaps_follow()

    for generation in range(1, 7):
        known = {each.url: each.body for each in current_pages([folder.pages])}
        down = [host for host in HOSTS if generation > 1 and rng.random() < 0.3]
        with driver_lock(folder):
            writer = SegmentWriter.create(folder.pages, generation)
            urls = [url for url in rng.sample(URLS, 14) if url.split("/")[2] not in blocked]
            # All are dated now, and reach the log later and in another order.
            visits = [answer(rng, url, known, url.split("/")[2] in down) for url in urls]
            rng.shuffle(visits)
            for start in range(0, len(visits), 5):
                writer.append(visits[start : start + 5])
                perhaps_follow()
                with Catalog([folder.pages]) as catalog:
                    cleared = sites_to_clear(catalog, generation, bool)
                if cleared:
                    record(EventKind.CLEAR, generation=generation, sites=cleared)
            writer.seal()
            with Catalog([folder.pages]) as catalog:
                verdict = verdict_on(catalog, generation, bool, (), time.time())
            record(EventKind.VERDICT, segments=[writer.segment.stem], **verdict)
        for step in rng.sample(["compact", "accept", "compact", "block", "rest"], 3):
            if step == "compact":
                compact(folder.pages, pytest.fail)
                perhaps_follow()
            for site, hold in Holds(control.events).active.items() if step == "accept" else ():
                record(EventKind.ACCEPT, site=site, since=hold.since)
            if step == "block" and (blocked or rng.random() < 0.4):
                blocked ^= {"b.test"}
                record(EventKind.BLOCK if blocked else EventKind.UNBLOCK, site="b.test")
    for follower in followers:
        follower.follow()
        assert not follower.follow()


@pytest.fixture
def since(crawl):
    """A crawl with a changed, a moved, a removed and an unchanged page, and the time before those changes."""
    pages = [page(url, f"<p>first {url}", private=url == C) for url in (A, B, C, D)]
    write_segment(crawl.folder.pages, pages)
    said = crawl.seine("export", "jsonl", "--since", "0").stderr
    batch = [page(A, "<p>second"), visit(B, Outcome.MOVED, location=A), visit(C, Outcome.GONE)]
    write_segment(crawl.folder.pages, batch, generation=2)
    return said.split()[-1]


def test_tables_mark_removals_and_keep_a_private_url_private(crawl, since, tmp_path):
    for name in ("csv", "parquet"):
        done = crawl.seine("export", name, tmp_path / name, "--since", since, "--columns", "text")
        assert "Exported 1 page and 2 removals." in done.stderr
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
    assert sorted(csv.reader((tmp_path / "csv").read_text().splitlines())) == [
        [A, "second", "0", ""],
        [B, "", "1", A],
        [C, "", "1", ""],
        ["url", "text", "removed", "moved_to"],
    ]
    rows = sorted(tuple(row.values()) for row in pyarrow.parquet.read_table(tmp_path / "parquet").to_pylist())
    assert rows == [(A, "second", False, None), (B, None, True, A), (C, None, True, None)]
    assert [each.url for each in seine.pages(crawl.root, since=datetime.fromisoformat(since))] == [A]
    assert "--since goes only with" in crawl.seine("export", "warc", "--since", "7d", expect=2).stderr


def test_a_block_is_a_removal_and_one_that_compaction_erased_is_an_error(crawl, since):
    ControlLog(crawl.folder.pages).record(EventKind.BLOCK, site="a.test")
    arguments = "export", "passages", "--since", since, "--site", "a.test"
    rows = map(json.loads, crawl.seine(*arguments).stdout.splitlines())
    assert {row["url"] for row in rows if row["removed"]} == {A, B, C, D}
    compact(crawl.folder.pages, pytest.fail)
    assert "lacks the removals of a.test" in crawl.seine(*arguments, expect=1).stderr


def test_what_a_site_repeats_is_learnt_from_its_unchanged_pages_too(tmp_path):
    def body(words):
        return "<div>Pottery of the river valley, since 1900</div><p>" + f"All on {words}. " * 9

    folder = Folder(tmp_path)
    write_pages(folder.pages, {url: body(url[-1]) for url in URLS})
    follower = Follower(passages, folder)
    follower.follow()
    time.sleep(0.002)
    write_pages(folder.pages, {A: body("kilns")}, generation=2)
    delta = follower.follow()
    assert A in delta and len(delta) < 3 and "Pottery" not in str(delta[A])


def test_times_are_read_as_people_type_them():
    noon, midnight = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp(), datetime(2026, 3, 1).timestamp()
    for text in ("2026-03-01T12:00Z", "2026-03-01 13:00:00+01:00", "2026-03-01 12:00 utc", f"{noon}"):
        assert read_moment(text) == noon
    assert read_moment("2026-03-01") == read_moment("20260301") == read_moment("2026-03-01T00:00") == midnight
    assert read_moment("Yesterday") == read_moment(str(date.today() - timedelta(1)))
    for text, seconds in {"24h": 86_400, "7d": 604_800, "90 min": 5400, "2 weeks ago": 1_209_600}.items():
        assert time.time() - read_moment(text) == pytest.approx(seconds, abs=60)
    for text in ("", "7", "-1d", "5ms", "1mo", "2026-13-01", "soon", "nan", "9" * 400):
        with pytest.raises(BadInput):
            read_moment(text)
