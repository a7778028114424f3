"""Scope, depth and page limits."""

import pytest

from crawler.policy.scope import Scope
from crawler.settings import CrawlRules
from tests.support.crawls import tree
from tests.support.sites import Reply, links, text


def test_none_lifts_remembered_globs(new_site, crawl):
    site = new_site(tree(4))
    crawl.run(site.url(), "--include", "/p1")
    assert crawl.paths(site) == {"/", "/p1"}
    assert "--include changes from /p1 to none" in crawl.run("--include", "None")
    assert crawl.paths(site) == set(tree(4))


def test_max_pages_is_exact_across_workers_and_a_higher_limit_goes_on(new_site, crawl):
    sites = [new_site(tree(60) | {"/p2": Reply(status=404)}) for _ in range(6)]
    said = crawl.run(*(site.url() for site in sites), "--workers", 3, "--per-host", 4, "--max-pages", 37)
    assert len(crawl.pages) == sum(path != "/p2" for site in sites for path in site.asked) == 37
    assert "left at --max-pages 37" in said
    assert "--max-pages changes from 37 to 150" in crawl.run("--max-pages", 150)
    assert len(crawl.pages) == 150
    crawl.run("--max-pages", "none")
    assert all(len(site.asked) == len(set(site.asked)) == 48 for site in sites)


def test_the_limit_for_each_host_is_exact_and_can_be_raised(new_site, crawl):
    sites = [new_site(tree(40)) for _ in range(2)]
    said = crawl.run(*(site.url() for site in sites), "--per-host", 4, "--max-pages-per-host", 7)
    assert [len(site.asked) for site in sites] == [7, 7]
    assert "over --max-pages-per-host" in said
    crawl.run("--max-pages-per-host", 20)
    assert [len(site.asked) for site in sites] == [20, 20]


def test_a_higher_depth_or_a_new_seed_takes_up_links_that_were_cut(new_site, crawl):
    other = new_site({"/": "<p>home</p>", "/orphan": "<p>linked only from the first site</p>"})
    site = new_site(tree(40) | {"/p1": links("/p4", "/p5", "/p6", other.url("/orphan"))})
    crawl.run(site.url(), "--max-depth", 1)
    assert len(site.asked) == 4
    crawl.run("--max-depth", 3)
    assert (len(site.asked), other.requests) == (40, [])
    crawl.run(other.url())
    assert (len(site.asked), other.asked) == (40, ["/", "/orphan"])


def test_depth_does_not_depend_on_who_answers_first(new_site, crawl):
    site = new_site(
        {"/": links("/fast", "/slow"), "/fast": links("/f2"), "/f2": links("/hub"), "*": "<p>x</p>"}
    )
    site.routes |= {
        "/slow": Reply(links("/hub"), after_s=2),
        "/hub": links("/leaf"),
        "/leaf": links("/beyond"),
    }
    crawl.run(site.url(), "--max-depth", 3, "--per-host", 2)
    assert sorted(site.asked) == ["/", "/f2", "/fast", "/hub", "/leaf", "/slow"]


def test_path_scope_and_globs_apply_to_links_and_sitemap_entries(new_site, crawl):
    site = new_site({"/docs/": links("a.html", "b.txt", "old/c.html", "/docs2/d.html"), "*": "<p>x</p>"})
    site.routes["/robots.txt"] = text(f"Sitemap: {site.url('/map.txt')}")
    site.routes["/map.txt"] = text(f"{site.url('/docs/e.html')}\n{site.url('/f.html')}\n")
    crawl.run(site.url("/docs/"), "--scope", "path", "--include", "*.html", "--exclude", "/docs/old/*")
    assert crawl.paths(site) == {"/docs/", "/docs/a.html", "/docs/e.html"}
    assert crawl.status["cuts"] == {"scope": 2, "include": 1, "exclude": 1}


@pytest.mark.parametrize(
    ("rules", "seed", "inside", "outside"),
    [
        (CrawlRules("host"), "https://a.test/x", "http://www.a.test/y", "https://docs.a.test/"),
        (CrawlRules("host"), "http://a.test:81/", "http://a.test:81/y", "http://a.test/"),
        (CrawlRules("domain"), "https://www.a.co.uk/", "https://docs.a.co.uk/", "https://b.co.uk/"),
        (CrawlRules("path"), "https://a.test/docs", "https://a.test/docs?x", "https://a.test/docs2"),
        (CrawlRules("path"), "https://a.test/docs/index.html", "https://a.test/docs/b", "https://a.test/b"),
        (CrawlRules("path"), "https://a.test/3.11", "https://a.test/3.11/b", "https://a.test/3.12/b"),
        (CrawlRules(exclude=("*?*",)), "https://a.test/", "https://a.test/x", "https://a.test/x?y"),
        (
            CrawlRules(exclude=("/admin",)),
            "https://a.test/",
            "https://a.test/admiral",
            "https://a.test/admin/x",
        ),
        (CrawlRules(exclude=("a.test/é*",)), "https://a.test/", "https://a.test/e", "https://a.test/%C3%A9t"),
        (
            CrawlRules(exclude=("*a" * 20 + "*b",)),
            "https://a.test/",
            f"https://a.test/{'a' * 5000}",
            f"https://a.test/{'a' * 50}b",
        ),
    ],
)
def test_scope_rules(rules, seed, inside, outside):
    scope = Scope.of(rules, [seed])
    assert scope.reject_reason(inside, 1) is None
    assert scope.reject_reason(outside, 1) is not None


@pytest.mark.parametrize("flags", [("--scope", "path"), ("--include", "/blog/*")])
def test_a_feed_is_read_though_a_plain_link_to_it_was_cut(new_site, crawl, flags):
    site = new_site({"/blog/old": "<p>only the feed knows of it</p>"})
    feed = f"<rss><channel><item><link>{site.url('/blog/old')}</link></item></channel></rss>"
    site.routes["/feed"] = Reply(feed, type="application/rss+xml")
    site.routes["/blog/"] = '<link rel="alternate" type="application/rss+xml" href="/feed">' + links("/feed")
    crawl.run(site.url("/blog/"), *flags)
    assert site.asked == ["/blog/", "/feed", "/blog/old"]
