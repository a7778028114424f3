"""What a refresh calls a change, and how `seine changes` shows it."""

import json
import shutil

import pytest

from checkpoint import Catalog, Outcome, digest_of, fingerprint
from checkpoint.remote.pointer import RemotePointer
from crawler.processing.earlier_pages import EarlierPages, bookmark_of
from crawler.task import PreviousVisit
from tests.support.logs import write_pages
from tests.support.sites import Reply, links, redirect, text

PAGE = """<html lang="en"><title>Mug</title><meta name="description" content="A mug">
<meta name="csrf-token" content="TOKEN"><meta name="robots" content="index">
<script nonce="TOKEN" src="/app.js?TOKEN"></script><link rel="alternate" hreflang="de" href="//b.test/de">
<script type="application/ld+json">{"@type": "Offer", "price": "12"}</script><!-- TOKEN -->
<nav><a href="/">Home</a></nav><main><h1>Mug of NAME</h1><p>It holds <b>300</b> ml of NAME.</p>
<pre>a  b</pre><img src="/red.png"><video src="/one.mp4"></video><a href="//b.test/care">Care</a>
<div style="display: none">Ships Monday</div>
<form><div hidden><input type="hidden" name="csrf" value="TOKEN"></div><button>Buy</button></form></main>"""
EDITS = {
    "title": ("<title>Mug", "<title>Cup"),
    "description": ("A mug", "A cup"),
    "number": ("300", "350"),
    "struck": ("<b>300</b>", "<del>300</del>"),
    "code": ("a  b", "a b"),
    "menu": ("Home", "Start"),
    "link": ("/care", "/wash"),
    "relation": ("/de", "/at"),
    "robots": ('"index"', '"noarchive"'),
    "price": ('"12"', '"14"'),
    "language": ('"en"', '"de"'),
    "picture": ("red.png", "blue.png"),
    "film": ("one.mp4", "two.mp4"),
    "folded": ("Monday", "Friday"),
    "soldout": ("<button>", "<button disabled>"),
}
SHELL = '<div id="root"></div><script src="/app.TOKEN.js"></script>'


def routes(token, edited=False):
    def reply(name):
        body = PAGE.replace(*EDITS[name]) if edited and name in EDITS else PAGE
        return Reply(body.replace("TOKEN", token).replace("NAME", name), headers={"ETag": f'"{token}"'})

    pages = {f"/{name}": reply(name) for name in [*EDITS, "token", "gone", "old"]}
    pages |= {"/shell": SHELL.replace("TOKEN", token), "/text": text(f"a{' ' * len(token)}b")}
    return pages | {"/": links(*pages, "/new")}


@pytest.fixture(scope="module")
def refreshed(new_site, new_crawl):
    site, crawl = new_site(routes("one")), new_crawl()
    crawl.run(site.url())
    site.routes = routes("three", edited=True) | {"/old": redirect("/new", 301)}
    site.routes["/new"] = "<p>New \x1b[2J\u202e here</p><pre>\tand \x9b here</pre>"
    del site.routes["/gone"]
    return crawl, site, crawl.run("--refresh")


def test_edits_are_changes_and_a_token_is_none(refreshed):
    crawl, site, said = refreshed
    listed = crawl.json("changes")["changes"]
    assert {each["url"].removeprefix(site.url()): each["change"] for each in listed} == dict.fromkeys(
        [*EDITS, "shell", "text"], "changed"
    ) | {"new": "added", "gone": "removed", "old": "moved"}
    assert f"{len(EDITS) + 2} changed" in said
    assert f"moved    {site.url('/old')} -> {site.url('/new')}\n" in crawl.seine("changes").stdout
    assert crawl.json("changes", "--since", crawl.json("changes")["next_since"])["changes"] == []


def test_a_token_stores_no_body_and_its_etag_is_the_next_condition(new_site, crawl):
    def answer(request):
        asked.append(request.headers["If-None-Match"])
        return routes(f"t{len(asked)}")["/token"]

    site, asked = new_site({"/": answer}), []
    crawl.run(site.url())
    first = crawl.pages
    assert "0 changed" in crawl.run("--refresh")
    crawl.seine("compact")
    assert "0 changed" in crawl.run("--refresh")
    last = crawl.visits[site.url()]
    assert (asked, last.outcome, last.body_at) == ([None, '"t1"', '"t2"'], Outcome.UNCHANGED, ())
    assert crawl.pages == first


def test_a_diff_shows_the_markdown_or_says_why_not(refreshed, new_crawl):
    crawl, site, _ = refreshed
    shown = crawl.seine("changes", site.url("/number")).stdout
    assert "\n-It holds **300** ml of number.\n+It holds **350** ml of number.\n" in shown
    assert "Changed outside it: structured data." in crawl.seine("changes", site.url("/price")).stderr
    added = crawl.seine("changes", site.url("/new")).stdout
    assert "+New" in added and added.replace("\n", "").isprintable()
    assert "has no page" in crawl.seine("changes", site.url("/none"), expect=2).stderr
    copy = new_crawl()
    shutil.copytree(crawl.folder.pages, copy.folder.pages)
    copy.seine("compact")
    answer = json.loads(copy.seine("changes", site.url("/number"), "--json").stdout)
    assert not answer["diff"] and "dropped the earlier body" in answer["note"]


@pytest.mark.parametrize("harm", ["damaged", "lost", "offloaded", "another page"])
def test_an_earlier_body_that_cannot_be_trusted_is_not_compared(tmp_path, harm, monkeypatch):
    url, folder = "http://a.test/", tmp_path / "pages"
    segment = write_pages(folder, {url: "<p>one"})
    with Catalog([folder]) as catalog:
        bookmark = bookmark_of(catalog.page_of(fingerprint(url))[1])
    previous = PreviousVisit(digest=digest_of(b"<p>one"), bookmark=bookmark)
    assert EarlierPages(folder).page_of(previous).body == b"<p>one"
    if harm == "damaged":
        segment.bodies_path.write_bytes(segment.bodies_path.read_bytes()[::-1])
    elif harm == "another page":
        previous = previous._replace(digest=digest_of(b"<p>two"))
    else:
        segment.bodies_path.unlink()
    if harm == "offloaded":
        monkeypatch.setattr(RemotePointer, "read", lambda _: RemotePointer.__new__(RemotePointer))
        monkeypatch.setattr(RemotePointer, "open_bodies", lambda _: pytest.fail("the store was asked"))
    assert EarlierPages(folder).page_of(previous) is None
