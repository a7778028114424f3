import random

import pytest

from parser import Heading, Link, ParseError, extract, resolve

SITE = "http://site.test"


def read(markup, content_type="text/html; charset=utf-8", path="/d/page"):
    return extract(markup if isinstance(markup, bytes) else markup.encode(), content_type, SITE + path)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<ul><li>otter</li><li>heron</li></ul><p>reed<br>marsh</p>", "otter|heron|reed|marsh"),
        ("<p><b>K</b>ingfisher</p>", "Kingfisher"),
        ("<table><tr><th>a<td>b<tr><td>c</table><ol><li>d</ol>", "a\tb|c\t|d"),
        ("<p>keep pH<7 always</p>", "keep pH<7 always"),
        ("<a href=/x><h3>card</h3><p>blurb</p></a>after", "card|blurb|after"),
        ("<a href=/>Home</a><a href=/about>About</a>", "Home About"),
        ("<select><option>red<option>blue</select><button>go</button>", "red|blue|go"),
        ("<pre>if a:\n    b</pre>", "if a:|    b"),
        ("<p>a&nbsp; b\u2003c</p><p>&nbsp;</p><p>hy&shy;phen wr<wbr>ap</p>", "a b c|hyphen wrap"),
        ("a<script>no</script><style>no</style><!-- no --><template>no</template>b", "ab"),
        ("a<p hidden>no</p><p style='color:red; DISPLAY : none'>no</p><p style='float:none'>b", "a|b"),
        ("<body style='display:none'><p hidden=until-found>a</p><div hidden id='S:0'>b</div>", "a|b"),
        ("a<noscript>Please enable JavaScript.</noscript><noscript>the posts</noscript>", "a|the posts"),
        ("a <iframe>no</iframe><video>no</video><svg><title>no</title><text>b</text><text>c</text>", "a b c"),
        ("<ruby>図<rp>(</rp><rt>と</rt><rp>)</rp></ruby><ruby>書<rt>しょ</rt></ruby>", "図書"),
        ("<div><template shadowrootmode=open>shadow </template>light</div>", "shadow light"),
        ("<p>red\x1b[31m\x07 alert</p>", "red [31m alert"),
        ("<div role=tabpanel hidden>yarn</div><p role=region style='display:none'>answer", "yarn|answer"),
        ("<b>Curie</b><sup>1,2</sup> <sup>a</sup>Paris", "Curie 1,2 a Paris"),
        ("1<sup>st</sup> km<sup>2</sup> <sup>14</sup>C note<sup>[1]</sup>", "1st km2 14C note[1]"),
        ("<p>a<img alt='grey heron'>b<a href=big.jpg><img alt=nest></a><img src=c>", "a grey heron b nest"),
        ("a<img alt=no hidden><img alt=no aria-hidden=true><a href=#top><img alt=no></a>", "a"),
        ("a <a href=/p#x>#<img alt=no></a>", "a"),
        ("<svg><svg><desc>no</desc><text>a</text><text>b</text></svg></svg>", "a b"),
        ("<svg><text><tspan x=0>page</tspan><tspan x=0>ta<tspan>ble</tspan></tspan></text>", "page table"),
        ("<svg><foreignObject><b>start</b></foreignObject><foreignObject>stop</foreignObject>", "start stop"),
        ("<math><mi>x</mi><mtext>otherwise</mtext><mi>y</mi></math>", "x otherwise y"),
        ("<label>Name</label><input><label>Town</label>", "Name|Town"),
        ("", ""),
    ],
)
def test_the_text_is_what_a_reader_sees(markup, text):
    assert read(markup).text == text.replace("|", "\n")


@pytest.mark.parametrize(
    ("charset", "body", "text"),
    [
        ("iso-8859-1", b"\xef\xbb\xbf<p>cr\xc3\xa8me</p>", "crème"),
        ("utf8mb4", b"<meta charset=utf-8><p>na\xc3\xafve</p>", "naïve"),
        ("x-sjis", b"<p>\x94\x4c</p>", "猫"),
        ('"GB2312"', b"<p>\x95\xf8</p>", "書"),
        ("iso-8859-1", b"<meta charset=utf-8><p>c\x9cur</p>", "cœur"),
        ("utf-8", b"<p>one \xff bad byte \xc3\xa9", "one \ufffd bad byte é"),
        ("", "<p>crème</p>".encode("utf-16"), "crème"),
        ("", "<p>crème</p>".encode(), "crème"),
        ("", b"<!--" + b" " * 2000 + b"--><meta charset=koi8-r>\xcb\xcf\xd4", "кот"),
        ("", b'<?xml version="1.0" encoding="koi8-r"?><p>\xcb\xcf\xd4', "кот"),
        (
            "",
            "<p>Это страница без указания кодировки".encode("cp1251"),
            "Это страница без указания кодировки",
        ),
    ],
    ids=range(11),
)
def test_the_bom_outranks_the_header_which_outranks_the_page(charset, body, text):
    assert read(body, f"text/html; charset={charset}").text == text


def test_xhtml_elements_may_close_themselves():
    markup = '<html><head><title/><script src="/a.js"/></head><body><a href="/x"/>one&nbsp;two</body></html>'
    content = read(markup, "application/xhtml+xml")
    assert (content.text, content.links) == ("one two", (Link(SITE + "/x", ""),))


@pytest.mark.parametrize(
    "element",
    ['<audio src="a.ogg"/>', "<template/>", '<i hidden="hidden"/>', "<h2/>", "<nav />", "<br/>"],
)
def test_no_xhtml_element_that_closes_itself_takes_in_what_follows(element):
    content = read(f"<body>{element}otter<p>heron</p></body>", "application/xhtml+xml")
    assert (content.text, content.headings, content.landmarks) == ("otter\nheron", (), ())


def test_a_cdata_section_of_xhtml_is_text():
    markup = "<script><![CDATA[no]]></script><pre><![CDATA[if a<b && c: <p/> &amp;]]></pre>"
    markup += "<!-- <![CDATA[ --><p>end</p>"
    assert read(markup, "application/xhtml+xml").text == "if a<b && c: <p/> &amp;\nend"


def test_title_description_canonical_and_noindex():
    content = read(
        "<title> Kiln\n &amp; clay\x1b</title><title>second</title><meta property=og:description content=no>"
        "<meta name=Description content=' How  to fire '><meta name=robots content=noindex>"
        "<link rel=canonical href='kiln?utm_source=x'><link rel=canonical href=/second>"
    )
    assert (content.title, content.description) == ("Kiln & clay", "How to fire")
    assert (content.canonical, content.noindex, content.text) == (SITE + "/d/kiln", True, "")


def test_a_page_without_a_title_borrows_one():
    assert read("<meta property=og:title content=Shared><h1>Kilns</h1>").title == "Shared"
    assert read("<svg><title>icon</title></svg><h1>Kilns</h1>").title == "Kilns"


@pytest.mark.parametrize(
    "markup",
    [
        "<h2 id=here>Kilns</h2>",
        "<section id=here><span id=id1></span>\n<h2>Kilns<a class=headerlink href=#here>¶</a></h2></section>",
        "<div id=here><div><div><div><h2>Kilns</h2></div></div></div></div>",
        "<div id=outer><h2><a name=here></a>Kilns</h2></div>",
        "<h2><span id=here>Kilns</span> <a href='/d/page#here'>#</a></h2>",
        "<a name=here></a>\n<h2>Kilns</h2>",
        "<table><tr><td><h2 id=here>Kilns</h2></table>",
        "<h1 id=logo><img></h1><h1 id=blank>&nbsp;</h1><h1 id=no hidden>x</h1><h2 id=here>Kilns</h2>",
    ],
)
def test_a_heading_has_its_anchor_and_offset_but_no_permalink_sign(markup):
    content = read(f"<p>𝄞&nbsp; intro</p>{markup}<p>text</p>")
    assert content.text == "𝄞 intro\nKilns\ntext"
    assert content.headings == (Heading("Kilns", "here", 8, 2),)


def test_a_heading_does_not_take_the_id_of_a_section_it_does_not_open():
    assert read("<div id=all><p>intro</p><h2>Kilns</h2></div>").headings[0].anchor == ""


def test_landmarks_are_chrome_but_the_header_of_an_article_is_not():
    content = read(
        "<header>logo<nav>menu</nav></header><ul role=navigation><li>crumb</ul>"
        "<article><header><h1>title</h1></header>story<aside>note</aside></article><footer>legal</footer>"
    )
    assert [content.text[start:end] for start, end in content.landmarks] == ["logo\nmenu\ncrumb", "legal"]


def test_links_carry_their_text_or_what_stands_for_it():
    assert read(
        "<a href=a#1>the <b>k</b>iln</a><a href=a#2>the kiln</a><a href=b><img alt=Logo>&nbsp;</a>"
        "<a href=c rel=nofollow><div>card</div>blurb</a><area href=d alt=North><a href=#top>up</a>"
        "<p hidden><a href=e aria-label=Close></a></p><a href=mailto:a@b.test>mail</a>"
    ).links == (
        Link(SITE + "/d/a", "the kiln"),
        Link(SITE + "/d/b", "Logo"),
        Link(SITE + "/d/c", "card blurb", nofollow=True),
        Link(SITE + "/d/d", "North"),
        Link(SITE + "/d/e", "Close"),
    )


def test_links_shared_with_a_neighbour_still_depend_on_their_own_page():
    markup = "<a href=?p=2>next</a> <a href=near>near</a>"
    assert [link.nofollow for link in read("<meta name=robots content=nofollow>" + markup).links] == [
        True
    ] * 2
    assert read(markup, path="/d/other").links == (
        Link(SITE + "/d/other?p=2", "next"),
        Link(SITE + "/d/near", "near"),
    )


def test_links_do_not_depend_on_the_pages_read_before():
    rng = random.Random(7)
    parts = ["a", "b/", "../", "/", "//", "?q", "#f", " ", "http:", "http://h/", "."]
    pool = ["".join(rng.choices(parts, k=rng.randint(0, 3))) for _ in range(200)]
    for href in rng.choices(pool, k=3000):
        url = rng.choice(["http://h/", "https://h/", "http://g/"]) + rng.choice(["", "x?y", "d/x", "d/y"])
        target = None if href.startswith("#") else resolve(url, href)
        found = extract(f'<a href="{href}">to</a>'.encode(), "text/html", url).links
        assert found == ((Link(target, "to"),) if target else ()), (url, href)


@pytest.mark.parametrize(
    ("content_type", "encoding"),
    [
        ("text/plain", "utf-8"),
        ("text/plain; charset=iso-8859-1", "utf-8-sig"),
        ("text/plain; charset=utf-8", "utf-16"),
        ("text/plain; charset=UTF-16LE", "utf-16-le"),
        ("TEXT/X-RST; charset=Latin1", "cp1252"),
        ("text/plain; charset=utf8mb4", "utf-8"),
    ],
)
def test_plain_text_reads_the_same_however_it_was_saved(content_type, encoding):
    content = read("\r\n# Crème  brûlée\r\n\r\n\tuse <b>œufs\rnow\r\n".encode(encoding), content_type)
    assert (content.title, content.text) == ("Crème brûlée", "# Crème brûlée\nuse <b>œufs\nnow")


def test_an_empty_text_file_is_empty():
    assert read("", "text/plain").text == ""


def test_another_format_is_refused_by_name():
    with pytest.raises(ParseError, match="image/png"):
        read(b"\x89PNG", "image/png")


def test_binary_data_in_a_text_file_is_refused_with_the_cause():
    with pytest.raises(ParseError, match="control characters"):
        read("otter".encode("utf-16-le"), "text/plain")


@pytest.mark.parametrize(
    "text",
    [
        '---\nlayout: post\ntitle: "Kilns"\n---\n# Firing',
        "+++\r\ntitle = 'Kilns'\r\n+++\r\nFiring",
        "---\nsubtitle: Clay\n---\n\n# Kilns",
        "---\nKilns\n\nhas no closing rule",
    ],
)
def test_markdown_is_not_titled_by_the_first_line_of_its_front_matter(text):
    assert read(text, "text/markdown").title == "Kilns"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (".. SPDX-License-Identifier: MIT\n\n=======\n Kilns\n=======\n\nFiring\n------\n", "Kilns"),
        ("\r\n.. _kilns:\r\n..\r\n   A long\r\n   note\r\n\r\n*****\r\nKilns\r\n*****\r\n", "Kilns"),
        (":orphan:\n\nKilns\n~~~~~", "Kilns"),
        ("<!--\nA licence\n-->\n\n# Kilns #\n", "Kilns"),
        ("[![Build](b.svg)](ci)\n\nKilns\n=====\n", "Kilns"),
        ("import Tabs from '@theme/Tabs';\n\n# Kilns\n", "Kilns"),
        ("import duties\n\n# Kilns\n", "import duties"),
        (".. and no heading", ".. and no heading"),
        ("# Kilns in C#\n", "Kilns in C#"),
    ],
)
def test_a_marked_up_text_is_titled_by_its_heading_and_not_by_a_comment_above_it(text, title):
    assert read(text, "text/plain").title == title


@pytest.mark.parametrize(
    ("refresh", "is_stub"),
    [("0; URL=new", True), ("5; URL=new", False), ("0; URL=#top", False), ("0", False)],
)
def test_a_stub_that_forwards_at_once_is_not_to_be_indexed(refresh, is_stub):
    assert read(f'<meta http-equiv=refresh content="{refresh}">Redirecting').noindex is is_stub


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
def test_undeclared_utf8_survives_a_bad_byte_and_legacy_text_stays_legacy(content_type):
    assert read("Zürich ".encode() + b"\xff", content_type).text == "Zürich \ufffd"
    for text, codec in [
        ("Grüße aus Zürich, »Fuß« und Maß", "cp1252"),
        ("Это страница без указания кодировки", "cp1251"),
        ("これは文字コードの指定がないページです", "euc_jp"),
        ("这是一个没有声明编码的中文网页", "gbk"),
    ]:
        assert read(text.encode(codec), content_type).text == text
