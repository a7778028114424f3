"""Updates, merges, crashes and damage, on real logs and real worker processes."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from indexer import CorruptIndexError, Document, IndexInputError, IndexWriter, Observer, open_index, verify
from indexer.chunk.reader import ChunkReader
from indexer.sources import SourceItem, SourceScan
from indexer.sources.crawl import CrawlSource
from indexer.write import chunk_task
from tests.support.indexes import contents, holders, updating
from tests.support.logs import write_pages


def site(**texts):
    return {f"http://site.test/{name}": text and f"<p>{text}</p>" for name, text in texts.items()}


def test_changed_and_removed_pages_leave_the_index_and_only_new_ones_are_read(tmp_path):
    write_pages(tmp_path / "pages", site(a="acorn", b="beech", c="cedar"))
    with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"])) as update:
        assert update().read == 3
        assert not update().changed
        write_pages(tmp_path / "pages", site(a="walnut", b=None, c="cedar", d="elm"), generation=2)
        second = update()
    assert (second.read, second.dropped, second.pages) == (2, 2, 3)
    index = open_index([tmp_path / "chunks"])
    assert [len(holders(index, word)) for word in ("acorn", "beech", "walnut", "cedar")] == [0, 0, 1, 1]


def test_a_page_that_asks_not_to_be_indexed_is_left_out_and_not_read_again(tmp_path):
    hidden = '<META NAME="Robots" CONTENT="NOINDEX,follow">secret'
    write_pages(tmp_path / "pages", site(tags=hidden, post="open"))
    for read in (2, 0):
        with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"])) as update:
            result = update()
        assert (result.read, result.pages) == (read, 1)


@pytest.mark.parametrize("fate", [None, '<meta name="robots" content="noindex">secret'])
def test_no_version_of_a_removed_page_stays_in_any_file(tmp_path, fate):
    def stored():
        chunks = map(ChunkReader, (tmp_path / "chunks").glob("*.chunk"))
        return {chunk.text(doc) for chunk in chunks for doc in range(chunk.size)} - set(others.values())

    others = {f"p{number}": f"page {number}" for number in range(40)}
    write_pages(tmp_path / "pages", site(a="first secret", **others))
    with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"])) as update:
        update()
        write_pages(tmp_path / "pages", site(a="second secret"), generation=2)
        update()
        assert stored() == {"first secret", "second secret"}  # one changed page costs no rewrite
        write_pages(tmp_path / "pages", site(a=fate), generation=3)
        assert update().pages == 40
        assert not update().changed
    assert stored() == set()


def random_page(rng):
    words = " ".join(rng.choices(["oak", "oaks", "elm", "fir", "yew", "AshTree"], k=rng.randrange(1, 30)))
    links = "".join(f'<a href="/{rng.randrange(40)}">to {rng.randrange(4)}</a> ' for _ in range(3))
    return f'<nav>Home Shop</nav><h2 id="x">é {words[:7]}</h2><p>{words}</p>{links}<div>Legal notice</div>'


@pytest.mark.parametrize("seed", range(3))
def test_many_small_updates_and_merges_give_what_one_build_gives(tmp_path, seed):
    rng, pages = random.Random(seed), tmp_path / "pages"
    pages.mkdir()
    bodies = [None, *(random_page(rng) for _ in range(30))]
    with updating(tmp_path / "stepwise", CrawlSource([pages])) as update:
        for generation in range(1, 16):
            changes = {f"http://site.test/{rng.randrange(40)}": rng.choice(bodies) for _ in range(6)}
            write_pages(pages, changes, generation, instance=generation % 2)
            assert update().chunks < 4
    with updating(tmp_path / "at-once", CrawlSource([pages])) as update:
        update()
    assert contents(open_index([tmp_path / "stepwise"])) == contents(open_index([tmp_path / "at-once"]))
    manifest = json.loads((tmp_path / "stepwise" / "manifest.json").read_text())
    files = {*manifest["chunks"], manifest["sidecar"], "manifest.json", "builder.lock"}
    assert set(os.listdir(tmp_path / "stepwise")) == files


def test_indexes_of_two_instances_open_as_if_they_were_built_together(tmp_path):
    rng = random.Random(5)
    for instance, numbers in enumerate([range(25), range(20, 40)]):
        bodies = {f"http://site.test/{number}": random_page(rng) for number in numbers}
        write_pages(tmp_path / f"pages{instance}", bodies, instance=instance)
        with updating(tmp_path / f"chunks{instance}", CrawlSource([tmp_path / f"pages{instance}"])) as update:
            update()
    with updating(tmp_path / "both", CrawlSource([tmp_path / "pages0", tmp_path / "pages1"])) as update:
        assert update().pages == 40
    apart = open_index([tmp_path / "chunks1", tmp_path / "chunks0"])
    assert contents(apart) == contents(open_index([tmp_path / "both"]))


def test_an_open_index_keeps_working_after_its_files_are_replaced(tmp_path):
    write_pages(tmp_path / "pages", site(a="acorn"))
    with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"])) as update:
        update()
        old = open_index([tmp_path / "chunks"])
        assert not old.is_stale()
        write_pages(tmp_path / "pages", site(a="walnut"), generation=2)
        update()
    assert old.is_stale() and not old.chunks[0].path.exists()
    assert (holders(old, "acorn"), old.text(0)) == ({"http://site.test/a"}, "acorn")
    assert open_index([tmp_path / "chunks"]).version != old.version


def listed(*parsers):
    entries = [SourceItem(key, f"item {key}", parse) for key, parse in enumerate(parsers)]
    sizes = np.ones(len(entries), np.int64)
    return {"list": SourceScan(np.arange(len(entries)), sizes, lambda rows: [entries[row] for row in rows])}


def good(number):
    return partial(list, [Document(str(number), "", f"word{number}")])


def test_an_item_that_raises_or_kills_its_process_is_set_aside_and_the_rest_indexed(tmp_path):
    scans, problems = listed(good(0), partial(os._exit, 3), good(2), partial(int, "x"), good(4)), []
    with closing(IndexWriter(tmp_path, 1, observer=Observer(problems.append))) as writer:
        update = writer.update(scans)
    assert (update.pages, update.chunks) == (3, 1)
    assert sorted(problems) == sorted(update.set_aside)
    assert sorted(problems)[0] == "item 1: it crashes or stalls the parser"
    assert sorted(problems)[1].startswith("item 3: invalid literal")
    with closing(IndexWriter(tmp_path)) as writer:
        again = writer.update(scans)
    assert (again.changed, again.set_aside) == (False, update.set_aside)


def test_an_item_that_never_finishes_ends_its_process():
    script = """if True:
        from indexer.sources import SourceItem
        from indexer.write import chunk_task
        chunk_task.MAX_ITEM_CPU_S = 0.05
        chunk_task.build_chunks([SourceItem(0, "endless", lambda: sum(range(10**18)))], "english")"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == -signal.SIGPROF


def test_an_interrupted_update_leaves_the_old_index_and_keeps_its_finished_chunks(tmp_path):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as threads:
        IndexWriter(tmp_path, executor=threads).update(listed(good(0)))
        with pytest.raises(KeyboardInterrupt):
            IndexWriter(tmp_path, 1, threads, Observer(progress=interrupt)).update(
                listed(*map(good, range(5)))
            )
        assert open_index([tmp_path]).pages == 1
        update = IndexWriter(tmp_path, executor=threads).update(listed(*map(good, range(5))))
    assert (update.changed, update.read, update.pages) == (True, 0, 5)


def test_a_batch_that_turns_out_too_large_becomes_several_chunks(monkeypatch):
    monkeypatch.setattr(chunk_task, "_OVERFLOW_BYTES", 250)
    assert (
        len(chunk_task.build_chunks(listed(*map(good, range(9)))["list"].batch(range(9)), "english").chunks)
        == 3
    )


def harmed(rng, data):
    """One of the things that disks, copies and editors do to a file, often near an end of it."""
    at = rng.choice([rng.randrange(len(data)), rng.randrange(24), len(data) - 2 - rng.randrange(24)])
    size = rng.choice([1, 8, 512])
    flipped = bytes([data[at] ^ 1 << rng.randrange(8)])
    middles = [(flipped, 1), (b"", len(data)), (b"", size), (b"\xff" * size, size), (b"[" * 5000, 0)]
    middle, lost = rng.choice(middles)
    return rng.choice([data[:at] + middle + data[at + lost :]] * 20 + [b"", b"[" * 100_000, b"null"])


@pytest.mark.parametrize("pattern", ["*.chunk", "*.sidecar", "manifest.json"])
def test_any_damage_to_a_file_is_named_and_rebuilt(tmp_path, pattern):
    scans, problems, rng, noticed = listed(good(0), good(1)), [], random.Random(pattern), 0
    with ThreadPoolExecutor(1) as threads:
        IndexWriter(tmp_path, executor=threads).update(scans)
        path, expected = next(tmp_path.glob(pattern)), contents(open_index([tmp_path]))
        sound = path.read_bytes()
        for _ in range(int(os.environ.get("SEINE_FUZZ_ROUNDS", "40"))):
            path.unlink()  # an open index may have it mapped
            path.write_bytes(harmed(rng, sound))
            try:
                assert contents(open_index([tmp_path])) == expected  # JSON can lose a space unharmed
            except IndexInputError as refusal:
                assert f"{path} has format" in str(refusal)  # a version cannot be told from a damaged one
            except CorruptIndexError as damage:
                assert path.name in str(damage) and "seine index" in str(damage)
                assert [path.name in problem for problem in verify(tmp_path).damaged] == [True]
                IndexWriter(tmp_path, 1, threads, Observer(problems.append)).update(scans)
                assert path.name in problems.pop() and path.read_bytes() == sound
                noticed += 1
    assert noticed > 25


def test_an_index_from_a_newer_version_is_refused_untouched(tmp_path):
    with ThreadPoolExecutor(1) as threads:
        IndexWriter(tmp_path, executor=threads).update(listed(good(0)))
        manifest = tmp_path / "manifest.json"
        manifest.write_text(manifest.read_text().replace('"version": 2', '"version": 99'))
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        for attempt in (
            partial(open_index, [tmp_path]),
            partial(IndexWriter(tmp_path, 1, threads).update, {}),
        ):
            with pytest.raises(IndexInputError, match="format 99"):
                attempt()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_second_builder_says_that_it_waits_for_the_first(tmp_path):
    waiting, events = threading.Event(), []

    def second():
        with IndexWriter(tmp_path, observer=Observer(lambda _: waiting.set())).locked():
            events.append("second")

    thread = threading.Thread(target=second)
    with IndexWriter(tmp_path).locked():
        thread.start()
        assert waiting.wait(30)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]
