"""The stored copy and the filters that lead to it, through HTTP and in real Chromium."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from indexer import Document, Heading
from indexer.document import parse_documents
from seine.web.pages.stored_blocks import PART_CHARS
from tests.support.in_memory import write_index
from tests.support.servers import Server

PHONE = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}
CODE = "if hot:\n\n    cool('<script>' + " + "very_" * 40 + "slowly)\n\tstop"
LISTING = "\n".join(f"    step({number}, é)" for number in range(PART_CHARS // 15))
PAGES = {
    "guide": "<title>Guide</title><style>p{color:red}</style><nav><ul><li>Home</ul></nav><main>"
    "<h1>Kilns</h1><p onclick=go()>A glaze.<img src=http://far.test/x.png><h3>Firing</h3>"
    + "".join(f"<p>Filler {number} és más." for number in range(90))
    + f"<pre>{CODE.replace('<', '&lt;')}</pre><ul><li>one<li>two</ul><dl><dt id=match>fire()<dd>Fires.</dl>"
    f"<table><tr><td><td>cone{'<td>temperature' * 9}"
    f"<tr><td>celadon glaze{'<td>' * 10}<tr><td>a<td>thin<td>wet glaze{'<td>' * 8}</table></main>",
    "long": f"<h2>Steps</h2><pre>begin\n{LISTING}\n    quench()</pre>",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pages = [
        page
        for name, markup in PAGES.items()
        for page in parse_documents(markup.encode(), "text/html; charset=utf-8", f"http://k.test/{name}", 1.0)
    ]
    breaks = tuple(Heading("", f"page={number}", offset) for number, offset in enumerate([0, 6, 6], 1))
    pages.append(Document("http://k.test/paper", "Paper", "first\nthird", headings=breaks, kind="pdf"))
    for day in range(1, 31):
        facts = {"kind": "pdf" if day > 5 else "html", "language": "en" if day % 10 == 0 else "de-AT"}
        text = f"report n{day}"
        pages.append(Document(f"http://k.test/{day}", text, text, published=date(2026, 1, day), **facts))
    write_index(folder := tmp_path_factory.mktemp("stored"), [pages])
    server = Server("--chunks", folder).ready()
    yield server
    server.stop()


@pytest.mark.parametrize("options", [{}, PHONE | {"color_scheme": "dark"}], ids=["desk", "phone"])
def test_a_copy_shows_its_structure_and_opens_at_the_snippets_match(server, visit, options):
    page = visit(server.origin + "/?q=celadon+glaze", **options)
    page.get_by_role("link", name="Stored copy").click()
    expect(page.locator("td #match")).to_have_text("celadon glaze")
    assert page.locator("mark").all_inner_texts() == ["glaze", "celadon glaze", "glaze"]
    expect(page.locator("#match")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="Results")).to_be_in_viewport()
    assert page.locator("article pre").text_content() == CODE
    assert page.locator("tr").first.locator("th").all_inner_texts() == ["", "cone", *["temperature"] * 9]
    assert page.locator("article > ul li").all_inner_texts() == ["one", "two"]
    assert [page.locator(tag).inner_text() for tag in ("h1", "h3", "dfn")] == ["Kilns", "Firing", "fire()"]
    expect(page.get_by_text("Home")).to_be_hidden()
    assert page.locator("script, style, [style], [onclick], article :is(a, img)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_match_in_a_menu_unfolds_it(server, visit):
    expect(visit(server.origin + "/stored?url=http://k.test/guide&q=home").locator("#match")).to_be_visible()


def test_a_long_copy_opens_in_the_part_with_the_match_and_code_stays_code(server, visit):
    page = visit(server.origin + "/stored?url=http://k.test/long&q=quench&type=html")
    expect(page.locator("pre #match")).to_be_in_viewport()
    second = page.locator("pre").text_content()
    page.get_by_role("link", name="Previous part").last.click()
    expect(page.locator(".parts")).to_contain_text("Part 1 of 2")
    assert f"{page.locator('pre').text_content()}\n{second}" == f"begin\n{LISTING}\n    quench()"
    expect(page.get_by_role("link", name="Results")).to_have_attribute("href", "./?q=quench&type=html")
    assert "Part 2 of 2" in server.get("/stored", url="http://k.test/long", part=99).text


def test_the_pages_of_a_pdf_are_parted_by_breaks(server):
    html = server.get("/stored", url="http://k.test/paper").text
    assert re.findall(r">(Page \d|first|third)<", html) == ["Page 1", "first", "Page 2", "Page 3", "third"]


@pytest.mark.parametrize("scripts", [True, False])
def test_filters_add_up_and_a_copy_leads_back_to_the_same_results(server, visit, scripts):
    page = visit(server.origin + "/?q=report", java_script_enabled=scripts)
    page.get_by_label("Filter by type").get_by_role("link", name="pdf 25").click()
    page.get_by_label("Filter by language").get_by_role("link", name="de 22").click()
    expect(page.locator(".summary")).to_contain_text("22 results")
    page.get_by_text("Published", exact=True).click()
    page.get_by_label("From").fill("2026-01-11")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".summary")).to_contain_text("18 results")
    page.get_by_role("combobox").fill("report -n11")
    page.keyboard.press("Enter")
    expect(page.locator(".summary")).to_contain_text("17 results")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".hit")).to_have_count(7)
    titles = page.locator(".hit h2").all_inner_texts()
    page.get_by_role("link", name="Stored copy").first.click()
    page.get_by_role("link", name="Results").click()
    expect(page.locator(".hit h2")).to_have_text(titles)


def test_the_api_filters_counts_and_names_what_it_passes_over(server):
    found = server.get("/api/search", q="report", type="PDF", before="2026-01-21", counts=1).json
    assert (found["total"], "warnings" in found) == (15, False)
    assert {name: list(counts) for name, counts in found["counts"].items()} == {
        "site": [],
        "type": ["pdf", "html"],
        "lang": ["de", "en"],
    }
    warned = server.get("/api/search?q=report&language=de&type=html&type=pdf").json
    assert warned["total"] == 5
    assert [re.search("`(.*?)`", each)[1] for each in warned["warnings"]] == ["language", "type"]
    refused = server.get("/api/search", q="report", after="soon")
    assert (refused.status, refused.json["error"][:20]) == (400, "after must be a date")
    assert "Search without filters" in server.get("/", q="report", lang="?").text
