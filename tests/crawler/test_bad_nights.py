"""Refreshes that would cost a site, through the command line."""

import shutil
import time

import pytest

from tests.support.commands import wait_until
from tests.support.sites import Reply, links, redirect, text

TREES = ["ash", "beech", "cedar", "elm", "fir", "larch", "maple", "oak"]
ROUTES = {"/": links("/dead", *(f"/{tree}" for tree in TREES))} | {
    f"/{tree}": Reply(f"<p>{tree}wood and {tree}leaf</p>", headers={"ETag": '"good"'}) for tree in TREES
}


def notice(request):
    """With a validator that would keep it in place, were it ever sent."""
    assert request.headers["If-None-Match"] != '"bad"'
    return Reply(f"<p>Maintenance of {request.target} since {time.time()}</p>", headers={"ETag": '"bad"'})


NIGHTS = {
    "notice": {"*": notice},
    "parked": {"/": "<p>Buy this domain</p>" + links("/offer"), "/offer": "<p>Make an offer</p>"},
    "403": {"*": Reply("Just a moment", 403, {"X-Robots-Tag": "noindex"})},
    "404": {},
    "to home": {"/": ROUTES["/"], "*": redirect("/")},
    "to a notice": {
        "*": lambda request: notice(request) if "?" in request.target else redirect("/?down", 301)
    },
}
WITHDRAWALS = {
    "noindex": {"*": '<meta name="robots" content="noindex">'},
    "disallow": {"/robots.txt": text("User-agent: *\nDisallow: /")},
}


@pytest.fixture(scope="module")
def night(new_site, new_crawl):
    sites, crawl = {name: new_site(ROUTES) for name in [*NIGHTS, *WITHDRAWALS, "fine"]}, new_crawl()
    crawl.run(*(site.url() for site in sites.values()))
    before = crawl.pages
    for name, routes in (NIGHTS | WITHDRAWALS).items():
        sites[name].routes = routes
    sites["fine"].routes |= {"/ash": redirect("/missing"), "/elm": "<p>felled</p>"}
    said = crawl.run("--refresh", expect=1)
    crawl.seine("compact")
    return crawl, sites, before, said


def of_site(pages, site):
    return {url: body for url, body in pages.items() if url.startswith(site.url())}


@pytest.mark.parametrize("name", NIGHTS)
def test_a_bad_night_is_held_and_named(night, name):
    crawl, sites, before, said = night
    assert of_site(crawl.pages, sites[name]) == of_site(before, sites[name])
    assert f"Held: {sites[name].host} would lose" in said and f"`seine accept {sites[name].host}`" in said


@pytest.mark.parametrize("name", WITHDRAWALS)
def test_a_withdrawal_goes_through_and_is_named(night, name):
    crawl, sites, _, said = night
    assert not crawl.paths(sites[name]) and f"Withdrawn: {sites[name].host} forbids 9 of its 9 pages" in said


def test_the_healthy_site_is_refreshed_and_a_detour_to_a_404_leaves(night):
    crawl, sites, _, _ = night
    assert crawl.paths(sites["fine"]) == ROUTES.keys() - {"/ash"}
    assert crawl.pages[sites["fine"].url("/elm")] == b"<p>felled</p>"


def test_status_why_accept_and_recovery(night):
    crawl, sites, before, _ = night
    gone = sites["404"]
    assert f"Held: {gone.host} would lose 9 of its 9 pages (9 gone)" in crawl.seine("status").stdout
    assert "seine accept" in crawl.json("why", gone.url("/oak"))["held"]
    assert "nothing is held" in crawl.seine("accept", sites["fine"].host, expect=2).stderr
    crawl.seine("accept", gone.host)
    assert not crawl.paths(gone) and gone.host not in [hold["site"] for hold in crawl.status["held"]]
    for site in sites.values():
        site.routes = ROUTES
    assert "Held" not in crawl.run("--refresh")
    assert (crawl.pages, crawl.status["held"]) == (before, [])


def test_a_kill_and_a_wiped_redis_in_mid_refresh_lose_nothing(new_site, crawl):
    site = new_site(ROUTES)
    crawl.run(site.url())
    before, site.routes = crawl.pages, {"*": notice}
    crawl.start("--refresh", delay=0.5)
    wait_until(lambda: any(visit.signature for visit in crawl.visits.values()))
    assert crawl.pages == before
    crawl.end()
    crawl.seine("compact")
    shutil.rmtree(crawl.folder.redis, ignore_errors=True)
    assert "Held" in crawl.run("--refresh", expect=1)
    assert crawl.pages == before


def test_a_seeds_redirect_widens_the_scope_only_while_it_lasts(new_site, crawl):
    home, lasting, removed = (new_site(ROUTES) for _ in range(3))
    stray, there, unwanted = (
        new_site({"/": links("/x", "/y", "/z"), "*": lambda r: r.target}) for _ in range(3)
    )
    lasting.routes["/"], removed.routes["/"] = redirect(there.url(), 301), redirect(unwanted.url(), 301)
    crawl.run(home.url(), lasting.url(), removed.url())
    crawl.seine("remove", unwanted.host)
    home.routes["/"] = redirect(stray.url(), 301)
    crawl.run("--refresh")
    assert crawl.paths(stray) and not crawl.paths(unwanted)
    home.routes["/"], lasting.routes["/"] = ROUTES["/"], "<p>Back soon</p>"
    crawl.run("--refresh")
    assert crawl.paths(home) == ROUTES.keys() and not crawl.paths(stray) and len(crawl.paths(there)) == 4
    asked = len(stray.requests), len(unwanted.requests)
    crawl.run("--refresh")
    assert (len(stray.requests), len(unwanted.requests)) == asked


def test_a_new_seed_that_was_visited_as_a_link_takes_the_scope_along(new_site, crawl):
    blog = new_site({"/": links("/post"), "/post": "<p>A post</p>"})
    site = new_site({"/": links("/blog"), "/blog": redirect("/blog/"), "/blog/": redirect(blog.url())})
    crawl.run(site.url())
    assert not blog.asked
    assert "joins the scope" in crawl.run(site.url("/blog"))
    assert crawl.paths(blog) == {"/", "/post"} and site.asked.count("/blog/") == 2
