import random

import pytest

from parser import LinkFinder
from parser.html import links
from parser.html.dom import Dom
from parser.html.href_scan import scan_hrefs

URL = "http://site.test/docs/page"
MENU = "".join(f'<a class="menu" href="/menu/{number}#top">x</a>' for number in range(12))
HEAD = (
    '<meta charset="utf-8"><meta name="robots" content="index, follow"><link rel="stylesheet" href="a.css">'
    f'<link rel="canonical" href="{URL}"><a id="top"></a><input type="text" required>'
)
TAGS = ["a", "A", "area", "link", "meta", "base", "iframe", "frame", "object", "embed", "input", "abbr"]
ATTRIBUTES = [
    *(f"{name}={value}" for name in ("href", "HREF", "src") for value in ('"/new"', "/new", "'/new'")),
    *('href="/menu/1"', 'href="#a"', 'href="#/a"', 'href="/menu/1&#48;0"', 'href = "/new"', 'href="?a"'),
    *('rel="next"', 'rel="NEXT up"', 'rel="alternate"', 'rel="icon"', 'rel="n&#101;xt"', "rel=prev"),
    *('name="robots"', 'name="SeineBot"', 'property="robots"', 'name="a"', 'http-equiv="Refresh"'),
    *('content="noindex"', 'content="NONE"', 'content="all"', 'content="0; url=/new"'),
    *('type="password"', "type=PASSWORD", 'type="text"', 'type="application/rss+xml"', 'data="/new.pdf"'),
    *('title=">"', "title='href=\"/menu/1\"'", 'title="', "hidden", 'data-href="/menu/1"'),
]


def test_a_page_with_nothing_new_gets_no_tree(monkeypatch):
    finder, page = LinkFinder(), (HEAD + MENU).encode()
    assert len(finder.find(MENU.encode(), "text/html; charset=utf-8", URL).urls) == 12
    monkeypatch.setattr(links, "Dom", None)
    assert finder.find(page, "text/html", URL) == ([], [], None, False, False, False)
    monkeypatch.setattr(links, "Dom", Dom)
    assert finder.find(page, "text/html", URL, link="</next>; rel=next").urls[-1] == "http://site.test/next"
    finder.forget()
    assert len(finder.find(page, "text/html", URL).urls) == 13


@pytest.mark.parametrize("seed", range(2))
def test_the_scan_lists_all_that_the_tree_finds_or_gives_up(seed):
    chance, scanned = random.Random(seed), 0
    for _ in range(4000):
        page = MENU
        for _ in range(chance.randint(1, 2)):
            attributes = chance.sample(ATTRIBUTES, chance.randint(1, 3))
            tag = "".join(chance.choice("    \n/") + each for each in attributes)
            page += f"{chance.choice(['', '', '<!--', '-->'])}<{chance.choice(TAGS)}{tag}>"
        if (hrefs := scan_hrefs(page.encode())) is not None:
            scanned += 1
            plain = "".join(f'<a href="{href}">' for href in hrefs).encode()
            found, listed = (LinkFinder().find(each, "text/html", URL) for each in (page.encode(), plain))
            assert set(found.urls) <= set(listed.urls) and not any(found[1:]), page
    assert scanned > 300
