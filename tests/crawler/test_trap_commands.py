"""Traps and mazes through the command line: summaries, `why`, kills, rebuilds, refreshes and depth."""

import random
import re
import shlex
import shutil

from tests.support.commands import wait_until
from tests.support.sites import Reply, links
from tests.support.traps import archive, maze, prose, shop, site_of


def served(new_site, page):
    return new_site({"*": lambda request: page(request.target)})


def test_a_suspension_is_explained_and_outlasts_a_kill_a_lost_frontier_and_a_refresh(new_site, crawl):
    site = served(new_site, site_of(["/shop", "/archive/1"], archive, shop("?&=")))
    crawl.start(site.url())
    wait_until(lambda: len(site.requests) > 250)
    crawl.end()
    said, stored = crawl.run(), crawl.paths(site)
    suspended = [path for path, outcome in crawl.outcomes(site).items() if outcome == "suspended"]
    assert sum(path.startswith(("/articles/", "/product/")) for path in stored) == 260
    assert f"{len(suspended):,}  suspended: " in said and f" like {site.host}/shop" in said
    why = crawl.json("why", site.url(suspended[0]))
    assert why["outcome"] == "suspended" and why["rule"].startswith(f"{site.host}/shop")

    shutil.rmtree(crawl.folder.run)
    site.requests.clear()
    assert "suspended: " in crawl.run(site.url(suspended[0]))
    assert suspended[0] in site.asked and len(site.asked) < 60

    site.requests.clear()
    crawl.run("--refresh")
    assert stored <= set(site.asked) and len(site.asked) < len(stored) + 500


def test_the_exclude_that_the_summary_gives_stops_a_maze_and_spares_the_rest(new_site, crawl):
    site = served(new_site, site_of(["/maze/a", "/archive/1", "/old"], archive, maze("/maze/{}"), prose))
    said = crawl.run(site.url(), "--max-pages", 300, "--exclude", "/old")
    flags = re.search(r"if it is endless, (.*) stops it", said)[1]
    assert flags in crawl.seine("status").stdout
    site.requests.clear()
    assert "keeps growing" not in crawl.run(*shlex.split(flags), "--max-pages", "none")
    assert all(path.startswith(("/archive/", "/articles/")) for path in site.asked)
    assert sum(path.startswith("/articles/") for path in crawl.paths(site)) == 200


def test_max_depth_is_exact_though_short_queues_overtake_long_ones(new_site, crawl):
    rng = random.Random(1)
    wide, narrow = [f"/wide/{n}" for n in range(150)], [f"/narrow/{n}" for n in range(300)]
    graph = {path: [narrow[(n + 1) % 300]] for n, path in enumerate(narrow)}
    graph |= {path: rng.sample(narrow[:4] if n < 140 else narrow, 2) for n, path in enumerate(wide)}
    graph |= {"/": [*wide, "/side/1"], "/side/1": ["/side/2"], "/side/2": graph[wide[-1]]}
    site = served(new_site, lambda path: prose(path) + links(*graph[path]) if path in graph else None)
    crawl.run(site.url(), "--max-depth", 4)
    within = {"/"}
    for _ in range(4):
        within |= {link for path in within for link in graph[path]}
    assert site.asked.index(graph[wide[-1]][0]) < site.asked.index(wide[-1])
    assert crawl.paths(site) == within


def test_a_sitemaps_entry_is_fetched_though_a_link_queued_it_first(new_site, crawl):
    notes = [f"/note/{n}" for n in range(500)]

    def page(path):
        return "<p>withdrawn</p>" + links(f"/note/1{path[6:]:0>3}") if path in notes else None

    site = served(new_site, site_of(notes, page))
    site.routes["/sitemap.xml"] = Reply(
        "\n".join(map(site.url, notes[400:])), headers={"Content-Type": "text/plain"}
    )
    assert "suspended: " in crawl.run(site.url())
    assert all(site.asked.count(path) == 1 for path in notes[400:])
