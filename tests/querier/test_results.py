"""Snippets, boilerplate, suggestions, and the searcher as a server uses it."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer import Document, IndexInputError
from querier import Searcher
from querier.planning import count_estimate
from tests.support.in_memory import write_index
from tests.support.naive_search import random_page, random_query, written
from tests.support.searches import SITE, found, html, marked, searcher_of, texts

PADDING = " ".join(f"pad{number}" for number in range(300))


def only_hit(searcher, query):
    (hit,) = searcher.search(query).hits
    return hit


def test_the_snippet_is_the_passage_with_most_of_the_query(tmp_path):
    searcher = texts(
        tmp_path, a=f"otter {PADDING} heron {PADDING} the Otters met a héron there {PADDING} otter"
    )
    hit = only_hit(searcher, "the otter heron")
    assert "the Otters met a héron there" in hit.snippet
    assert marked(hit) == ["Otters", "héron"]
    assert hit.snippet.startswith("…")
    assert hit.snippet.endswith("…")
    assert marked(only_hit(searcher, "otters* -zebra")) == ["otter"]


def test_a_phrase_is_marked_only_where_it_is_whole(tmp_path):
    hit = only_hit(texts(tmp_path, a="Bees of note: the keeper of the bees"), '"keeper of the bees"')
    assert marked(hit) == ["keeper", "of", "the", "bees"]
    assert hit.marks[0][0] == hit.snippet.index("keeper")


def test_every_word_of_a_prefix_is_marked(tmp_path):
    searcher = texts(tmp_path, a="The runner is running and runs a kettle", b=("Catalog, catalog", "A cat"))
    assert marked(only_hit(searcher, "run* kettle")) == ["runner", "running", "runs", "kettle"]
    assert marked(only_hit(searcher, "cat*")) == ["cat"]
    assert marked(only_hit(searcher, "kettle -title:run*")) == ["kettle"]


def test_marks_lie_on_the_matching_words_of_any_text(tmp_path):
    rng, words = random.Random(0), ["otter", "é", "猫", "😀", "x" * 300, "end.", "\n", "(pad)", "a", "ﬁn"]
    pages = {
        f"p{n}": " ".join([*rng.choices(words, k=rng.randrange(80)), "otter", str(n)]) for n in range(100)
    }
    hits = texts(tmp_path, **pages).search("otter", limit=100).hits
    assert len(hits) == 100
    for hit in hits:
        assert set(marked(hit)) <= {"otter"[:size] for size in range(1, 6)}
        assert marked(hit)[0] == "otter"
        assert len(hit.snippet) < 700
        assert "\n" not in hit.snippet


def test_a_result_links_to_the_heading_above_its_snippet(tmp_path):
    page = f'<h1>Guide</h1><p>{PADDING}</p><h2 id="care">Care</h2><p>Descale it.</p><h2 id="end">End</h2>'
    hit = only_hit(html(tmp_path, {"a": page}), "descale")
    assert (hit.url, hit.heading, hit.link) == (SITE + "a", "Care", SITE + "a#care")
    assert hit.snippet.startswith("Descale it.")


def test_without_a_match_in_the_body_the_snippet_is_the_description_or_the_opening(tmp_path):
    pages = [Document("a", "Kettle", "It boils.", "All about teapots"), Document("b", "Urn", "It is large.")]
    searcher = searcher_of(tmp_path, [*pages, Document("c", "Samovar", "")])
    assert only_hit(searcher, "kettle").snippet == "All about teapots"
    assert marked(only_hit(searcher, "teapot")) == ["teapots"]
    assert only_hit(searcher, "urn").snippet == "It is large."
    assert only_hit(searcher, "samovar").snippet == ""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    frame = (
        "<title>{}</title><nav>Home Basket kettle offers</nav><p>{}</p><footer>Acme privacy policy</footer>"
    )
    pages = {f"p/{number}": frame.format(f"Item{number}", f"thing{number} for sale") for number in range(20)}
    pages |= {"": frame.format("Front", "welcome"), "k": frame.format("Boiler", "A copper kettle")}
    return html(tmp_path_factory.mktemp("shop"), pages)


def test_boilerplate_matches_on_one_page_only(shop):
    for query in ["basket", "privacy policy", '"privacy policy"', "bask*", "basket | privacy"]:
        assert [hit.url for hit in shop.search(query).hits] == [SITE], query
    assert {hit.url for hit in shop.search("kettle").hits} == {SITE, SITE + "k"}


def test_boilerplate_neither_hides_nor_excludes_a_page(shop):
    assert found(shop, "acme thing7", match="all") == found(shop, "thing7 -privacy") == "p/7"


def test_boilerplate_is_found_elsewhere_when_the_page_that_keeps_it_is_ruled_out(shop):
    assert found(shop, '"privacy policy" thing7', match="all") == "p/7"
    assert shop.search("privacy -welcome").total > 1


def test_a_phrase_of_one_repeated_word_is_found_in_boilerplate_too(tmp_path):
    pages = {f"page{number}": f"<nav>Open news</nav><p>news thing{number}</p>" for number in range(5)}
    searcher = html(tmp_path, pages | {"": "<nav>Open news</nav><p>welcome</p>"})
    assert searcher.search('"news news"').total == 5


def test_a_prefix_is_found_in_boilerplate_as_a_word_is(shop):
    assert found(shop, "bask* -welcome") == found(shop, "basket -welcome") != ""
    assert found(shop, "bask*") == found(shop, "basket"), "the second reading leaves no trace on the first"


def test_a_word_of_the_menu_still_counts_in_a_title_and_in_an_address(tmp_path):
    frame = "<title>{}</title><nav>Home Docs Pricing</nav><p>{} for sale</p>"
    pages = {f"docs/{number}": frame.format("Item", f"thing{number}") for number in range(5)}
    pages |= {"": frame.format("Front", "all"), "cost": frame.format("Pricing", "plans")}
    searcher = html(tmp_path, pages)
    assert found(searcher, "title:pricing") == found(searcher, "title:pric*") == "cost"
    assert searcher.search("url:docs").total == 5
    assert found(searcher, "plans | thing3 site:site.test/docs") == "cost docs/3"
    assert found(searcher, "(plans | thing3) -url:docs") == "cost"


def test_boilerplate_stays_out_of_snippets(shop):
    assert only_hit(shop, "copper kettle").snippet.strip("…") == "A copper kettle"
    assert only_hit(shop, "item7").snippet.strip("…") == "thing7 for sale"


def test_a_breadcrumb_loses_to_a_passage_that_says_more(tmp_path):
    frame = "<p>{0}</p><nav>Previous Up Next</nav><p>The {0} is one" + " of many" * 10
    searcher = html(tmp_path, {f"p{number}": frame.format(f"thing{number}") for number in range(8)})
    assert only_hit(searcher, "thing7").snippet.startswith("…The thing7 is one")


@pytest.fixture(scope="module")
def garden(tmp_path_factory):
    folder = tmp_path_factory.mktemp("garden")
    pages = [Document(f"{SITE}{n}", "", f"running library kettle {n}") for n in range(12)]
    pages += [Document(SITE + "a", "", "runner settle kettel"), Document(SITE + "gone", "", "runnel walnut")]
    write_index(folder, [pages[:5], pages[5:]], deleted=[SITE + "gone"])
    return Searcher([folder])


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("runnign", "running"),
        ("libarry", "library"),
        ("lbirery", "library"),
        ("ibrary", "library"),
        ("fettle", "kettle"),
        ("kettel", "kettle"),
        ('Running & title:"librery" site:librery', 'Running & title:"library" site:librery'),
        ("library kettlle", "library kettle"),
        ("settle", None),
        ("walnuts", None),
        ("walnot", None),
        ("librery*", None),
        ("library", None),
    ],
)
def test_spelling_comes_from_the_words_of_live_pages_as_written(garden, query, suggestion):
    assert garden.search(query).suggestion == suggestion


def test_completion_gives_the_commonest_live_words_first(garden):
    assert garden.complete("kettle Runn") == ["kettle running", "kettle runner"]
    assert garden.complete("run", limit=1) == ["running"]
    assert garden.complete("run ") == garden.complete("") == []


def test_pages_are_counted_by_site(garden):
    assert garden.sites() == {"site.test": 13}


def test_a_limit_of_zero_only_counts(garden):
    results = garden.search("library", limit=0)
    assert (results.total, results.hits) == (12, [])
    assert garden.search("library", offset=50).hits == []


def test_a_phrase_of_common_words_gets_the_same_hits_and_an_estimated_total(tmp_path, monkeypatch):
    rng = random.Random(2)
    searcher = searcher_of(tmp_path, [random_page(rng, number) for number in range(8000)])
    counted = {query: searcher.search(query) for query in ['"cat cat"', '"cat cat" zebu', "cat"]}
    monkeypatch.setattr(count_estimate, "MAX_PAGES_CHECKED", 4096)
    results, exact = searcher.search('"cat cat"'), counted.pop('"cat cat"')
    assert (results.estimated, exact.estimated, results.hits) == (True, False, exact.hits)
    assert results.total == pytest.approx(exact.total, rel=0.1)
    assert searcher.search('"cat cat"', limit=0).total == exact.total
    assert searcher.search('"cat cat"', limit=8000).total == exact.total
    assert [searcher.search(query).total for query in counted] == [each.total for each in counted.values()]


def test_a_missing_index_is_refused_or_empty_until_it_changes(tmp_path):
    with pytest.raises(IndexInputError, match="no index in"):
        Searcher([tmp_path / "chunks"])
    empty = Searcher([tmp_path / "chunks"], missing_ok=True)
    empty.warm_up()
    assert [empty.search(query).total for query in ["cat", "-cat", "c*", "site:a"]] == [0] * 4
    assert (empty.sites(), empty.complete("c"), empty.changed()) == ({}, [], False)
    built = texts(tmp_path / "chunks", a="cat")
    assert empty.changed()
    assert built.version != empty.version
    with pytest.raises(IndexInputError, match=r"no index in \S*mistyped:"):
        Searcher([tmp_path / "chunks", tmp_path / "mistyped"])


def test_threads_get_the_results_that_one_thread_gets(tmp_path):
    rng = random.Random(1)
    searcher = searcher_of(tmp_path, [random_page(rng, number) for number in range(3000)])
    queries = [written(random_query(rng), rng) for _ in range(300)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda query: searcher.search(query).hits, queries))
    assert together == [searcher.search(query).hits for query in queries]


def test_any_text_is_marked_by_stems_parts_and_prefixes_but_not_by_what_is_excluded(tmp_path):
    mark = texts(tmp_path, a="pool").marker("title:pools AND the runni* -docs site:docs.test url:title")
    text = "The ThreadPool and docs title, pooled and running"
    assert [text[start:end] for start, end in mark(text)] == ["ThreadPool", "pooled", "running"]


def test_a_pasted_run_of_letters_gets_no_other_spelling(tmp_path):
    searcher = texts(tmp_path, a="ab" * 32 + " " + "cd" * 33)
    assert searcher.correct("ab" * 31 + "ax") == "ab" * 32
    assert searcher.correct("cd" * 32 + "cx") is None


def test_a_heading_in_a_menu_labels_no_result(tmp_path):
    menu = "<nav><h3 id=nav>Navigation</h3><a href=/>home</a></nav>"
    searcher = html(tmp_path, {"a": f"{menu}<p>otter</p><h2 id=b>Birds</h2>{menu}<p>heron</p>", "b": menu})
    assert [searcher.search(word).hits[0].heading for word in ("otter", "heron")] == ["", "Birds"]
