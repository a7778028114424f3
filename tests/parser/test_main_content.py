import os
from pathlib import Path

import pytest

from benchmarks.extraction import labelled_pages, main_text_of, shingle_f1, word_f1
from parser import ExtractOptions, extract, site_lines

PROSE = "<p>The kiln climbs slowly through the night, and the glaze begins to melt toward dawn.</p>"
MENU = "<ul>" + "".join(f"<li><a href=/{n}>Section {n}</a>" for n in range(20)) + "</ul>"


def read(markup, **options):
    return extract(
        markup.encode(), "text/html; charset=utf-8", "http://site.test/", ExtractOptions(**options)
    )


@pytest.fixture(params=[True, False], ids=["whole", "menus folded"])
def main_text(request):
    return lambda markup: read(markup, navigation=request.param).main_text


def test_an_article_keeps_its_title_and_loses_what_surrounds_it(main_text):
    teaser = "<div><h3><a href=/t>Another story</a></h3>"
    teaser += "<p>What else happened at the pottery this week, in brief.</div>"
    text = main_text(
        f"<title>Night firing - Potters</title><div>{MENU}</div><div class=cookieBanner>We use cookies</div>"
        f"<h1>Night firing</h1><div>{PROSE * 9}<div class=share-bar>Tweet</div></div><div>{teaser * 3}</div>"
        f"<div id=comments>{PROSE.replace('kiln', 'reader') * 20}</div><footer>Legal</footer>"
    )
    assert text == "\n".join(["Night firing"] + [PROSE[3:-4]] * 9)


def test_in_a_forum_the_comments_are_the_content(main_text):
    posts = f"<div class=comment>{PROSE}</div>" * 9
    assert main_text(f"<nav>{MENU}</nav><main><h1>Why?</h1>{posts}</main>").count("glaze") == 9


def test_in_a_listing_the_links_are_the_content(main_text):
    items = "".join(
        f"<li><a href=/{n}><h3>Stoneware mug number {n}, in tenmoku</h3></a>$12" for n in range(30)
    )
    text = main_text(f"<div>{MENU}</div><div><h1>Mugs</h1><ul>{items}</ul></div><div>{PROSE}</div>")
    assert text.count("tenmoku") == text.count("$12") == 30 and "Section" not in text


def test_a_manual_keeps_every_heading_listing_table_and_link_whatever_its_topic(main_text):
    text = main_text(
        f"<nav>{MENU}</nav><main><div class=breadcrumbs>Docs</div><h1 id=t>HTTP</h1><div>{PROSE * 9}</div>"
        "<section id=cookies><h2>Cookies</h2><pre>jar = 1</pre></section>"
        "<div class=sect1 id=comments><h2>Comments</h2><table><tr><td>a<td>b<tr><td>c<td>d</table></div>"
        f"<div class=sidebar>{PROSE.replace('kiln', 'note')}</div>"
        "<h2 id=see>See also</h2><ul><li><a href=/ftp>FTP</a></ul></main>"
    )
    assert text.startswith("HTTP\n") and "The note climbs" in text and text.endswith("See also\nFTP")
    assert "Cookies\njar = 1\nComments\na\tb\nc\td" in text


@pytest.mark.parametrize(
    "wrapper",
    ["<div class='layout with-sidebar'>", "<header>", "<form id=f class=form>", "<div id=nav-wrap>"],
)
def test_a_name_on_a_wrapper_of_the_content_misleads_no_one(main_text, wrapper):
    assert main_text(f"<nav>{MENU}</nav>{wrapper}<h2>Kilns</h2>{PROSE * 4}").count("glaze") == 4


@pytest.mark.parametrize(
    "markup", ["<nav><a href=/>Home</a></nav>", "<footer>Home</footer>", "<img alt=Home>"]
)
def test_a_page_that_has_text_has_main_text(main_text, markup):
    assert main_text(markup) == "Home"


def test_what_a_site_repeats_goes_around_a_pages_text_and_stays_inside_it():
    motto, notice = "Fine pots since the year nineteen hundred, made by hand in the hills.", "Contains lead"

    def page(number, box):
        own = f"<h2>Glaze {number}</h2><p>{notice}</p>"
        own += f"<p>Recipe {number} melts at cone six, and runs if it is thick."
        return f"<p>{motto}</p><{box}>{own}<p>Keep dry</p></{box}><p>{motto} Visit us.</p>"

    for box, last in (("div", "thick."), ("main", "Keep dry")):
        lines = site_lines(read(page(number, box)).text for number in range(6))
        text = read(page(0, box), site_lines=lines).main_text
        assert text.startswith(f"Glaze 0\n{notice}\n") and text.endswith(last)
    assert motto in read(page(0, "div")).main_text


@pytest.mark.parametrize(
    "template",
    [
        "<title>{0} - Potters' manual</title><div><h1><a href=/>Potters' manual</a></h1></div><div>{1}</div>",
        "<title>{0}</title><main><aside><h1><a href=/>Potters' manual</a></h1></aside><div>{1}</div></main>",
    ],
    ids=["in the title too", "in a sidebar"],
)
def test_a_heading_that_a_site_repeats_is_not_a_pages_title(template):
    def page(number):
        prose = PROSE.replace("kiln", f"kiln {number}")
        return template.format(f"No. {number}", f"<h1>Glaze {number}</h1>{prose}")

    lines = site_lines(read(page(number)).text for number in range(4))
    assert read(page(0), site_lines=lines).main_text.startswith("Glaze 0\nThe kiln 0")


@pytest.mark.skipif("SEINE_TEST_DATA" not in os.environ, reason="needs the labelled pages")
@pytest.mark.parametrize(
    ("name", "metric", "least"), [("wcxb", word_f1, 0.87), ("articles", shingle_f1, 0.95)]
)
def test_real_pages_score_as_they_did_when_the_rules_were_chosen(name, metric, least):
    pages = labelled_pages(Path(os.environ["SEINE_TEST_DATA"], "extraction", name), tuning=True)
    assert metric(list(map(main_text_of, pages)), pages) >= least
