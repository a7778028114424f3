"""The link scan may spare a part of the tree, and never changes what is found."""

import os
import random
import re
from pathlib import Path
from statistics import mean

import pytest

from benchmarks.link_scan import Reader, compare_each, labelled
from parser import Markup
from parser.html import link_scan, links
from tests.support import sites

SITE = "http://site.test"
MENU = sites.links(*(f"/menu/{number}" for number in range(12)))
TEXT = f"<p>{'word ' * 5000}</p>"
SESSION = "session_id=" + "0123456789abcdef" * 2

# Between the bars are pieces of markup, where "@" stands for an address.
ANCHORS = re.split(
    r"\|\n?",
    """<a href="@">|<a href='@'>|<a href=@>|<A HREF=@>|<a\nclass="x y" id=z href="@#part">|<a/href="@">|
<a rel="nofollow" href="@">|<a href="@" rel=nofollow>|<a title=">" href="@">|<a hreflang="en" href="@">|
<a data-href="/menu/1" href="@">|<a href="/menu/1" href="@">|<a title=' href=/menu/1 ' href=@>|
<a href = "@">|<a\fhref="@">|<a href=" @">|<a href="#@">|<a href="/menu/1#/@">|<a href="/menu/1#&#47;@">|
<a href="/menu/1"x href=@>|<a href=/menu/1'@>""",
)
OTHERS = re.split(
    r"\|\n?",
    """<area href=@>|<iframe src=@></iframe>|<frameset><frame src=@>|<embed src=@.pdf>|<base href=@/>|
<object data=@.pdf></object>|<link rel=next href=@>|<LINK rel=canonical href=@>|<meta charset=koi8-r>|
<link rel=alternate type=application/rss+xml href=@>|<meta http-equiv=refresh content='0;url=@'>|
<meta name=robots content=noindex>|<META name=robots content=nofollow>|<input type="text">|
<input type="password">|<input TYPE=Password type="text">|<input type="pass&#119;ord">|<script></script>|
<SCRIPT></SCRIPT>|<div id=root></div>""",
)
CONTEXTS = re.split(
    r"\|\n?",
    """<!--|-->|<script>|</script>|<textarea>|</textarea>|<template>|</template>|<svg>|<table>|<td>|<select>|
<noscript>|<p title='|'>|</a>|<![CDATA[|]]>|é|\x1b$B""",
)
ADDRESSES = ["/p", "p", "../p", "?q=", "/p?a=1&amp;b=", "/p?a=1&copy=", "/p?a&lt", "/?é", f"/?{SESSION}&p="]
TYPES = ["text/html", "text/html; charset=utf-8", "text/html; charset=iso-2022-jp", "application/xhtml+xml"]


@pytest.fixture
def parsed(monkeypatch):
    """The sizes of what gets a tree."""
    sizes = []

    class Dom(links.Dom):
        def __init__(self, body, content_type):
            sizes.append(len(body))
            super().__init__(body, content_type)

    for module in links, link_scan:
        monkeypatch.setattr(module, "Dom", Dom)
    return sizes


def whole_trees(pages, parsed):
    """Their share of the four readings of each page: two by the tree alone, and two with the scan."""
    sizes = {len(page.body) for page in pages}
    return sum(size in sizes for size in parsed) / (4 * len(pages))


def random_page(rng):
    def piece():
        kind = rng.choices([ANCHORS, OTHERS, CONTEXTS, [MENU, "<a href=/menu/1>"]], [3, 1, 1, 3])[0]
        return rng.choice(kind).replace("@", rng.choice(ADDRESSES) + str(rng.randrange(4)))

    body = "".join(piece() for _ in range(rng.randint(1, 8))).encode(rng.choice(["utf-8", "latin-1"]))
    url = SITE + rng.choice(["/", "/d/a", "/d/b", "/e/a?x"])
    return Markup(body, rng.choices(TYPES, [2, 12, 1, 1])[0], url)


def test_random_markup_gives_what_the_tree_gives(parsed):
    shares = []
    for seed in range(800):
        rng = random.Random(seed)
        compare_each(pages := [random_page(rng) for _ in range(12)])
        shares.append(whole_trees(pages, parsed))
        parsed.clear()
    assert mean(shares) < 0.9  # or the scan took no part


@pytest.mark.parametrize(
    ("markup", "content_type"),
    [
        (f'<iframe srcdoc="<a href=/menu/1>" src=/new></iframe>{MENU}'.encode(), "text/html"),
        (f"{MENU}<\x1b(Ba href=/new>".encode(), "text/html; charset=iso-2022-jp"),
        (f"<![CDATA[><a href=/new>{MENU}]]>".encode(), "application/xhtml+xml"),
        (f"<a href=/?&euro;>{MENU}é".encode(), "text/html"),
        (f"<a href=/a?{SESSION}><a href=/b?{SESSION}>{MENU}".encode(), "text/html"),
        (f"<a href=/a?{SESSION}><a href=./b?{SESSION}>".encode(), "text/html"),
    ],
)
def test_the_end_of_a_page_can_change_what_its_opening_means(markup, content_type):
    for first in MENU, f"{MENU}<a href=a?{SESSION}><a href=b?{SESSION}>":
        known = Markup(first.encode(), content_type.replace("application/xhtml+xml", "text/html"), f"{SITE}/")
        compare_each([known, known, Markup(markup, content_type, f"{SITE}/page")])


@pytest.mark.skipif("SEINE_TEST_DATA" not in os.environ, reason="needs the labelled pages")
def test_real_pages_give_what_the_tree_gives(parsed):
    compare_each(pages := list(labelled(Path(os.environ["SEINE_TEST_DATA"]))))
    assert whole_trees(pages, parsed) < 0.9


def test_known_links_need_no_tree_and_a_new_one_at_the_end_is_found(parsed):
    reader, body = Reader(scans=True), f"<meta charset=utf-8><title>Page</title>{MENU}{TEXT}{MENU}"
    for number in range(10):
        reader.read(Markup(body.encode(), "text/html", f"{SITE}/{number}"))
    assert parsed[0] == len(body) and parsed[-1] < 100
    assert reader.read(Markup(f"{body}<a href=new>".encode(), "text/html", f"{SITE}/")).urls == [
        f"{SITE}/new"
    ]


def test_a_site_where_it_does_not_pay_is_seldom_scanned_until_it_does(parsed):
    reader = Reader(scans=True)
    for number in range(200):
        body = f"{TEXT}<a href=/{min(number, 99)}>new</a>{MENU}"
        reader.read(Markup(f"{MENU}{body}".encode(), "text/html", f"{SITE}/{number}"))
    whole = len(MENU + body) - 1
    assert sum(size < whole for size in parsed[:100]) < 6 and max(parsed[-50:]) < 100


@pytest.mark.parametrize("flags", [(), ("--max-depth", 9)])
def test_a_crawl_finds_links_and_directives_at_the_end_of_large_pages(new_site, crawl, flags):
    paths = [f"/{number}" for number in range(30)]
    ends = {"/20": "<a href=/late>", "/25": "<meta name=robots content=noindex>"}
    menu = sites.links(*paths)
    routes = {
        path: f"<title>Page {n}</title>{menu}{TEXT}{ends.get(path, '')}" for n, path in enumerate(paths)
    }
    site = new_site({"/": menu, "/late": "<title>Late</title>", **routes})
    crawl.run(site.url(), *flags)
    assert crawl.paths(site) == {"/", "/late", *paths} - {"/25"}
