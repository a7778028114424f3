"""Markup in the styles of common site generators, forums and shops."""

from datetime import date

import pytest

from parser import ExtractOptions, extract

URL = "http://site.test/page"
PROSE = "<p>Load the kiln evenly, so that the heat reaches every shelf, and let it cool overnight.</p>"
NUMBER = '<span style="white-space:pre;user-select:none">1\n</span>'


def read(markup, url=URL, content_type="text/html; charset=utf-8"):
    return extract(markup.encode(), content_type, url, ExtractOptions(markdown=True))


def in_article(markup):
    return read(f"<main><h1>Kilns</h1>{PROSE * 6}{markup}{PROSE * 6}</main>")


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h2><button aria-controls=a>Is it free?</button></h2>", "## Is it free?"),
        ("<h2>Use<button>Copy link</button></h2>", "## Use"),
        (
            "<pre><pre>a</pre></pre><pre class=lang-c>b<button>Copy</button></pre>",
            "```\na\n```\n\n```c\nb\n```",
        ),
        (
            "<table><tr><th>Plan<th>SSO<tr><td>Pro<td><svg aria-label=Yes><path/></svg></table>",
            "| Plan | SSO |\n| --- | --- |\n| Pro | Yes |",
        ),
        (
            "<script src=/mathjax.js></script><p>So \\(a_1\\), <code>\\(b\\)</code></p>",
            "So $a_1$, `\\(b\\)`",
        ),
        (
            "<noscript><img src=x>Use JavaScript</noscript><pre>a<img alt=b><button>Copy</button></pre>",
            "```\na\n```",
        ),
        ("<h2><a href=#own>Own</a> <a href=/b#c>other</a></h2>", "## Own [other](http://site.test/b#c)"),
        ("<h2>Past<span class=mw-editsection>[<a href=/e>edit</a>]</span></h2>", "## Past"),
        (
            "<table class=cookie-table><tr><th>Name<th>Use<tr><td>sid<td>Login</table>",
            "| Name | Use |\n| --- | --- |\n| sid | Login |",
        ),
        ("<div id=footer-options><h2>Footer</h2><pre>a: 1</pre></div>", "## Footer\n\n```\na: 1\n```"),
        (f"<table><tr><td><pre><code>{NUMBER}</code></pre><td><pre>a := 1</pre></table>", "```\na := 1\n```"),
        ("<pre lang=toml>a = 1</pre><pre lang=en-GB>b</pre>", "```toml\na = 1\n```\n\n```\nb\n```"),
        ("<p>2<sup>32</sup>, 10<sup>-n</sup>, 1<sup>st</sup>, km<sup>2</sup></p>", "2^32, 10^-n, 1st, km2"),
        ("<p>Now<s>€15</s><span>€12</span></p>", "Now ~~€15~~ €12"),
        ("<p><code>a</code><tt>b</tt> <code>c</code><em><code>d</code></em></p>", "`ab` `cd`"),
        ("<div><label>Python</label><label>Shell</label></div>", "Python Shell"),
        (
            "<p><img src=/dot.gif alt=A><noscript><img src=/a.jpg alt=A></noscript></p>",
            "![A](http://site.test/a.jpg)",
        ),
        (
            "<ul><li><input type=checkbox disabled checked> Done<li><input type=checkbox disabled> Not</ul>",
            "- ☑ Done\n- ☐ Not",
        ),
        ("<p>So <math-renderer>$a_1 * b$</math-renderer></p>", "So $a_1 * b$"),
        ("<div class=math>\\[5\\% % a note\n+ b\\]</div>", "$$5\\% + b$$"),
    ],
)
def test_content_comes_back_once_and_with_its_meaning(markup, markdown):
    assert f"overnight.\n\n{markdown}\n\nLoad" in in_article(markup).markdown


def test_a_table_of_links_in_a_named_box_is_still_furniture():
    row = "<tr><td><a href=/a>Previous page</a><td><a href=/b>Next page</a>"
    assert "Previous" not in in_article(f"<div class=pager><table>{row * 2}</table></div>").markdown


def test_an_index_of_short_links_is_more_than_its_title():
    links = "".join(f"<a href=/{name}>{name}</a><br>" for name in ["kiln_fire", "kiln_cool"] * 40)
    page = f"<nav><a href=/>Home</a></nav><div><h1>Symbols</h1></div><div><h2>Module</h2>{links}</div>"
    assert read(f"{page}<div>{links}</div>").main_text.startswith("Symbols\nModule\nkiln_fire")


def test_a_short_page_for_clients_without_scripts_is_no_notice():
    page = f"<noscript><div role=main>{PROSE}</div><footer>Best with JavaScript</footer></noscript>"
    assert read(f"<body>{page}").main_text.startswith("Load the kiln")


def test_a_permalink_after_a_heading_is_its_anchor():
    assert read("<div><h2>Use</h2><a id=user-content-use href=#use></a></div>").headings[0].anchor == "use"


@pytest.mark.parametrize(
    ("markup", "published"),
    [
        ('{"@type": "Product", "review": {"datePublished": "2020-01-02"}}', None),
        ('{"comment": [{"datePublished": "2020-01-02"}], "datePublished": "2021-03-04"}', date(2021, 3, 4)),
        ("{}</script><div itemprop=review><time itemprop=datePublished datetime=2020-01-02></time>", None),
    ],
)
def test_the_date_of_a_review_is_not_that_of_the_page(markup, published):
    assert read(f"<script type=application/ld+json>{markup}</script>").published == published


@pytest.mark.parametrize(
    ("source", "markdown"),
    [
        ("So $a_1 * \\{b_2\\} * c$.", "So $a_1 * \\{b_2\\} * c$."),
        ("$$\nx_1\n$$", "$$x_1$$"),
        ("From $5 to *$6*, in $HOME/$USER or `$a$`", "From $5 to *$6*, in $HOME/$USER or `$a$`"),
        ("- [x] Done\n- [ ] Not", "- ☑ Done\n- ☐ Not"),
    ],
)
def test_a_markdown_source_keeps_formulas_and_tasks(source, markdown):
    assert read(source, f"{URL}.md", "text/markdown").markdown == f"{markdown}\n"


def test_front_matter_may_spell_its_date():
    source = "---\ndate: March 5, 2024\n---\nText"
    assert read(source, f"{URL}.md", "text/markdown").published == date(2024, 3, 5)
