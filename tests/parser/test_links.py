import random
import subprocess
import sys

import pytest

from parser import LinkFinder, Markup, resolve, robots_directives
from parser.html.dom import anchors
from parser.urls import href_cache

SITE = "http://site.test"
HTML = "text/html; charset=utf-8"


def find(markup, path="/a/b/page", content_type=HTML, finder=None):
    body = markup if isinstance(markup, bytes) else markup.encode()
    return (finder or LinkFinder()).find(Markup(body, content_type, SITE + path))


def paths(*args, **kwargs):
    return [url.removeprefix(SITE) for url in find(*args, **kwargs).urls]


def test_links_of_every_kind_come_once_and_in_order():
    assert paths(
        '<link rel=stylesheet href=/s.css><link rel="Next" href=/next><link rel=canonical href=/canon>'
        "<a href=/one#x>1</a><map><area href=/area></map><iframe src=/inner></iframe><img src=/i.png>"
        "<A HREF='/one#y'>1</A><a href=../../one>1</a><a href=mailto:a@b.test>m</a><a href=#top>t</a><a>n</a>"
        "<noscript><a href=/plain>p</a></noscript><div hidden><a href='/menu?a=1&amp;b=2&copy=3'>m</a></div>"
    ) == ["/next", "/canon", "/one", "/area", "/inner", "/plain", "/menu?a=1&b=2&copy=3"]


def test_frames_are_links():
    assert paths("<frameset><frame src=menu><frameset><frame src=/main>") == ["/a/b/menu", "/main"]


def test_markup_that_is_not_rendered_holds_no_links():
    inert = "<a href=/no>x</a><meta name=robots content=nofollow><base href=/no/>"
    wrapped = [f"<{tag}>{inert}</{tag}>" for tag in ("template", "script", "style", "textarea")]
    assert paths("".join(wrapped) + f"<!-- {inert} --><a href=yes>y</a>") == ["/a/b/yes"]


def test_a_declarative_shadow_root_holds_links():
    markup = "<div><template shadowrootmode=open><p><template shadowrootmode=open><a href=/in>i</a>"
    assert paths(markup) == ["/in"]


@pytest.mark.parametrize(
    ("head", "target"),
    [
        ('<!-- <base href="/old/"> --><style>' + " " * 5000 + '</style><base href="/shop/">', "/shop/kettle"),
        ("<base target=_top><base href=../c/><base href=/second/>", "/a/c/kettle"),
        ("<base href=''><base href=/second/>", "/a/b/kettle"),
        ("<base href='javascript:void(0)'>", "/a/b/kettle"),
        ("<base href='http://['>", "/a/b/kettle"),
        ("<base href='/" + "x" * 3000 + "/'>", "/a/b/kettle"),
    ],
    ids=["late", "first", "empty", "script", "invalid", "huge"],
)
def test_the_first_usable_base_counts(head, target):
    assert paths(f"<head>{head}</head><a href=kettle>k</a>") == [target]


def test_a_fragment_leads_to_the_base():
    assert paths("<base href=/shop/><a href=#top>t</a>") == ["/shop/"]


def test_a_query_takes_the_encoding_of_the_page():
    found = paths(b'<a href="/th\xe9?n=th\xe9">t</a>', content_type="text/html; charset=windows-1252")
    assert found == ["/th%C3%A9?n=th%E9"]


@pytest.mark.parametrize(
    "label",
    "ibm866 iso-8859-8-i iso-8859-16 koi8-u macintosh windows-874 windows-1258 x-mac-cyrillic gb2312 gb18030"  # noqa: SIM905
    " big5 euc-jp iso-2022-jp x-sjis euc-kr x-user-defined".split(),
)
def test_every_family_of_encodings_can_encode_a_query(label):
    (path,) = paths('<a href="/?n=&#x1F408;">t</a>', content_type=f"text/html; charset={label}")
    assert path == ("/?n=%949%CA2" if label == "gb18030" else "/?n=%26%23128008%3B")


def test_a_link_after_eleven_megabytes_or_deep_nesting_is_found():
    assert paths("<p>" + "a " * 5_500_000 + '</p><a href="/tail">t</a>') == ["/tail"]
    assert paths("<div>" * 5000 + "<a href=/deep>d</a>") == ["/deep"]


@pytest.mark.parametrize(("blocks", "last"), [(10, ["/last"]), (60, [])])
def test_links_are_read_until_a_reopened_one_has_used_up_the_limit(monkeypatch, blocks, last):
    monkeypatch.setattr(anchors, "MAX_REPEATED_HREF_CHARS", 2000)
    unclosed = "/" + "y" * 99
    assert paths(f"<p><a href={unclosed}>" + "<p>x" * blocks + "<a href=/last>") == [unclosed, *last]


def test_nofollow_links_are_left_out():
    markup = "<a rel='UGC NoFollow' href=/no>n</a><area rel=nofollow href=/no2><a rel=me href=/yes>y</a>"
    assert paths(markup) == ["/yes"]


@pytest.mark.parametrize(
    ("meta", "noindex", "urls"),
    [
        ('NAME="Robots" CONTENT="NOINDEX,follow"', True, [SITE + "/post"]),
        ("name=SeineBot content=nofollow", False, []),
        ("name=robots content=none", True, []),
        ("name=googlebot content=none", False, [SITE + "/post"]),
    ],
)
def test_meta_robots_is_obeyed(meta, noindex, urls):
    found = find(f"<META {meta}><a href=/post>p</a>")
    assert (found.noindex, found.urls) == (noindex, urls)


@pytest.mark.parametrize(
    ("values", "noindex", "nofollow"),
    [
        ([], False, False),
        (["all", "NoIndex"], True, False),
        (["noindex nofollow"], True, True),
        (["googlebot: noindex, nofollow"], False, False),
        (["googlebot: nofollow", "noindex"], True, False),
        (["otherbot: noindex, SeineBot: nofollow"], False, True),
        (["max-image-preview:none, max-snippet: -1, noimageindex"], False, False),
        (["max-snippet:0, noindex"], True, False),
        (["unavailable_after: Friday, 25 Jun 2100 15:00:00 PST, nofollow"], False, True),
    ],
)
def test_directives_for_other_agents_and_values_are_told_from_ours(values, noindex, nofollow):
    found = robots_directives(values)
    assert (found.noindex, found.nofollow) == (noindex, nofollow)


@pytest.mark.parametrize(
    ("content", "refresh", "followed"),
    [
        ("0; URL='/fresh'", "/fresh", []),
        (" 0.5 , url = /fresh ", "/fresh", []),
        ("0;/fresh", "/fresh", []),
        ("0; url='/fresh' and more", "/fresh", []),
        ("0; url='/fresh", "/fresh", []),
        ("0; urls", "/a/b/urls", []),
        ("5; url=/later", None, ["/later"]),
        ("300", None, []),
        ("0", None, []),
        ("0; url=page#again", None, []),
        ("0; url=javascript:go()", None, []),
        ("soon; url=/never", None, []),
        ("0x; url=/never", None, []),
    ],
)
def test_meta_refresh_follows_the_declarative_refresh_steps(content, refresh, followed):
    markup = f'<meta http-equiv="Refresh" content="{content}"><p>scores</p>'
    assert (find(markup).refresh, paths(markup)) == (refresh and SITE + refresh, followed)


def test_a_refresh_in_noscript_is_only_a_link():
    found = find("<noscript><meta http-equiv=refresh content='0; url=/nojs'></noscript><p>words</p>")
    assert (found.refresh, found.urls) == (None, [SITE + "/nojs"])


def test_feeds_are_reported_apart():
    found = find(
        '<link rel=alternate type="application/RSS+xml" href=/rss><link rel=alternate hreflang=fr href=/fr>'
        '<link rel="alternate feed" type="application/atom+xml; charset=utf-8" href=atom.xml>'
    )
    assert (found.feeds, found.urls) == ([SITE + "/rss", SITE + "/a/b/atom.xml"], [SITE + "/fr"])


@pytest.mark.parametrize(
    ("body", "shell"),
    [
        ("<div id=root></div><script src=/app.js></script>", True),
        ("<noscript>You need to enable JavaScript.</noscript><main></main><script>go()</script>", True),
        ("<div id=main>Loading…</div><script type=module src=/app.js></script>", True),
        ("<h1>Shop</h1><app-root></app-root><a href=/terms>Terms</a><script src=/app.js></script>", True),
        ("<p>Hello</p><script src=/stats.js></script>", False),
        ("<p><img src=/photo.jpg></p><script src=/stats.js></script>", False),
        ("<div id=root></div><p>" + "word " * 50 + "</p><script src=/app.js></script>", False),
        ("<div id=root></div><div hidden><p>" + "word " * 50 + "</p></div><script src=/a.js></script>", True),
        ("<div id=root></div><footer><p>" + "word " * 50 + "</p></footer><script src=/a.js></script>", True),
        ("<div id=root></div><script type=application/ld+json>{}</script>", False),
        ("", False),
    ],
)
def test_only_a_page_that_is_empty_without_scripts_is_a_shell(body, shell):
    assert find("<title>App</title><body>" + body).shell is shell


def test_a_finder_skips_what_it_has_yielded_until_it_forgets():
    finder, markup = LinkFinder(), "<a href=near>n</a><a href=/far>f</a><a href=?p=2>q</a>"
    assert paths(markup, "/d/one", finder=finder) == ["/d/near", "/far", "/d/one?p=2"]
    assert paths(markup, "/d/two", finder=finder) == ["/d/two?p=2"]
    assert paths(markup, "/e/one", finder=finder) == ["/e/near", "/e/one?p=2"]
    finder.forget()
    assert paths(markup, "/d/two", finder=finder) == ["/d/near", "/far", "/d/two?p=2"]


def test_a_full_memory_is_emptied(monkeypatch):
    monkeypatch.setattr(href_cache, "MAX_REMEMBERED_CHARS", 2000)
    finder = LinkFinder()
    find("".join(f"<a href=p{number}>p</a>" for number in range(30)), finder=finder)
    assert paths("<a href=p1>p</a>", finder=finder) == ["/a/b/p1"]


def test_remembering_never_loses_a_url():
    parts = [
        "a",
        "b/",
        "../",
        "/",
        "//",
        "?q",
        "#f",
        " ",
        "\t",
        "http:",
        "https:",
        "http://h/",
        "\\",
        ".",
        "?é",
    ]
    pages = [
        f"{o}/{p}" for o in ("http://h", "https://h", "http://g") for p in ("", "x", "y?z/", "d/x", "d/y")
    ]
    for seed in range(150):
        rng, finder, yielded = random.Random(seed), LinkFinder(), set()
        pool = ["".join(rng.choices(parts, k=rng.randint(0, 3))) for _ in range(8)]
        for url in rng.choices(pages, k=25):
            hrefs, encoding = rng.sample(pool, 4), rng.choice(["utf-8", "windows-1252"])
            base = rng.choice([None, None, "/d/other", "http://g/d/"])
            markup = (f'<base href="{base}">' if base else "") + "".join(f'<a href="{h}">' for h in hrefs)
            found = finder.find(Markup(markup.encode(encoding), f"text/html; charset={encoding}", url)).urls
            expected = {resolve(resolve(url, base or ""), href, encoding) for href in hrefs} - {None}
            yielded.update(found)
            assert set(found) <= expected <= yielded | {url}, (url, markup)


def test_importing_the_parser_loads_nothing_heavy():
    code = "import sys, parser; print({'lxml', 'pypdfium2', 'publicsuffixlist'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
