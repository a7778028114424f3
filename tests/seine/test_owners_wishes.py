"""Robots directives on showing a page, and Content-Signal, from the response to the result."""

import json
import time
from datetime import UTC, datetime

import pytest

import seine
from checkpoint import Outcome
from crawler.policy.robots_txt import RobotsRules
from indexer.sources import SourceLocation, open_sources
from indexer.sources.crawl import CrawlSource
from parser import Restrictions, extract, robots_directives
from querier import Searcher
from seine.exports.formats import FORMATS
from seine.exports.selection import Selection
from seine.folder import Folder
from tests.support.indexes import updating
from tests.support.logs import page, visit, write_segment
from tests.support.servers import Server
from tests.support.sites import links, text

NOON = datetime(2030, 6, 25, 12, tzinfo=UTC).timestamp()
STORY = "<h2 id=r>River</h2><p>Far up the long and winding river a young otter sleeps on a warm flat stone."


def entry(name, body=STORY, meta="", header=""):
    head = (
        f'<title>{name}</title><meta name=robots content="{meta}"><meta name=description content="On {name}">'
    )
    record, packed = page(f"https://site.test/{name}", head + body)
    return record._replace(headers=record.headers + f"\nX-Robots-Tag: {header}" * bool(header)), packed


def searcher_of(chunks, *sources):
    with updating(chunks, *sources) as update:
        update()
    return Searcher([chunks])


def hits(searcher, query):
    return {hit.title: hit for name in TITLES for hit in searcher.search(f"{query} title:{name}").hits}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("NoArchive", {"noarchive": True}),
        ("max-snippet:50, nosnippet", {"max_snippet": 0}),
        ("max-snippet: 50, max-snippet:20, max-image-preview:none", {"max_snippet": 20}),
        ("max-snippet:-1", {}),
        ("max-snippet:many", {}),
        ("googlebot: nosnippet, noarchive", {}),
        ("googlebot: nosnippet, seinebot: noarchive", {"noarchive": True}),
        ("unavailable_after: 25 Jun 2030 04:00:00 PST", {"unavailable_after": NOON}),
        (
            "unavailable_after: Tuesday, 25-Jun-30 12:00:00 GMT, noarchive",
            {"unavailable_after": NOON, "noarchive": True},
        ),
        ("unavailable_after: 25-Jun-2030 12:00:00 UTC", {"unavailable_after": NOON}),
        ("unavailable_after:2030-06-25T14:00:00+02:00", {"unavailable_after": NOON}),
        (
            "unavailable_after: 2030-06-25T12:00:00.000Z nosnippet",
            {"unavailable_after": NOON, "max_snippet": 0},
        ),
        ("unavailable_after: 2030-06-25", {"unavailable_after": NOON - 12 * 3600}),
        ("unavailable_after: June 25, 2030", {"unavailable_after": NOON - 12 * 3600}),
        ("unavailable_after: 2030-13-45", {}),
        ("unavailable_after: soon", {}),
        ("unavailable_after:", {}),
    ],
)
def test_directives(value, expected):
    assert robots_directives([value]).restrictions == Restrictions(**expected)


def test_data_nosnippet_is_found_in_the_tidied_text():
    body = (
        "<p>Caf\xe9\xad \xa0 one <span data-nosnippet>two\u200b  three</span> four</p>"
        "<section data-nosnippet=false><h2>five</h2><div data-nosnippet>six</div></section>seven"
        "<div data-nosnippet hidden>eight</div><span data-nosnippet> </span>"
    )
    content = extract(body.encode(), "text/html; charset=utf-8", "https://site.test/")
    withheld = [content.text[start:end] for start, end in content.restrictions.nosnippet_ranges]
    assert withheld == ["two three", "five\nsix"]


TITLES = ("plain", "none", "short", "partly", "unstored", "expired")


@pytest.mark.parametrize("through", [None, "warc", "jsonl", "sql"])
def test_results_show_no_more_than_the_owner_allows(tmp_path, through):
    folder = Folder(tmp_path / "data")
    folder.create()
    partly = "<div data-nosnippet><h2>Members</h2>The otter code is zebra.</div><p>Any otter may visit."
    batch = [
        entry("plain"),
        entry("none", header="seinebot: nosnippet"),
        entry("short", meta="max-snippet:30", header="max-snippet:100"),
        entry("partly", partly),
        entry("unstored", meta="noarchive"),
        entry("expired", header="unavailable_after: 2001-01-01"),
    ]
    write_segment(folder.pages, batch)
    sources = [CrawlSource([folder.pages])]
    if through:
        out = tmp_path / f"out.{through.replace('sql', 'db')}"
        FORMATS[through].load()(Selection([folder]), str(out))
        sources = open_sources([], [SourceLocation(out)])
    searcher = searcher_of(folder.chunks, *sources)
    found = hits(searcher, "otter")
    assert set(found) == set(TITLES) - {"expired"} and searcher.pages == 5
    assert found["unstored"].snippet == found["plain"].snippet and "flat stone" in found["plain"].snippet
    assert [name for name, hit in found.items() if hit.noarchive] == ["unstored"]
    assert found["none"][2:6] == ("", "", (), "")
    assert len(found["short"].snippet) <= 30 and found["partly"].snippet == "Any otter may visit."
    for hit in (found["short"], found["partly"]):
        assert [hit.snippet[start:end] for start, end in hit.marks] == ["otter"]
    (hit,) = searcher.search("zebra").hits
    assert (hit.snippet, hit.heading) == ("On partly", "")


def test_a_header_that_changes_without_the_body_counts(tmp_path):
    def snippet_after(generation, status, headers):
        again = visit(record.url, Outcome.UNCHANGED, digest=record.digest, status=status, headers=headers)
        write_segment(tmp_path, [again], generation)
        return searcher_of(tmp_path / "chunks", CrawlSource([tmp_path])).search("otter").hits[0].snippet

    record, packed = entry("none", header="nosnippet")
    write_segment(tmp_path, [(record, packed)])
    assert not snippet_after(2, 304, "")
    assert snippet_after(3, 200, "")
    assert not snippet_after(4, 304, "x-robots-tag: max-snippet:0")


def test_a_page_leaves_when_its_date_passes_without_an_update(tmp_path, monkeypatch):
    offer = entry(
        "offer", "<p>Discounted kayaks <a href=/plain>bargain</a>", "unavailable_after: 2030-06-25T12:00Z"
    )
    write_segment(tmp_path, [offer, entry("plain")])
    monkeypatch.setattr(time, "time", lambda: NOON - 1)
    before = searcher_of(tmp_path / "chunks", CrawlSource([tmp_path]))
    assert before.search("kayaks").total == 1 and before.complete("kay") and not before.changed()
    monkeypatch.setattr(time, "time", lambda: NOON)
    after = Searcher([tmp_path / "chunks"])
    assert before.changed() and not after.changed() and after.version != before.version
    assert not after.search("kayaks | bargain").total and not after.complete("kay")
    assert after.sites() == {"site.test": 1} and after.index.find(offer[0].url) is None


def test_noarchive_hides_only_the_served_copy(tmp_path):
    write_segment(tmp_path, [entry("unstored", header="noarchive"), entry("plain", "<p>A heron")])
    searcher_of(tmp_path / "chunks", CrawlSource([tmp_path]))
    server = Server("--chunks", tmp_path / "chunks").ready()
    try:
        results = server.get("/", q="otter").text
        assert "warm flat stone" in results and "Stored copy" not in results
        assert "Stored copy" in server.get("/", q="heron").text
        assert server.get("/stored", url="https://site.test/unstored").status == 404
        assert server.get("/stored", url="https://site.test/plain").status == 200
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("robots", "signals"),
    [
        ("User-agent: *\nContent-Signal: search=yes,ai-train=no\nAllow: /", "ai-train=no, search=yes"),
        ("User-agent: *\ncontent-signal: Search = No\nAllow: /", "search=no"),
        ("Content-Signal: search=no\nUser-agent: seinebot\nDisallow:", "search=no"),
        ("# Content-Signal: search=no\nUser-agent: *\nContent-Signal: ai-search=no", "ai-search=no"),
        ("User-agent: other\nContent-Signal: search=no\nUser-agent: *\nAllow: /", ""),
        ("User-agent: *\nContent-Signal: search=no\nUser-agent: seinebot\nAllow: /", ""),
        ("User-agent: *\nContent-Signal: /shop/ search=no", ""),
        ("User-agent: *\nContent-Signal: /blog/\tsearch=yes\nContent-Signal: search=no", "search=yes"),
    ],
)
def test_content_signals(robots, signals):
    rules, url = RobotsRules.parse(robots.encode()), "https://site.test/blog/1"
    assert (rules.content_signals(url), rules.allows(url)) == (signals, signals != "search=no")


def test_a_crawl_obeys_search_no_and_keeps_the_other_signals(new_site, crawl):
    robots = "User-agent: *\nContent-Signal: ai-train=no\nContent-Signal: /drafts search=no"
    site = new_site({"/robots.txt": text(robots), "/": links("/drafts"), "/drafts": "A draft"})
    crawl.run(site.url())
    assert site.asked == ["/"]
    assert crawl.json("why", site.url("/drafts"))["rule"] == "Content-Signal: search=no"
    assert [each.content_signals for each in seine.pages(crawl.root)] == ["ai-train=no"]
    assert json.loads(crawl.seine("export", "jsonl").stdout)["content_signals"] == "ai-train=no"
