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
from distributed import Client, LocalCluster

from benchmarks.timing import free_port
from checkpoint.maintenance.offload import Uploader
from checkpoint.remote.object_store import ObjectStore
from indexer.sources.crawl import CrawlSource
from querier import Searcher
from seine.errors import BadInput, Failure
from seine.indexing.cluster import Cluster, portable
from tests.support.commands import seine, wait_until
from tests.support.crawls import tree
from tests.support.logs import write_pages
from tests.support.stores import s3_fixture

server = pytest.fixture(s3_fixture, name="server")


@contextmanager
def dask_cluster():
    """Yields the scheduler's address and a function that gives the process ids of its busy workers."""
    address = f"tcp://127.0.0.1:{free_port()}"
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


def test_a_two_instance_crawl_into_a_store_is_built_by_a_cluster_that_loses_a_worker(
    server, tmp_path, new_site, new_crawl, new_redis
):
    store, redis, crawls = server.new_store(), new_redis(), [new_crawl(), new_crawl()]
    # Enough sites that the chance of an instance without one is negligible.
    seeds = [new_site(tree(15)).url() for _ in range(20)]
    for instance, crawl in enumerate(crawls):
        (info := tmp_path / f"instance{instance}").write_text(f"numInstances=2\ninstanceId={instance}\n")
        crawl.start(*seeds, "--redis", redis.url, "--instance-file", info, "--store", store)
    for crawl in crawls:
        crawl.finish()
        assert {path.suffix for path in crawl.folder.pages.iterdir()} == {".events", ".log", ".stored"}
    seine("index", "--dir", crawls[0].root, "--dir", crawls[1].root, "--chunks", "local")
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
    assert "300 pages" in done.stdout
    queries = ["page", "7", '"page 11"', "3 OR 14"]
    assert results(tmp_path / "builder/chunks", queries) == results(tmp_path / "local", queries)
    assert all(total for total, _ in results(tmp_path / "local", queries))


@pytest.mark.parametrize("stored", [False, True])
def test_a_task_needs_none_of_this_machines_files(server, tmp_path, stored):
    write_pages(pages := tmp_path / "pages", {"http://site.test/a": "otter", "http://site.test/b": "heron"})
    if stored:
        Uploader(pages, ObjectStore.at(server.new_store(), tmp_path)).push()
    server.requests.clear()
    sent = pickle.dumps(portable(CrawlSource([pages]).scan(pytest.fail).listing().batch(np.arange(2))))
    assert server.requests == []
    shutil.rmtree(pages)
    assert [entry.parse()[0].text for entry in pickle.loads(sent)] == ["otter", "heron"]


def test_workers_that_join_later_are_all_used(tmp_path):
    def meet(_batch, number):
        (tmp_path / str(number)).touch()
        return wait_until(lambda: len(list(tmp_path.iterdir())) == 3, timeout_s=20)

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, threads_per_worker=3, processes=False, **loopback) as local,
        Cluster(local.scheduler_address, lambda _: None) as cluster,
    ):
        local.scale(1)
        assert all(cluster.map(meet, [[]] * 3, range(3)))


def test_a_cluster_with_another_release_is_refused_at_once(tmp_path, monkeypatch):
    (tmp_path / "seine-0.0.7.dist-info").mkdir()
    (tmp_path / "seine-0.0.7.dist-info" / "METADATA").write_text("Name: seine\nVersion: 0.0.7\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with dask_cluster() as (address, _), pytest.raises(Failure, match=r"the cluster has Seine 0\.0\.7"):
        Cluster(address, pytest.fail)


def test_a_scheduler_that_does_not_answer_or_a_bad_address_is_one_line(monkeypatch):
    monkeypatch.setattr("seine.indexing.cluster._CONNECT_TIMEOUT_S", 0.2)
    with pytest.raises(Failure, match="no Dask scheduler answers"):
        Cluster(f"tcp://127.0.0.1:{free_port()}", pytest.fail)
    with pytest.raises(BadInput, match="tcp://HOST:8786"):
        Cluster("127.0.0.1", pytest.fail)
