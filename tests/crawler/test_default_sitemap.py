"""The guess at /sitemap.xml."""

import pytest

from checkpoint import Outcome
from tests.crawler.test_soft_404s import SITE, crawled, paths
from tests.support.simulation import Answer
from tests.support.sites import Reply, links

URLSET = f"<urlset><url><loc>{SITE}/orphan</loc></url></urlset>"


def moved(to):
    return Answer(status=301, headers={"Location": to})


@pytest.mark.parametrize(
    "routes",
    [
        {"/sitemap.xml": URLSET},
        {"/sitemap.xml": moved("/sitemap_index.xml"), "/sitemap_index.xml": URLSET},
        {"/sitemap.xml": URLSET, "/robots.txt": "Sitemap: /news.xml"},
    ],
)
def test_a_sitemap_that_robots_txt_does_not_list_is_read(tmp_path, routes):
    worker = crawled(tmp_path, {"/": "<p>home</p>", "/orphan": "<p>orphan</p>"} | routes)
    assert paths(worker, Outcome.PAGE) == {"/", "/orphan"}


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer(status=each) for each in (404, 403, 500, 503)),
        links("/never"),
        moved("/en/"),
        moved("/sitemap2.xml"),
    ],
)
def test_any_other_answer_leaves_no_trace(tmp_path, answer):
    worker = crawled(tmp_path, {"/": links("/en/"), "/en/": "<p>English</p>", "/sitemap.xml": answer})
    assert worker.outcomes == {f"{SITE}/": Outcome.PAGE, f"{SITE}/en/": Outcome.PAGE}
    assert not worker.scheduler.recent_failures and not worker.frontier.parked


def test_a_listed_sitemap_that_is_missing_is_reported(tmp_path):
    worker = crawled(tmp_path, {"/": "<p>home</p>", "/robots.txt": "Sitemap: /sitemap.xml"})
    assert paths(worker, Outcome.GONE) == {"/sitemap.xml"}


@pytest.mark.parametrize(
    ("robots", "rules"),
    [("User-agent: *\nDisallow: /*.xml", {}), ("", {"scope": "path"}), ("", {"exclude": ["*.xml"]})],
)
def test_it_is_not_asked_for_against_robots_txt_or_the_scope(tmp_path, robots, rules):
    worker = crawled(tmp_path, {"/docs/": "<p>docs</p>", "/robots.txt": robots}, seed="/docs/", **rules)
    assert [each.url for each in worker.web.exchanges] == [f"{SITE}/robots.txt", f"{SITE}/docs/"]


def test_its_absence_is_in_no_count_and_a_refresh_looks_again(new_site, crawl):
    site = new_site({"/": "<p>home</p>", "/orphan": "<p>orphan</p>"})
    said = crawl.run(site.url())
    assert "gone" not in said and "sitemap" not in said
    assert crawl.json("why", site.url("/sitemap.xml"))["outcome"] == "no-sitemap"
    site.routes["/sitemap.xml"] = Reply(URLSET.replace(SITE, site.url("")), type="text/xml")
    assert "1 added" in crawl.run("--refresh")
