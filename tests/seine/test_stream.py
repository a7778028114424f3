import asyncio
import os
import random
import signal
import subprocess
import sys
import tracemalloc
import warnings
from itertools import islice

import pytest

import seine
from checkpoint import ControlLog, EventKind, segments_in
from checkpoint.maintenance.compaction import compact
from seine.folder import Folder
from seine.locks import driver_pid
from seine.streaming.new_pages import NewPages
from seine.streaming.reader_state import ReaderState
from tests.support.commands import clean_environment, wait_until
from tests.support.logs import write_pages
from tests.support.sites import Reply, links

QUIET = {"delay": 0, "progress": False}


def shelf(size, after_s=0.0):
    pages = {f"/{number}": Reply(f"<h1>Book {number}</h1>", after_s=after_s) for number in range(size)}
    return {"/": links(*pages), **pages}


def paths(pages):
    return ["/" + page.url.split("/", 3)[3] for page in pages]


def is_free(folder):
    return driver_pid(Folder(folder)) is None


def test_pages_come_while_the_crawl_runs_and_leaving_the_loop_ends_it(new_site, tmp_path):
    site = new_site(routes := shelf(40, after_s=0.05))
    stream = seine.stream(site.url(), tmp_path, **QUIET)
    first = []
    for page in stream:
        assert not is_free(tmp_path)
        if page.css("h1"):
            break
        first.append(page)
    assert is_free(tmp_path) and stream.result is None and len(site.asked) < len(routes)
    site.routes = shelf(40)
    assert sorted(paths([*first, *stream])) == sorted(routes)  # the page that was left comes again
    assert (stream.result.ok, stream.result.pages) == (True, 41)
    assert sorted(site.asked) == sorted(routes)


def test_cancelling_a_task_ends_the_crawl(new_site, tmp_path):
    site = new_site(routes := shelf(60, after_s=0.05))
    finished = []

    async def read(began):
        async for page in seine.stream(site.url(), tmp_path, reader="a", **QUIET):
            if finished:
                began.set()
                await asyncio.sleep(60)
            finished.append(page)

    async def main():
        task = asyncio.create_task(read(began := asyncio.Event()))
        await began.wait()
        task.cancel()
        await asyncio.wait([task])
        wait_until(lambda: is_free(tmp_path))  # without a turn of the event loop
        assert len(site.asked) < len(routes)
        site.routes = shelf(60)
        return [page async for page in seine.stream(folder=tmp_path, reader="a", progress=False)]

    assert sorted(paths(asyncio.run(main()) + finished)) == sorted(routes)


SCRIPT = """
import signal, sys, time, seine
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
def slowly(page):
    print(page.url, flush=True)
    time.sleep(0.1)
try:
    [slowly(page) for page in seine.stream(sys.argv[1], sys.argv[2], reader="a", delay=0, progress=False)]
except KeyboardInterrupt as kept:  # with its traceback, as a notebook keeps it
    input()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_the_requests_and_a_named_reader_goes_on(new_site, tmp_path, number):
    site = new_site(routes := shelf(100, after_s=0.05))
    command = [sys.executable, "-c", SCRIPT, site.url(), tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(), text=True, **pipes) as script:
        before = [script.stdout.readline().strip() for _ in range(4)]
        script.send_signal(number)
        wait_until(lambda: is_free(tmp_path))
        assert len(site.asked) < len(routes)
        script.kill()
        before += script.stdout.read().split()
    site.routes = shelf(100)
    after = [page.url for page in seine.stream(folder=tmp_path, reader="a", progress=False)]
    assert {*before, *after} == set(map(site.url, routes))
    assert len(before) + len(after) <= len(routes) + 1


def test_a_named_reader_misses_nothing_through_a_refresh_a_compaction_and_a_repair(new_site, tmp_path):
    site = new_site(shelf(12))

    def stream(**more):
        return seine.stream(site.url(), tmp_path, reader="a", **QUIET, **more)

    had = paths(islice(stream(), 4))[:3]
    seine.crawl(folder=tmp_path, progress=False)
    site.routes |= {had[1]: "<h1>Second edition</h1>", had[2]: None}
    seine.crawl(folder=tmp_path, refresh=True, progress=False)
    assert compact(tmp_path / "pages", print)
    os.truncate(bodies := segments_in([tmp_path / "pages"])[-1].bodies_path, bodies.stat().st_size - 1)
    with warnings.catch_warnings(action="ignore"):  # the reader may see the damage before it is repaired
        pages = list(again := stream())
    assert sorted(paths(pages)) == sorted(set(shelf(12)) - {had[0], had[2]})
    assert "Second edition" in [page.text for page in pages]
    assert list(again.removed()) == [site.url(had[2])] and list(again.removed()) == []
    site.routes[had[2]] = shelf(12)[had[2]]
    assert paths(stream(refresh=True)) == [had[2]]


def test_a_refresh_gives_each_page_once_and_nothing_of_a_site_that_is_held(new_site, tmp_path):
    site = new_site(shelf(12))
    seine.crawl(site.url(), tmp_path, **QUIET)
    site.routes["/3"] = Reply("<h1>Second edition</h1>", after_s=0.8)
    texts = [page.text for page in seine.stream(folder=tmp_path, reader="a", refresh=True, progress=False)]
    assert len(texts) == 13 and "Second edition" in texts and "Book 3" not in texts
    site.routes = dict.fromkeys(site.routes, "<h1>This domain is for sale</h1>")
    held = seine.stream(folder=tmp_path, reader="a", refresh=True, progress=False)
    assert (list(held), held.result.ok, list(held.removed())) == ([], False, [])


def test_a_second_reader_follows_a_running_crawl_but_a_name_serves_one_loop(new_site, tmp_path):
    site = new_site(routes := shelf(10, after_s=0.05))
    with seine.stream(site.url(), tmp_path, reader="a", **QUIET) as first:
        next(first)
        twin, other = seine.stream(folder=tmp_path, reader="a"), seine.stream(folder=tmp_path)
        with pytest.raises(seine.BadInput, match="the reader 'a' is in use"):
            next(twin)
        assert sorted(paths(other)) == sorted(routes) and other.result.ok
    assert (tmp_path / "readers/a.sqlite").stat().st_mode & 0o077 == 0


def test_bad_input_is_raised_at_the_call_and_the_crawls_own_error_in_the_loop(new_site, tmp_path):
    with pytest.raises(seine.BadInput, match="reader should be a name"):
        seine.stream("a.test", tmp_path, reader="../a")
    with pytest.raises(seine.BadInput, match=r"^max_page is not a setting; did you mean max_pages\?"):
        seine.stream("a.test", tmp_path, max_page=1)
    stream = seine.stream(new_site(shelf(50, after_s=0.05)).url(), tmp_path, **QUIET)
    with pytest.raises(seine.Failure, match="another process stopped the crawl"):
        for number, _ in enumerate(stream):
            if number == 0:
                os.kill(driver_pid(Folder(tmp_path)), signal.SIGTERM)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_to_the_log_a_reader_ends_with_the_current_pages(tmp_path, seed):
    chance, pages, had = random.Random(seed), tmp_path / "pages", set()
    pages.mkdir()
    source = NewPages(Folder(tmp_path), ReaderState(None), refresh=False)
    reading = iter(())
    for turn in range(12):
        write_pages(pages, {f"http://{chance.choice('ab')}.test/{turn}/{n}": "text" for n in range(3)})
        if chance.random() < 0.3:
            ControlLog(pages).record(chance.choice([EventKind.BLOCK, EventKind.UNBLOCK]), site="b.test")
        if chance.random() < 0.3:
            compact(pages, print)
        if not (taken := list(islice(reading, chance.randint(1, 5)))):
            reading = source.since_last_call(is_last=False)
        had.update(page.url for page in taken)
    had.update(page.url for page in (*reading, *source.since_last_call(is_last=True)))
    assert had >= {page.url for page in seine.pages(tmp_path)}


def test_a_reader_that_is_far_behind_holds_only_the_page_at_hand(tmp_path):
    (tmp_path / "pages").mkdir()
    source = NewPages(Folder(tmp_path), ReaderState(None), refresh=False)
    write_pages(tmp_path / "pages", {f"http://a.test/{n}": os.urandom(100_000).hex() for n in range(100)})
    tracemalloc.start()
    try:
        assert sum(len(page.body) for page in source.since_last_call(is_last=True)) == 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_json_is_kept_on_request_and_assets_never_come(new_site, tmp_path):
    home = links("/api", "/feed.jsonld") + "<link rel=stylesheet href=/a.css><img src=/b.svg>"
    site = new_site(
        {
            "/": home,
            "/api": Reply('{"name": "Café ```"}', type="application/json"),
            "/feed.jsonld": Reply("{", type="application/ld+json"),
            "/a.css": Reply("p {}", type="text/css"),
            "/b.svg": Reply("<svg/>", type="image/svg+xml"),
        }
    )
    assert paths(seine.stream(site.url(), tmp_path, assets=True, **QUIET)) == ["/"] and "/a.css" in site.asked
    later = seine.stream(folder=tmp_path, refresh=True, keep_json=True, progress=False)
    _, api, broken = sorted(later, key=lambda page: page.url)
    assert api.json() == {"name": "Café ```"} and api.markdown.startswith("````json\n{") and not api.error
    with pytest.raises(ValueError, match=r"feed\.jsonld is not JSON"):
        broken.json()
