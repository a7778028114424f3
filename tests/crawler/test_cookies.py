from itertools import count

import pytest

from crawler.http.cookies import MAX_COOKIES, MAX_JAR_CHARS, CookieJar
from tests.support.gated_sites import PATHS, Run, away, setting
from tests.support.simulation import Answer
from tests.support.sites import Reply, links, redirect

NOW = 1_800_000_000
ALL = {"/", *PATHS}


def store(jar, *lines, url="https://a.test/docs/page", pin=False):
    jar.store(url, list(lines), NOW, lambda _: True, pin)
    return jar


@pytest.mark.parametrize(
    ("line", "url", "is_sent"),
    [
        ("k=1", "https://a.test/docs?x=/y", True),
        ("k=1", "https://a.test/docsearch", False),
        ("k=1", "http://a.test/docs/", False),
        ("k=1; path=/", "https://www.a.test/", False),
        ("k=1; Path=/; Domain=.A.test", "https://www.a.test/", True),
        ("k=1; Path=/; Domain=other.test", "https://a.test/", False),
        ("k=1; Path=/; Max-Age=5", "https://a.test/", False),
        ("k=1; Path=/; Max-Age=50; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "https://a.test/", True),
        ("k=1; Path=/; Expires=Thu, 01-Jan-70 00:00:01 GMT", "https://a.test/", False),
        ("k=1; Path=/; Expires=soon; Max-Age=1.5", "https://a.test/", True),
        ("k=1\x01; Path=/", "https://a.test/", False),
        (f"k={'1' * 5000}; Path=/", "https://a.test/", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_cookie_goes_where_it_belongs_while_it_lasts(line, url, is_sent):
    assert store(CookieJar(), line).header_for(url, NOW + 10) == ("k=1" if is_sent else "")


def test_a_site_replaces_and_deletes_the_operators_cookies():
    jar = store(CookieJar([("/", "a", "1"), ("/", "b", "1")]), "a=2; Path=/", "b=; Path=/; Max-Age=0")
    assert jar.header_for("https://a.test/", NOW) == "a=2"


@pytest.mark.parametrize("value", ["1", "1" * 3000], ids=len)
def test_a_flood_of_cookies_leaves_the_jar_bounded_and_the_session_in_it(value):
    jar = store(CookieJar(), "sid=1", pin=True)
    for number in range(200):
        store(jar, f"n{number}={value}")
    header = jar.header_for("https://a.test/docs/", NOW)
    assert len(jar) <= MAX_COOKIES and len(header) <= MAX_JAR_CHARS
    assert "sid=1" in header and "n199=" in header


def gated(refusal, lasts=10**6):
    """`/` gives a cookie that is good for some pages."""
    left, numbers = {}, count()

    def site(path, cookies, form):
        if path == "/":
            left[key := str(next(numbers))] = lasts
            return setting(f"key={key}", links(*PATHS))
        left[cookies.get("key")] = remaining = left.get(cookies.get("key"), 0) - 1
        return Answer(path) if remaining >= 0 else refusal

    return site


@pytest.mark.parametrize("refusal", [away("/"), Answer(status=403), Answer(status=404)], ids=str)
def test_a_new_owner_asks_for_the_seed_again_before_any_page(tmp_path, refusal):
    run = Run(tmp_path, gated(refusal), kills_at_s=(4, 11))
    assert run.pages == ALL and run.asked.count("/") == 3


@pytest.mark.parametrize("per_host", [1, 4])
@pytest.mark.parametrize("refusal", [away("/"), away("/?expired=1"), Answer(status=403)], ids=str)
def test_a_cookie_that_expires_is_got_again(tmp_path, refusal, per_host):
    assert Run(tmp_path, gated(refusal, lasts=5), per_host=per_host, delay_s=0).pages == ALL


def test_a_seed_that_needs_the_home_pages_cookie_is_fetched(tmp_path):
    assert Run(tmp_path, gated(away("/")), seed="/p1").pages == {"/p1"}


def test_pages_that_really_redirect_home_cost_little(tmp_path):
    def site(path, cookies, form):
        if path == "/":
            return setting("key=1", links("/good", *PATHS))
        return Answer("good") if path == "/good" else away("/")

    run = Run(tmp_path, site)
    assert {run.outcomes[path] for path in PATHS} == {"redirect"} and run.asked.count("/") == 4


@pytest.mark.parametrize("kill_at_s", [1.5, 2.5, 3.5, 4.5])
@pytest.mark.parametrize("cookie", ["ticket=7", "lang=en"])
def test_a_chain_gets_its_cookie_wherever_a_kill_falls(tmp_path, cookie, kill_at_s):
    def site(path, cookies, form):
        if path == "/in":
            return Answer("in") if cookies else away("/door")
        return away("/in", cookie) if path == "/door" else Answer(links("/door"))

    assert Run(tmp_path, site, kills_at_s=[kill_at_s]).pages == {"/", "/in"}


@pytest.mark.parametrize(
    ("switch", "answer"),
    [
        ("/de/", setting("lang=de; Path=/")),
        ("/de/", setting("wp-wpml_current_language=deutsch; Path=/")),
        ("/de/", setting("version=7; Path=/")),
        ("/german", away("/", "lang=de")),
        ("/german", away("/", "sprache=de-DE")),
    ],
    ids=str,
)
def test_a_language_switch_changes_no_other_page(tmp_path, switch, answer):
    def site(path, cookies, form):
        if path == "/":
            return setting("lang=en", links(switch, *PATHS))
        assert cookies == {"lang": "en"}
        return answer if path == switch else Answer(path)

    assert Run(tmp_path, site).pages >= ALL


@pytest.mark.parametrize("switch", ["/lang/de", "/?lang=de", "/set_locale.php?to=de"])
def test_a_switch_does_not_get_the_session_in_which_the_server_would_keep_it(tmp_path, switch):
    def site(path, cookies, form):
        if path == switch:
            assert not cookies
            return away("/", "sid=2")
        assert path == "/" or cookies == {"sid": "1"}
        return setting("sid=1", links(switch, *PATHS))

    assert Run(tmp_path, site).pages == ALL


def test_a_page_whose_url_names_a_language_gets_the_cookie_that_it_needs(tmp_path):
    def site(path, cookies, form):
        if path == "/":
            return setting("sid=1", links("/page?lang=en"))
        return Answer("page") if cookies else away("/")

    assert Run(tmp_path, site).pages == {"/", "/page?lang=en"}


@pytest.mark.parametrize("kills_at_s", [[], [2.5]], ids=str)
def test_a_loop_is_logged_once_however_many_laps_its_cookies_earn(tmp_path, kills_at_s):
    numbers = count()

    def site(path, cookies, form):
        if path == "/":
            return Answer(links("/ping"))
        return away("/pong" if path == "/ping" else "/ping", f"n={next(numbers)}")

    records = Run(tmp_path, site, kills_at_s=kills_at_s).records
    hops = [(each.url[-4:], each.outcome) for each in records if getattr(each, "status", 0) == 302]
    assert hops == [("ping", "redirect"), ("pong", "redirect-loop")]


def test_a_session_cookie_that_changes_with_each_page_is_followed(tmp_path):
    issued = []

    def site(path, cookies, form):
        assert cookies == ({"sid": issued[-1]} if issued else {})
        issued.append(str(len(issued)))
        return setting(f"sid={issued[-1]}", links(*PATHS))

    assert Run(tmp_path, site).pages == ALL


def test_a_resume_and_a_refresh_get_the_cookie_again_and_none_is_written_down(new_site, crawl):
    def page(request):
        return request.target if request.headers["Cookie"] == "key=jar-secret" else "Please enable cookies."

    site = new_site({"/": Reply(links(*PATHS), headers={"Set-Cookie": "key=jar-secret"}), "*": page})
    site.routes["/p0"] = lambda request: "/p0" if request.headers["Cookie"] else redirect("/")
    crawl.run(site.url(), "--max-pages", 4)
    crawl.run("--max-pages", "none")
    crawl.seine("compact")
    assert "0 added, 0 changed, 0 removed" in crawl.run("--refresh")
    crawl.seine("compact")
    assert "0 added, 0 changed, 0 removed" in crawl.run("--refresh")
    assert all(crawl.pages[site.url(path)] == path.encode() for path in PATHS)
    assert not any(b"jar-secret" in path.read_bytes() for path in crawl.root.rglob("*") if path.is_file())
