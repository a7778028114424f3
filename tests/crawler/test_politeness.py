"""robots.txt, delays and back-offs, judged by what the servers saw."""

import signal
import time
from email.utils import formatdate
from itertools import islice, pairwise
from types import SimpleNamespace

import pytest

from crawler.http.response import retry_after_s
from tests.support.commands import wait_until
from tests.support.crawls import tree
from tests.support.sites import Raw, Reply, in_turn, links, redirect, text

# robots.txt, the paths that it refuses, and those that it allows
RULES = {
    "bom": (b"\xef\xbb\xbfUser-agent: *\r\nDisallow: /staff/\r\n", ["/staff/rota"], ["/a"]),
    "wildcards": (
        "User-agent: *\nDisallow: /*sort=\nDisallow: /cat/\nAllow: /cat/*/p=*/$\n",
        ["/?sort=up", "/cat/tea/p=2/x"],
        ["/cat/tea/p=2/"],
    ),
    "groups": (
        "User-agent: seine\nDisallow: /\nCrawl-delay: 60\n\n"
        "User-agent: SeineBot\nUser-agent: zed\nDisallow: /a\n"
        "Sitemap: http://site.test/m.xml\nDisallow: /b\n\nUser-agent: seinebot\nDisallow: /c\n\n"
        "User-agent: *\nDisallow: /d\n",
        ["/a", "/b", "/c"],
        ["/d", "/e"],
    ),
    "empty-disallow": ("User-agent: *\n\nDisallow: # nothing hidden\n", [], ["/a"]),
    "only-us": ("User-agent: seinebot\nAllow: /\n\nUser-agent: *\nDisallow: /\n", [], ["/a"]),
    "oversized": (
        "User-agent: *\nDisallow: /a\n" + "# padding\n" * 200_000 + "Disallow: /b\n",
        ["/a"],
        ["/b"],
    ),
}
RETRY_AFTER = {
    "seconds": (429, lambda: "3", 3),
    "date": (503, lambda: formatdate(time.time() + 4, usegmt=True), 3),
    "invalid": (429, lambda: "-1", 1),
}


@pytest.fixture(scope="module")
def web(new_site, new_crawl):
    sites = {}
    for name, (robots, refused, allowed) in RULES.items():
        sites[name] = new_site(
            {"/robots.txt": text(robots), "/": links(*refused, *allowed), "*": "<p>page</p>"}
        )
    for name, (status, value, _) in RETRY_AFTER.items():
        busy = in_turn(
            lambda status=status, value=value: Reply(status=status, headers={"Retry-After": value()}),
            lambda: "<p>a</p>",
        )
        sites[name] = new_site(
            {"/": links("/a", "/b"), "/a": lambda request, busy=busy: busy(request)(), "/b": "<p>b</p>"}
        )
    for status in (503, 429):
        sites[status] = new_site(
            {"/robots.txt": in_turn(Reply("<h1>Back soon</h1>", status), text("")), "/": "x"}
        )
    sites["silent"] = new_site({"/robots.txt": Reply(after_s=30), "/": "<p>page</p>"})
    sites["forbidden"] = new_site({"/robots.txt": Reply("Disallow: /", 403), "/": "<p>page</p>"})
    sites["vault"] = vault = new_site({"/": "<p>front</p>"})
    vault.routes["/robots.txt"] = text("User-agent: *\nDisallow: /vault/\nCrawl-delay: 2\n")
    sites["go"] = new_site({"/": links("/go"), "/go": redirect(vault.url("/vault/a"))})
    sites["moved"] = new_site(
        {"/robots.txt": redirect("/r1", 301), "/": links("/a", "/b"), "*": "<p>page</p>"}
    )
    sites["moved"].routes |= {"/r1": redirect("/r2"), "/r2": text("User-agent: *\nDisallow: /a\n")}
    sites["paced"] = new_site(tree(6) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 1\n")})
    sites["hangs-up"] = new_site({"/": links("/a"), "/a": in_turn(Raw([]), "<p>a</p>")})
    crawl = new_crawl()
    seeds = [site.url() for site in sites.values()]
    said = crawl.run(*seeds, "--workers", 4, "--timeout", 3, "--contact", "ops@site.test", delay=0.2)
    return SimpleNamespace(sites=sites, crawl=crawl, said=said)


@pytest.mark.parametrize("name", RULES)
def test_robots_rules_decide_what_is_asked_for(web, name):
    site, (_, refused, allowed) = web.sites[name], RULES[name]
    assert site.requests[0].target == "/robots.txt"
    assert site.asked == ["/", *allowed]
    assert [path for path, outcome in web.crawl.outcomes(site).items() if outcome == "disallowed"] == refused


def test_no_host_is_asked_sooner_than_the_delay_after_its_last_answer(web):
    assert min(gap for name, site in web.sites.items() if name != "silent" for gap in site.gaps_s()) >= 0.2


def test_crawl_delay_is_obeyed_where_it_is_longer_than_ours(web):
    assert len(web.crawl.paths(web.sites["paced"])) == 6
    assert min(web.sites["paced"].gaps_s()) >= 1


@pytest.mark.parametrize("name", RETRY_AFTER)
def test_retry_after_rests_the_whole_host(web, name):
    site = web.sites[name]
    assert site.asked == ["/", "/a", "/b", "/a"]
    assert site.gaps_s()[3] >= RETRY_AFTER[name][2]
    assert web.crawl.paths(site) == {"/", "/a", "/b"}


@pytest.mark.parametrize("status", [503, 429])
def test_pages_wait_while_robots_txt_fails(web, status):
    targets = [request.target for request in web.sites[status].requests]
    assert targets == ["/robots.txt", "/robots.txt", "/", "/sitemap.xml"]


def test_a_host_whose_robots_txt_never_answers_is_left_alone_and_named(web):
    site = web.sites["silent"]
    assert site.asked == []
    assert web.crawl.outcomes(site) == {"/": "timeout"}


def test_a_refused_robots_txt_means_no_rules(web):
    assert web.crawl.paths(web.sites["forbidden"]) == {"/"}


def test_a_redirect_does_not_get_round_robots_txt(web):
    assert web.sites["vault"].asked == ["/"]
    assert web.crawl.visits[web.sites["vault"].url("/vault/a")].detail == "Disallow: /vault/"


def test_a_redirected_robots_txt_is_followed(web):
    assert web.sites["moved"].asked == ["/r1", "/r2", "/", "/b"]


def test_a_dropped_connection_is_not_retried_at_once(web):
    assert web.sites["hangs-up"].asked == ["/", "/a", "/a"]
    assert web.sites["hangs-up"].gaps_s()[-1] >= 1


def test_the_user_agent_is_honest(web):
    agent = web.sites["bom"].requests[0].headers["User-Agent"]
    assert agent.startswith("seinebot/") and agent.endswith("(+ops@site.test)")


def test_our_delay_counts_where_it_is_longer_and_holds_across_a_kill(new_site, crawl):
    site = new_site(tree(4) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 1\n")})
    crawl.start(site.url(), "--workers", 2, delay=1.5)
    crawl.wait_for_pages(2)
    crawl.end()
    crawl.run(delay=1.5)
    assert len(crawl.pages) == 4
    assert min(site.gaps_s()) >= 1.5


def test_a_long_crawl_delay_is_announced_with_its_cost(new_site, crawl):
    site = new_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 3600\n"), "/": "<p>page</p>"})
    process = crawl.start(site.url())
    assert any("will take at least 60 min" in line for line in islice(process.stderr, 30))
    assert site.asked == []


def test_a_rest_that_was_asked_for_outlasts_the_run(new_site, crawl):
    site = new_site({"/": links("/a", "/b"), "*": Reply(status=429, headers={"Retry-After": "86400"})})
    assert "asked for a rest" in crawl.run(site.url())
    before = len(site.requests)
    (crawl.folder.redis / "dump.rdb").unlink()
    crawl.run()
    assert len(site.requests) == before


def test_a_long_delay_of_our_own_ends_with_the_run(new_site, crawl):
    site = new_site({"/": "<p>home</p>"})
    crawl.start(site.url(), delay=590)
    wait_until(lambda: site.requests)
    crawl.processes[-1].send_signal(signal.SIGINT)
    crawl.finish(expect=130)
    crawl.run()
    assert site.asked == ["/"]


def test_one_slow_host_holds_up_no_other(new_site, crawl):
    quick = new_site(tree(200))

    def once_the_other_is_done(request):
        while len(quick.asked) < 200:
            time.sleep(0.01)
        return "<p>at last</p>"

    slow = new_site({"/": once_the_other_is_done})
    crawl.run(slow.url(), quick.url())
    assert (slow.asked, len(crawl.pages)) == (["/"], 201)


def test_in_web_scope_subdomains_share_their_sites_delay_and_budget(new_site, crawl):
    site = new_site()
    names = [site.url().replace("127.0.0.1", f"{name}.site.localhost") for name in "abc"]
    site.routes["*"] = lambda request: links(*(names if request.headers["Host"] in names[0] else "12345"))
    flags = "--scope", "web", "--contact", "ops@site.test", "--allow-private", "127.0.0.1,::1"
    crawl.run(names[0], *flags, "--max-pages-per-host", 8, "--workers", 2, delay=0.1)
    assert len({request.headers["Host"] for request in site.requests}) == 3
    assert len(site.asked) == 8
    assert min(site.gaps_s()) >= 0.1


def test_a_site_can_have_its_own_delay(new_site, crawl):
    site = new_site(tree(4))
    crawl.configure(f'[sites."{site.host}"]\ndelay = 0.3\n')
    crawl.run(site.url())
    assert min(site.gaps_s()) >= 0.3


def test_a_sibling_host_without_robots_txt_does_not_erase_a_crawl_delay(new_site, crawl):
    site = new_site()
    apex, www = (site.url().replace("127.0.0.1", name) for name in ("site.localhost", "www.site.localhost"))

    def is_www(request):
        return request.headers["Host"].startswith("www")

    site.routes["/robots.txt"] = lambda request: (
        text("User-agent: *\nCrawl-delay: 0.5") if is_www(request) else None
    )
    site.routes["*"] = lambda request: links(apex) if is_www(request) else links(f"{www}1", f"{www}2")
    crawl.run(www, "--scope", "domain")
    assert len(crawl.pages) == 4
    assert min(site.gaps_s()) >= 0.5


def test_robots_txt_is_read_through_a_cookie_bounce_and_applies_to_what_is_really_sent(new_site, crawl):
    def bounced(reply):
        return lambda request: (
            reply if request.headers["Cookie"] else redirect(request.target, Set_Cookie="ok=1")
        )

    site = new_site({"/": links("/private", "/shop"), "/shop": redirect(f"/shop?PHPSESSID={'a1' * 16}")})
    site.routes["/robots.txt"] = bounced(text("User-agent: *\nDisallow: /private\nDisallow: /*PHPSESSID"))
    crawl.run(site.url())
    assert site.asked == ["/", "/shop"]


NO_PRIVATE = text("User-agent: *\nDisallow: /private")


def sites_ruled_by(hub, new_site, targets):
    """Sites whose robots.txt redirects to the hub. With two workers, some share the hub's and some do not."""
    routes = {"/": links("/private", "/open"), "*": "<p>page</p>"}
    return [new_site(routes | {"/robots.txt": redirect(hub.url(target))}) for target in targets]


def crawl_on_two_workers(crawl, sites, *flags, **options):
    urls = (site.url() for site in sites)
    return crawl.run(*urls, "--workers", 2, "--allow-private", "127.0.0.1", *flags, **options)


def test_a_site_keeps_its_delay_when_other_workers_sites_redirect_robots_txt_to_it(new_site, crawl):
    hub = new_site(tree(8) | {"*": NO_PRIVATE})
    sites = sites_ruled_by(hub, new_site, [*(f"/rules{number}" for number in range(6)), *["/shared"] * 4])
    crawl_on_two_workers(crawl, [hub, *sites], delay=0.2)
    assert all(site.asked == ["/", "/open"] for site in sites)
    assert len(hub.asked) == 8 + 6 + 1
    assert min(hub.gaps_s()) >= 0.2


def test_a_host_that_is_full_still_serves_others_robots_txt_at_the_pace_it_once_asked_for(new_site, crawl):
    hub = new_site(tree(8) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.3"), "*": NO_PRIVATE})
    crawl.run(hub.url(), "--max-pages-per-host", 2)
    sites = sites_ruled_by(hub, new_site, [f"/rules{number}" for number in range(4)])
    crawl_on_two_workers(crawl, sites)
    assert all(site.asked == ["/", "/open"] for site in sites)
    assert min(hub.gaps_s()) >= 0.3


def test_a_rest_that_a_robots_redirect_was_told_of_outlasts_the_run(new_site, crawl):
    hub = new_site({"*": Reply(status=429, headers={"Retry-After": 3600})})
    sites = sites_ruled_by(hub, new_site, ["/a", "/b", "/c"])
    for _ in range(2):
        crawl_on_two_workers(crawl, sites, expect=1)
        assert len(hub.requests) == 1


def test_a_block_stops_the_robots_redirects_that_wait_for_a_host(new_site, crawl):
    hub = new_site({"*": Reply(status=429, headers={"Retry-After": 500})})
    sites = sites_ruled_by(hub, new_site, [f"/rules{number}" for number in range(4)])
    crawl.start(*(site.url() for site in sites), "--workers", 2, "--allow-private", "127.0.0.1")
    wait_until(lambda: hub.requests and all(site.requests for site in sites))
    crawl.seine("block", hub.host)
    crawl.finish(expect=1)
    assert len(hub.requests) == 1


def test_a_dead_host_is_not_tried_anew_for_each_robots_txt_that_redirects_to_it(new_site, crawl):
    hub = new_site({"*": Reply(status=502)})
    sites = sites_ruled_by(hub, new_site, [f"/rules{number}" for number in range(12)])
    crawl_on_two_workers(crawl, sites, expect=1)
    assert len(hub.requests) < len(sites)
    assert not any(site.asked for site in sites)


@pytest.mark.parametrize(("redirects", "asked"), [(5, ["/"]), (6, ["/", "/private"])])
def test_robots_txt_is_followed_through_five_redirects_between_workers(new_site, crawl, redirects, asked):
    site, *hops = (new_site() for _ in range(1 + redirects))
    for here, onward in pairwise([site, *hops]):
        here.routes["/robots.txt"] = redirect(onward.url("/robots.txt"))
    hops[-1].routes["/robots.txt"] = NO_PRIVATE
    site.routes["*"] = links("/private")
    crawl.run(site.url(), "--workers", 2, "--allow-private", "127.0.0.1")
    assert site.asked == asked
    assert [len(hop.requests) for hop in hops] == [1, 1, 1, 1, 1, 0][:redirects]


def test_robots_txt_that_redirects_to_failing_or_private_hosts_allows_nothing(new_site, crawl):
    failing = [new_site({"/": "<p>home</p>", "/rules": Reply(status=500)}) for _ in range(4)]
    private = [new_site(address="127.0.0.2") for _ in range(4)]
    sites = [new_site({"/robots.txt": redirect(target.url("/rules"))}) for target in (*failing, *private)]
    crawl.run(*(site.url() for site in (*sites, *failing)), "--workers", 3)
    assert not any(site.asked for site in sites)
    assert not any(site.requests for site in private)
    assert [crawl.visits[site.url()].status for site in sites] == [500] * 4 + [0] * 4


def test_a_blocked_site_gets_no_request_through_anothers_robots_txt(new_site, crawl):
    blocked, other = new_site(), new_site({"/": "<p>home</p>"})
    site = new_site({"/robots.txt": redirect(blocked.url("/robots.txt"))})
    crawl.seine("add", site.url(), other.url())
    crawl.seine("block", blocked.host)
    crawl.run()
    assert (blocked.requests, site.asked) == ([], [])


@pytest.mark.parametrize(
    ("value", "seconds"), [("1798861378", 86_400), ("1.5", None), ("Sun Nov  6 08:49:37 1994", 0)]
)
def test_retry_after_is_read_within_reason(value, seconds):
    assert retry_after_s(value) == seconds
