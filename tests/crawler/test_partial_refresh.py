"""`seine crawl --refresh --site`, and what a refresh reads and needs of earlier generations."""

import shutil

import pytest

import seine
from checkpoint import ControlLog, Holds, Outcome, segments_in, visits_in
from crawler.policy.crawl_state import CrawlState
from crawler.policy.leftovers import was_drained
from tests.crawler.test_refresh import tagged
from tests.support.commands import wait_until
from tests.support.crawls import Brake, tree
from tests.support.sites import Reply, links, redirect, text


def pages_asked(site, since):
    return sorted(path for path in site.asked[since:] if path not in ("/robots.txt", "/sitemap.xml"))


def last_good(crawl):
    return {each["site"]: each["last_good_refresh"] for each in crawl.status["sites"]}


def test_only_the_named_site_and_new_pages_are_asked_for(new_site, crawl):
    other = new_site({"/": links("/a", "/b"), "/new": links("/a", "/newer"), "*": "<p>old</p>"})
    named = new_site({"/": links("/same", "/moves"), "/same": tagged("<p>same</p>"), "/moves": "<p>old</p>"})
    crawl.run(named.url(), other.url())
    before, since, good = crawl.pages, len(other.asked), last_good(crawl)
    other.routes["/a"] = "<p>edited</p>"
    named.routes["/"] = links("/same", other.url("/a"), other.url("/new"))
    named.routes["/moves"] = redirect(other.url("/b"), 301)
    said = crawl.run("--refresh", "--site", named.host, "--workers", 2)
    assert "2 added, 1 changed, 1 removed" in said and "3  of the pages are no part of this refresh" in said
    assert pages_asked(other, since) == ["/new", "/newer"]
    assert crawl.visits[named.url("/same")].status == 304
    assert crawl.pages[other.url("/a")] == before[other.url("/a")]
    assert crawl.status["pages"] == len(crawl.pages) == 7
    now = last_good(crawl)
    assert now[other.host] == good[other.host] and now[named.host] > good[named.host]
    since = len(other.asked)
    assert ": 7 pages" in crawl.run()
    assert not pages_asked(other, since)


def test_a_hold_on_another_site_stands_and_the_named_site_gets_its_own(new_site, crawl):
    first, second = (new_site(tree(12)) for _ in range(2))
    crawl.run(first.url(), second.url())
    before, first.routes, second.routes = crawl.pages, {}, {}

    def holds():
        return Holds(ControlLog(crawl.folder.pages).events).active

    crawl.run("--refresh", "--site", first.host, expect=1)
    (hold,) = holds().values()
    assert not seine.crawl(folder=crawl.root, refresh=[second.url()], progress=False).ok
    assert holds().keys() == {first.host, second.host} and holds()[first.host] == hold
    second.routes = tree(12)
    crawl.run("--refresh", "--site", second.host)
    assert holds() == {first.host: hold} and crawl.pages == before


def test_the_page_limit_is_for_the_whole_crawl_and_its_backlog_is_not_forgotten(new_site, crawl):
    small, large = new_site({"/": "<p>home</p>", "*": "<p>new</p>"}), new_site(tree(30))
    crawl.run(small.url())
    crawl.run(large.url(), "--max-pages", 6)
    left, since = crawl.status["queued"], len(large.asked)
    assert f"{left}  or so left from before this refresh" in crawl.run("--refresh", "--site", small.host)
    small.routes["/"] = links("/1", "/2", "/3")
    assert "2 added, 1 changed" in crawl.run("--refresh", "--site", small.host, "--max-pages", 8)
    assert len(crawl.pages) == 8 and not large.asked[since:]
    assert "left" not in crawl.run("--max-pages", "none")
    assert len(crawl.pages) == 34
    assert len(pages_asked(large, 0)) == 30


def test_what_a_site_has_left_comes_with_its_refresh_and_another_can_be_retried(new_site, crawl):
    named = new_site({"/": tagged(links("/a", "/b", "/c")), "*": "<p>x</p>"})
    other = new_site({"/": links("/mended"), "/robots.txt": text("User-agent: *\nDisallow: /mended")})
    crawl.run(named.url(), other.url(), "--max-pages-per-host", 2)
    crawl.run("--refresh", "--site", named.host, "--max-pages-per-host", "none")
    assert crawl.paths(named) == {"/", "/a", "/b", "/c"}
    other.routes |= {"/robots.txt": text(""), "/mended": "<p>mended</p>"}
    since = len(other.asked)
    crawl.seine("add", other.url())
    crawl.run()
    assert pages_asked(other, since) == ["/mended"] and crawl.status["pages"] == len(crawl.pages) == 6


@pytest.mark.parametrize("is_partial", [False, True])
def test_a_refresh_outlasts_a_kill_with_the_loss_of_redis_and_the_catalogue(new_site, crawl, is_partial):
    site, other = new_site(tree(60)), new_site({"/": "<p>other</p>"})
    crawl.run(site.url(), other.url())
    edited = {
        path: Reply(f"{reply.body}<p>edit {path}</p>{links(other.url())}") for path, reply in tree(90).items()
    }
    brake, since = Brake(20), len(site.asked)
    site.routes = brake.on(edited)
    order = "--refresh", *("--site", site.host) * is_partial
    crawl.start(*order, "--workers", 2)
    wait_until(
        lambda: any(each.generation == 2 and any(each.visits()) for each in segments_in([crawl.folder.pages]))
    )
    wait_until(lambda: len(site.asked) > since + 22)
    crawl.end()
    shutil.rmtree(crawl.folder.redis)
    for path in crawl.root.glob("pages.catalog*"):
        path.unlink()
    brake.release()
    assert "30 added, 60 changed, 0 removed" in crawl.run(*order, "--workers", 1)
    assert crawl.status["pages"] == len(crawl.pages) == 91
    assert sum(visit.outcome is Outcome.PAGE for visit in visits_in([crawl.folder.pages])) == 151
    assert other.asked.count("/") == 2 - is_partial


def test_a_crawl_that_left_nothing_is_not_read_again_yet_its_failures_are_tried(new_site, crawl):
    site = new_site({"/": tagged(links("/shy")), "/shy": Reply(status=403)})
    crawl.run(site.url())
    site.routes["/shy"] = "<p>here</p>"
    assert "1 added" in crawl.run("--refresh")
    state = CrawlState.of(ControlLog(crawl.folder.pages).events)
    assert was_drained(state, 0, segments_in([crawl.folder.pages]))
    assert not was_drained(state, 0, [])


def test_a_site_that_cannot_be_refreshed_is_refused_in_a_line(new_site, crawl):
    site = new_site({"/": "<p>home</p>"})
    crawl.run(site.url())
    assert "is not part of this crawl" in crawl.run("--refresh", "--site", "elsewhere.test", expect=2)
    assert "not a whole site" in crawl.run("--refresh", "--site", site.url("/docs/"), expect=2)
    assert "--site chooses" in crawl.run("--site", site.host, expect=2)
    assert crawl.status["generation"] == 1


@pytest.fixture
def early_retries(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "from crawler.recovery import maintenance\nmaintenance._FIRST_REQUEUE_S = 0.2"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")


def endless(request):
    return Reply(f"<p>{request.target}</p>" + links(f"/{request.began}"), after_s=0.1)


def test_a_crawl_whose_queues_never_run_dry_takes_up_what_new_rules_admit(new_site, crawl, early_retries):
    site = new_site({"/": links("/cut"), "/cut": "<p>cut</p>"})
    crawl.run(site.url(), "--exclude", "/cut")
    crawl.start(new_site({"*": endless}).url(), "--exclude", "none")
    wait_until(lambda: "/cut" in site.asked)
    assert crawl.processes[-1].poll() is None


def test_a_busy_refresh_takes_up_a_sites_backlog_after_its_stored_pages(new_site, crawl, early_retries):
    busy = new_site({"/": "<p>home</p>"})
    quiet = new_site({"/": tagged(links("/a", "/b")), "/a": links("/left"), "*": "<p>plain</p>"})
    crawl.run(busy.url(), quiet.url(), "--max-pages-per-host", 3)
    busy.routes["*"] = busy.routes["/"] = endless
    quiet.routes["/a"] = Reply("<p>edited, and without its link</p>", after_s=2)
    quiet.routes["/b"] = Reply("<p>plain</p>", after_s=1)  # its end lets the host claim more
    crawl.start("--refresh", "--max-pages-per-host", 10**6, "--per-host", 4)
    wait_until(lambda: "/left" in quiet.asked)
    last = {request.target: request for request in quiet.requests}
    assert last["/a"].answered < last["/left"].began and crawl.processes[-1].poll() is None


def test_under_a_limit_for_each_host_a_new_link_waits_for_no_other_site(new_site, crawl, early_retries):
    site = new_site({"/": "<p>home</p>", "/new": "<p>new</p>"})
    crawl.run(site.url(), "--max-pages-per-host", 10**6)
    site.routes["/"] = links("/new")
    crawl.start(new_site({"*": endless}).url(), "--refresh")
    wait_until(lambda: "/new" in site.asked)
    assert crawl.processes[-1].poll() is None
