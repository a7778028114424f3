from dataclasses import replace
from itertools import pairwise
from urllib.parse import parse_qsl

import pytest

from checkpoint import Visit
from crawler.access.lost_logins import LostLogins
from crawler.settings import FormLogin, OriginSettings
from tests.support.gated_sites import FORM, ORIGIN, PATHS, Members, Run, away, setting
from tests.support.simulation import Answer
from tests.support.sites import PROBE, Reply, links, redirect

ALL = {"/", *PATHS}
COOKIES_TXT = OriginSettings(cookies_txt=(("/", "sid", "given"),), has_login=True)
WALLS = {
    "redirect": {},
    "unusual-name": {"login": "/enter"},
    "form-in-place": {"wall": lambda path: Answer(FORM)},
    "401": {"wall": lambda path: Answer(status=401)},
    "403": {"wall": lambda path: Answer(status=403)},
    "404": {"wall": lambda path: Answer(status=404)},
    "to-a-public-home": {"wall": lambda path: away("/"), "public": ["/"]},
    "single-sign-on": {"wall": lambda path: away("https://id.other.test/start")},
    "no-menu": {"menu": None, "public": ["/"]},
    "no-menu-and-a-notice": {"menu": None, "wall": lambda path: Answer("Members only" + links("/login"))},
    "pages-for-strangers": {"public": ALL},
}


def by_form(path="/login", password="s&cret é"):
    return OriginSettings(form=FormLogin(ORIGIN + path, frozenset({ORIGIN}), "ada", password), has_login=True)


def test_a_form_is_posted_once_at_the_sites_pace_and_the_pages_are_private(tmp_path):
    run = Run(tmp_path, site := Members(), access=by_form())
    assert run.pages == ALL and len(site.posts) == 1 and not run.lost
    assert run.asked == ["/login", "/login", "/", "/", *PATHS]
    assert all(later.start - first.end >= 1 for first, later in pairwise(run.exchanges))
    assert all(each.private for each in run.records if isinstance(each, Visit) and each.outcome == "page")


@pytest.mark.parametrize("pace", [{}, {"per_host": 3, "delay_s": 0}], ids=["slow", "parallel"])
@pytest.mark.parametrize("kind", WALLS)
def test_an_expired_login_is_made_again_and_no_page_is_lost(tmp_path, kind, pace):
    site = Members(lasts=8, **WALLS[kind])
    run = Run(tmp_path, site, access=by_form(site.login), **pace)
    assert run.pages == ALL == site.shown and not run.lost
    assert 1 < len(site.posts) < 5


def test_a_login_that_expires_at_a_soft_404_probe_is_made_again(tmp_path):
    notice = Answer("<h1>Not found</h1>" + links("/logout"))
    members = Members(routes={"/lost": notice})

    def site(path, cookies, form):
        if PROBE not in path:
            return members(path, cookies, form)
        members.left["sid1"] = 0  # the first login's
        return notice if members.left[cookies["sid"]] else members.wall(path)

    site.answers_guesses = True
    run = Run(tmp_path, site, access=by_form())
    assert run.pages == ALL and run.outcomes["/lost"] == "soft-404"


def test_a_304_does_not_make_a_standing_offer_to_log_in_look_like_an_expiry(tmp_path):
    members, asked = Members(menu="/login"), set()

    def site(path, cookies, form):
        answer, is_first = members(path, cookies, form), path not in asked
        asked.add(path)
        return Answer(status=304) if path == "/p3" and is_first else answer

    run = Run(tmp_path, site, access=COOKIES_TXT)
    assert run.pages >= ALL - {"/p3"} and not run.lost


def test_the_first_page_is_not_stored_as_a_stranger_sees_it(tmp_path):
    members = Members(public=ALL)

    def site(path, cookies, form):
        if path == "/p1":
            members.left["sid1"] = 0  # the first login's
        return members(path, cookies, form)

    assert Run(tmp_path, site, seed="/p1", access=by_form()).pages == {"/p1"} <= members.shown


def test_one_login_serves_both_schemes_of_a_table(tmp_path):
    members, secure, access = Members(), "https://a.test", by_form()

    def site(url, cookies, form):
        if url.endswith("/robots.txt"):
            return None
        if url.startswith(secure):
            return members(url.removeprefix(secure), cookies, form)
        assert not (cookies or form)
        return away(secure + url, status=301)

    run = Run(tmp_path, site, access=replace(access, form=replace(access.form, origins={ORIGIN, secure})))
    assert run.pages == {secure + path for path in ALL} and len(members.posts) == 1 and not run.lost


def test_a_new_owner_logs_in_again(tmp_path):
    run = Run(tmp_path, site := Members(), access=by_form(), kills_at_s=[9])
    assert run.pages == ALL and len(site.posts) == 2


@pytest.mark.parametrize("access", [by_form(), COOKIES_TXT], ids=["form", "cookies.txt"])
@pytest.mark.parametrize("public", [[], ["/", "/p0"]], ids=["closed", "public-home"])
@pytest.mark.parametrize("menu", ["/logout", None])
def test_pages_that_the_account_may_not_see_are_no_lost_login(tmp_path, access, public, menu):
    routes = {"/admin": away("/admin/login"), "/pay": Answer(status=403), "/login?next=/": None}
    run = Run(tmp_path, site := Members(public=public, menu=menu, routes=routes), access=access)
    assert run.pages - {"/login", "/login?next=/"} == ALL and not run.lost
    assert run.outcomes["/admin"] == run.outcomes["/pay"] == "login"
    assert len(site.posts) <= (2 if public and not menu else 1)


@pytest.mark.parametrize(
    "refusal",
    [None, away("/login?failed=1"), Answer(status=401), Answer(status=422), setting("try=1", "No such user")],
    ids=["form", "redirect", "401", "422", "notice"],
)
def test_a_refused_password_is_sent_once_whatever_becomes_of_the_worker(tmp_path, refusal):
    site = Members(public=["/"])
    site.refusal = (lambda: refusal) if refusal else site.form
    run = Run(tmp_path, site, access=by_form(password="wrong"), kills_at_s=[12, 14])
    assert len(site.posts) == 1 and "password" in run.lost and "wrong" not in run.lost


@pytest.mark.parametrize("kind", WALLS)
def test_cookies_that_expire_end_the_sites_crawl_and_leave_its_queue(tmp_path, kind):
    run = Run(tmp_path, site := Members(lasts=6, **WALLS[kind]), access=COOKIES_TXT)
    assert "expired" in run.lost and run.frontier.parked == {"a.test": "lost-login"}
    assert set(run.outcomes) - {"/logout"} == run.pages == site.shown


@pytest.mark.parametrize(
    "kind", ["redirect", "unusual-name", "form-in-place", "403", "no-menu", "to-a-public-home"]
)
def test_cookies_that_never_worked_are_reported_and_their_pages_set_aside(tmp_path, kind):
    run = Run(tmp_path, site := Members(lasts=0, **WALLS[kind]), access=COOKIES_TXT)
    assert "opened no page" in run.lost
    assert all(run.outcomes.get(path, "login") == "login" for path in ALL - set(site.public))


def test_a_file_of_expired_cookies_gets_no_page_as_a_stranger(tmp_path):
    run = Run(tmp_path, Members(public=ALL), access=replace(COOKIES_TXT, cookies_txt=()))
    assert "expired" in run.lost and not run.asked


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (Answer(FORM.replace("method=post", "")), "POST"),
        (
            Answer(FORM.replace("method=post", "method=post action=//other.test/")),
            "posts to http://other.test",
        ),
        (Answer(FORM.replace("<form method", "<base href=//other.test/><form action=x method")), "posts to"),
        (away("https://id.other.test/start"), "redirects to https://id.other.test"),
        (Answer("<div id=app></div>"), "no form"),
        (Answer(status=404), "HTTP 404"),
        (Answer(status=500), "HTTP 500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_form_that_cannot_be_used_gets_no_password(tmp_path, page, cause):
    site = Members()
    site.form = lambda: page
    run = Run(tmp_path, site, access=by_form())
    assert cause in run.lost and set(run.asked) == {"/login"} and not site.posts


def test_a_kill_between_a_refusal_and_its_page_brings_no_second_try(tmp_path):
    site = Members()
    site.refusal = lambda: away("/login?failed=1")
    run = Run(tmp_path, site, access=by_form(password="wrong"), kills_at_s=[2.6])
    assert run.asked == ["/login", "/login"] and "refused" in run.lost


def test_a_login_may_succeed_by_way_of_its_own_page(tmp_path):
    members = Members()

    def site(path, cookies, form):
        answer = members(path, cookies, form)
        if form:
            return away("/login", answer.headers["Set-Cookie"])
        return away("/") if path == "/login" and "sid" in cookies else answer

    run = Run(tmp_path, site, access=by_form())
    assert run.pages == ALL and not run.lost


def test_a_seed_that_moves_to_a_name_without_the_login_is_reported(tmp_path):
    def site(path, cookies, form):
        assert bool(cookies) == (path == "/")
        return away("http://www.a.test/", status=301) if path == "/" else Answer("for strangers")

    Run(tmp_path, site, access=COOKIES_TXT)
    assert "name its table" in LostLogins(tmp_path).reasons()["www.a.test"]


def test_a_password_follows_no_redirect_to_another_origin(tmp_path):
    site = Members()
    site.refusal = lambda: away("http://other.test/check", status=307)
    run = Run(tmp_path, site, access=by_form(password="wrong"))
    assert len(site.posts) == 1 and not any("other.test" in each.url for each in run.exchanges)


def test_robots_txt_holds_for_the_login_page(tmp_path):
    site = Members()
    site.robots = "User-agent: *\nDisallow: /login"
    run = Run(tmp_path, site, access=by_form())
    assert "robots.txt forbids" in run.lost and not run.asked


def test_a_login_that_never_lasts_is_given_up(tmp_path):
    run = Run(tmp_path, site := Members(lasts=1), access=by_form())
    assert run.lost and len(site.posts) <= 4


def test_a_later_run_with_a_good_password_gets_the_pages_and_no_secret_is_written(new_site, crawl):
    def login(request):
        if dict(parse_qsl(request.body or b"")).get(b"word") != b"good-secret":
            return Reply(FORM, headers={"Set-Cookie": "csrf=csrf-secret"})
        assert (request.headers["Referer"], request.headers["Origin"]) == (site.url("/login"), site.url(""))
        return redirect("/", Set_Cookie="sid=sid-secret")

    def page(request):
        return links(*PATHS) if "sid-secret" in str(request.headers) else redirect("/login")

    site = new_site({"/login": login, "*": page})
    crawl.configure(
        f'[sites."{site.host}"]\nlogin_url = "/login"\nusername = "ada"\npassword = {{ env = "WORD" }}\n'
    )
    said = crawl.run(site.url(), env={"WORD": "bad-secret"}, expect=1)
    assert f"No login at {site.host}" in said and "refused" in crawl.status["lost_logins"][site.host]
    assert "refused" in crawl.json("why", site.url())["rule"]
    assert crawl.seine("status").stdout.partition("\n")[0].endswith("finished, but 1 login failed")
    written = [path.read_bytes() for path in crawl.root.rglob("*") if path.is_file()]
    said += crawl.run(env={"WORD": "good-secret"})
    assert crawl.paths(site) == ALL and not crawl.status["lost_logins"]
    assert [each.target for each in site.requests if each.body is not None] == ["/login"] * 2
    assert not any(each.headers["Authorization"] for each in site.requests)
    written += [path.read_bytes() for path in crawl.root.rglob("*") if path.is_file()]
    assert b"-secret" not in b"".join(written) + said.encode()
    assert crawl.root.stat().st_mode & 0o777 == 0o700
