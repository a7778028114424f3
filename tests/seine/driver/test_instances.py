"""Several instances of one crawl on a shared Redis, and steering them."""

import shutil
import signal

import pytest

from checkpoint import locate_pages
from frontier import deal, shard_of
from seine.folder import Folder
from seine.shared_state import state_of
from seine.status.store import absent_instances
from tests.support.commands import seine, wait_until
from tests.support.crawls import Brake, tree
from tests.support.sites import redirect, text

SIZE = 60


class Fleet:
    def __init__(self, new_site, new_crawl, server):
        self.server, self.brake = server, Brake(50)
        # Enough sites that the chance of an instance without one is negligible.
        self.sites = [new_site(self.brake.on(tree(SIZE))) for _ in range(16)]
        self.crawls = [new_crawl() for _ in range(3)]

    def flags(self, folder, instance, count):
        path = self.crawls[folder].root.parent / "instanceInfo.txt"
        path.write_text(f"numInstances={count}\ninstanceId={instance}\n")
        return [*(site.url() for site in self.sites), "--redis", self.server.url, "--instance-file", path]

    def start(self, instance, count=2, *more):
        return self.crawls[instance].start(*self.flags(instance, instance, count), *more)

    def stop(self, instance):
        self.crawls[instance].processes[-1].send_signal(signal.SIGTERM)
        self.crawls[instance].finish(expect=130)

    @property
    def requests(self):
        return sum(len(site.asked) for site in self.sites)

    def assert_whole(self, *instances):
        folders = [word for each in instances for word in ("--dir", self.crawls[each].root)]
        verdict = seine("verify", *folders).stdout
        assert f"{SIZE * len(self.sites):,} pages" in verdict and " 0 duplicates" in verdict


@pytest.fixture
def fleet(new_site, new_crawl, new_redis):
    made = Fleet(new_site, new_crawl, new_redis())
    yield made
    for crawl in made.crawls:
        crawl.end()


def test_instances_start_in_any_order_name_a_missing_one_and_end_together(fleet):
    fleet.brake.release()
    first, second = fleet.crawls[:2]
    fleet.start(1)
    wait_until(lambda: second.status["pages"] and "instance 0" in second.status["waiting"])
    assert "instance 0: missing" in second.seine("status").stdout
    fleet.start(0, 2, "--workers", 2)
    first.finish(), second.finish()
    fleet.assert_whole(0, 1)
    assert fleet.requests == SIZE * len(fleet.sites)
    assert first.pages and second.pages
    assert {each["state"] for crawl in (first, second) for each in crawl.status["instances"]} == {"finished"}
    assert "another instance" in first.json("why", next(url for url in second.pages if "/p" in url))["rule"]
    assert "pages of instance 1 are not here" in first.seine("export", "raw").stderr
    assert "not here" not in first.seine("export", "raw", "--dir", second.root).stderr
    assert "pages of instance 1 are not here" in first.seine("index").stderr
    assert "not here" not in first.seine("index", "--dir", second.root).stderr
    first.start(fleet.sites[0].url("/another-seed"))
    wait_until(lambda: "instance 1" in first.status["waiting"])


def test_a_robots_txt_that_redirects_to_a_missing_instances_site_waits_for_it(fleet, new_site):
    def site_of_instance(instance, routes):
        sites = (new_site(routes) for _ in range(100))
        return next(site for site in sites if shard_of(site.host) in deal([0, 1], instance, 1, 0))

    hub = site_of_instance(1, {"/": "<p>hub</p>", "/rules": text("User-agent: *\nDisallow: /p1")})
    site = site_of_instance(0, tree(3) | {"/robots.txt": redirect(hub.url("/rules"))})
    fleet.sites = [hub, site]
    fleet.start(0)
    wait_until(lambda: len(site.requests) >= 2)  # it has given the host back once
    assert hub.requests == site.asked == []
    fleet.start(1)
    fleet.crawls[0].finish(), fleet.crawls[1].finish()
    assert site.asked == ["/", "/p2"]
    assert hub.asked.count("/rules") == 1


def test_a_wipe_waits_for_the_instance_that_is_down_and_a_new_count_continues_the_crawl(fleet):
    fleet.start(0), fleet.start(1)
    wait_until(lambda: all(locate_pages([crawl.folder.pages]) for crawl in fleet.crawls[:2]))
    fleet.stop(1)
    fleet.server.client.flushall()
    wait_until(lambda: "instance 1 to replay" in fleet.crawls[0].status["waiting"])
    fleet.stop(0)
    fleet.brake.release()
    for instance in (2, 0, 1):
        fleet.start(instance, 3)
    for crawl in fleet.crawls:
        crawl.finish()
    fleet.assert_whole(0, 1, 2)
    assert fleet.requests == SIZE * len(fleet.sites)


@pytest.mark.parametrize("disk", ["adopted", "gone"])
def test_a_retired_instance_leaves_its_work_to_the_others(fleet, disk):
    heir, retiree = fleet.crawls[:2]
    fleet.start(0), fleet.start(1)
    wait_until(lambda: locate_pages([retiree.folder.pages]) and heir.status["pages"])
    assert "is live" in heir.seine("retire", 1, expect=2).stderr
    fleet.stop(1)
    held = len(retiree.pages)
    heir.seine("retire", 1, *(["--adopt", retiree.root] if disk == "adopted" else []))
    fleet.brake.release()
    heir.finish()
    fleet.assert_whole(0)
    assert fleet.requests == SIZE * len(fleet.sites) + (held if disk == "gone" else 0)
    assert "was retired" in retiree.run(expect=2)


def test_conflicting_instances_are_refused(fleet):
    fleet.brake.release()
    first, other = fleet.crawls[:2]
    fleet.start(0)
    first.wait_for_pages(1)
    assert "already running" in first.run(expect=2)
    assert "instanceId must be from 0 to 1" in other.run(*fleet.flags(1, 2, 2), expect=2)
    assert "already live" in other.run(*fleet.flags(1, 0, 2), expect=2)
    assert "numInstances is 3 here, but 2" in other.run(*fleet.flags(1, 1, 3), expect=2)
    assert "--scope is path here, but host" in other.run(*fleet.flags(1, 1, 2), "--scope", "path", expect=2)
    assert "need a Redis that they share" in other.run("--redis", "none", expect=2)
    other.run("--scope", "host")
    first.finish()
    fleet.assert_whole(0, 1)


def test_commands_leave_alone_a_crawl_that_took_the_name_in_a_wiped_redis(new_site, new_crawl, new_redis):
    server, earlier, later = new_redis(), new_crawl(), new_crawl()
    sites = [new_site(tree(3)), new_site(tree(3))]
    earlier.run(sites[0].url(), "--redis", server.url)
    server.client.flushall()
    later.run(sites[1].url(), "--redis", server.url)
    for command in ("pause", "status"):
        seine(command, "--dir", earlier.root)
    later.run()
    assert [set(state_of(Folder(each.root)).seeds) for each in (earlier, later)] == [
        {it.url()} for it in sites
    ]


def test_a_redis_that_evicts_or_holds_another_crawl_is_refused(new_site, new_crawl, new_redis):
    server = new_redis("--maxmemory-policy", "allkeys-lru", "--requirepass", "hunter2")
    url = server.url.replace("//", "//:hunter2@")
    sites, crawl, stranger = [new_site(tree(3)) for _ in range(2)], new_crawl(), new_crawl()
    said = crawl.run(sites[0].url(), "--redis", url.replace("hunter2", "hunter3"), expect=2)
    assert "cannot use the Redis" in said and "hunter" not in said
    assert "evicts keys" in crawl.run(sites[0].url(), "--redis", url, expect=2)
    server.client.from_url(url).config_set("maxmemory-policy", "noeviction")
    crawl.run(sites[0].url(), "--redis", url)
    assert "choose a new --name" in stranger.run(sites[1].url(), "--redis", url, expect=2)
    stranger.run("--name", "second")
    assert set(stranger.pages).isdisjoint(crawl.pages)
    shutil.rmtree(crawl.root)
    crawl.run(sites[0].url(), "--redis", url)
    assert len(crawl.pages) == 3


def test_steering_reaches_every_instance_and_outlives_a_wipe(fleet, new_site):
    first, second = fleet.crawls[:2]
    fleet.start(0), fleet.start(1)
    wait_until(lambda: first.status["pages"] and second.status["pages"])
    first.seine("pause")

    def all_are_still():
        workers = [worker for instance in second.status["instances"] for worker in instance["workers"]]
        return all("paused" in worker["waiting"] and not worker["in_flight"] for worker in workers)

    wait_until(all_are_still)
    assert second.status["state"] == "paused"
    blocked, removed, added = fleet.sites[0], fleet.sites[1], new_site(tree(5))
    asked = len(blocked.asked), len(removed.asked), fleet.requests
    (
        first.seine("block", blocked.host),
        second.seine("remove", removed.url()),
        second.seine("add", added.url()),
    )
    fleet.server.client.flushall()
    wait_until(lambda: fleet.server.client.exists("seine:{default:0}:leases"))
    assert (fleet.requests, added.requests) == (asked[2], [])
    fleet.brake.release()
    second.seine("resume")
    assert "on blocked sites" in first.finish() + second.finish()
    assert (len(blocked.asked), len(removed.asked), len(added.asked)) == (*asked[:2], 5)
    assert not first.paths(blocked) | second.paths(blocked)
    second.seine("unblock", blocked.host)
    fleet.start(0), fleet.start(1)  # with the removed seed among the arguments again
    first.finish(), second.finish()
    assert fleet.requests == SIZE * len(fleet.sites)


def test_a_stopped_instance_without_its_redis_keeps_its_counts_and_knows_nothing_of_the_others(fleet):
    crawl = fleet.crawls[0]
    fleet.start(0, 1)
    crawl.wait_for_pages(5)
    crawl.end()
    fleet.server.kill()
    status = crawl.json("status")
    assert status["pages"] >= 5 and status["waiting"].startswith("Redis")
    assert [each["state"] for each in status["instances"]] == ["unknown"]


def test_a_pulled_crawl_lacks_nothing_for_an_instance_without_pages(new_site, new_crawl, new_redis, tmp_path):
    site, server, crawls, pulled = new_site({"/": "<p>only</p>"}), new_redis(), [], new_crawl()
    for instance in range(2):
        (path := tmp_path / f"{instance}.txt").write_text(f"numInstances=2\ninstanceId={instance}\n")
        crawls.append(crawl := new_crawl())
        shared = "--redis", server.url, "--store", (tmp_path / "store").as_uri()
        crawl.start(site.url(), *shared, "--instance-file", path, "--workers", 1, "--max-pages", 1)
    for crawl in crawls:
        crawl.finish()
    pulled.seine("pull", (tmp_path / "store").as_uri())
    assert absent_instances([pulled.folder]) == ""
    for path in pulled.folder.pages.glob("*.log"):
        path.unlink()
    assert "only part of the crawl" in absent_instances([pulled.folder])
