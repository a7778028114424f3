"""The dashboard in Chromium, on one real crawl. Each test brings its own sites, and lets the crawl end."""

import csv
import io
import os
import re
import signal
import time
from dataclasses import dataclass
from math import inf

import pytest
from playwright.sync_api import expect

from seine.web.search_log.store import NotedSearch, add_searches
from tests.support.accessibility import serious_findings
from tests.support.commands import wait_until
from tests.support.crawls import Brake, Crawl, tree
from tests.support.servers import Server
from tests.support.sites import Reply, links, text

MARKUP = "<img src=x onerror=document.title=1>"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
LINES_OF = """(element, text) => {
    element.textContent = text;
    const range = new Range();
    range.selectNodeContents(element);
    return range.getClientRects().length;
}"""


@dataclass
class Owner:
    crawl: Crawl
    server: Server

    def ends(self):
        wait_until(lambda: not self.crawl.folder.crawl_asked.exists(), 240)

    def adds(self, *sites):
        for site in sites:
            assert self.server.post("/crawl", {"Host": site.url()}).status == 200

    def finds(self, word):
        return self.server.urls(word)


@pytest.fixture(scope="module")
def owner(new_crawl):
    crawl = new_crawl()
    crawl.configure('record_searches = true\nworkers = 1\nrender = "never"\n')
    flags = "--allow-private", "127.0.0.1", "--delay", 0
    server = Server("--dir", crawl.root, *flags, children=True).ready()
    yield Owner(crawl, server)
    server.stop()


@pytest.fixture
def page(owner, visit):
    return visit(owner.server.origin + "/dashboard")


def row_of(page, site):
    return page.locator(f'tr[id="site-{site.host}"]')


def add_seed(page, url):
    page.get_by_label("A site to crawl").fill(url)
    page.get_by_role("button", name="Add seed").click()
    expect(page.locator("#told")).to_contain_text(url)


def order(page, site, verb, confirm=None):
    button = row_of(page, site).locator("button", has_text=verb)
    expect(button).to_be_attached()
    if not button.is_visible():
        row_of(page, site).get_by_text("More").click()
    button.click()
    if confirm:
        page.get_by_role("dialog").get_by_role("button", name=confirm).click()


def look_up(page, url):
    page.get_by_label("A URL to look up").fill(url)
    page.get_by_role("button", name="Look up").click()
    expect(page.locator("#explanation")).to_contain_text(url)
    return page.locator("#explanation")


def test_dead_links_show_every_page_and_failed_urls_outlast_the_crawl(owner, page, new_site):
    dead = f'<a href="/dead">=SUM(A1) {MARKUP.replace("<", "&lt;")}</a>'
    routes = {"/": links("/a", "/b", "/no", "/bad"), "/a": f"alpha {dead}", "/b": f"beta {dead}"}
    site = new_site(routes | {"/no": Reply(status=403), "/bad": Reply(status=400)})
    add_seed(page, site.url())
    owner.ends()
    expect(row_of(page, site)).to_contain_text("2 URLs failed")
    holders = [site.url("/a"), site.url("/b")]
    expect(look_up(page, site.url("/dead")).locator("ul li")).to_have_text(holders)
    assert owner.crawl.json("why", site.url("/dead"))["linked_from"] == holders

    row_of(page, site).get_by_role("link", name="2 errors").click()
    expect(page.locator(".entries > li")).to_contain_text(["HTTP 400", "HTTP 403"])
    page.get_by_role("link", name="the broken links with every page").click()
    entry = page.locator(".entries > li", has_text="/dead")
    expect(entry.locator(".holders a")).to_have_text(holders)
    expect(entry).to_contain_text(MARKUP)
    assert serious_findings(page) == {}
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    rows = [
        row for row in csv.DictReader(io.StringIO(download.value.path().read_text())) if "dead" in row["url"]
    ]
    assert [(row["page"], row["text"]) for row in rows] == [(url, f"'=SUM(A1) {MARKUP}") for url in holders]


def test_a_seed_that_gives_no_page_says_why_and_is_crawled_once_it_is_mended(owner, page, new_site):
    shut = new_site({"/robots.txt": text("User-agent: *\nDisallow: /"), "/": links("/in"), "/in": "inside"})
    refusing, mistyped = new_site({"/": Reply(status=403)}), new_site({"/docs": "manual"})
    (absent := new_site()).down()
    for url in (shut.url(), refusing.url(), mistyped.url("/dcos"), absent.url()):
        add_seed(page, url)
    owner.ends()
    said = owner.crawl.seine("status").stdout
    reasons = {shut: "Disallow: /", refusing: "HTTP 403", mistyped: "HTTP 404", absent: "connection refused"}
    for site, reason in reasons.items():
        expect(row_of(page, site)).to_contain_text(re.compile(f"seed failed.*{reason}", re.DOTALL))
        assert re.search(f"No page from {site.url()}.*{reason}", said)

    del shut.routes["/robots.txt"]
    add_seed(page, shut.url())
    add_seed(page, mistyped.url("/docs"))
    owner.ends()
    expect(row_of(page, shut).locator(".pill")).to_have_text("ok")
    assert (shut.asked, mistyped.asked) == (["/", "/in"], ["/dcos", "/docs"])
    for site, state in {refusing: "removed", mistyped: "ok", absent: "removed"}.items():
        order(page, site, "Remove seed", confirm="Remove")
        expect(row_of(page, site).locator(".pill")).to_have_text(state)


def test_a_site_that_goes_down_is_named_and_comes_back_with_retry(owner, page, new_site):
    brake = Brake(free=5)
    site = new_site(
        brake.on(
            tree(1)
            | {"/": Reply(links(*map(str, range(240))))}
            | {f"/{n}": Reply(f"p{n}") for n in range(240)}
        )
    )
    owner.adds(site)
    expect(page.locator("#figures")).to_contain_text(re.compile(r"at least [\d.]+ (s|min) to go"))
    assert owner.server.status["eta_s"] in (None, *range(130))  # two answers a second

    page.get_by_role("button", name="Pause").click()
    expect(row_of(page, site)).to_contain_text("The crawl is paused")
    expect(page.locator("#figures")).not_to_contain_text("at least")
    site.down()
    page.get_by_role("button", name="Resume").click()
    expect(row_of(page, site)).to_contain_text(
        re.compile(r"failing.*refused.* URLs left.*Next try", re.DOTALL)
    )
    assert owner.server.status["eta_s"] is None
    page.goto("about:blank")  # nothing need be drawn while the back-offs pass
    owner.ends()

    page.goto(owner.server.origin + "/dashboard")
    left = owner.server.status["queued"]
    expect(page.locator("#state .pill")).to_have_text("incomplete")
    expect(row_of(page, site)).to_contain_text(f"{left} URLs left")
    assert f"but {left} URLs could not be reached" in owner.server.log
    assert f"finished, but {left} URLs could not be reached" in owner.crawl.seine("status").stdout
    assert owner.server.get("/api/urls", list="queued", site=site.host).json["total"] == left > 200
    brake.release()
    site.up()
    order(page, site, "Retry")
    expect(row_of(page, site).get_by_role("link", name="241 pages")).to_be_visible()
    owner.ends()
    expect(page.locator("#state .pill")).to_have_text("finished")


def test_a_look_up_gives_the_reason_that_search_lacks_a_page(owner, page, new_site):
    article = "<title>Tides</title><p>" + " ".join(f"tide{n}" for n in range(60))
    shell = '<title>App</title><div id="root"></div><script src="/app.js"></script>'
    robots = text("User-agent: *\nDisallow: /staff/")
    home = "harbour " + links("/tides", "/tides/print", "/app")
    site = new_site(
        {"/robots.txt": robots, "/": home, "/tides": article, "/tides/print": article, "/app": shell}
    )
    owner.adds(site)
    owner.ends()
    wait_until(
        lambda: owner.server.get("/api/why", url=site.url("/tides/print")).json.get("folded_into"), 240
    )
    expect(look_up(page, site.url("/app"))).to_contain_text("empty shell")
    expect(look_up(page, site.url("/tides/print"))).to_contain_text(f"folded into {site.url('/tides')}")
    expect(look_up(page, site.url("/staff/pay"))).to_contain_text(
        re.compile("robots.txt.*/staff/", re.DOTALL)
    )
    assert "folded into" in owner.crawl.seine("why", site.url("/tides/print")).stdout


def test_a_refresh_shows_its_changes_and_a_held_site_is_accepted(owner, page, new_site):
    paths = [f"/{n}" for n in range(9)]
    emptied = new_site({"/": links(*paths)} | {path: f"kelp {path}" for path in paths})
    edited = new_site({"/": "before"})
    owner.adds(emptied, edited)
    owner.ends()
    emptied.routes, edited.routes["/"] = {"/": links(*paths)}, "after"
    asked = len(emptied.asked)
    order(page, edited, "Refresh", confirm="Refresh")
    expect(page.locator("#told")).to_contain_text(f"The refresh of {edited.host} has begun")
    owner.ends()
    wait_until(lambda: owner.finds("after"))
    expect(page.locator("#changes").get_by_role("link", name="1 changed")).to_be_visible()
    expect(row_of(page, emptied).locator(".pill")).to_have_text("ok")
    expect(row_of(page, emptied).locator('[data-name="Left"]')).to_have_text("0")
    assert len(emptied.asked) == asked
    edited.routes["/"] = "later"
    page.get_by_role("button", name="Refresh all sites").click()
    page.get_by_role("dialog").get_by_role("button", name="Refresh all sites").click()
    expect(row_of(page, emptied)).to_contain_text(re.compile("held.*would lose 9 of its 10 pages", re.DOTALL))
    owner.ends()
    expect(page.locator("tbody tr").first).to_contain_text(emptied.host)
    assert owner.server.get("/api/urls", list="held").json["total"] == 9
    pages = owner.server.get("/api/urls", list="pages").json["total"]
    assert f"the crawl has {pages} pages" in owner.crawl.seine("status").stdout
    wait_until(lambda: len(owner.finds("kelp")) == 9)
    order(page, emptied, "Accept", confirm="Accept")
    wait_until(lambda: not owner.finds("kelp"))
    expect(page.locator("#changes").get_by_role("link", name="9 removed")).to_be_visible()
    page.get_by_role("link", name="1 changed").click()
    expect(page.locator(".entries > li")).to_contain_text([edited.url()])


def test_a_block_asks_first_and_no_update_disturbs_the_reader(owner, page, new_site):
    site, other = new_site({"/": "barnacle"}), new_site({"/": Reply(status=404)})
    owner.adds(site)
    wait_until(lambda: owner.finds("barnacle"))
    page.get_by_label("A URL to look up").fill("half typ")
    order(page, site, "Block")
    owner.adds(other)  # its row comes in above
    expect(row_of(page, other)).to_contain_text("seed failed")
    expect(page.get_by_role("dialog").get_by_role("button", name="Cancel")).to_be_focused()
    assert serious_findings(page) == {}
    page.keyboard.press("Escape")
    expect(row_of(page, site).locator("summary")).to_be_focused()
    assert owner.server.post("/api/block", {"site": other.host}).status == 200  # and now it moves below
    expect(row_of(page, other)).to_contain_text("blocked")
    expect(row_of(page, site).locator("summary")).to_be_focused()
    expect(page.get_by_label("A URL to look up")).to_have_value("half typ")
    assert owner.finds("barnacle")

    order(page, site, "Block", confirm="Block")
    wait_until(lambda: not owner.finds("barnacle"))
    order(page, site, "Unblock")
    wait_until(lambda: owner.finds("barnacle"))
    owner.ends()
    page.get_by_label("Find a site").fill(site.host)
    expect(page.locator("tbody th")).to_have_text([site.host])


def test_orders_work_on_a_stopped_crawl_and_a_dropped_site_has_nothing_left(owner, page, new_site):
    brake = Brake(free=6)
    routes = {"/": Reply(links(*map(str, range(20))))} | {f"/{n}": Reply(f"p{n}") for n in range(20)}
    kept, blocked, removed = sites = [new_site(brake.on(routes)) for _ in range(3)]
    owner.adds(*sites)
    wait_until(lambda: all(len(site.asked) > 1 for site in sites))
    os.kill(owner.server.status["pid"], signal.SIGTERM)
    expect(row_of(page, kept)).to_contain_text("The crawl is stopped")
    owner.ends()
    order(page, blocked, "Block", confirm="Block")
    expect(row_of(page, blocked).locator(".pill")).to_have_text("blocked")
    order(page, removed, "Remove", confirm="Remove")
    expect(row_of(page, removed).locator(".pill")).to_have_text("removed")
    assert owner.server.status["state"] == "stopped"
    asked = [len(site.requests) for site in (blocked, removed)]
    brake.release()
    page.get_by_role("button", name="Resume").click()
    expect(row_of(page, kept).get_by_role("link", name="21 pages")).to_be_visible()
    owner.ends()
    assert [len(site.requests) for site in (blocked, removed)] == asked
    expect(page.get_by_role("link", name=re.compile(r"\d left"))).to_have_count(0)
    assert owner.server.get("/api/urls", list="queued").json["total"] == 0


def test_a_frozen_server_gets_a_warning_which_goes_when_it_is_back(owner, page):
    owner.server.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        page.route("**/crawl", lambda route: route.abort())
        page.get_by_label("A site to crawl").fill("http://127.0.0.1/")
        page.keyboard.press("Enter")
        expect(page.locator(".notice.bad#told")).to_be_visible()
    finally:
        owner.server.process.send_signal(signal.SIGCONT)
    expect(page.locator(".notice.bad:visible")).to_have_count(0)
    expect(page.get_by_label("A site to crawl")).to_have_value("http://127.0.0.1/")


def test_every_count_is_the_length_of_its_list_and_the_page_suits_a_phone(owner, visit, new_site):
    owner.adds(new_site({"/": links("/gone", "https://elsewhere.test/")}))
    owner.ends()
    add_searches(owner.crawl.folder, [NotedSearch("", MARKUP, time.time(), False, True)], inf)
    page = visit(owner.server.origin + "/dashboard", color_scheme="dark", **PHONE)
    expect(page.locator("#searches")).to_contain_text(MARKUP)
    expect(page.locator("#outcomes")).to_contain_text("Not followed")
    assert serious_findings(page) == {}
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 1180, "height": 740})
    assert page.locator(".name div").first.evaluate(LINES_OF, "staff.handbook.example.org") == 1

    def disagreements():
        counts = owner.server.get("/api/sites").json["overview"]["counts"]
        lengths = {
            name: owner.server.get("/api/urls.csv", list=name).text.count("\r\n") - 1 for name in counts
        }
        return {name for name in counts if counts[name] != lengths[name]}

    wait_until(lambda: not disagreements())


@pytest.mark.parametrize("name", ["refresh", "retry", "accept", "remove", "block", "unblock"])
def test_an_order_is_refused_from_another_page_and_without_the_token(owner, name):
    for headers in ({"Origin": "https://other.test"}, {"X-Forwarded-For": "192.0.2.1"}):
        assert owner.server.post(f"/api/{name}", {"site": "fish.test"}, headers).status == 401


@pytest.mark.parametrize("name", ["searchable", "searches", "asset:timeout"])
def test_a_list_that_knows_no_sites_is_not_given_as_one_sites(owner, name):
    answer = owner.server.get("/api/urls", list=name, site="example.org")
    assert answer.status == 400 and "not kept by site" in answer.json["error"]
