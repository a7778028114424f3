"""The catalogue's file: it always says what the log does, whatever becomes of it."""

import os
import random
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from checkpoint import (
    Catalog,
    ControlLog,
    EventKind,
    Outcome,
    Segment,
    SegmentWriter,
    current_pages,
    fingerprint,
)
from checkpoint.catalog import database, update
from checkpoint.maintenance.compaction import compact
from tests.support.logs import page, visit, write_pages, write_segment

PAGES = {f"http://a.test/{number}": f"<p>page {number}</p>" for number in range(300)}
A, B, C = "http://a.test/a", "http://a.test/b", "http://a.test/c"


@pytest.fixture
def pages(tmp_path):
    return tmp_path / "pages"


def bodies(*folders):
    return {each.url: each.body.decode() for each in current_pages(folders, pytest.fail)}


def history(folder, since=0):
    with Catalog([folder]) as catalog:
        return [(change.place.visit().url, change.kind) for change in catalog.changes(since)]


def test_a_reader_takes_up_the_log_where_the_last_one_left_it(pages, monkeypatch):
    read, records = [], Segment.records
    monkeypatch.setattr(
        Segment, "records", lambda *given: (read.append(each) or each for each in records(*given))
    )
    write_pages(pages, PAGES)
    writer = SegmentWriter.create(pages)
    writer.append([page(A, "a")])
    assert bodies(pages) == PAGES | {A: "a"}
    read.clear()
    writer.append([page(B, "b")])
    writer.seal()
    assert bodies(pages) == PAGES | {A: "a", B: "b"}
    assert [record.url for _, _, record in read] == [B]


def test_the_history_names_each_change_and_the_earlier_body(pages):
    write_pages(pages, {A: "one", B: "two", C: "three"})
    edit = page(A, "edited")
    write_segment(pages, [edit, visit(B, Outcome.MOVED, location=A), visit(C, Outcome.GONE)], generation=2)
    assert history(pages)[:3] == [(A, "added"), (B, "added"), (C, "added")]
    assert sorted(history(pages, edit[0].time)) == [(A, "changed"), (B, "moved"), (C, "removed")]
    with Catalog([pages]) as catalog:
        added, changed = catalog.history_of(fingerprint(A))
    assert (added.earlier, changed.earlier, changed.time) == (None, added.place, edit[0].time)
    ControlLog(pages).record(EventKind.BLOCK, site="a.test")
    assert history(pages)[-1] == (A, "removed")


def test_the_last_change_of_each_url_outlasts_compaction(pages):
    write_pages(pages, {A: "one", B: "two"})
    known = {"prior": ("", "", b"a digest")}
    write_segment(pages, [page(A, "edited", **known), visit(B, Outcome.GONE, **known)], generation=2)
    write_pages(pages, {B: None}, generation=3)
    assert compact(pages, pytest.fail) == 2
    assert history(pages) == [(A, "changed"), (B, "removed")]


@pytest.mark.parametrize("seed", range(8))
def test_updates_in_steps_give_what_one_build_does(pages, seed):
    rng, urls = random.Random(seed), [f"http://{host}.test/{n}" for host in "ab" for n in range(6)]

    def tables():
        with Catalog([pages]) as catalog:
            states = [catalog.state_of(fingerprint(url)) for url in urls]
            return [each and each._replace(segment=None, doubt_segment=None) for each in states], [
                *catalog.changes()
            ]

    for generation in range(1, 5):
        writer = SegmentWriter.create(pages, generation)
        for url in rng.sample(urls, 10):
            moves = [visit(url, how, location=rng.choice(urls)) for how in (Outcome.MOVED, Outcome.REDIRECT)]
            others = [visit(url, how) for how in (Outcome.GONE, Outcome.NOINDEX, Outcome.TIMEOUT)]
            entry = rng.choice([page(url, rng.choice("xyz"))] * 4 + moves + others)
            writer.append([(entry[0]._replace(private=False), entry[1])])
            if rng.random() < 0.3:
                tables()
        writer.seal()
        control = ControlLog(pages)
        control.record(EventKind.VERDICT, segments=[writer.segment.stem], holds=[], lapsed=[], confirmed=[])
        control.record(rng.choice([EventKind.BLOCK, EventKind.UNBLOCK]), site="b.test")
    in_steps = tables()
    database.discard_catalogs(pages)
    assert in_steps == tables()


def test_the_shortcut_for_new_pages_gives_what_the_fold_does(pages, monkeypatch):
    def tables():
        database.discard_catalogs(pages)
        with Catalog([pages]) as catalog:
            return [catalog.rows(f"SELECT * FROM {table}") for table in ("urls", "changes")]

    write_segment(pages, [page(A, "a", private=True), page(B, "b"), page(B, "again"), visit(C, Outcome.GONE)])
    quick = tables()
    monkeypatch.setattr(update, "_FOLD_NEW_PAGES", ())
    assert quick == tables()


def test_a_file_that_is_lost_cut_or_changed_is_built_again(pages):
    write_pages(pages, PAGES)
    path, rng = pages.with_name("pages.catalog"), random.Random(1)
    for harm in [None, 0, 5000, *["flip"] * 10]:
        assert bodies(pages) == PAGES
        if harm == "flip":
            data = bytearray(path.read_bytes())
            data[rng.choice([at for at, byte in enumerate(data) if byte])] ^= 1
            path.write_bytes(data)
            os.utime(path, (1, 1))
        else:
            path.unlink() if harm is None else os.truncate(path, harm)
    assert bodies(pages) == PAGES


def test_damage_that_shows_only_in_a_query_is_mended_too(pages):
    write_pages(pages, PAGES)
    assert bodies(pages) == PAGES
    before = (path := pages.with_name("pages.catalog")).stat()
    with path.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(bytes(before.st_size // 2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert bodies(pages) == PAGES and len(history(pages)) == len(PAGES)


def test_a_copied_folder_and_a_lost_segment_are_read_as_they_are(pages, tmp_path):
    write_pages(pages, PAGES)
    last = write_pages(pages, {A: "a"})
    assert A in bodies(pages)
    shutil.copytree(tmp_path, copy := tmp_path.with_name(f"{tmp_path.name}-copy"))
    last.delete()
    assert (bodies(pages), bodies(copy / "pages")) == (PAGES, PAGES | {A: "a"})


def test_only_its_owner_can_read_it_and_compaction_leaves_no_blocked_name_in_it(pages, tmp_path):
    write_pages(pages, {A: "a", "http://secret.test/": "b"})
    with Catalog([pages]), Catalog([pages, tmp_path / "other"]):
        files = list(tmp_path.glob("pages.*"))
        assert len(files) == 8 and {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    ControlLog(pages).record(EventKind.BLOCK, site="secret.test")
    compact(pages, pytest.fail)
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.glob("pages.*"))


def test_where_it_cannot_be_written_a_temporary_one_serves(pages, tmp_path):
    write_pages(pages, PAGES)
    (tmp_path / "pages.catalog-lock").mkdir()  # which stops root too
    catalog = Catalog([pages])
    for more in range(2):
        with catalog:
            assert catalog.page_count() == len(PAGES) + more
        write_pages(pages, {A: "a"})
    assert not (tmp_path / "pages.catalog").exists()


def test_readers_beside_a_writer_and_each_other_see_a_growing_log(pages):
    writer = SegmentWriter.create(pages)
    writer.append([page(A, "a")])

    def read(number):
        for _ in range(8):
            if number == 0:
                database.discard_catalogs(pages)
            at_least = len(list(writer.segment.visits()))
            assert len(bodies(pages)) >= at_least

    with ThreadPoolExecutor(4) as pool:
        readers = pool.map(read, range(4))
        for url, body in PAGES.items():
            writer.append([page(url, body)])
        list(readers)
    writer.seal()
    assert bodies(pages) == PAGES | {A: "a"}


KILLED = f"""
import os, sys, pathlib, checkpoint, {update.__name__} as update
from checkpoint.catalog import ingest
update._FOLD_NEW_PAGES, update._FOLD_BATCH, ingest._BATCH = (), 50, 50
module = ingest if hasattr(ingest, sys.argv[2]) else update
left, real = iter(range(int(sys.argv[3]))), getattr(module, sys.argv[2])
step = lambda *given: os.kill(os.getpid(), 9) if next(left, None) is None else real(*given)
setattr(module, sys.argv[2], step)
checkpoint.Catalog([pathlib.Path(sys.argv[1])]).__enter__()
"""


@pytest.mark.parametrize(("step", "calls"), [("row_of", "150"), ("islice", "5")])
def test_the_next_reader_goes_on_after_a_kill(pages, step, calls):
    for first in range(0, len(PAGES), 100):
        write_pages(pages, dict(list(PAGES.items())[first : first + 100]))
    assert subprocess.run([sys.executable, "-c", KILLED, pages, step, calls]).returncode == -signal.SIGKILL
    assert bodies(pages) == PAGES and len(history(pages)) == len(PAGES)
