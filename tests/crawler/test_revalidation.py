"""What a refresh makes of headers that change, or mislead, while the body stays the same."""

import json

from checkpoint import current_pages
from tests.support.sites import Reply, links


def apache(coding):
    def answer(request):
        if '"1f"' in (request.headers["If-None-Match"] or "").split(", "):
            return Reply(status=304, type=None)
        return Reply("<p>same</p>", headers={"ETag": f'"1f-{coding}"'})

    return answer


def static(body, content_type):
    return lambda request: (
        Reply(status=304, type=None)
        if request.headers["If-None-Match"]
        else Reply(body, type=content_type, headers={"ETag": '"1"'})
    )


def test_an_etag_with_apaches_suffix_gets_a_304(new_site, crawl):
    site = new_site({"/": apache("gzip"), "/br": apache("br")})
    crawl.run(site.url(), site.url("/br"))
    crawl.run("--refresh")
    assert [visit.status for visit in crawl.visits.values()] == [304, 304]


def test_a_corrected_charset_gives_the_right_text(new_site, crawl):
    latin, utf8, text = "text/html; charset=iso-8859-1", "text/html; charset=utf-8", "<p>München"
    site = new_site({"/": Reply(links("/a", "/b"), type=latin), "/a": static(text, latin)})
    site.routes["/b"] = static(f"{text} Ost".encode("latin-1"), utf8)
    crawl.run(site.url())
    crawl.seine("index")
    site.routes = {"/": links("/a", "/b"), "/a": static(text, utf8)}
    site.routes["/b"] = static(f"{text} Ost".encode("latin-1"), latin)
    assert "2 changed" in crawl.run("--refresh")
    crawl.seine("index")
    assert len(json.loads(crawl.seine("search", "München", "--format", "json").stdout)["hits"]) == 2
    site.routes["/a"] = text
    assert "0 changed" in crawl.run("--refresh")
    assert crawl.visits[site.url("/b")].status == 304


def test_a_robots_tag_that_came_with_an_unchanged_page_outlasts_a_304(new_site, crawl):
    site = new_site({"/": "<p>same</p>"})
    crawl.run(site.url())
    site.routes["/"] = Reply("<p>same</p>", headers={"ETag": '"1"', "X-Robots-Tag": "noarchive"})
    crawl.run("--refresh")
    site.routes["/"] = Reply(status=304)
    crawl.run("--refresh")
    assert [page.labels.restrictions.noarchive for page in current_pages([crawl.folder.pages])] == [True]
