import asyncio
import os
import random
import resource
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from indexer import Document
from seine.web.api.errors import HttpError
from seine.web.jobs.process import JobExit, JobProcess
from seine.web.search_executor import QueryCost, SearchQueue, load_of
from tests.support.commands import seine, wait_until
from tests.support.in_memory import write_index


def publish(folder, edition):
    write_index(folder, [[Document(f"https://news.test/{edition}", "News", f"edition number{edition}")]])
    return [f"https://news.test/{edition}"]


def test_an_index_is_picked_up_and_replaced_without_a_failed_request(serve, tmp_path):
    server = serve("--chunks", tmp_path / "chunks", cwd=tmp_path)
    assert server.urls("edition") == []
    assert "Nothing is indexed yet" in server.get("/").text
    assert list(tmp_path.iterdir()) == []
    stop = threading.Event()

    def keep_searching():
        seen = []
        while not stop.is_set():
            seen += [url for url in server.urls("edition") if url not in seen[-1:]]
        return seen

    with ThreadPoolExecutor(2) as threads:
        readers = [threads.submit(keep_searching) for _ in range(2)]
        try:
            for edition in range(4):
                newest = publish(tmp_path / "chunks", edition)
                wait_until(lambda newest=newest: server.urls("edition") == newest)
        finally:
            stop.set()
    assert all(reader.result() == sorted(reader.result()) != [] for reader in readers)

    (tmp_path / "chunks" / "manifest.json").write_text("{")
    wait_until(lambda: "still served" in server.log)
    assert server.urls("edition") == newest
    assert "checksum" in server.status["problems"][0]
    assert server.get("/index.tar").status == 503
    assert "checksum" in seine("serve", "--chunks", tmp_path / "chunks", "--port", 0, expect=1).stderr


def test_a_replaced_index_gives_its_disk_space_back(serve, tmp_path):
    publish(tmp_path, 0)
    server = serve("--chunks", tmp_path).ready()
    for edition in (1, 2):
        assert server.get("/stored", url="none").status == 404
        assert server.get("/api/search", q="(", strict=1).status == 400
        newest = publish(tmp_path, edition)
        wait_until(lambda newest=newest: server.urls("edition") == newest)
    mapped = psutil.Process(server.process.pid).memory_maps
    wait_until(lambda: sum(".chunk" in each.path for each in mapped()) == 1, 10)


def test_idle_connections_past_the_usual_limit_of_open_files_lock_no_one_out(serve, chunks):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))  # as on macOS
    try:
        server = serve("--chunks", chunks)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    with ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.urls("canoe")


def test_a_job_that_cannot_be_started_is_tried_again(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", str(tmp_path / "gone"))
    child = JobProcess("index")
    assert asyncio.run(child.run({})) is JobExit.FAILED
    assert "No such file" in child.problem


def test_the_page_and_healthz_are_up_while_the_index_loads(serve, tmp_path):
    os.mkfifo(tmp_path / "manifest.json")  # reading it never ends
    server = serve("--chunks", tmp_path)
    health = server.get("/healthz")
    assert (health.status, health.json) == (200, {"status": "starting"})
    assert "Getting ready" in server.get("/", q="tide").text
    assert server.status["index"]["status"] == "starting"


def test_a_search_that_waits_for_the_compiler_sees_what_was_indexed_meanwhile(serve, tmp_path):
    publish(tmp_path / "chunks", 0)
    server = serve("--chunks", tmp_path / "chunks", env={"NUMBA_CACHE_DIR": str(tmp_path / "kernels")})
    wait_until(lambda: "Compiling" in server.log)
    server.process.send_signal(signal.SIGSTOP)
    try:
        newest = publish(tmp_path / "chunks", 1)
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert server.urls("edition") == newest


def test_a_server_pulls_a_published_index(serve, tmp_path):
    (source := tmp_path / "pages.jsonl").write_text('{"url": "https://news.test/", "text": "published"}')
    store = {"SEINE_STORE": (tmp_path / "store").as_uri()}
    seine("index", source, "--dir", tmp_path / "builder", "--publish", "--workers", 1, env=store)
    server = serve("--dir", tmp_path / "replica", env=store)
    assert wait_until(lambda: server.urls("published")) == ["https://news.test/"]


def test_wide_searches_are_told_from_ordinary_ones():
    assert set(map(load_of, ["river net", "fish* net", '"a b c"'])) == {QueryCost.QUICK}
    assert set(map(load_of, ["a*", "word " * 100])) == {QueryCost.MEDIUM}
    assert load_of("a", as_prefixes=True) is load_of("river", hits=1000) is QueryCost.MEDIUM
    assert (
        load_of("one* two* three*") is load_of("word " * 1000) is load_of("a", hits=10_000) is QueryCost.HEAVY
    )


def test_jobs_of_any_length_each_get_their_own_outcome():
    def job(number, pause_s):
        time.sleep(pause_s)
        if not number % 7:
            raise ValueError(number)
        return number

    async def client(queue, number, rng):
        await asyncio.sleep(rng.random() * 0.2)
        return await queue.run(job, number, rng.choice([0] * 20 + [0.03]))

    async def scenario():
        queue, rng = SearchQueue(threads=3, max_waiting=400), random.Random(0)
        return await asyncio.gather(
            *(client(queue, number, rng) for number in range(400)), return_exceptions=True
        )

    for number, outcome in enumerate(asyncio.run(scenario())):
        assert outcome == number if number % 7 else outcome.args == (number,)


def test_a_slow_job_does_not_hold_up_the_next():
    async def scenario():
        queue, release = SearchQueue(threads=2, max_waiting=1), threading.Event()
        slow = asyncio.create_task(queue.run(release.wait, 60))
        await asyncio.sleep(0)
        assert [await queue.run(abs, -number) for number in range(5)] == list(range(5))
        assert not slow.done()
        release.set()
        assert await slow

    asyncio.run(scenario())


def test_a_full_lane_refuses_and_an_abandoned_job_never_runs():
    async def scenario():
        queue, release, ran = SearchQueue(threads=1, max_waiting=1), threading.Event(), []
        jobs = [
            asyncio.create_task(queue.run(*job)) for job in ((release.wait, 60), (ran.append, "abandoned"))
        ]
        await asyncio.sleep(0)
        with pytest.raises(HttpError, match="too many"):
            await queue.run(ran.append, "refused")
        jobs[1].cancel()
        await asyncio.wait(jobs[1:])
        release.set()
        await queue.run(ran.append, "later")
        assert ran == ["later"]

    asyncio.run(scenario())
