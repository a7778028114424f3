"""Against a real Dask scheduler with two worker processes."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from distributed import Client

from checkpoint.offload import Uploader
from checkpoint.store import Store
from indexer.sources.crawl import CrawlSource
from querier import Searcher
from seine.cluster import Cluster, portable
from seine.errors import BadInput, Failure
from tests.support.commands import seine
from tests.support.databases import unused_port
from tests.support.logs import write_pages
from tests.support.stores import using_s3


@pytest.fixture
def server(monkeypatch, tmp_path):
    with using_s3(monkeypatch, tmp_path) as s3:
        yield s3


@contextmanager
def dask_cluster():
    """Yields the scheduler's address and a function that gives the process ids of its busy workers."""
    address = f"tcp://127.0.0.1:{unused_port()}"
    quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    scheduler = ["scheduler", f"--host={address}", *quiet]
    worker = ["worker", address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny", *quiet]
    with ExitStack() as stack:
        processes = []
        for arguments in (scheduler, worker, worker):
            command = [sys.executable, "-m", "dask", *arguments]
            processes.append(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].kill)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            pids = client.run(os.getpid)
            yield address, lambda: [pids[name] for name, tasks in client.processing().items() if tasks]


def results(chunks, queries):
    searcher = Searcher([chunks])
    return [(found.total, found.hits) for found in map(searcher.search, queries)]


def test_two_instances_in_a_store_built_by_a_cluster_that_loses_a_worker(server, tmp_path):
    store = server.new_store()
    for instance in (0, 1):
        pages = {
            f"http://site{instance}.test/{n}": f"<title>Page {n}</title>word{n % 7} "
            f"<a href={n // 2}>link{n % 5}</a>"
            for n in range(300)
        }
        write_pages(tmp_path / f"instance{instance}/pages", pages, instance=instance)
    seine("index", "--dir", "instance0", "--dir", "instance1", "--chunks", "local")
    for instance in (0, 1):
        Uploader(tmp_path / f"instance{instance}/pages", Store.at(store, tmp_path)).push()
    seine("pull", store, "--dir", "builder")

    with dask_cluster() as (address, busy_pids):
        killed = []

        def kill_a_worker_in_mid_task(method, path):
            if path.endswith(".bodies") and not killed:
                killed.append(busy_pids()[0])
                os.kill(killed[0], signal.SIGKILL)
            return False

        server.refuse = kill_a_worker_in_mid_task
        done = seine("index", "--dir", "builder", "--cluster", address)
    assert killed
    assert "600 pages" in done.stdout
    queries = ["word3", "link2", '"page 17"', "word1 OR link4"]
    assert results(tmp_path / "builder/chunks", queries) == results(tmp_path / "local", queries)
    assert all(total for total, _ in results(tmp_path / "local", queries))


@pytest.mark.parametrize("stored", [False, True])
def test_a_task_needs_none_of_this_machines_files(server, tmp_path, stored):
    write_pages(pages := tmp_path / "pages", {"http://site.test/a": "otter", "http://site.test/b": "heron"})
    if stored:
        Uploader(pages, Store.at(server.new_store(), tmp_path)).push()
    server.requests.clear()
    sent = pickle.dumps(portable(CrawlSource([pages]).scan(pytest.fail).batch(np.arange(2))))
    assert server.requests == []
    shutil.rmtree(pages)
    assert [entry.parse()[0].text for entry in pickle.loads(sent)] == ["otter", "heron"]


def test_a_scheduler_that_does_not_answer_or_a_bad_address_is_one_line(monkeypatch):
    monkeypatch.setattr("seine.cluster._CONNECT_TIMEOUT_S", 0.2)
    with pytest.raises(Failure, match="no Dask scheduler answers"):
        Cluster(f"tcp://127.0.0.1:{unused_port()}", pytest.fail)
    with pytest.raises(BadInput, match="tcp://HOST:8786"):
        Cluster("127.0.0.1", pytest.fail)
