"""`seine crawl --refresh` and `seine compact`."""

from zlib import crc32

import pytest

from checkpoint import Outcome, visits_in
from tests.support.sites import Raw, Reply, links, redirect, text

LOGIN_FORM = '<title>Sign in</title><form><input name="user"><input type="password" name="password"></form>'
RSS = "application/rss+xml"


def tagged(html):
    """A page that answers a matching If-None-Match with a 304 that does not repeat the tag."""
    tag = f'"{crc32(html.encode())}"'
    return lambda request: (
        Reply(status=304) if request.headers["If-None-Match"] == tag else Reply(html, headers={"ETag": tag})
    )


def dated(request):
    when = "Sat, 02 Jan 2021 00:00:00 GMT"
    unchanged = request.headers["If-Modified-Since"] == when
    return Reply(status=304) if unchanged else Reply("<p>dated</p>", headers={"Last-Modified": when})


def stored_bodies(crawl):
    return sum(visit.outcome is Outcome.PAGE for visit in visits_in([crawl.folder.pages]))


def test_an_unchanged_site_is_neither_downloaded_nor_stored_again(new_site, crawl):
    site = new_site(
        {"/": tagged(links("/dated", "/plain")), "/dated": dated, "/plain": "<p>no validator</p>"}
    )
    crawl.run(site.url())
    before = crawl.pages
    for _ in range(2):
        assert "0 added, 0 changed, 0 removed" in crawl.run("--refresh", "--workers", 2)
        assert {url: visit.status for url, visit in crawl.visits.items()} == {
            site.url(): 304,
            site.url("/dated"): 304,
            site.url("/plain"): 200,
        }
    assert (crawl.pages, stored_bodies(crawl), crawl.status["generation"]) == (before, 3, 3)


def test_a_refresh_follows_each_kind_of_change_and_compaction_keeps_the_result(new_site, crawl):
    leaving = ["/deleted", "/gone", "/hidden", "/private", "/excluded", "/moved"]
    site = new_site({"/": tagged(links("/kid", "/detour", *leaving)), "*": tagged("<p>acorn</p>")})
    crawl.run(site.url())
    site.routes |= {
        "/kid": "<p>walnut</p>" + links("/new"),
        "/deleted": Reply(status=404),
        "/gone": Reply(status=410),
        "/hidden": '<meta name="robots" content="noindex">',
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/moved": redirect("/home", 301),
        "/detour": redirect("/kid", 307),
    }
    assert "2 added, 1 changed, 6 removed" in crawl.run("--refresh", "--exclude", "/excluded")
    pages = crawl.pages
    assert crawl.paths(site) == {"/", "/kid", "/new", "/home", "/detour"}
    assert b"walnut" in pages[site.url("/kid")]
    assert "Dropped 0" not in crawl.seine("compact").stdout
    assert (crawl.pages, stored_bodies(crawl)) == (pages, 5)
    assert "0 added, 0 changed, 0 removed" in crawl.run("--refresh")
    assert crawl.pages == pages


WALLS = {
    "401": lambda request: Reply(status=401),
    "500": lambda request: Reply(status=500),
    "login-redirect": lambda request: (
        LOGIN_FORM if "login" in request.target else redirect(f"/login?next={request.target}")
    ),
    "permanent-redirect-to-a-form": lambda request: (
        LOGIN_FORM if request.target == "/enter" else redirect("/enter", 301)
    ),
    "single-sign-on": lambda request: '<body onload="document.forms[0].submit()"><form><input type="hidden">',
    "accepted": lambda request: Reply(status=202),
    "empty": lambda request: "",
    "bad-request": lambda request: Reply(status=400),
    "moved-in-circles": lambda request: redirect("/b" if request.target == "/a" else "/a", 301),
    "form-everywhere": lambda request: LOGIN_FORM + f"<!-- {request.target} -->",
    "cut-short": lambda request: Raw([b"HTTP/1.1 200 X\r\nContent-Length: 900\r\n\r\n<p>ember</p>"]),
}


@pytest.fixture(scope="module")
def walled(new_site, new_crawl):
    routes = {"/": links("/a", "/b"), "/a": "<p>a</p>", "/b": "<p>b</p>"}
    sites = {name: new_site(routes) for name in [*WALLS, "down", "fine"]}
    crawl = new_crawl()
    crawl.run(*(site.url() for site in sites.values()))
    before = crawl.pages
    for name, wall in WALLS.items():
        sites[name].routes = {"*": wall}
    sites["down"].down()
    sites["fine"].routes["/a"] = "<p>edited</p>"
    before[sites["fine"].url("/a")] = b"<p>edited</p>"
    said = crawl.run("--refresh", expect=1)
    sites["down"].up()
    return crawl, sites, before, said


def test_outages_and_login_walls_never_remove_or_replace_a_page(walled):
    crawl, sites, expected, said = walled
    assert crawl.pages == expected
    assert "0 added, 1 changed, 0 removed" in said
    failing = {site["site"]: site["failing"] for site in crawl.status["sites"]}
    assert failing == {site.host: name != "fine" for name, site in sites.items()}
    assert all(site["last_good_refresh"] for site in crawl.status["sites"])
    assert "failing now" in crawl.seine("status").stdout


def test_trying_again_behind_the_wall_still_replaces_nothing(walled):
    crawl, _, expected, _ = walled
    crawl.run(expect=1)
    assert crawl.pages == expected


def test_pages_behind_a_failing_parent_are_refreshed(new_site, crawl):
    site = new_site({"/": links("/kid"), "/kid": "<p>acorn</p>"})
    crawl.run(site.url())
    site.routes = {"/": Reply(status=500), "/kid": "<p>walnut</p>"}
    crawl.run("--refresh", expect=1)
    assert crawl.pages == {site.url(): links("/kid").encode(), site.url("/kid"): b"<p>walnut</p>"}


def test_links_left_over_a_limit_survive_a_refresh_and_a_compaction(new_site, crawl):
    site = new_site({"/": tagged(links("/a", "/b")), "*": tagged("<p>x</p>")})
    crawl.run(site.url(), "--max-pages", 1)
    crawl.run("--refresh")
    crawl.seine("compact")
    crawl.run("--refresh", "--max-pages", "none")
    assert crawl.paths(site) == {"/", "/a", "/b"}


def test_a_lost_body_is_downloaded_again_though_the_page_is_unchanged(new_site, crawl):
    site = new_site({"/": tagged("<p>only page</p>")})
    crawl.run(site.url())
    crawl.run("--refresh")
    next(crawl.folder.pages.glob("g0001*.bodies")).write_bytes(b"")
    crawl.run()
    assert crawl.pages == {site.url(): b"<p>only page</p>"}


def test_a_move_to_a_stored_login_form_or_a_dead_host_removes_nothing(new_site, crawl):
    dead = new_site({"/": "<p>soon gone</p>"})
    site = new_site({"/": links("/account", "/a", "/b", "/c"), "/account": LOGIN_FORM, "*": "<p>page</p>"})
    crawl.run(site.url(), dead.url())
    before = crawl.pages
    dead.routes["/robots.txt"] = Reply(status=500)
    site.routes |= {"/a": '<meta http-equiv="refresh" content="0;url=/account">', "/b": redirect("/account")}
    site.routes["/c"] = redirect(dead.url("/c"), 301)
    assert "4 stored pages kept" in crawl.run("--refresh", expect=1)
    assert crawl.json("why", site.url("/c"))["stored"]
    site.routes["/a"] = LOGIN_FORM
    crawl.run("--refresh", expect=1)
    assert crawl.pages == before


def test_a_robots_header_counts_though_the_validator_stays_the_same(new_site, crawl):
    hidden = {"/a"}

    def answer(request):
        headers = {"ETag": '"1"', "X-Robots-Tag": "noindex" if request.target in hidden else None}
        return (
            Reply(status=304, headers=headers)
            if request.headers["If-None-Match"]
            else Reply("x", headers=headers)
        )

    site = new_site({"/": links("/a", "/b"), "*": answer})
    crawl.run(site.url())
    hidden = {"/b"}
    crawl.run("--refresh")
    assert crawl.paths(site) == {"/", "/a"}


def test_a_page_that_has_come_within_the_depth_limit_stays(new_site, crawl):
    site = new_site({"/": links("/a"), "/a": links("/b", "/c"), "*": "<p>x</p>"})
    crawl.run(site.url())
    site.routes["/"] = links("/a", "/b")
    crawl.run("--refresh", "--max-depth", 1)
    assert crawl.paths(site) == {"/", "/a", "/b"}


def test_under_a_page_limit_stored_pages_are_refreshed_before_new_ones_are_taken(new_site, crawl):
    quick = new_site({"/": "<p>home</p>", "*": "<p>new</p>"})
    slow = new_site({"/": Reply(links("/a"), after_s=1), "/a": "<p>old</p>"})
    crawl.run(quick.url(), slow.url(), "--max-pages", 4)
    quick.routes["/"], slow.routes["/a"] = links("/1", "/2", "/3"), "<p>edited</p>"
    assert "1 added, 2 changed" in crawl.run("--refresh")


def test_under_a_limit_for_each_host_new_links_take_no_stored_pages_place(new_site, crawl):
    old, new = [f"/old{n}" for n in range(8)], [f"/new{n}" for n in range(8)]
    site = new_site({"/": links(*old), "*": lambda request: Reply(f"<p>{request.target}</p>")})
    crawl.run(site.url(), "--max-pages-per-host", 11)
    site.routes["/"] = links(*new, *old)
    assert "2 added, 1 changed" in crawl.run("--refresh")
    assert len(crawl.pages) == 11 and all(site.asked.count(path) == 2 for path in old)


def test_under_a_page_limit_revived_urls_and_their_links_wait_too(new_site, crawl):
    """A seed is asked for at once, so only its links can wait."""
    old, back, new = ([f"/{name}{n}" for n in range(4)] for name in ("old", "back", "new"))
    rest, gone = {"*": lambda request: Reply(f"<p>{request.target}</p>")}, Reply(status=404)
    quick = new_site({"/": links(*back), **dict.fromkeys([*back, "/seed"], gone)})
    slow = new_site({"/": links(*old), **rest})
    crawl.run(quick.url(), quick.url("/seed"), slow.url(), "--max-pages", 8)
    quick.routes = {"/": links(*back), "/seed": links(*new), "/robots.txt": gone, **rest}
    slow.routes["/robots.txt"] = Reply(status=404, after_s=0.5)
    assert "2 added" in crawl.run("--refresh")
    assert len(crawl.pages) == 8 and all(slow.asked.count(path) == 2 for path in old)
    crawl.run("--max-pages", "none")
    assert crawl.paths(quick) == {"/", "/seed", *back, *new}


def test_a_site_that_never_answered_is_not_refreshed_well(new_site, crawl):
    site = new_site({"/": Reply(status=404)})
    crawl.run(site.url(), expect=1)
    assert "holds no page" in crawl.run("--refresh", expect=1)
    assert crawl.status["sites"] == []


def test_a_page_that_has_become_a_seed_need_not_match_include(new_site, crawl):
    site = new_site({"/": links("/about", "/jobs", "/press", "/docs/a"), "*": "<p>x</p>"})
    crawl.run(site.url())
    crawl.run(site.url("/about"), "--include", "/docs/*", "--refresh")
    assert crawl.paths(site) == {"/", "/about", "/docs/a"}
    crawl.run(site.url("/jobs"))
    assert crawl.paths(site) == {"/", "/about", "/jobs", "/docs/a"}


def test_a_removed_seed_stays_only_if_it_is_within_the_depth_limit_of_another(new_site, crawl):
    site = new_site({"/": links("/near"), "/near": links("/far"), "*": "<p>x</p>"})
    crawl.run(*map(site.url, ["/", "/near", "/far", "/alone"]), "--max-depth", 1)
    crawl.seine("remove", site.url("/far"), site.url("/alone"))
    crawl.run("--refresh")
    assert crawl.paths(site) == {"/", "/near", "/far"}
    assert site.asked.count("/alone") == 1
    crawl.run("--refresh", "--max-depth", 0)
    assert crawl.paths(site) == {"/", "/near"}


def test_a_feed_that_a_plain_link_led_to_need_not_match_a_later_include(new_site, crawl):
    def feed(path):
        return Reply(f"<rss><channel><item><link>{site.url(path)}</link></item></channel></rss>", type=RSS)

    site = new_site({"/": links("/feed"), "*": "<p>x</p>"})
    site.routes["/feed"] = feed("/blog/old")
    crawl.run(site.url())
    site.routes["/feed"] = feed("/blog/new")
    crawl.run("--refresh", "--include", "/blog/*")
    assert crawl.paths(site) == {"/", "/blog/old", "/blog/new"}
