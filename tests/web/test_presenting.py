import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import Document
from querier import Searcher
from seine.web.crawl_monitor import HISTORY_S
from seine.web.facets import facet_counts
from seine.web.pages.dashboard import Chart
from seine.web.pages.highlight import pieces_of
from seine.web.pages.search_page import page_numbers
from seine.web.pages.stored_blocks import PART_CHARS
from tests.support.in_memory import write_index
from tests.support.servers import Server

quick = settings(max_examples=100, derandomize=True, deadline=None)


@quick
@given(st.text("ab 🐟", max_size=20), st.lists(st.integers(0, 20), unique=True))
def test_pieces_keep_the_text_and_mark_every_match(text, edges):
    edges = sorted(edge for edge in edges if edge <= len(text))
    marks = list(zip(edges[::2], edges[1::2], strict=False))
    pieces = pieces_of(text, marks)
    assert "".join(piece for piece, _ in pieces) == text
    flags = [is_match for piece, is_match in pieces for _ in piece]
    for place, letter in enumerate(text):
        assert flags[place] == any(start <= place < end for start, end in marks) or letter == " "


def test_a_few_results_with_all_words_lead_to_those_with_some(library):
    assert "Show the" not in library.get("/", q="logbook port").text, "these fill the page"
    link = re.search(r'href="\.([^"]*)" data-swap>Show the 26 pages', library.get("/", q="port policy").text)
    wider = library.get(unescape(link[1])).text
    assert "26 results</b> with some of these words" in wider
    assert "match=any&amp;page=2" in wider


def test_the_counts_of_a_long_query_take_in_a_site_that_has_only_most_words(tmp_path):
    texts = {"a": "stop table bloat", "b": "prevent table bloat", "c": "a table"}
    write_index(tmp_path, [[Document(f"https://{host}.test/", "", text) for host, text in texts.items()]])
    searcher = Searcher([tmp_path])
    results = searcher.search("how to stop table bloat")._replace(took_ms=1.0)
    assert facet_counts(searcher, results, {})["site"] == {"a.test": 1, "b.test": 1}


def test_sites_are_counted_unless_the_search_was_slow(chunks):
    searcher = Searcher([chunks])
    fast, slow = (searcher.search("logbook OR trout")._replace(took_ms=took_ms) for took_ms in (1.0, 1000.0))
    assert list(facet_counts(searcher, fast, {})["site"].items()) == [("boats.test", 25), ("fish.test", 1)]
    assert facet_counts(searcher, slow, {})["site"] == {"boats.test": None, "fish.test": None}


def test_paging_always_offers_the_ends_and_the_neighbours():
    for last in range(1, 15):
        for current in range(1, last + 1):
            numbers = page_numbers(current, last)
            shown = [number for number in numbers if number]
            assert shown == sorted(set(shown)) and len(numbers) <= 7
            assert {1, last, current, max(current - 1, 1), min(current + 1, last)} <= set(shown)
    assert page_numbers(7, 20) == [1, None, 6, 7, 8, None, 20]


@quick
@given(st.lists(st.floats(0, 1e6), max_size=HISTORY_S))
def test_the_chart_stays_in_its_box(rates):
    points = [tuple(map(float, point.split(","))) for point in Chart.of(rates).line.split()]
    assert len(points) == len(rates)
    assert all(0 <= x <= 100 and 0 <= y <= 100 for x, y in points)


def test_a_page_past_the_last_shows_the_last(library):
    assert '<ol class="hits" start="21">' in library.get("/", q="logbook", page=99).text


def test_a_long_stored_copy_comes_in_parts_that_lose_nothing(serve, tmp_path):
    lines = [f"line{number} " + "word " * 200 + "end" for number in range(PART_CHARS // 400)]
    write_index(tmp_path, [[Document("book", "Book", "\n".join(lines))]])
    server, address, parts = serve("--chunks", tmp_path), "/stored?url=book", []
    while address:
        html = server.get(address).text
        parts.append(re.findall(r"<p>(line.*?)</p>", html))
        address = unescape("".join(re.findall(r'href="\.([^"]*)" rel="next"', html)))
    assert len(parts) == 3
    assert [line for part in parts for line in part] == lines


@pytest.fixture(scope="module")
def typist(tmp_path_factory):
    """A server on which `de` and `ve` are rare words with a far commoner completion."""
    folder = tmp_path_factory.mktemp("typist")
    common = [
        Document(f"https://big.test/design/{number}", "", f"kettle design version n{number}")
        for number in range(30)
    ]
    rare = [
        Document("https://big.test/de/", "", "kettle one"),
        Document("https://small.test/", "", "I've been to Rio de Janeiro. I version nothing."),
        Document("https://small.test/other", "", "I version all."),
    ]
    write_index(folder, [common + rare])
    server = Server("--chunks", folder).ready()
    yield server
    server.stop()


def summary_while_typing(server, query, **fields):
    html = server.get("/", q=query, typing=1, **fields).text
    return unescape(re.sub("</?b>", "", re.search(r"data-announce>(.*?)</(?:span|h2)>", html)[1]))


def test_a_word_gives_way_to_its_completion_only_if_it_finds_nothing_and_is_not_excluded(typist):
    assert summary_while_typing(typist, "des") == "30 results for design"
    assert (
        summary_while_typing(typist, "kettle -des") == summary_while_typing(typist, "kettle") == "31 results"
    )
    assert summary_while_typing(typist, "de") == "1 result"
    assert summary_while_typing(typist, "de", site="small.test") == "1 result"
    assert summary_while_typing(typist, "site:small.test de") == "1 result"


@pytest.mark.parametrize(
    "query", ["kettle site:big.test/de", "SITE:(small.test | big.test/de", 'site:"My de', "kettle lang:de"]
)
def test_an_address_is_not_completed_with_the_words_of_pages(typist, query):
    assert typist.get("/api/suggest", q=query).json["suggestions"] == []
    assert typist.get("/api/suggest", q="site:big.test de").json["suggestions"][0] == "site:big.test design"
    assert summary_while_typing(typist, "kettle site:big.test/de") == "31 results"


@pytest.mark.parametrize("fields", [{"q": "kettle desing"}, {"q": "kettle des", "typing": 1}])
def test_the_typed_form_is_one_click_away(typist, fields):
    html = typist.get("/", **fields).text
    assert "for <b>kettle design</b>" in html
    address = unescape(re.search(r'href="\.([^"]*)" data-swap>Search for [^<]* as typed', html)[1])
    assert "<b>31 results</b></span>" in typist.get(address).text


def test_the_ending_of_a_contraction_is_not_completed(typist):
    assert typist.get("/api/suggest", q="I’ve").json["suggestions"] == []
    assert typist.get("/api/suggest", q="l'des").json["suggestions"] == ["l'design"]
