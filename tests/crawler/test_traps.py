"""Traps end, mazes get only their share, and honest sites are crawled whole. Only Redis is real."""

import random
import re
from calendar import HTMLCalendar
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from checkpoint import ShapeVerdict
from crawler.policy.scope import Scope
from crawler.policy.shapes import queue_of, queues_of, shape_of
from crawler.processing.soft_404 import PROBE_PREFIX
from crawler.settings import CrawlRules
from frontier import Frontier, FrontierStats, RedisConnection
from tests.support.simulation import Answer, RedisFrontier, SimulatedWorker, simulate, state_with
from tests.support.sites import links
from tests.support.traps import WORDS, archive, chain, maze, months, numbers_in, prose, shop, site_of

HOME = "http://a.test/"


@pytest.fixture
def run(new_redis, tmp_path):
    """Crawls a site until it ends, or for about `most` requests. `page` takes a target, or a whole URL."""
    with RedisConnection(new_redis().url, "test") as connection:

        def run(page, most=5000, delay_s=0, by_url=False, **rules):
            state = state_with([HOME], **rules)
            frontier = Frontier(connection, "g1", state.shard_of)

            def answer(url, now):
                is_page = not url.endswith(("/robots.txt", "/sitemap.xml")) and PROBE_PREFIX not in url
                body = is_page and page(url if by_url else url.removeprefix(HOME[:-1]))
                return body if isinstance(body, Answer) else body and Answer(body, takes_s=0.001)

            async def crawl(clock):
                live = RedisFrontier(frontier, state)
                worker = SimulatedWorker(tmp_path, state, answer, clock, delay_s=delay_s, frontier=live)
                await worker.run(until_s=most * (delay_s + 0.001) + 0.1 * (not delay_s))
                await worker.scheduler.stop(0)
                return worker

            worker = simulate(crawl)
            urls = (each.url for each in worker.web.exchanges if PROBE_PREFIX not in each.url)
            asked = [url.removeprefix(HOME[:-1]) for url in urls]
            stats = FrontierStats.of(frontier)
            return SimpleNamespace(
                asked=asked,
                count=lambda part, first=None: sum(part in each for each in set(asked[:first])),
                has_ended=not stats.counts["queued"],
                suspended=stats.counts["aside:suspended"],
                verdicts=[each for each in worker.records if isinstance(each, ShapeVerdict)],
                growing=worker.scheduler.traps.growing(state),
                client=connection.client,
            )

        yield run


@pytest.mark.parametrize(
    ("target", "shape"),
    [
        ("/", "/*"),
        ("/about/", "/*"),
        ("/p17.html", "/p#"),
        ("/2020/05/a-title", "/#/#/*"),
        ("/shop?size=m&colour=red", "/shop?colour&size"),
        ("/shop?a=1&b=2&c=3&d=4", "/shop?*"),
        ("/?12", "/?*"),
        ("/en/shop/hats/3/page/2", "/en/shop/**/#"),
        ("/9f8e7d6c5b4a3f2e/about", "/*/*"),
    ],
)
def test_a_shape_is_a_template_and_the_names_of_parameters(target, shape):
    assert shape_of(f"https://a.test{target}") == shape


@pytest.mark.parametrize("spelling", ["?&=", "//-", "///"])
def test_filters_end_and_starve_no_article(run, spelling):
    crawl = run(site_of(["/shop", "/archive/1"], archive, shop(spelling)))
    assert crawl.has_ended and crawl.suspended and len(crawl.asked) < 1500
    assert (crawl.count("/articles/", 800), crawl.count("/product/")) == (200, 60)
    assert crawl.growing == []


def test_the_pages_of_a_list_do_not_wait_behind_its_filters(run):
    filters, pages = shop("?&="), chain("/shop?page={}", 10, lambda number: links(f"/product/x{number}"))

    def page(target):
        return pages(target) or filters(target) + links("/shop?page=1") * (target == "/shop")

    assert run(site_of(["/shop"], page), most=300).count("/product/x") >= 9


def test_a_link_to_a_form_on_every_page_does_not_keep_filters_going(run):
    def page(target):
        form = links(f"/ask?about={quote(target, safe='')}") if target.startswith("/shop") else ""
        return prose("the form") if target.startswith("/ask") else shop("?&=")(target) + form

    crawl = run(site_of(["/shop"], page))
    assert crawl.has_ended and len(crawl.asked) < 1500


def with_session(target):
    """An honest chain of 40 pages, whose every link has a new session id."""
    number, rng = numbers_in(target.partition("?")[0] + " 0")[0], random.Random(target)
    near = (f"/page/{n}?t={rng.getrandbits(64):x}" for n in (0, number, min(39, number + 1)))
    return prose(number) + links(*near)


def hash_of(target):
    return f"{random.Random(target).getrandbits(64):x}"


def name_of(target, number):
    return "-".join(random.Random(f"{target} {number}").choices(WORDS, k=2))


def month_grid(number):
    return HTMLCalendar().formatmonth(2020 + number // 12, number % 12 + 1)


def blog(target):
    """Three pages of posts, and no end of empty ones."""

    def listing(number):
        posts = (f"/post/{word}" for word in WORDS[:15][5 * number - 5 : 5 * number])
        return f"<h1>Page {number}</h1>" + links("/", *posts)

    return chain("/blog?page={}", 10**9, listing)(target) or prose(target)


TRAPS = {
    "months": (site_of(["/cal/2020/5"], months), 700),
    "years": (site_of(["/diary?year=2024"], chain("/diary?year={}", 10**9, "<h1>{}</h1>".format)), 200),
    "months by number": (site_of(["/view?m=9"], chain("/view?m={}", 10**9, month_grid)), 1100),
    "a list that has run out": (site_of(["/blog?page=1"], blog), 350),
    "one page with ids": (lambda at: "<p>shop</p>" + links(f"/shop?t={hash_of(at)}"), 200),
    "catch-all": (lambda at: links(*(f"{name}/" for name in "abcdefgh")), 500),
    "catch-all with an echo": (lambda at: at + links("help/more/", "./"), 300),
    "no two alike": (lambda at: links(*(f"/{name_of(at, n)}/x" for n in range(5))), 500),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_ends_by_itself(run, name):
    page, most = TRAPS[name]
    crawl = run(page)
    assert crawl.has_ended and crawl.suspended and len(crawl.asked) < most
    assert any(verdict.weight == 0 for verdict in crawl.verdicts)


def test_session_ids_end_and_cost_no_page(run):
    crawl = run(with_session)
    assert crawl.has_ended and len(crawl.asked) < 1500
    assert {numbers_in(each)[0] for each in crawl.asked if each.startswith("/page/")} == set(range(40))


def test_wildcard_subdomains_end_and_300_honest_ones_are_crawled(run):
    def page(url):
        name, path = re.fullmatch(r"http://(.*?)\.?a\.test(/.*)", url).groups()
        if not name:
            return links("http://any.a.test/", *(f"http://s{n}.a.test/" for n in range(300)))
        if re.fullmatch(r"s\d+", name):
            return f"<p>{path} of {name}</p>" + links("/about")
        return f"<p>Welcome to {name}</p>" + links(*(f"http://{name_of(name, n)}.a.test/" for n in range(4)))

    crawl = run(page, most=10**5, by_url=True, scope="domain")
    assert crawl.has_ended and crawl.suspended and len(crawl.asked) < 3500
    assert crawl.count("/about") == 300


@pytest.mark.parametrize(
    ("template", "glob", "delay_s"),
    [
        ("/maze/{}", "a.test/maze/*", 0),
        ("/maze/{}", "a.test/maze/*", 1),
        ("/archive/deep/{}/{}", "a.test/archive/deep/*", 0),
        ("/wiki?title={}", "a.test/wiki?title=*", 0),
        ("/{}/{}", None, 0),
    ],
)
def test_a_maze_gets_only_its_share_and_is_named(run, template, glob, delay_s):
    def beside(target):
        return (
            archive(target) if re.fullmatch(r"/archive/\d+|/articles/.*", target) else maze(template)(target)
        )

    crawl = run(site_of([template.format("a", "b"), "/archive/1"], beside), most=900, delay_s=delay_s)
    assert crawl.count("/articles/", 700) == 200
    assert not crawl.has_ended and not crawl.suspended
    assert len(crawl.client.keys("*:queue:*")) <= 33
    if glob:
        assert [section.exclude for section in crawl.growing] == [glob]
        scope = Scope.of(CrawlRules(exclude=(glob,)), [HOME])
        assert (
            sum(not scope.reject_reason(HOME[:-1] + each, 1) for each in crawl.asked if "." not in each)
            == 221
        )


def table(number):
    rng = random.Random(number)
    return "<table>" + "".join(
        f"<tr><td>Goals<td>{rng.randrange(10)}<td>{rng.randrange(10)}" for _ in range(12)
    )


def products(number):
    return f"<h1>Page {number}</h1>" + links(*(f"/shop/item/{5 * number + n}" for n in range(5)))


def rotation(number):
    words = random.Random(number).sample(WORDS[:40], 5)
    return "".join(f"<li><a href=/post/{word}>{word}</a>" for word in words)


def branches(target):
    (number,) = numbers_in(target)
    return f"Page {number}" + links(*(f"/p/{2 * number + n}" for n in range(2 * (number < 768))))


def forum(target):
    """10 boards of 20 threads of 3 pages. The numbers of boards, threads and pages are all alike."""
    board, thread, page = [*numbers_in(target), 0, 0][:3]
    if not thread:
        return f"Board {board}" + links(*(f"/forum/{board}/{n}/1" for n in range(1, 21)))
    return prose(target, 25) + links(f"/forum/{board}/{thread}/{min(3, page + 1)}")


def category(target):
    """Products with random ids and the same words, behind lists that show the nearest seven pages."""
    if target.startswith("/p/"):
        return f"<p>A fine product for {random.Random(target).randrange(999)}</p>"
    group, page = numbers_in(target)
    near = (f"/list?cat={group}&page={n}" for n in range(max(1, page - 3), min(30, page + 3) + 1))
    return f"<h1>Page {page}</h1>" + links(*near, *(f"/p/{hash_of(f'{target} {n}')}" for n in range(4)))


def in_the_future(target):
    year, month, *_ = numbers_in(target)
    later = divmod(year * 12 + month, 12)
    return table(target) + links(*[f"/tides/{later[0]}/{later[1] + 1}"] * (year < 2060))


def under(prefix, page):
    return lambda target: page(target) if target.startswith(prefix) else None


def catalogue(product, spelling):
    """1,000 products that only deep pages name. Each of those also offers filters."""

    def listing(number):
        return products(number) + links(*(f"/shop?colour={word}&page={number}" for word in WORDS[:6]))

    pages = chain("/shop?page={}", 200, listing)
    return site_of(["/shop", "/shop?page=1"], under("/shop/item/", product), pages, shop(spelling))


HONEST = {
    "deep pages beside filters": (catalogue(prose, "?&="), "/shop/item/", 1000),
    "products with only a number": (catalogue(str, "//-"), "/shop/item/", 1000),
    "categories of pages": (site_of([f"/list?cat={n}&page=1" for n in range(10)], category), "/p/", 1200),
    "forum": (site_of([f"/forum/{n}" for n in range(1, 11)], forum), "/forum/", 610),
    "dated tables": (site_of(["/tides/2030/1"], in_the_future), "/tides/", 361),
    "numbered pages": (site_of(["/p/1"], chain("/p/{}", 600, "<h1>Page {}</h1>".format)), "/p/", 600),
    "lists of what is known": (site_of(["/all?p=1"], chain("/all?p={}", 300, rotation), prose), "/all", 300),
    "numbered pages beside others": (
        site_of([*WORDS[:3], "/p/1"], chain("/p/{}", 300, str), prose),
        "/p/",
        300,
    ),
    "a tree of numbered pages": (site_of([*WORDS[:3], "/p/2"], under("/p/", branches), prose), "/p/", 1023),
    "look-alikes": (site_of([f"/doc/{word}" for word in WORDS], lambda _: "<p>the same</p>"), "/doc/", 500),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_site_is_crawled_whole(run, name):
    page, part, pages = HONEST[name]
    crawl = run(page, most=4000)
    assert crawl.has_ended and crawl.count(part) == pages
    assert crawl.growing == []


def barren_at_first(target):
    """The first 300 notes are copies that lead on."""
    (number,) = numbers_in(target)
    return (prose(number) if 300 <= number < 1000 else "<p>withdrawn</p>") + links(
        f"/note/{number % 1000 + 1000}"
    )


def test_samples_revoke_a_suspension_and_bring_its_urls_back(run):
    crawl = run(site_of([f"/note/{n}" for n in range(500)], barren_at_first))
    assert any(verdict.revokes for verdict in crawl.verdicts)
    assert crawl.has_ended and {f"/note/{n}" for n in range(500)} <= set(crawl.asked)


def test_sitemap_entries_are_never_suspended(run):
    listed = [f"/shop?t={hash_of(n)}" for n in range(400)]
    sitemap = "\n".join(HOME[:-1] + each for each in listed)
    home = '<link rel="alternate" type="application/rss+xml" href="/map.txt">'
    crawl = run(lambda at: {"/": home, "/map.txt": sitemap}.get(at) or TRAPS["one page with ids"][0](at))
    assert crawl.has_ended and crawl.suspended and set(listed) <= set(crawl.asked)


@pytest.mark.parametrize("seed", range(3))
def test_urls_get_the_same_queues_in_bulk_as_one_by_one(seed):
    rng = random.Random(seed)
    parts = [
        "/",
        "//",
        "?",
        "&",
        "=",
        "page",
        "/page/",
        "p",
        "7",
        "2024",
        "item",
        ".html",
        "%C3%A9",
        "http://b/",
    ]
    hosts = [HOME, "https://a1.test:8443/", "http://[::1]/"]
    urls = [rng.choice(hosts) + "".join(rng.choices(parts, k=rng.randrange(7))) for _ in range(500)]
    assert list(queues_of(urls)) == list(map(queue_of, urls))
