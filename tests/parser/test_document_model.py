import random
import re
from datetime import date

import pytest
from markdown_it import MarkdownIt

from parser import DEFINITION, BlockKind, ExtractOptions, extract, sections_of

URL = "http://site.test/d/page"
ALL = ExtractOptions(markdown=True, data=True)
COMMONMARK = MarkdownIt("commonmark").enable("table")


def read(markup):
    return extract(markup.encode(), "text/html; charset=utf-8", URL, ALL)


def blocks(content, kind):
    return [content.text[start:end] for found, start, end in content.blocks if found is kind]


def fences(markdown):
    return [(token.info, token.content) for token in COMMONMARK.parse(markdown) if token.type == "fence"]


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        ("<pre>if a:\n\n    b</pre>", ""),
        ("<pre><code class=language-py>if a:<br><br>    b</code></pre>", "py"),
        (
            "<div class='highlight-python3 x'><div><pre><span>if</span> a:\n\n    b\n</pre></div></div>",
            "python3",
        ),
        (
            "<pre data-lang=Rust><div>if a:</div><div></div><div>    b</div><button>Copy</button></pre>",
            "rust",
        ),
        ("<pre><span class=line>if a:</span><span class=line></span><span class=line>    b</span></pre>", ""),
        ("<pre><span class=linenos>1</span>if a:\n\n<span class=linenos>3</span>    b</pre>", ""),
        (
            "<table class=lang-c><tr><td class=linenos><pre>1\n2</pre><td><pre>if a:\n\n    b</pre></table>",
            "c",
        ),
        ("<ul><li><blockquote><code><pre>if a:\n\n    b</pre></code></blockquote></ul>", ""),
        ("<div class=highlight-default><xmp>if a:\n\n    b</xmp></div>", ""),
    ],
)
def test_code_keeps_its_lines_and_its_language(markup, language):
    content = read(markup)
    assert blocks(content, BlockKind.CODE) == [content.text] == ["if a:\n\n    b"]
    assert fences(content.markdown) == [(language, "if a:\n\n    b\n")]


def test_a_table_keeps_its_rows_its_columns_and_its_empty_cells():
    content = read(
        "<table><caption>Kilns</caption><thead><tr><th>Name<th colspan=2>Heat<tr><th><th>low<th>high"
        "<tbody><tr><td rowspan=2>Anagama<td><td><p>1300</p><p>or a|b</p><tr><td>900</table>"
    )
    assert blocks(content, BlockKind.TABLE) == ["Name\tHeat\t\n\tlow\thigh\nAnagama\t\t1300 or a|b\n\t900\t"]
    assert content.markdown == (
        "Kilns\n\n| Name | Heat |  |\n| --- | --- | --- |\n|  | low | high |\n"
        "| Anagama |  | 1300 or a\\|b |\n|  | 900 |  |\n"
    )


def test_a_table_that_lays_out_the_page_is_read_as_its_content():
    content = read("<table><tr><td>menu<td><h1>Kilns</h1><p>Fire<tr><td>a<td>b</table>")
    assert not blocks(content, BlockKind.TABLE)
    assert "# Kilns\n\nFire\n" in content.markdown


def test_spans_cannot_blow_a_table_up():
    row = "<tr><td colspan=199 rowspan=9999>a<td>b"
    assert len(read(f"<table><tr>{'<td>x' * 200}{row * 2000}</table>").markdown) < 50_000


@pytest.mark.parametrize(
    "formula",
    [
        "<span class=katex><span class=katex-mathml><math><semantics><mi>zeta</mi>"
        r"<annotation encoding=application/x-tex>\zeta_1</annotation></semantics></math></span>"
        "<span class=katex-html aria-hidden=true>zeta</span></span>",
        r"<span class=mwe-math-element><span hidden><math alttext='\zeta_1'><mi>zeta</mi></math>"
        "</span><img alt=zeta src=z.svg></span>",
        r"<span class=MathJax_Preview>zeta</span><script type=math/tex>\zeta_1</script>",
        r"<span class='math notranslate'>\(\zeta_1\)</span>",
        r"<img class=math src=z.png alt='\zeta_1'>",
    ],
)
def test_a_formula_comes_once(formula):
    content = read(f"<p>Let {formula} be.")
    assert content.text.count("zeta") == 1
    assert content.markdown == "Let $\\zeta_1$ be.\n"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            "<button aria-controls='x a1'>Why?</button><div id=a1 hidden>Clay</div><p id=b hidden>no",
            "Why?\nClay",
        ),
        ("<div><span>organic</span><span>local</span></div>", "organic local"),
        ("<p style='display: flex'><span>organic</span><span>local</span></p>", "organic local"),
        ("<p><span>king</span><span>fisher</span></p>", "kingfisher"),
        ("<div><span>K</span><span>ingfisher</span> <span>$</span><span>12</span></div>", "Kingfisher $12"),
        ("<div><code><span>max</span><span>Size</span></code></div>", "maxSize"),
    ],
)
def test_panels_open_and_boxes_side_by_side_are_separate_words(markup, text):
    assert read(markup).text == text


def test_markdown_has_nested_lists_and_absolute_links_and_nothing_that_runs():
    assert read(
        "<main><h2 id=k><a href=#k>Kilns</a></h2><ol><li>Load it, and see <a href=../fire title=t>how to "
        "fire</a> it well<ul><li><tt>cone_6</tt></ul></ol><p>Use <a href='javascript:go()'>this</a> "
        "&lt;script&gt; and no other<img src='data:,' data-src=/k.png alt=Kiln><a href=/nothing></a>\x1b"
    ).markdown == (
        "## Kilns\n\n1. Load it, and see [how to fire](http://site.test/fire) it well\n   - `cone_6`\n\n"
        "Use this \\<script> and no other![Kiln](http://site.test/k.png) \n"
    )


def test_a_card_keeps_its_heading():
    content = read("<a href=/raku><h3>Raku</h3><p>A quick firing.</p></a>")
    assert content.markdown == "### [Raku](http://site.test/raku)\n\nA quick firing.\n"


def test_sections_start_at_headings_and_at_named_definitions():
    content = read(
        "<nav><h2>Menu</h2></nav><main><h1 id=top>Queues</h1><p>About.<h2>Classes</h2>"
        "<dl><dt id=Q>class Queue<dd>A queue.<dl><dt id=Q.put>put(item)<dd><pre>q.put(1)</pre></dl>"
        "<dt>unnamed<dd>More.</dl><p><a id=f></a>lower(text)</p><ul><li>a<li>b</ul></main>"
    )
    assert [heading.level for heading in content.headings] == [
        2,
        1,
        2,
        DEFINITION,
        DEFINITION + 1,
        DEFINITION,
    ]
    sections = sections_of(content)
    assert [(section.path, section.anchor) for section in sections] == [
        (("Queues",), "top"),
        (("Queues", "Classes"), "top"),
        (("Queues", "Classes", "class Queue"), "Q"),
        (("Queues", "Classes", "class Queue", "put(item)"), "Q.put"),
        (("Queues", "Classes", "lower(text)"), "f"),
    ]
    assert sections[3].markdown == "put(item)\n\n```\nq.put(1)\n```\n\nunnamed\n\nMore."
    assert [block[:2] for block in sections[4].blocks][1:] == [(BlockKind.LIST, "a\nb")]


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        ("<html lang=de_CH><p>Kurz", "de-CH"),
        ("<meta http-equiv=Content-Language content='FR, en'><p>Court", "fr"),
        ("<p>Die Hausratversicherung zahlt bei Schäden an Büchern und an den Möbeln in der Wohnung.", "de"),
        ("<html lang=en><p>" + "Die Versicherung zahlt bei Schäden an Büchern und an den Möbeln. " * 4, "de"),
        ("<html lang=en><p>" + "componentRemoved, contains, deliverEvent, doLayout, enable, " * 5, "en"),
        ("<html lang=en-GB><p>Lorem ipsum", "en-GB"),
        ("<html lang='{{ lang }}'><p>Hm", ""),
    ],
)
def test_the_language_is_declared_or_plain_from_the_prose(markup, language):
    assert read(markup).language == language


@pytest.mark.parametrize(
    ("markup", "published"),
    [
        ("<meta property=article:published_time content=2024-03-05T10:00:00Z>", date(2024, 3, 5)),
        (
            '<script type=application/ld+json>{"dateModified": "2025-01-01", "datePublished": "2024-03-05"}'
            "</script>",
            date(2024, 3, 5),
        ),
        ("<time datetime=2024-03-05>Tuesday</time>", date(2024, 3, 5)),
        ("<meta name=date content=soon><p>Copyright 2024-03-05", None),
    ],
)
def test_the_publication_date_is_one_that_the_markup_states(markup, published):
    assert read(markup).published == published


@pytest.mark.parametrize(
    "script",
    [
        '{"name": "Mug,]\n", "sizes": [1, 2]}',
        '{"name": "Mug,]\\n", "sizes": [1, 2,],\n};',
        '/*<![CDATA[*/ [{"name": "Mug,]\\n", "sizes": [1, 2]}] /*]]>*/',
        '<!--\n{"name": "Mug,]\\n", "sizes": [1, 2]}\n-->',
    ],
)
def test_json_ld_is_read_as_templates_write_it(script):
    found = read(f"<script type=application/ld+json>{script}</script>").data["jsonld"]
    assert found == [{"name": "Mug,]\n", "sizes": [1, 2]}]


def test_the_label_and_line_numbers_beside_code_are_no_text():
    code = "<span class=lang>sh</span><pre>npm add mug</pre><div aria-hidden=true>1</div>"
    assert read(f"<div class=language-sh>{code}</div>").text == "npm add mug"


def test_structured_data_is_plain_json_and_a_broken_block_costs_only_itself():
    assert read(
        "<meta property=og:image content=/k.png>"
        '<script type=application/ld+json>[{"@type": "Product"}]</script>'
        "<script type=application/ld+json>{broken</script><div itemscope itemtype=https://schema.org/Offer>"
        "<span itemprop=price>12</span><p itemprop=seller itemscope><b itemprop=name>Potters</b></p></div>"
    ).data == {
        "jsonld": [{"@type": "Product"}],
        "microdata": [
            {
                "type": ["https://schema.org/Offer"],
                "properties": {"price": ["12"], "seller": [{"properties": {"name": ["Potters"]}}]},
            }
        ],
        "opengraph": {"image": "http://site.test/k.png"},
    }


TAGS = """div p h1 h2 h3 ul ol li pre table tr td th nav main article aside footer blockquote dl dt dd
    code br form
    figure img"""
ATTRIBUTES = [
    "",
    "",
    "",
    " class=sidebar",
    " id=x",
    " href=/x",
    " colspan=2",
    " rowspan=2",
    " data-nosnippet",
]


def random_page(rng):
    parts = []
    for number in range(rng.randint(1, 60)):
        tag = rng.choice(TAGS.split())
        prose = " and so on" * rng.choice([0, 0, 12])
        parts.append(rng.choice([f"<{tag}{rng.choice(ATTRIBUTES)}>"] * 2 + [f"</{tag}>", "\n ", "\xa0"]))
        parts.append(rng.choice(["", f" w{number}é{prose} "]))
    return "".join(parts)


@pytest.mark.parametrize("seed", range(3))
def test_every_view_of_a_random_page_has_the_same_words(seed):
    rng, words = random.Random(seed), re.compile(r"w\d+é").findall
    for _ in range(400):
        markup = random_page(rng)
        content = read(markup)
        sections = sections_of(content)
        assert sorted(words(content.text)) == sorted(words(markup)), markup
        assert bool(content.main_text) == bool(content.text), markup
        assert words(content.markdown) == words(content.main_text), markup
        assert words(" ".join(section.text for section in sections)) == words(content.main_text), markup
        assert words(" ".join(section.markdown for section in sections)) == words(content.main_text), markup
        assert "<t" not in content.markdown, markup
        edges = [edge for _, start, end in content.blocks for edge in (start, end)]
        assert edges == sorted(edges), markup


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h2 style='white-space:pre-wrap'>Two</h2><p style='white-space: pre'>Prose", "## Two\n\nProse"),
        ("<p>&nbsp;</p><p>12&nbsp;<b>€</b>&nbsp;</p>", "12 **€**"),
        (
            "<p><b>Why? </b>Because <em>it</em>'s <i><b>so</b></i> <b>K</b>iln",
            "**Why?** Because *it*'s **so** Kiln",
        ),
        ("<p>a<b> b </b>c<i> </i>d<em>e<br>f</em>", "a **b** c de\\\nf"),
        ("<p>a</p><my-card><p>b</p></my-card><pre>c\n\n\n\nd</pre>", "a\n\nb\n\n```\nc\n\n\n\nd\n```"),
        ("<p><br>one<br>two<br><br>three<br></p>", "one\\\ntwo\n\nthree"),
        ("<span><p>one</p></span><span> </span><ul><li><li>two</ul>", "one\n\n- two"),
        ("<ul><li><h2>Method</h2><p>Does it</ul>", "## Method\n\nDoes it"),
        ("<p>sqlite3_open_v2, a__b, _c_ and __init__", r"sqlite3_open_v2, a__b, \_c\_ and \_\_init\_\_"),
        (r"<p>site_name <code>a\_b</code> c\_d", r"site_name `a\_b` c\\\_d"),
        (r"<p>x_y <script type=math/tex>a\_b</script>", r"x_y $a\_b$"),
        ("<h2 id=use><a href='#/nets?id=use'>Use</a></h2><p>Cast", "## Use\n\nCast"),
        (
            "<div class=language-js><span class=lang>js</span><pre>a</pre><div aria-hidden=true>1<br>2</div>",
            "```js\na\n```",
        ),
    ],
)
def test_markdown_is_plain_where_the_markup_is_untidy(markup, markdown):
    assert read(markup).markdown == markdown + "\n"
