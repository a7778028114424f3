"""The ways in which a page names another, and the links that must be left alone."""

import pytest

from checkpoint import Outcome
from crawler.http.address_guard import AddressGuard
from crawler.http.routes import route_to
from crawler.policy.actions import action_in
from crawler.policy.scope import Scope
from crawler.settings import CrawlRules, CrawlSettings, OriginSettings
from parser import LinkFinder, Markup
from tests.support.sites import Reply, links

PAGE = "http://a.test/docs/page"


def found(body="", **headers):
    outlinks = LinkFinder().find(Markup(body.encode(), "text/html", PAGE, **headers))
    return [url.removeprefix("http://a.test") for url in outlinks.urls]


@pytest.mark.parametrize(
    ("markup", "paths"),
    [
        ('<link rel="alternate" hreflang="de" href="/de/">', ["/de/"]),
        ('<link rel=PREV href=a><link rel=alternate type="application/pdf" href=b>', ["/docs/a", "/docs/b"]),
        ('<link rel="alternate stylesheet" href=a.css><link rel="alternate icon" href=a.ico>', []),
        ('<link rel=alternate type="application/json+oembed" href=/oembed><link rel=preview href=x>', []),
        ('<object data="a.PDF#page=2"></object><embed type="text/html" src=b>', ["/docs/a.PDF", "/docs/b"]),
        ('<object data=a.svg></object><embed src=b.mp4><object type="application/pdf"></object>', []),
    ],
)
def test_relations_and_embedded_documents_are_links(markup, paths):
    assert found(markup) == paths


def test_headers_name_pages_from_the_pages_own_address():
    link = '<2>; title="a, <b>; rel=icon"; rel="next", </s.css>; rel=preload, </de>;REL=alternate;hreflang=de'
    assert found('<base href="/other/">', link=link, refresh="5; url=later") == [
        "/docs/2",
        "/de",
        "/docs/later",
    ]
    assert found("<meta name=robots content=nofollow>", link=link) == found(link='<"' * 50_000) == []


def test_pages_named_only_in_headers_and_relations_are_fetched(new_site, crawl):
    site = new_site(
        {
            "/": Reply('<link rel=alternate hreflang=de href="/de">', headers={"Link": "</stub>; rel=next"}),
            "/stub": Reply("moved", headers={"Refresh": "0;url=/new"}),
            "/de": "Reiher",
            "/new": "heron",
        }
    )
    crawl.run(site.url())
    assert crawl.paths(site) == {"/", "/de", "/new"} and crawl.outcomes(site)["/stub"] == Outcome.MOVED


@pytest.mark.parametrize("mode", ["host", "path"])
def test_a_host_and_its_www_are_one_scope(mode):
    for seed, twin in [("example.org", "www.example.org"), ("www.example.org", "example.org")]:
        scope = Scope.of(CrawlRules(mode), [f"https://{seed}/docs/"])
        assert scope.covers(f"https://{twin}/docs/a") and not scope.covers("https://www2.example.org/docs/a")


@pytest.mark.parametrize(
    ("path", "without_login", "with_login"),
    [
        *((path, True, True) for path in ["/?add-to-cart=7", "/w?a=1&action=DELETE", "/x?_wpnonce=1f"]),
        *((path, False, True) for path in ["/logout", "/users/sign_out", "/a/LogOff.aspx?to=/", "/?logout"]),
        *(
            (path, False, True)
            for path in ["/wiki/Special:UserLogout", "/posts/7/delete", "/remove.php?id=7"]
        ),
        *((path, False, True) for path in ["/Logout!default.jspa", "/logout-user", "/Special%3AUserLogout"]),
        *((path, False, False) for path in ["/sql-delete.html", "/commands/delete/", "/how-to-log-out"]),
        *((path, False, True) for path in ["/t/AB-12/delete", "/f/550e8400-e29b/trash", "/delete/7.json"]),
        *((path, False, False) for path in ["/api/v2/delete/", "/s3/remove", "/docs/3.1/delete"]),
        *((path, False, False) for path in ["/remove/2fa-device", "/projects/sign-off/plan.pdf"]),
        *((path, False, False) for path in ["/w?action=deleted-items", "/logouts", "/search?q=delete"]),
    ],
)
def test_actions_are_told_from_pages(path, without_login, with_login):
    url = f"http://logout.test{path}"
    assert (bool(action_in(url, False)), bool(action_in(url, True))) == (without_login, with_login)


def test_a_crawl_with_a_login_does_not_log_itself_out(new_site, crawl):
    menu = links("/logout", "/leave", "/shop?add-to-cart=7", "/sql-delete.html")
    bye = Reply(status=302, headers={"Location": "/sign-out"})
    site = new_site({"/": menu, "/sql-delete.html": "DELETE", "/leave": bye})
    crawl.configure(f'[sites."{site.url("")}"]\nheaders = {{ Cookie = "session=1" }}\n')
    said = crawl.run(site.url())
    assert sorted(site.asked) == ["/", "/leave", "/sql-delete.html"]
    assert "3  action: not requested" in said
    assert crawl.json("why", site.url("/logout"))["rule"] == "it has logout"


def test_a_stored_page_that_now_looks_like_an_action_stays(new_site, crawl):
    site = new_site({"/": links("/wiki/Logout"), "/wiki/Logout": "How to log out"})
    crawl.run(site.url())
    crawl.configure(f'[sites."{site.url("")}"]\nheaders = {{ Cookie = "session=1" }}\n')
    crawl.run("--refresh")
    assert crawl.paths(site) == {"/", "/wiki/Logout"} and site.asked.count("/wiki/Logout") == 1


def test_a_www_twin_takes_its_sites_proxy_but_not_its_login(tmp_path):
    sites = {"https://a.test": OriginSettings({"Cookie": "s=1"}, ca_file=tmp_path, proxy="http://proxy.test")}
    settings = CrawlSettings(tmp_path, tmp_path, "", "", "seinebot", 0, 1, 5, 1000, sites=sites)
    route = route_to("https://www.a.test", settings, AddressGuard([]), trusted=True)
    assert (route.pool_key.proxy, route.pool_key.ca_file) == ("http://proxy.test", tmp_path)
    assert not route.access.headers


@pytest.mark.parametrize("digits", [24, 32])
def test_a_session_id_stays_where_it_names_a_talk_and_goes_where_it_follows_a_visitor(digits):
    one, other = (f"?session_id={each * (digits // 2)}" for each in ("a1", "b2"))
    for talks in (
        [f"/talk{one}"],
        [f"/talk{one}", f"/talk{other}"],
        [f"/talk{one}", f"/pdf{one}", "/", "/faq"],
    ):
        assert found(links(*talks)) == talks
    assert found(links(f"/faq{one}", f"/cart{one}&x=1#top", "/", "#top")) == ["/faq", "/cart?x=1", "/"]
