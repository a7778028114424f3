"""Whatever dies, the crawl goes on and loses nothing."""

import errno
import os
import resource
import signal
import threading
from collections import Counter

import psutil
import pytest

from checkpoint.log.bodies import MAX_RUN_PAGES
from crawler.http.response import ErrorKind
from crawler.politeness.offline import OfflineDetector
from crawler.recovery.outages import wait_for_outage
from crawler.status import WaitReason
from tests.support.commands import are_gone, kill_all, wait_until
from tests.support.crawls import Brake, tree
from tests.support.sites import Reply, links, text

SIZE = 150


@pytest.fixture
def brake():
    return Brake(40)


@pytest.fixture
def sites(new_site, brake):
    return [new_site(brake.on(tree(SIZE))) for _ in range(2)]


def go_on(crawl, brake, pages):
    brake.free = pages
    crawl.wait_for_pages(pages)


def assert_whole(crawl, sites, most_repeats):
    assert all(crawl.paths(site) == set(tree(SIZE)) for site in sites)
    assert crawl.json("verify") | {"segments": 0, "visits": 0} == {
        **dict.fromkeys(("duplicates", "damaged", "segments", "visits", "chunks", "indexed"), 0),
        "pages": SIZE * len(sites),
        "problems": [],
    }
    assert crawl.status["pages"] == SIZE * len(sites)
    assert sum(len(site.asked) - SIZE for site in sites) <= most_repeats


def start(crawl, sites, *flags, **options):
    process = crawl.start(*(site.url() for site in sites), *flags, **options)
    crawl.wait_for_pages(40)
    return process


def children_of(process):
    return psutil.Process(process.pid).children(recursive=True)


def test_ctrl_c_repeats_nothing_and_a_finished_crawl_says_so(sites, brake, crawl):
    start(crawl, sites).send_signal(signal.SIGINT)
    assert "the same command goes on" in crawl.finish(expect=130)
    assert crawl.status["state"] == "stopped"
    brake.release()
    crawl.run("--workers", 2)
    asked = [len(site.requests) for site in sites]
    assert "already finished" in crawl.run()
    assert [len(site.requests) for site in sites] == asked
    assert_whole(crawl, sites, most_repeats=0)


def test_after_kill_9_nothing_runs_on_and_a_moved_folder_resumes_with_fewer_workers(
    sites, brake, crawl, new_crawl
):
    children = children_of(start(crawl, sites, "--workers", 3))
    crawl.end()
    wait_until(lambda: are_gone(children))
    moved = new_crawl("dépôt with spaces " + "x" * 180)
    crawl.root.rename(moved.root)
    brake.release()
    moved.run("--workers", 1)
    assert_whole(moved, sites, most_repeats=60)


def test_a_killed_worker_a_hung_one_and_a_killed_redis_come_back(sites, brake, crawl):
    process = start(crawl, sites)
    os.kill(crawl.status["worker_pids"][0], signal.SIGKILL)
    go_on(crawl, brake, 90)
    next(child for child in children_of(process) if "server" in child.name()).kill()
    go_on(crawl, brake, 180)
    os.kill(crawl.status["worker_pids"][0], signal.SIGSTOP)
    brake.release()
    said = crawl.finish()
    assert "hangs" in said and "Redis ended" in said
    assert_whole(crawl, sites, most_repeats=120)


def test_a_shared_redis_that_is_rewound_and_then_wiped_is_rebuilt_and_nobody_elses_keys_change(
    sites, brake, crawl, new_redis
):
    server = new_redis()
    start(crawl, sites, "--redis", server.url, "--workers", 2)
    server.client.save()
    go_on(crawl, brake, 120)
    server.kill()
    server.start()
    go_on(crawl, brake, 200)
    server.client.flushall()
    server.client.set("seine:{default2:0}:g1.x", "theirs")
    brake.release()
    crawl.finish()
    assert_whole(crawl, sites, most_repeats=0)
    assert [key for key in server.client.scan_iter() if not key.startswith(b"seine:{default:")] == [
        b"seine:{default2:0}:g1.x"
    ]


def test_a_full_redis_pauses_the_crawl_until_there_is_room(sites, brake, crawl, new_redis):
    server = new_redis()
    start(crawl, sites, "--redis", server.url)
    server.client.config_set("maxmemory", 1)
    wait_until(lambda: "Redis" in crawl.status["waiting"] and "maxmemory" in crawl.status["waiting"])
    server.client.config_set("maxmemory", 0)
    brake.release()
    crawl.finish()
    assert_whole(crawl, sites, most_repeats=0)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more_pauses_the_crawl_until_there_is_room(sites, brake, crawl):
    start(crawl, sites)
    worker = crawl.status["worker_pids"][0]
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (100, -1))
    wait_until(lambda: "room on the disk" in crawl.status["waiting"])
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (-1, -1))
    brake.release()
    crawl.finish()
    assert_whole(crawl, sites, most_repeats=60)


@pytest.mark.parametrize(("suffix", "most_lost"), [("log", 1), ("bodies", MAX_RUN_PAGES)])
def test_damage_is_reported_and_its_pages_are_fetched_again(new_site, crawl, suffix, most_lost):
    site = new_site(tree(SIZE))
    crawl.run(site.url())
    path = next(crawl.folder.pages.glob(f"*.{suffix}"))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    times = path.stat()
    path.write_bytes(data)
    os.utime(path, (times.st_atime, times.st_mtime))  # as rot on the disk would leave it
    verdict = crawl.json("verify", expect=1)
    assert 1 <= verdict["damaged"] == SIZE - verdict["pages"] <= most_lost
    assert "fetched again" in crawl.run()
    assert_whole(crawl, [site], most_repeats=verdict["damaged"])


@pytest.mark.parametrize("loss", ["torn", "deleted", "snapshot"])
def test_what_the_disk_lost_is_made_good(new_site, crawl, loss):
    site = new_site(tree(SIZE))
    crawl.run(site.url())
    log = next(crawl.folder.pages.glob("*.log"))
    if loss == "torn":
        os.truncate(log, log.stat().st_size - 1000)
    elif loss == "deleted":
        log.unlink()
    else:
        (crawl.folder.redis / "dump.rdb").write_bytes(b"not a snapshot")
    crawl.run()
    assert_whole(crawl, [site], most_repeats={"torn": 10, "deleted": SIZE, "snapshot": 0}[loss])


def test_a_page_that_crashes_the_parser_is_set_aside_while_the_others_go_on(new_site, crawl, tmp_path):
    """Where there are two cores, it first crashes the process that parses ahead."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os\n"
        "from crawler.scheduler import parse_ahead\n"
        "from parser.html import links\n"
        "parse_ahead._FIRST_PAGES = parse_ahead._MIN_BYTES = 0\n"
        "read = links.read_hrefs\n"
        "links.read_hrefs = lambda *a: os.abort() if b'page 7<' in a[0].body else read(*a)\n"
    )
    site = new_site(tree(20))
    crawl.run(site.url(), env={"PYTHONPATH": str(tmp_path)})
    assert crawl.paths(site) == set(tree(20)) - {"/p7"}
    assert (crawl.outcomes(site)["/p7"], site.asked.count("/p7")) == ("unreadable", 3)


def test_an_outage_does_not_use_up_the_retries_for_good(new_site, crawl):
    site = new_site(tree(50))
    tenth = site.routes["/p10"]
    site.routes["/p10"] = lambda request: site.down() or tenth
    assert "on hosts that fail" in crawl.run(site.url())
    assert len(crawl.pages) == 10
    site.routes["/p10"] = tenth
    site.up()
    crawl.run()
    assert len(crawl.pages) == 50


def test_a_kill_with_a_response_in_flight_repeats_only_that_and_skips_no_sitemap(new_site, crawl):
    site, release = new_site({"*": "<p>page</p>"}), threading.Event()
    index = "".join(f"<sitemap><loc>{site.url(f'/{name}.txt')}</loc></sitemap>" for name in "ab")
    site.routes |= {
        "/robots.txt": text(f"Sitemap: {site.url('/index.xml')}"),
        "/index.xml": Reply(f"<sitemapindex>{index}</sitemapindex>", type="text/xml"),
        "/": links("/p"),
        "/a.txt": lambda request: release.wait() and text("\n".join(site.url(f"/a{n}") for n in range(3))),
        "/b.txt": text("\n".join(site.url(f"/b{n}") for n in range(3))),
    }
    crawl.start(site.url())
    wait_until(lambda: "/a.txt" in site.asked and crawl.status["pages"] == 2)
    crawl.end()
    release.set()
    crawl.run()
    assert len(crawl.pages) == 8
    assert [path for path, times in Counter(site.asked).items() if times > 1] == ["/a.txt"]


def test_failures_are_excused_only_when_several_good_hosts_fall_silent_together():
    link = OfflineDetector()
    link.note_answer()
    assert not link.excuses(ErrorKind.SILENCE, "never-answered", False, True, 0)
    assert [link.excuses(ErrorKind.SILENCE, host, True, True, 0) for host in "abc"] == [False, False, True]
    assert link.excuses(ErrorKind.SILENCE, "new", False, True, 60)
    assert not link.excuses(ErrorKind.NO_TLS, "refusing", True, True, 60)
    link.note_answer()
    assert not link.excuses(ErrorKind.SILENCE, "a", True, True, 61)
    assert not link.excuses(ErrorKind.HOST, "hanging", True, True, 61)


def test_three_sites_on_one_dead_server_are_not_waited_for_long():
    link = OfflineDetector()
    assert [link.excuses(ErrorKind.SILENCE, host, True, True, 0) for host in "abc"][-1]
    assert not link.excuses(ErrorKind.SILENCE, "a", True, True, 300)


def test_a_broken_section_does_not_keep_the_rest_of_a_site_from_being_crawled(new_site, crawl):
    broken = [f"/broken/{number}" for number in range(9)]
    site = new_site({"/": links(*broken, "/good"), "/good": "<p>good</p>", "*": Reply(status=504)})
    crawl.start(site.url())
    wait_until(lambda: "/good" in site.asked)
    assert site.asked.count("/") == 4


def test_an_error_that_waiting_cannot_mend_ends_the_crawl_with_its_cause(sites, brake, crawl):
    start(crawl, sites)
    away = crawl.folder.pages.rename(crawl.root / "away")
    crawl.folder.pages.touch()
    kill_all([psutil.Process(crawl.status["worker_pids"][0])])
    said = crawl.finish(expect=1)
    assert "File exists" in said and str(crawl.folder.pages) in said and "room on the disk" not in said
    crawl.folder.pages.unlink()
    away.rename(crawl.folder.pages)
    brake.release()
    crawl.run()
    assert_whole(crawl, sites, most_repeats=60)


@pytest.mark.parametrize("number", [errno.EACCES, errno.EROFS, errno.EIO])
def test_only_a_shortage_is_waited_out(number):
    assert wait_for_outage(OSError(errno.EDQUOT, "Quota")).reason is WaitReason.DISK
    assert wait_for_outage(OSError(errno.EMFILE, "Too many")).reason is WaitReason.RESOURCES
    with pytest.raises(OSError, match="the cause"):
        wait_for_outage(OSError(number, "the cause"))


def test_a_full_redis_that_evicts_keys_with_a_ttl_loses_none_of_ours(sites, brake, crawl, new_redis):
    server = new_redis("--maxmemory-policy", "volatile-lru")
    start(crawl, sites, "--redis", server.url)
    server.client.set("theirs", 1, ex=600)
    server.client.config_set("maxmemory", 1)
    wait_until(lambda: "maxmemory" in crawl.status["waiting"])
    server.client.config_set("maxmemory", 0)
    brake.release()
    crawl.finish()
    assert server.client.info("stats")["evicted_keys"] == 1
    assert_whole(crawl, sites, most_repeats=0)


def test_a_page_that_takes_longer_than_the_lease_is_stored(new_site, crawl, tmp_path, monkeypatch):
    """As on a machine that is short of CPU. Every new attempt would take as long."""
    (tmp_path / "sitecustomize.py").write_text(
        "import time\n"
        "from crawler.processing.pipeline import VisitPipeline\n"
        "from frontier import client\n"
        "client.LEASE_S, process = 0.6, VisitPipeline.process\n"
        "VisitPipeline.process = lambda *arguments: time.sleep(0.6) or process(*arguments)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    site = new_site({"/": "<p>large</p>"})
    process = crawl.start(site.url(), "--workers", 1)
    wait_until(lambda: process.poll() is not None or site.asked.count("/") > 1)
    assert site.asked.count("/") == 1
    crawl.finish()
    assert crawl.paths(site) == {"/"}
