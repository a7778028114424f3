import json
import os
import signal
import socket
import subprocess
import sys
import threading
from subprocess import PIPE

import psutil
import pytest

from seine.locks import driver_lock, driver_pid
from seine.shared_state import state_of
from seine.status.model import CrawlStatus
from seine.status.store import save_status
from seine.web.jobs.main import STOPPED
from tests.support.commands import SEINE, are_gone, clean_environment, seine, wait_until
from tests.support.sites import Reply, links

FAST = ("--delay", "0")


@pytest.fixture
def held_site(new_site):
    """A site whose last page comes only once `release` is set."""
    release = threading.Event()

    def held(_):
        release.wait(120)
        return "<title>Last</title>omega"

    site = new_site({"/": "alpha " + links("/soon", "/held"), "/soon": "beta", "/held": held})
    site.release = release
    yield site
    release.set()


def finds(server, word):
    return wait_until(lambda: server.urls(word), 240)


def test_a_posted_host_is_searchable_as_it_arrives_and_survives_a_killed_server(serve, crawl, held_site):
    arguments = ("--dir", crawl.root, "--allow-private", "127.0.0.1", *FAST)
    server = serve(*arguments, children=True)
    answer = server.post("/crawl", {"Host": held_site.url()})
    assert answer.json == {"success": "true", "host": held_site.url()}
    assert finds(server, "beta") == [held_site.url("/soon")]
    assert server.status["state"] == "running"

    children = psutil.Process(server.process.pid).children(recursive=True)
    server.process.kill()
    wait_until(lambda: are_gone(children))
    held_site.release.set()
    server = serve(*arguments, children=True)
    assert finds(server, "omega") == [held_site.url("/held")]
    wait_until(lambda: server.status["state"] == "finished")
    assert held_site.asked.count("/soon") == 1
    assert server.get("/dashboard").status == 200
    assert server.get("/api/why", url=held_site.url("/soon")).json["path"][0] == held_site.url()


def test_a_private_address_is_refused_unless_the_operator_allowed_it(serve, crawl, new_site):
    site = new_site({"/": "inside"})
    server = serve("--dir", crawl.root)
    port = site.host.rpartition(":")[2]
    for host in (
        site.url(),
        f"localhost:{port}",
        f"http://0x7f.1:{port}",
        f"http://[::ffff:127.0.0.1]:{port}",
    ):
        answer = server.post("/crawl", {"Host": host})
        assert answer.status == 400
        assert "--allow-private" in answer.json["error"]
    assert server.status["state"] == "empty"


def test_a_seed_from_http_is_recorded_as_not_the_operator_s(serve, crawl):
    server = serve("--dir", crawl.root)
    assert server.post("/crawl", {"Host": "fish.test"}).json["host"] == "fish.test"
    assert state_of(crawl.folder).seeds == {"https://fish.test/": False}
    assert not state_of(crawl.folder).trusts("fish.test")


def test_a_server_on_chunks_alone_has_no_crawl_to_steer(serve, chunks):
    answer = serve("--chunks", chunks).post("/crawl", {"Host": "fish.test"})
    assert (answer.status, "--dir" in answer.json["error"]) == (409, True)


def test_a_crawl_that_the_operator_stopped_stays_stopped_until_asked_for(serve, crawl, held_site):
    arguments = ("--dir", crawl.root, "--allow-private", "127.0.0.1", *FAST)
    server = serve(*arguments, children=True)
    server.post("/crawl", {"Host": held_site.url()})
    wait_until(lambda: "/held" in held_site.asked)
    crawl.seine("stop")
    wait_until(lambda: not (crawl.folder.run / "crawl.asked").exists())
    server.stop()

    held_site.release.set()
    server = serve(*arguments, children=True)
    finds(server, "beta")
    assert (server.status["state"], held_site.asked.count("/held")) == ("stopped", 1)
    assert "Crawling" not in server.log
    assert server.post("/api/resume").json == {"paused": False}
    finds(server, "omega")


def test_a_seed_that_a_finishing_driver_missed_is_still_crawled(serve, crawl, new_site):
    site = new_site({"/": "latecomer"})
    server = serve("--dir", crawl.root, "--allow-private", "127.0.0.1", *FAST, children=True)
    with driver_lock(crawl.folder):
        assert server.post("/crawl", {"Host": site.url()}).status == 200
        save_status(crawl.folder, CrawlStatus(finished=True, took_s=1.0))
        assert site.asked == []
    assert finds(server, "latecomer") == [site.url()]


def test_go_crawls_and_indexes_and_then_only_serves(serve, crawl, new_site, tmp_path):
    site = new_site({"/": "harbour " + links("/broken"), "/broken": Reply(status=400)})
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "quay.txt").write_text("harbour")
    arguments = (site.url(), tmp_path / "notes", "--dir", crawl.root, *FAST)
    server = serve(*arguments, command="go", children=True)
    wait_until(lambda: sorted(server.urls("harbour")) == ["/documents/notes/quay.txt", site.url()], 240)
    wait_until(lambda: server.status["state"] == "finished")
    children = psutil.Process(server.process.pid).children()
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert children and are_gone(children)

    asked = len(site.requests)
    server = serve(*arguments, command="go", children=True)
    assert len(server.urls("harbour")) == 2
    (tmp_path / "notes" / "pier.txt").write_text("jetty")
    assert finds(server, "jetty") == ["/documents/notes/pier.txt"]
    assert (len(site.requests), "Crawling" in server.log) == (asked, False)


def test_a_killed_driver_is_started_again(serve, crawl, held_site):
    server = serve(held_site.url(), "--dir", crawl.root, *FAST, command="go", children=True)
    wait_until(lambda: "/held" in held_site.asked)
    psutil.Process(driver_pid(crawl.folder)).kill()
    wait_until(lambda: "crawl job failed" in server.log)
    held_site.release.set()
    finds(server, "omega")
    assert server.status["problems"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["go"], "give a URL or a folder"),
        (["go", "./missing"], "neither a URL nor a file"),
        (["go", "photo.png"], "its name ends in none of"),
        (["serve", "--delay", "soon"], "--delay"),
        (["serve", "--redis", "nonsense"], "a Redis address looks like"),
        (["serve", "--allow-private", "10.0.0.0/99"], "--allow-private"),
        (["serve", "--chunks", "photo.png"], "not a chunk folder"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, cause):
    (tmp_path / "photo.png").touch()
    assert cause in seine(*arguments, "--port", 0, cwd=tmp_path, expect=2).stderr
    assert not (tmp_path / "seine-data").exists()


@pytest.mark.parametrize(
    ("arguments", "mode", "cause"),
    [
        (["go", ".", "--dir", "closed/new"], 0o555, "is read-only"),
        (["serve", "--follow", "--dir", "closed"], 0o555, "is read-only"),
        (["go", "closed"], 0o000, "cannot read"),
    ],
)
def test_a_folder_that_the_indexer_could_never_use_is_refused(tmp_path, arguments, mode, cause):
    (tmp_path / "closed").mkdir(mode)
    bound_by_modes = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*bound_by_modes, *SEINE, *arguments, "--port", "0"]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, timeout=60)
    (tmp_path / "closed").chmod(0o700)
    assert done.returncode == 2
    assert cause in done.stderr.decode()


def test_a_taken_port_is_refused_before_the_crawl_begins(new_site, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = seine("go", new_site().url(), "--port", taken.getsockname()[1], cwd=tmp_path, expect=2)
    assert "in use" in done.stderr
    assert not (tmp_path / "seine-data").exists()


# It is stopped just as LLVM calls back with the first kernel's code.
STOPPED_WHILE_COMPILING = """
import signal, sys
from llvmlite.binding import ExecutionEngine
from seine.web.jobs.main import main
notify = ExecutionEngine._find_module_ptr
ExecutionEngine._find_module_ptr = lambda *given: signal.raise_signal(signal.SIGTERM) or notify(*given)
sys.exit(main())
"""


def test_an_indexer_that_is_stopped_while_it_compiles_ends_without_a_traceback(tmp_path):
    (tmp_path / "notes.txt").write_text("jetty")
    order = {
        "roots": [str(tmp_path)],
        "sources": [str(tmp_path / "notes.txt")],
        "chunks": None,
        "with_crawl": False,
    }
    command = [sys.executable, "-P", "-c", STOPPED_WHILE_COMPILING, "index"]
    environment = clean_environment(NUMBA_CACHE_DIR=str(tmp_path / "kernels"))
    with subprocess.Popen(command, stdin=PIPE, stderr=PIPE, env=environment, text=True) as job:
        print(json.dumps(order), file=job.stdin, flush=True)
        assert "Traceback" not in job.stderr.read()
        assert job.wait() == STOPPED
