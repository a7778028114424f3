"""Soft 404s, and the real pages that look like them."""

import random
import re
from itertools import count, pairwise

import pytest

from checkpoint import Outcome
from tests.support.simulation import Answer, SimulatedWorker, simulate, state_with
from tests.support.sites import PROBE, Reply, links, redirect
from tests.support.traps import WORDS, prose

SITE = "http://a.test"
MENU = (
    "<nav>" + "".join(f'<a href="/{name}">{name.title()}</a> ' for name in ("about", "products")) + "</nav>"
)
FOOTER = "<footer>Acme Tools has made hammers, saws and chisels in the same workshop for a century.</footer>"
TEASERS = [
    f"{size} {tool}" for size in ("small", "heavy", "long") for tool in ("mallet", "rasp", "awl", "vice")
]
TICKS = count()
# Some have a run of digits that is as long as a time stamp.
REQUEST_IDS = (f"c7a{10**10 + n}e{n}" if n % 3 else f"{n}f3a" for n in count())


def page(title, main):
    return f"<title>{title}</title>{MENU}<main>{main}</main>{FOOTER}"


def real_pages(*broken):
    return {
        "/": page("Acme", "<h1>Welcome</h1>" + links(*broken, "/404-errors", "/short", "/copy")),
        "/about": page("About Acme", "<h1>About</h1><p>We make tools.</p>"),
        "/copy": page("About Acme", "<h1>About</h1><p>We make tools.</p>"),
        "/products": page("Products", "<h1>Products</h1><p>Hammers.</p>"),
        "/404-errors": page("Page not found", "<h1>Page not found</h1><p>Why servers say so.</p>"),
        "/short": page("Acme", "<p>Closed.</p>"),
    }


def crawled(tmp_path, routes, unknown=None, seed="/", **rules):
    """Routes hold HTML or an `Answer`; `unknown(path)` gives the same for all else but robots.txt."""

    def answer(url, now):
        path = url.removeprefix(SITE)
        found = routes.get(path) or (unknown(path) if unknown and path != "/robots.txt" else None)
        return Answer(found) if isinstance(found, str) else found

    async def main(clock):
        state = state_with([SITE + seed], **rules)
        worker = SimulatedWorker(tmp_path, state, answer, clock)
        worker.web.answers_guesses = True
        return await worker.run(until_s=300)

    return simulate(main)


def paths(worker, outcome):
    return {url.removeprefix(SITE) for url, each in worker.outcomes.items() if each is outcome}


def probes(worker):
    return [each.url for each in worker.web.exchanges if PROBE in each.url]


def with_teasers(rng):
    return lambda _: page("Not found", f"<h1>Sorry</h1><p>Try our {', '.join(rng.sample(TEASERS, 3))}.</p>")


def with_advertisements(rng):
    def body(_):
        offers = "".join(f'<li><a href="/offers/{word}">{word}</a>' for word in rng.sample(WORDS, 3))
        return page("Acme", f"<h1>Have you seen these?</h1>{offers}")

    return body


NOTICES = {
    "plain": lambda path: "<h1>Not found</h1>" + links("/"),
    "echo": lambda path: page(f"No page at {path}", f"<p>We have nothing at {SITE}{path}, sadly.</p>"),
    "echoed-words": lambda path: page("Search", f"<p>No results for {path[1:].replace('-', ' ')}</p>"),
    "ever-deeper": lambda path: page("Error", "<p>That is a dead end.</p>" + links("help/", "more/index")),
    "german": lambda path: page("Acme", "<h1>Seite nicht gefunden</h1>"),
    "japanese": lambda path: page("エラー", f"<p>お探しのページ{path}は見つかりません。</p>"),
    "basque": lambda path: page("Akatsa", f"<p>Ez da orria aurkitu: {path}. Eskaera {next(REQUEST_IDS)}</p>"),
    "teasers": with_teasers(random.Random(1)),
    "advertisements": with_advertisements(random.Random(1)),
    "clock": lambda path: page("Akatsa", f"<p>Ez dago. 10:{next(TICKS) // 3:02}</p>"),
    "home": lambda path: real_pages("/old-prices", "/shop/about")["/"],
}


@pytest.mark.parametrize("sitemap", [{}, {"/sitemap.xml": Answer(status=404)}], ids=["all", "pages"])
@pytest.mark.parametrize("kind", NOTICES)
def test_no_notice_is_a_page_and_no_real_page_is_lost(tmp_path, kind, sitemap):
    real = real_pages("/old-prices", "/shop/about")
    worker = crawled(tmp_path, real | sitemap, NOTICES[kind])
    assert paths(worker, Outcome.PAGE) == set(real)
    assert paths(worker, Outcome.SOFT_404) >= {"/old-prices", "/shop/about"}
    assert len(worker.web.exchanges) <= 20
    starts = [each.start for each in worker.exchanges_with("a.test")]
    assert all(later - first >= 1 for first, later in pairwise(starts))


def test_an_honest_site_is_probed_only_on_evidence_and_then_once(tmp_path):
    routes = real_pages()
    assert len(probes(crawled(tmp_path, routes))) == 1
    del routes["/404-errors"], routes["/copy"], routes["/short"]
    assert probes(crawled(tmp_path, routes)) == []


@pytest.mark.parametrize("paths", [["/real"], ["/lost", "/mislaid"]])
def test_a_worker_that_takes_over_probes_on_evidence_too(tmp_path, paths):
    routes = {"/sitemap.xml": Answer(status=404), "/real": Answer("<title>Kilns</title>How to fire one")}

    async def main(clock):
        worker = SimulatedWorker(
            tmp_path,
            state_with([SITE + "/"]),
            lambda url, _: routes.get(url.removeprefix(SITE), Answer(NOTICES["basque"](url))),
            clock,
            resumed=True,
        )
        routes["/robots.txt"], queue = Answer(status=404), worker.frontier._queues["a.test"]
        seed = queue.pop()
        queue.extend(seed._replace(url=SITE + path, depth=1) for path in paths)
        worker.web.answers_guesses = True
        return await worker.run()

    crawl, is_honest = simulate(main), paths == ["/real"]
    assert set(crawl.outcomes) >= {SITE + path for path in paths}
    assert set(crawl.outcomes.values()) == {Outcome.PAGE if is_honest else Outcome.SOFT_404}
    assert bool(probes(crawl)) != is_honest


LOOKALIKES = {
    "shell": lambda path: '<title>Acme planner</title><div id=root></div><script src="/a.js"></script>',
    "framed-shell": lambda path: page("Acme", f"<div id=app></div>{FOOTER * 4}<script src=/a.js></script>"),
    "numbers": lambda path: page("Results", f"<p>Score: {7 * int(path[2]) if len(path) == 3 else 0}</p>"),
    "pictures": lambda path: page("Photo", f"<img src=/img/{ord(path[2])}.jpg>" * (path[1] == "p")),
    "generated": lambda path: page("Acme", "<h1>Acme</h1>" + prose(path)),
    "scrap": lambda path: "<p>acorn</p>",
    "unknown-go-to-a-real-page": lambda path: (
        page("Shop", "<p>All our tools</p>")
        if path[1] == "p"
        else Answer(status=302, headers={"Location": "/p1"})
    ),
}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_pages_that_look_like_the_answer_to_unknown_urls_stay(tmp_path, kind):
    worker = crawled(tmp_path, {"/": links("/p1", "/p2", "/p3")}, LOOKALIKES[kind])
    assert probes(worker) and paths(worker, Outcome.PAGE) >= {"/", "/p1", "/p2", "/p3"}


def test_an_article_whose_slug_is_ignored_is_not_its_own_notice(tmp_path):
    article = page("How to fix 404 errors", "<p>Check the link.</p>")
    routes = {"/": links("/q/12/fix", "/345/fix")}
    worker = crawled(tmp_path, routes, lambda path: article if path.startswith(("/q/12/", "/345/")) else None)
    assert paths(worker, Outcome.PAGE) == {"/", "/q/12/fix", "/345/fix"}


def test_one_section_may_have_a_notice_of_its_own(tmp_path):
    routes = {
        "/": links("/shop/", "/shop/awl", "/shop/x/y"),
        "/shop/": "<p>Shop</p>",
        "/shop/awl": "<p>Awl</p>",
    }
    worker = crawled(tmp_path, routes, lambda path: NOTICES["plain"](path) if "/shop/" in path else None)
    assert (paths(worker, Outcome.PAGE), paths(worker, Outcome.SOFT_404)) == (set(routes), {"/shop/x/y"})


@pytest.mark.parametrize(
    "template", ["/item?id={}", "/index.php?view=item&itemId={}&lang=en", "/?page=n{}", "/shop/item/{}.html"]
)
def test_a_notice_may_be_only_for_unknown_ids(tmp_path, template):
    before, after = template.split("{}")
    real = {template.format(n): page(f"Tool {n}", prose(n)) for n in range(1, 4)}
    real[template.format(4)] = page("Oops, the hammer that is not found", prose(4))
    real["/"] = links(template.format(0), *real, template.format(5))

    def unknown(path):
        if "=n" not in template and not re.match(rf"{re.escape(before)}\d+{after}", path):
            return None
        onward = links(template.format(len(path)))
        return (
            page("Tool not found", f"<p>It may be sold out.</p>{onward}")
            if path.startswith(before.rstrip("n"))
            else None
        )

    worker = crawled(tmp_path, real, unknown)
    assert paths(worker, Outcome.PAGE) == set(real) and len(probes(worker)) <= 4
    assert paths(worker, Outcome.SOFT_404) == {template.format(0), template.format(5)}


@pytest.mark.parametrize("start", ["/page-not-found?from=", "/thread/7?page=", "/thread/7/"])
def test_an_article_that_ignores_a_value_is_not_its_own_notice(tmp_path, start):
    article, path = page("How to fix 404 errors", "<p>Check the link.</p>"), f"{start}2"
    worker = crawled(tmp_path, {"/": links(path)}, lambda at: article if at.startswith(start) else None)
    assert paths(worker, Outcome.PAGE) == {"/", path}


def test_probes_stay_within_the_scope_and_robots_txt(tmp_path):
    routes = {"/docs/": links("lost")}
    worker = crawled(tmp_path, routes, NOTICES["plain"], "/docs/", scope="path")
    assert paths(worker, Outcome.SOFT_404) == {"/docs/lost"}
    assert all(each.url.startswith((SITE + "/docs/", SITE + "/robots")) for each in worker.web.exchanges)
    routes["/robots.txt"] = "User-agent: *\nDisallow: /\nAllow: /docs/$\nAllow: /docs/lost"
    assert probes(crawled(tmp_path, routes, NOTICES["plain"], "/docs/")) == []


def test_soft_404s_are_counted_explained_and_reported_as_broken_links(new_site, crawl):
    real = real_pages("/a", "/b")
    basque = new_site(real | {"/sitemap.xml": Reply(status=404), "/": page("Acme", links("/a", "/b"))})
    del basque.routes["/404-errors"], basque.routes["/copy"], basque.routes["/short"]
    basque.routes["**"] = lambda request: NOTICES["basque"](request.target)
    detour = new_site(real | {"**": redirect("/error"), "/error": NOTICES["plain"]("")})
    said = crawl.run(basque.url(), detour.url())
    assert (crawl.paths(basque), crawl.paths(detour)) == ({"/", "/about", "/products"}, set(real))
    assert "3  soft-404" in said and crawl.status["pages"] == 9
    assert crawl.json("why", basque.url("/a"))["outcome"] == "soft-404"
    report = crawl.seine("export", "links", "--broken").stdout.splitlines()[1:]
    assert sorted(row.split(",")[1] for row in report) == sorted(
        site.url(path) for site in (basque, detour) for path in ("/a", "/b")
    )


def test_a_deleted_page_leaves_and_a_page_limit_stays_exact(new_site, crawl):
    real = real_pages("/a", "/b")
    site = new_site(real | {"**": lambda request: NOTICES["echo"](request.target)})
    crawl.run(site.url(), "--max-pages", 4)
    assert len(crawl.pages) == 4 and crawl.paths(site) <= set(real)
    crawl.run("--max-pages", "none")
    del site.routes["/products"]
    assert "0 added, 0 changed, 1 removed" in crawl.run("--refresh")
    assert crawl.paths(site) == set(real) - {"/products"}
