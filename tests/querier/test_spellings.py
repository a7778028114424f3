"""Words match as people write them, in each page's language, and the typed form comes first."""

import json
import random

import pytest

from indexer import Document
from indexer.sources import SourceLocation, open_sources
from querier import Searcher
from tests.support.in_memory import write_index
from tests.support.indexes import updating
from tests.support.searches import SITE, found, html, marked, names, searcher_of, texts

#: Each row has ways to write one thing.
SPELLINGS = [
    ("Wi-Fi", "wifi"),
    ("Wi\u2011Fi", "WiFi"),
    ("Node.js", "nodejs"),
    ("email", "e-mail"),
    ("COVID19", "covid-19"),
    ("iPhone15", "iphone-15"),
    ("H.264", "h264"),
    ("ASP.NET", "aspnet"),
    ("U.S.A.", "usa"),
    ("TCP/IP", "tcpip"),
    ("don\u2019t", "dont"),
    ("O'Reilly", "oreilly"),
    ("retry_delay", "retryDelay"),
    ("GPUs", "GPU"),
    ("PDFs", "pdf"),
    ("menus", "menu"),
]


def in_language(folder, language="english", **pages):
    """Each value is a page's language tag and its text."""
    documents = (Document(SITE + name, "", text, language=tag) for name, (tag, text) in pages.items())
    return searcher_of(folder, documents, language=language)


@pytest.mark.parametrize(("one", "other"), SPELLINGS + [pair[::-1] for pair in SPELLINGS])
def test_either_spelling_finds_the_other_and_its_own_first(tmp_path, one, other):
    searcher = texts(tmp_path / "both", a=f"notes: {other} here", z=f"notes: {one} here", m="notes")
    assert names(searcher, one) == names(searcher, f"notes {one}", match="all") == ["z", "a"]
    assert found(searcher, f"notes -{one}") == "m"
    alone = texts(tmp_path / "one", a=f"notes: {other} here", m="notes")
    for rank in ("default", "bm25"):
        results = alone.search(one, rank=rank)
        assert (results.total, results.suggestion) == (1, None)
        assert marked(results.hits[0])
    assert alone.marker(one)(f"the {other}")[0][0] == len("the ")


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("max_retry_delay_ms", "retry_delay"),
        ("max_retry_delay_ms", "retryDelay"),
        ("max_retry_delay_ms", "retry delay"),
        ("maxRetryDelayMs", "retry_delay_ms"),
        ("shared_ptr", "sharedptr"),
        ("Wi-Fi-enabled", "wifi"),
        ("iPhone 15", "iphone15"),
        ("COVID19", "covid 19"),
        ("database", "data base"),
        ("login", "log in"),
        ("health care", "healthcare"),
    ],
)
def test_parts_are_found_joined_apart_and_in_longer_words(tmp_path, written, query):
    results = texts(tmp_path, a=f"see {written} now", b="see nothing").search(query)
    assert ([hit.url for hit in results.hits], results.relaxed) == ([SITE + "a"], False)
    assert marked(results.hits[0])


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("the rapist", "therapist"),
        ("therapist", "the rapist"),
        ("not able, no table", "notable"),
        ("notable", "no table"),
        ("carpet", "pet"),
        ("a pet in a car", "carpet"),
        ("we'll", "well"),
        ("1.5", "15"),
        ("https", "http"),
        ("news", "new"),
        ("delay the retry", "retry_delay"),
        ("widget_idle", "get_id"),
        ("vitamin C", "C++"),
        ("Wi-Fi", '"wifi"'),
    ],
)
def test_what_only_looks_alike_is_not_found(tmp_path, written, query):
    assert found(texts(tmp_path, a=written), query) == ""


def test_a_word_that_pages_have_is_not_taken_apart(tmp_path):
    assert found(texts(tmp_path, a="car pet", b="carpet"), "carpet") == "b"


def test_a_rare_spelling_does_not_outrank_the_typed_one(tmp_path):
    pages = {f"p{number}": f"email number{number}" for number in range(20)}
    assert names(texts(tmp_path, a="e-mail too", **pages), "email")[-1] == "a"


def test_a_stop_word_in_capitals_is_an_acronym(tmp_path):
    searcher = texts(tmp_path, a="support it, support them", b="support", z="ask IT support for a new laptop")
    assert names(searcher, "IT support")[0] == "z"
    assert found(searcher, "it support") == found(searcher, "IT SUPPORT") == "a b z"
    assert marked(searcher.search("IT support").hits[0]) == ["IT", "support"]


def test_each_page_is_stemmed_in_its_own_language(tmp_path):
    searcher = in_language(
        tmp_path,
        de=("de-CH", "Von alten Büchern und der Hausratversicherung"),
        en=("en", "running with us"),
        fr=("fr", "les chevaux de l'élève"),
        none=("", "he runs"),
    )
    for query in ["Buch", "bücher", "Versicherung", "hausrat", '"alte Bücher"', "büch*", "Buch -cheval"]:
        assert found(searcher, query) == "de", query
        assert marked(searcher.search(query).hits[0]), query
    assert found(searcher, "cheval") == found(searcher, "eleve") == found(searcher, "élèves") == "fr"
    assert found(searcher, "run | cheval") == "en fr none"
    assert found(searcher, "user") == ""  # whose German stem is "us"
    assert searcher.marker("Buch Versicherung")("Büchern, Hausratversicherung") == ((0, 7), (9, 28))
    assert (searcher.complete("chev"), searcher.correct("chevaix")) == (["chevaux"], "chevaux")


def test_without_a_language_nothing_is_stemmed(tmp_path):
    searcher = in_language(tmp_path, "none", de=("de", "Büchern"), en=("en", "running"))
    assert (found(searcher, "Buch | run"), found(searcher, "büchern | running")) == ("", "de en")


@pytest.mark.parametrize(
    ("tag", "compound", "part", "unrelated"),
    [
        ("de", "Hausratversicherungen", "Versicherung", "Sicherheit"),
        ("de", "Datensicherung", "Sicherung", "Versicherung"),
        ("de", "Kochbuch", "Buch", "Buchungen"),
        ("nl", "ziektekostenverzekering", "verzekering", "zeker"),
        ("sv", "bilförsäkringen", "försäkring", "säker"),
        ("sv", "bilförsäkring", "bil", "stabil"),
    ],
)
@pytest.mark.parametrize("is_default", [False, True])
def test_a_part_finds_its_compounds_after_itself(tmp_path, tag, compound, part, unrelated, is_default):
    pages = {
        "a": (tag, compound),
        "z": (tag, part),
        "u": (tag, unrelated),
        "en": ("en", f"note{part.lower()}"),
    }
    assert names(in_language(tmp_path, tag if is_default else "english", **pages), part) == ["z", "a"]


def test_a_menu_that_pages_of_two_languages_share_is_boilerplate_in_both(tmp_path):
    page = "<html lang={}><nav>Büchern Wi-Fi shop</nav><p>text{} of its own</p>"
    searcher = html(tmp_path, {f"p{n}": page.format(["en", "de"][n % 2], n) for n in range(12)})
    assert [searcher.search(query).total for query in ("büchern", "wifi", "shop")] == [1, 1, 1]


def mixed_pages(count):
    rng = random.Random(0)
    words = ["Buch", "Büchern", "Kochbuch", "runs", "Wi-Fi", "wifi", "chevaux", "max_retry_delay", "IT"]
    return [
        Document(f"{SITE}{n}", "", " ".join([*rng.choices(words, k=6), f"n{n}"]), language=rng.choice(tags))
        for tags in [["", "en", "de", "fr"]]
        for n in range(count)
    ]


def results_of(folder):
    searcher, queries = Searcher([folder]), ["buch", "wifi run", '"cheval buch"', "retry_delay -buch", "bü*"]
    return [searcher.search(query, limit=2000).hits for query in queries]


def test_results_do_not_depend_on_how_languages_fell_into_chunks(tmp_path):
    pages = mixed_pages(1500)
    stale = [page._replace(language="sv", text="wi-fi kokbuch") for page in pages[:20]]
    write_index(tmp_path / "mixed", [pages])
    by_language = [[page for page in pages if page.language == tag] for tag in ("fr", "", "de", "en")]
    write_index(tmp_path / "apart", [stale, *by_language])
    assert all(results_of(tmp_path / "mixed"))
    assert results_of(tmp_path / "mixed") == results_of(tmp_path / "apart")


def test_a_merge_keeps_each_page_with_its_item(tmp_path):
    pages, file = mixed_pages(60), tmp_path / "pages.jsonl"
    for kept in (pages, pages[:30], pages[:25]):
        lines = ({"url": page.url, "text": page.text, "language": page.language} for page in kept)
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
        with updating(tmp_path / "chunks", *open_sources([], [SourceLocation(file)])) as update:
            update()
    write_index(tmp_path / "fresh", [pages[:25]])
    assert results_of(tmp_path / "chunks") == results_of(tmp_path / "fresh")


def test_a_correction_fits_the_other_words(tmp_path):
    lines = ["kernel modules for an index scan"] * 40 + ["language models", "form validation"] + ["indx"] * 3
    searcher = texts(tmp_path, fox="fox", **{f"p{n}": f"{line} n{n}" for n, line in enumerate(lines)})
    for query, meant in {
        "language modles": "language models",
        "kernel modles": "kernel modules",
        "fomr validation": "form validation",
        "indx scan": "index scan",
        "indx": None,
        "fox": None,
        "language -modles": None,
    }.items():
        results = searcher.search(query)
        assert (results.query, results.suggestion) == (query, meant)


def test_numbers_are_joined_only_as_thousands(tmp_path):
    searcher = texts(tmp_path, version="release 2.0", twenty="release 20", thousand="release 1000")
    assert (found(searcher, "2.0"), found(searcher, "release 1,000")) == ("version", "thousand")
    assert "twenty" not in names(searcher, "2 0", match="all")


def test_a_rare_word_that_fits_its_neighbours_is_not_corrected(tmp_path):
    shops = {f"p{n}": f"shop n{n}" for n in range(20)}
    searcher = texts(tmp_path, a="stop the table bloat", **shops)
    assert (searcher.correct("stop table bloat"), searcher.correct("stop")) == (None, "shop")


def test_a_part_is_found_anywhere_in_a_large_vocabulary(tmp_path):
    rng = random.Random(0)
    parts = ["retry", "delay", "relay", "max", "ms", "r", "y"]
    words = {"_".join(rng.choices(parts, k=rng.randint(2, 5))) for _ in range(400)}
    searcher = texts(tmp_path, **{word: word for word in words})
    for wanted in ("retry_delay", "max_ms", "y_relay"):
        holding = {word for word in words if f"_{wanted}_" in f"_{word}_"}
        assert set(names(searcher, wanted, limit=500)) == holding


@pytest.mark.parametrize("language", ["english", "turkish"])
def test_a_capital_i_in_a_query_is_also_the_dotless_one_of_turkish(tmp_path, language):
    searcher = in_language(tmp_path, language, a=("tr", "bu \u0131\u015f\u0131k"), z=("tr", "bu kitap"))
    assert names(searcher, "I\u015f\u0131k") == names(searcher, "I\u015eIK") == ["a"]
