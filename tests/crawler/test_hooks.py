"""`--hooks` and `--no-keep`, through real crawls."""

import random
import shutil

import pytest

from checkpoint import Outcome
from seine import api
from seine.crawling.why import explain
from seine.settings.hook_file import remember_hooks
from tests.support.apps import require_browser, shell
from tests.support.sites import Reply, links, redirect, text

# Every hooks file here notes its calls beside itself.
NOTING = """import pathlib
def note(*words):
    with open(pathlib.Path(__file__).with_name("calls"), "a") as file:
        print(*words, file=file)
"""


@pytest.fixture
def hooks(tmp_path, crawl):
    class Hooks:
        path = tmp_path / "rules.py"

        def write(self, source):
            self.path.write_text(source + "\n" + NOTING)
            return self.path

        def take_calls(self):
            calls = self.path.with_name("calls")
            lines = calls.read_text().splitlines() if calls.exists() else []
            calls.unlink(missing_ok=True)
            return lines

    yield Hooks()
    remember_hooks(crawl.folder, None)  # or a note would stay in the home folder


def page(name, *hrefs):
    return f"<title>{name}</title><h1>{name}</h1>{links(*hrefs)}"


def shop(new_site):
    routes = {
        "/": page("home", "/list", "/cart", "/old", "/staff"),
        "/list": page("list", "/item/1", "/item/2"),
        "/old": redirect("/cart/old", 301),
        "/robots.txt": text("User-agent: *\nDisallow: /staff"),
        "*": lambda request: (
            Reply(page(request.target), headers={"ETag": '"1"'})
            if "If-None-Match" not in request.headers
            else Reply(status=304)
        ),
    }
    return new_site(routes)


SHOP_HOOKS = """def follow(url): return "/cart" not in url
def keep(page): return page.css("h1")[0].text.startswith("/item")"""


def test_follow_and_keep_are_remembered_explained_and_reviewed_when_the_file_changes(new_site, crawl, hooks):
    site = shop(new_site)
    said = crawl.run(site.url(), "--hooks", hooks.write(SHOP_HOOKS))
    assert crawl.paths(site) == {"/item/1", "/item/2"}
    assert sorted(site.asked) == ["/", "/item/1", "/item/2", "/list", "/old"]
    assert "2  not-kept" in said and "2  not followed: the hook follow() said no" in said
    assert "follow()" in explain([crawl.folder], site.url("/cart"))["rule"]
    assert explain([crawl.folder], site.url("/list"))["rule"] == "keep() in rules.py"
    assert b"cart" not in (crawl.folder.pages / "control.events").read_bytes()

    site.routes["/list"] = page("list", "/item/3")
    assert api.crawl(folder=crawl.root, refresh=True).ok
    assert crawl.paths(site) == {"/item/1", "/item/2", "/item/3"}

    site.requests.clear()
    hooks.write(
        'def follow(url): return "/item/2" not in url\ndef keep(page): return "/item/1" not in page.url'
    )
    assert api.crawl(folder=crawl.root).pages == 7
    assert sorted(site.asked) == ["/", "/cart", "/cart/old", "/list"]
    assert api.crawl(folder=crawl.root, refresh=True).ok
    assert crawl.paths(site) == {"/", "/list", "/cart", "/cart/old", "/item/3"}
    assert explain([crawl.folder], site.url("/item/2"))["rule"] == "follow() in rules.py"
    assert "/staff" not in site.asked


def test_a_notice_that_keep_refuses_everywhere_is_held_but_a_new_glob_is_not(new_site, crawl, hooks):
    paths = [f"/item/{number}" for number in range(8)]
    site = new_site({"/": page("home", *paths), **{path: page(path) for path in paths}})
    api.crawl(site.url(), crawl.root, hooks=hooks.write(SHOP_HOOKS), delay=0)
    before = dict(site.routes)
    site.routes |= dict.fromkeys(paths, page("Back soon"))
    assert not api.crawl(folder=crawl.root, refresh=True).ok
    assert crawl.paths(site) == set(paths)
    site.routes |= before
    assert api.crawl(folder=crawl.root, refresh=True).ok
    api.crawl(folder=crawl.root, refresh=True, hooks="none", no_keep=["/item/*"])
    assert crawl.paths(site) == {"/"} and not crawl.status["held"]


def test_keep_sees_a_rendered_page_and_no_hook_sees_an_asset(new_site, crawl, hooks):
    require_browser()
    app = shell('show("<b>Twelve euros for a net of the finest twine.</b>")', '<img src="/net.png">')
    site = new_site({"/": app, "/net.png": Reply(b"png", type="image/png")})
    source = "def priority(url): note(url)\ndef keep(page): return page.page.rendered and page.css('p b')"
    api.crawl(site.url(), crawl.root, hooks=hooks.write(source), delay=0, assets=True)
    assert crawl.paths(site) == {"/"} and "/net.png" in site.asked
    assert hooks.take_calls() == [site.url()]


def test_no_keep_follows_a_listing_and_stores_it_once_the_glob_is_lifted(new_site, crawl):
    site = shop(new_site)
    crawl.run(site.url("/list"), "--no-keep", "/list", "--max-pages", 2)
    assert crawl.paths(site) == {"/item/1", "/item/2"}
    assert crawl.visits[site.url("/list")].detail == "--no-keep"
    assert api.crawl(folder=crawl.root, no_keep=[], max_pages="none").outcomes == {"page": 3}


def test_the_best_url_goes_first_from_a_large_backlog_and_after_redis_is_lost(new_site, crawl, hooks):
    ranks = random.Random(1).sample(range(-1500, 1500), 3000)
    routes = {"/": page("home", *(f"/n{rank % 7}/{rank}" for rank in ranks))}
    routes["/n6/1490"] = page("hub", "/late/2000", "/late/-9")
    site = new_site(routes | {"*": lambda request: page(request.target)})
    hooks.write('def priority(url):\n    note(url)\n    return float(url.rpartition("/")[2] or 0)')

    def ranks_asked():
        asked = [int(target.rpartition("/")[2]) for target in site.asked if target != "/"]
        site.requests.clear()
        return asked

    api.crawl(site.url(), crawl.root, hooks=hooks.path, delay=0, max_pages=21)
    assert ranks_asked() == [*range(1499, 1489, -1), 2000, *range(1489, 1480, -1)]
    assert len(calls := hooks.take_calls()) == len(set(calls)) == 3003

    shutil.rmtree(crawl.folder.redis)
    api.crawl(folder=crawl.root, max_pages=31)
    assert ranks_asked() == list(range(1480, 1470, -1))
    assert hooks.take_calls() == []

    hooks.write('def priority(url): return -abs(float(url.rpartition("/")[2]) - 0.25)')
    api.crawl(folder=crawl.root, max_pages=36)
    assert ranks_asked() == [0, 1, -1, 2, -2]


def test_a_page_limit_is_exact_while_keep_takes_its_time(new_site, crawl, hooks):
    site = new_site({"/": page("home", *(f"/{n}" for n in range(60))), "*": lambda ask: page(ask.target)})
    hooks.write('import time\ndef keep(page):\n    time.sleep(0.03)\n    return page.url[-1] in "02468"')
    done = api.crawl(site.url(), crawl.root, hooks=hooks.path, delay=0, per_host=4, max_pages=9)
    assert done.pages == len(crawl.pages) == 9


FAULTY = """import ctypes, os, re, sys, time
def follow(url):
    if url.endswith("/raise"): return {}["price"]
    if url.endswith("/exit"): sys.exit(3)
    if url.endswith("/regex"): re.match("(a+)+$", "a" * 99 + "!")
    return True
def priority(url):
    return "high" if url.endswith("/word") else None
def keep(page):
    print("seen", page.url)
    if page.url.endswith("/sleep"): time.sleep(999)
    if page.url.endswith("/crash"): ctypes.string_at(0)
    while page.url.endswith("/loop"):
        try: sum(range(10**15))
        except BaseException: pass
    return True"""
FAULTS = {
    "/raise": "follow() in rules.py, line 3: KeyError: 'price'",
    "/exit": "follow() in rules.py, line 4: SystemExit: 3",
    "/regex": "follow() in rules.py, line 5: no answer within 1 s",
    "/word": "priority() in rules.py, line 7: it gave 'high', which is not a finite number",
    "/sleep": "keep() in rules.py, line 11: no answer within 1 s",
    "/crash": "keep() in rules.py, line 12: its process ended",
    "/loop": "keep() in rules.py, line 14: no answer within 1 s",
}


def test_a_fault_costs_one_page_names_its_line_and_ends_when_the_file_is_mended(new_site, crawl, hooks):
    site = new_site({"/": page("home", *FAULTS, "/fine"), "*": lambda request: page(request.target)})
    site.routes["/crash"] = page("crash", "/behind")
    said = crawl.run(site.url(), "--hooks", hooks.write(FAULTY), "--timeout", 1)
    assert crawl.paths(site) == {"/", "/fine", "/behind"}
    failed = {url: visit.detail for url, visit in crawl.visits.items() if visit.outcome is Outcome.HOOK_ERROR}
    assert failed == {site.url(path): detail for path, detail in FAULTS.items()}
    assert "7  hook-error" in said and FAULTS["/raise"] in said.partition("Finished")[2]
    hooks.write("def keep(page): return True")
    assert api.crawl(folder=crawl.root).outcomes == {"page": 10}


def test_a_hook_that_wants_everything_at_once_gets_round_no_guard(new_site, crawl, hooks):
    other = new_site({"/": page("inside")})
    site = shop(new_site)
    site.routes["/"] = page("home", "/staff", "/a", "/b", other.url())
    hooks.write("def follow(url): return True\ndef priority(url): return 1e300")
    api.crawl(site.url(), crawl.root, hooks=hooks.path, scope="web", contact="me@example.org", delay=0.1)
    assert sorted(site.asked) == ["/", "/a", "/b"] and not other.requests
    assert min(site.gaps_s()) >= 0.1


def test_a_crawl_that_is_stopped_and_given_wider_hooks_ends_as_if_it_always_had_them(new_site, crawl, hooks):
    chance, sites = random.Random(1), [new_site(address=f"127.0.0.{n}") for n in (1, 2, 3)]
    urls = [sites[n % 3].url(f"/s{n % 5}/{n}") for n in range(240)]
    targets = {n: chance.sample(range(240), 3) for n in range(240)}
    for n, url in enumerate(urls):
        words = " ".join(f"w{chance.random()}" for _ in range(9))
        reply = page(words, *(urls[each] for each in targets[n]))
        sites[n % 3].routes["/" + url.split("/", 3)[3]] = reply if n % 11 else redirect(urls[targets[n][0]])
    source = """number = lambda url: int(url.rpartition("/")[2])
def follow(url): return number(url) % {}
def priority(url): return number(url) * {} % 5 - 2
def keep(page): return number(page.url) % {}"""
    limits = {"delay": 0, "workers": 2, "per_host": 2, "max_pages_per_host": 9}
    api.crawl(urls[1:4], crawl.root, hooks=hooks.write(source.format(4, 3, 3)), **limits)
    assert crawl.status["left"]["limit"] == crawl.status["queued"] > 0
    hooks.write(source.format(8, 7, 6))
    done = api.crawl(folder=crawl.root, max_pages_per_host="none")

    reached = [1, 2, 3]
    for n in reached:
        reached += [each for each in targets[n][: 3 if n % 11 else 1] if each % 8 and each not in reached]
    assert set(crawl.pages) == {urls[n] for n in reached if n % 6 and n % 11}
    assert (done.pages, crawl.status["queued"]) == (len(crawl.pages), 0)
