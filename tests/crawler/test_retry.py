"""Another try for URLs that gave no page, at the operator's word."""

import shutil

from tests.support.commands import wait_until
from tests.support.crawls import Brake, tree
from tests.support.sites import links, text


def test_a_running_crawl_reads_a_mended_robots_txt_and_its_counts_survive_a_replay(crawl, new_site):
    brake = Brake(free=0)
    busy = new_site(brake.on(tree(400)))
    shut = text("User-agent: *\nDisallow: /in")
    mended = new_site({"/robots.txt": shut, "/": links("/in", "/late", "/dead"), "/in": "inside"})
    other = new_site({"/": links("/dead")})
    crawl.start(busy.url(), mended.url(), other.url(), "--workers", 1)
    wait_until(lambda: crawl.status["outcomes"].get("gone") == 3)
    del mended.routes["/robots.txt"]
    mended.routes["/late"] = "here now"
    assert "Another try" in crawl.seine("retry", mended.host).stdout
    wait_until(lambda: crawl.paths(mended) == {"/", "/in", "/late"})
    brake.release()
    crawl.finish()
    outcomes = {"page": 404, "gone": 2}
    assert (crawl.status["outcomes"], other.asked) == (outcomes, ["/", "/dead"])

    asked = len(mended.requests)
    shutil.rmtree(crawl.folder.redis)
    assert "already finished" in crawl.run("--workers", 1)
    assert (crawl.status["outcomes"], len(mended.requests)) == (outcomes, asked)


def test_the_same_command_names_a_seed_without_a_page_and_asks_for_it_again(crawl, new_site):
    good, shut = (
        new_site({"/": "fine"}),
        new_site({"/robots.txt": text("User-agent: *\nDisallow: /"), "/": "in"}),
    )
    said = crawl.run(good.url(), shut.url(), "--workers", 1)
    assert f"No page from {shut.url()}: forbidden by robots.txt; Disallow: /" in said
    del shut.routes["/robots.txt"]
    assert "No page from" not in crawl.run(good.url(), shut.url())
    assert (good.asked, shut.asked) == (["/"], ["/"])
