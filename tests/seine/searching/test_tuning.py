"""Synonyms, boosts and parts to leave out, from seine.toml."""

import re

import pytest

import seine as api
from parser import extract
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import load_settings
from tests.support import searches
from tests.support.commands import seine
from tests.support.logs import write_pages
from tests.support.searches import found, marked, names


@pytest.fixture
def tuned(tmp_path):
    def open_with(settings, **pages):
        if pages:
            searches.texts(tmp_path / "chunks", **pages)
        (tmp_path / "seine.toml").write_text(settings)
        return api.open_index(tmp_path)

    return open_with


def test_synonyms_go_both_ways_or_one_and_leave_quotes_alone(tuned):
    searcher = tuned(
        'synonyms = ["sofa, couch", "pet => cat, guinea pig", ["NYC", "New York"]]',
        sofa="a red sofa",
        couch="red couches",
        pet="a pet",
        cat="a cat",
        cavy="a guinea pig",
        farm="a pig in Guinea",
        nyc="NYC pizza",
        york="pizza in New York",
    )
    expected = {
        "sofas": "couch sofa",
        "red couch": "couch sofa",
        '"red sofa"': "sofa",
        '"couch"': "couch",
        "sof*": "sofa",
        "red -sofa": "",
        "pet": "cat cavy pet",
        "cat": "cat",
        "new york pizza": "nyc york",
        "nyc": "nyc york",
        "york": "york",
    }
    assert {query: found(searcher, query) for query in expected} == expected
    assert marked(searcher.search("sofa").hits[1]) == ["couches"]


def test_a_synonym_is_typed_and_found_in_any_spelling(tuned):
    searcher = tuned('synonyms = ["wlan, wifi"]', tied="Wi-Fi setup", wlan="wlan setup", other="setup")
    assert found(searcher, "wlan setup") == found(searcher, "Wi-Fi setup") == "tied wlan"
    assert (found(searcher, "setup -wlan"), found(searcher, '"wlan"')) == ("other", "wlan")


def test_the_typed_word_ranks_before_a_rare_synonym_in_a_title(tuned):
    pages = {f"p{n}": f"sofa {'filler ' * 50} n{n}" for n in range(8)}
    searcher = tuned('synonyms = ["sofa, couch"]', couch=("Couch", "couch couch"), **pages)
    assert (names(searcher, "sofa")[-1], names(searcher, "couch")[0]) == ("couch", "couch")


def test_boosts_reach_past_the_rescorers_window_and_the_longest_path_counts(tuned):
    pages = {f"blog/{n}": f"kiln kiln n{n}" for n in range(80)}
    pages |= {"docs/a": "kiln and some more words", "docs/old/a": "kiln kiln kiln"}
    plain = tuned("", **pages)
    assert (names(plain, "kiln")[0], names(plain, "kiln")[-1]) == ("docs/old/a", "docs/a")
    searcher = tuned('[boosts]\n"site.test/docs/old/" = 0.1\n"/docs/" = 5\n"other.test" = 9')
    assert plain.changed()
    assert not searcher.changed()
    assert plain.version != searcher.version
    assert (names(searcher, "kiln", limit=1), names(searcher, "kiln")[-1]) == (["docs/a"], "docs/old/a")
    [hit] = searcher.search("kiln", limit=1, explain=True).hits
    assert hit.explanation["boost"] == pytest.approx(0.8 * hit.score)
    assert searcher.top("kiln", rank="bm25") == plain.top("kiln", rank="bm25")


def test_an_edit_to_another_setting_does_not_reopen_the_index(tuned, tmp_path):
    searcher = tuned('synonyms = ["sofa, couch"]', sofa="sofa")
    (tmp_path / "seine.toml").write_text('synonyms = ["sofa, couch"]\ndelay = 2')
    assert not searcher.changed()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ('synonyms = ["sofa"]', "should be like"),
        ('synonyms = ["a -> b, c"]', "should be like"),
        ('synonyms = ["a =>"]', "should be like"),
        ('synonyms = {sofa = "couch"}', "list of strings"),
        ('boosts = {"/a" = 0}', "greater than"),
        ('boosts = {"/a" = "high"}', "number"),
        ('boosts = {"/*/a" = 2}', "start of an address"),
        ('exclude_selectors = ["div["]', "not a CSS selector"),
        ('exclude_selectors = [":is(div"]', "not a CSS selector"),
        ('exclude_selectors = [""]', "not a CSS selector"),
    ],
)
def test_a_bad_value_is_refused_by_name(tmp_path, setting, advice):
    (tmp_path / "seine.toml").write_text(setting)
    with pytest.raises(BadInput, match=f"^{setting.split()[0]} in .*seine.toml.*{advice}"):
        load_settings(Folder(tmp_path))


PAGE = """<title>Guide</title><main><p>kept<span data-pagefind-ignore>alpha</span>apart</p>
<div data-pagefind-ignore="all"><a href="/target">beta</a></div><p data-search-exclude>gamma</p>
<h2 data-search-exclude>delta</h2><p>epsilon</p><h2>Later</h2><p>resumed</p><p class="ad">zeta</p></main>"""


def test_marked_parts_leave_the_index_but_not_exports_and_their_links_count(tmp_path):
    searcher = searches.html(tmp_path, {"guide": PAGE, "target": "there"})
    assert searcher.index.text(0) == "kept apart\nLater\nresumed\nzeta"
    assert searcher.index.anchors("beta").pages == 1
    exported = extract(PAGE.encode(), "text/html", "http://site.test/").text
    assert all(word in exported for word in ("alpha", "beta", "gamma", "delta", "epsilon"))


def test_parts_that_are_left_out_are_counted_and_explained(tmp_path):
    write_pages(tmp_path / "pages", {"http://site.test/guide": PAGE, "http://site.test/plain": "<p>whole"})
    (tmp_path / "seine.toml").write_text("exclude_selectors = ['.ad', '#none']")
    assert "left out, as their owner asks: 1." in seine("index", "--dir", tmp_path, "--workers", "1").stdout
    assert [page.has_exclusions for page in api.open_index(tmp_path).index.chunks[0].documents([0, 1])].count(
        True
    ) == 1
    said = seine("why", "http://site.test/guide", "--dir", tmp_path).stdout
    assert re.findall("left out: (.*)", said) == [
        "2 parts of it from search, by [data-pagefind-ignore]",
        "2 parts of it from search, by [data-search-exclude]",
        "1 part of it from search, by .ad",
    ]


def test_a_changed_selector_reads_the_pages_again(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "guide.html").write_text(PAGE)
    (home := tmp_path / "data").mkdir()

    def index(selectors):
        (home / "seine.toml").write_text(f"sources = ['../site']\nexclude_selectors = {selectors}")
        return api.build_index(home, workers=1).read, api.open_index(home).search("zeta").total

    assert [index(each) for each in ([], [".ad", "#x"], [".ad", "#x"], [])] == [
        (1, 1),
        (1, 0),
        (0, 0),
        (1, 1),
    ]


def test_the_terminal_uses_synonyms_and_lists_other_versions(tuned, tmp_path):
    tuned('synonyms = ["sofa, couch"]', **{"1.0/a": "a couch", "latest/a": "a couch"})
    printed = seine("search", "sofa", "--dir", tmp_path).stdout
    assert printed.endswith("http://site.test/latest/a\n    a couch\n    also 1.0: http://site.test/1.0/a\n")


@pytest.mark.parametrize(
    ("name", "most", "entries"),
    [
        ("synonyms", 20_000, lambda count: ["sofa, couch"] * count),
        ("boosts", 1000, lambda count: {f"/{number}/": 2 for number in range(count)}),
        ("exclude_selectors", 200, lambda count: ["nav"] * count),
    ],
)
def test_one_entry_too_many_is_refused_with_both_counts(tmp_path, name, most, entries):
    assert len(getattr(load_settings(Folder(tmp_path), **{name: entries(most)}), name)) == most
    with pytest.raises(BadInput, match=f": should have at most {most:,} entries, not {most + 1:,}$"):
        load_settings(Folder(tmp_path), **{name: entries(most + 1)})
