"""From a served site to search results, through the commands."""

import json

from tests.support.pdfs import make_pdf
from tests.support.sites import Reply, links, redirect, text


def found(crawl, site, query):
    hits = json.loads(crawl.seine("search", query, "--format", "json").stdout)["hits"]
    return sorted(hit["url"].removeprefix(site.url("")) for hit in hits)


def test_documents_are_found_copies_fold_and_a_refresh_or_a_block_reaches_the_index(new_site, crawl):
    story = (
        "<title>Herons</title><p>" + " ".join(f"heron{number}" for number in range(60)) + " kingfisher</p>"
    )
    routes = {
        "/a": '<link rel="canonical" href="/a">' * 2 + "<p>otter acorn</p>",
        "/b": '<link rel="canonical" href="/b2"><p>otter birch</p>',
        "/story": story,
        "/story?print=1": story,
        "/report": Reply(make_pdf([["marsh survey"]]), type="application/pdf"),
        "/notes.txt": text("marsh notes"),
    }
    site = new_site(routes | {"/": links(*routes), "/b2": redirect("/b", 301)})
    other = new_site({"/": "<p>willow</p>"})
    crawl.run(site.url(), other.url())
    crawl.seine("index")
    assert found(crawl, site, "otter | marsh | kingfisher") == ["/a", "/b", "/notes.txt", "/report", "/story"]
    assert len(crawl.seine("export", "jsonl").stdout.splitlines()) == 8

    site.routes |= {"/a": "<p>otter walnut</p>", "/notes.txt": None, "/b": redirect("/c", 301), "/c": "birch"}
    crawl.seine("block", other.host)
    crawl.run("--refresh")
    crawl.seine("index")
    assert found(crawl, site, "acorn | willow | notes | birch") == ["/c"]
    assert found(crawl, site, "walnut") == ["/a"]
