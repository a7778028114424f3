"""Searching an index that has vectors."""

import json

import numpy as np
import pytest

import seine
from querier import Searcher
from querier.semantic.fusion import FusionWeights, fuse
from seine.errors import Failure
from seine.folder import Folder
from tests.support.logs import write_pages
from tests.support.models import TOPICS, write_model

PAGES = {
    "http://a.test/garage": "<html lang=en><title>Garage</title><p>Each automobile gets new tyres here.",
    "http://b.test/fleet": "<html lang=de><title>Fleet</title><p>A vehicle with a spare motor and a hound.",
    "http://a.test/guide": "<title>Guide</title><h2 id=pets>Pets</h2><p>Café rules: a puppy barks."
    "<h2 id=food>Food</h2><p>The baker sells a <b>loaf</b>.<h2 id=end>End</h2><p>That is all.",
    "http://a.test/name": "<title>car dog</title><p>A loaf, an oven, a baker and the tide.",
    "http://a.test/about": "<title>About</title><p>car dog car dog engine puppy",
    "http://a.test/quiet": "<title>Quiet</title><meta name=robots content=nosnippet><p>Ask the physician.",
    "http://a.test/partly": "<title>Partly</title><div data-nosnippet>cash invoice</div><p>Open daily.",
    "http://a.test/hidden": "<title>Hidden</title><meta name=robots content=noindex><p>automobile",
}


@pytest.fixture(scope="module")
def searcher(tmp_path_factory, build, model):
    folder = Folder(tmp_path_factory.mktemp("hybrid"))
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    return seine.open_index(folder.root)


def names(searcher, query, **options):
    results = searcher.search(query, **options)
    assert [(hit.url, hit.score) for hit in results.hits] == searcher.top(query, **options)
    assert results.total == len(results.hits) == searcher.search(query, **options | {"limit": 0}).total
    return [hit.url.rpartition("/")[2] for hit in results.hits]


def records(path, texts):
    path.write_text(
        "".join(json.dumps({"_id": f"x/{n}", "text": text}) + "\n" for n, text in enumerate(texts))
    )
    return path


def test_a_page_that_shares_no_word_is_found_and_opens_at_its_section(searcher):
    assert names(searcher, "dough", rank="bm25") == []
    hit = searcher.search("dough").hits[0]
    assert (hit.link, hit.heading) == ("http://a.test/guide#food", "Food")
    assert hit.snippet == "The baker sells a loaf."
    doc = searcher.index.find(hit.url)
    text = searcher.index.text(doc)
    assert text[searcher.match_offset("dough", doc) :].startswith("The baker")
    assert text[searcher.match_offset("loaf", doc) :].startswith("loaf")


@pytest.mark.parametrize(
    ("query", "options", "found"),
    [
        ("engine", {}, {"about", "garage", "fleet"}),
        ("engine -tyres", {}, {"about", "fleet"}),
        ("engine NOT (tyres OR spare)", {}, {"about"}),
        ('engine "spare motor"', {}, {"fleet"}),
        ('engine "zebra"', {}, set()),
        ('which engine is it that we have called a "zebra" -spare', {}, {"about", "garage"}),
        ("engine title:garage", {}, {"garage"}),
        ("engine tyr*", {}, {"garage"}),
        ("engine site:b.test", {}, {"fleet"}),
        ("engine", {"site": "b.test"}, {"fleet"}),
        ("engine", {"lang": "de"}, {"fleet"}),
        ("engine", {"site": "b.test", "match": "any"}, {"fleet"}),
        ("engine type:pdf", {}, set()),
        ("engine after:2020", {}, set()),
        ('"engine"', {}, {"about"}),
        ("engine AND tyres", {}, set()),
        ("engine OR zebra", {}, {"about"}),
        ("engine", {"match": "all"}, {"about"}),
        ("engine", {"partial": True}, {"about"}),
        ("engine_size", {}, set()),
        ("xqzvw kjhgf", {}, set()),
        ("the", {"site": "b.test"}, set()),
    ],
)
def test_meaning_obeys_operators_and_filters(searcher, query, options, found):
    assert set(names(searcher, query, **options)) == found


def test_words_that_no_page_has_leave_the_ranking_to_meaning(searcher):
    assert names(searcher, "daily nurse clinic")[:2] == ["quiet", "partly"]


def test_a_word_that_the_model_knows_is_not_taken_for_a_slip(folder, build, model, tmp_path):
    build(folder, records(tmp_path / "a.jsonl", ["a broad loaf"]), model=model)
    searcher = seine.open_index(folder.root)
    assert searcher.search("bread", rank="bm25").suggestion == "broad"
    assert searcher.search("bread").suggestion is None
    assert searcher.search("brpad").suggestion == "broad"


def test_a_name_keeps_its_page_first_and_a_word_its_pages(searcher):
    assert names(searcher, "car dog")[0] == "name"
    assert names(searcher, "hound")[0] == "fleet"
    assert "guide" in names(searcher, "hound")


def test_snippets_keep_to_what_the_owner_allows(searcher):
    assert [(hit.title, hit.snippet) for hit in searcher.search("nurse").hits] == [("Quiet", "")]
    assert [(hit.title, hit.snippet) for hit in searcher.search("refund").hits] == [("Partly", "Open daily.")]


def test_plain_words_stay_plain(searcher):
    assert "garage" in names(searcher, "car vehicle motor ( after:never", syntax="words")


def test_a_page_gains_from_good_pages_that_are_like_it():
    likeness = np.array([[1, 0, 0.8], [0, 1, 0], [0.8, 0, 1]])
    fused = fuse(np.array([9.0, 5.0, 5.0]), np.full(3, 0.5), 0.0, likeness, FusionWeights())
    assert fused.meaning[2] > fused.meaning[1]


def test_an_explanation_adds_up(searcher):
    hits = searcher.search("car engine motor kennel", explain=True).hits
    assert all(sum(hit.explanation.values()) == pytest.approx(hit.score) for hit in hits)
    assert hits[0].explanation["meaning"] > 0


def test_paging_repeats_and_skips_nothing_and_a_filter_reaches_far_pages(folder, build, model, tmp_path):
    texts = [f"{'car ' * (1 + n % 7)}{'dog ' * (n % 5)}{'motor ' * (n % 3)} w{n} v{n}" for n in range(260)]
    texts += [f"automobile w{n}" for n in range(20)] + ["vehicle ocean ocean rare"]
    build(folder, records(tmp_path / "a.jsonl", texts), model=model)
    searcher, query = seine.open_index(folder.root), "car car car car"
    whole = searcher.search(query, limit=1000)
    paged = [
        hit for offset in range(0, 300, 30) for hit in searcher.search(query, offset=offset, limit=30).hits
    ]
    assert paged == whole.hits
    assert len({hit.url for hit in paged}) == len(paged) == whole.total > 260
    assert [hit.score for hit in paged] == sorted((hit.score for hit in paged), reverse=True)
    assert names(searcher, 'engine "rare"') == ["280"]


def test_copies_show_once_and_a_footer_finds_only_one_page(folder, build, model):
    prose = " ".join(f"word{n}" for n in range(60))
    pages = {f"http://a.test/{name}": f"<title>Boats</title><p>The sailor {prose}" for name in ("a", "copy")}
    footer = "<h2>Contact</h2><p>Send the invoice to us"
    pages |= {f"http://b.test/{n}": f"<title>T{n}</title><p>own{n} text{n}{footer}" for n in range(8)}
    write_pages(folder.pages, pages)
    build(folder, model=model)
    searcher = seine.open_index(folder.root)
    assert names(searcher, "ocean") == ["a"]
    assert len(names(searcher, "refund")) == 1


def test_the_current_version_and_the_owners_boosts_lead_by_meaning_too(folder, build, model):
    texts = {
        "1.0/a": "automobile",
        "latest/a": "vehicle motor tyres puppy",
        "b": "loaf",
        "c": "oven oven tide",
    }
    write_pages(
        folder.pages,
        {f"http://a.test/{path}": f"<title>Page</title><p>{text}" for path, text in texts.items()},
    )
    folder.settings_file.write_text('[boosts]\n"a.test/c" = 2\n')
    build(folder, model=model)
    searcher = seine.open_index(folder.root)
    first = searcher.search("car").hits[0]
    assert (first.url, [copy.url for copy in first.copies]) == (
        "http://a.test/latest/a",
        ["http://a.test/1.0/a"],
    )
    assert names(searcher, "bread") == ["c", "b"]


def test_a_model_whose_vectors_all_lie_close_finds_no_more(folder, build, tmp_path):
    model = write_model(
        tmp_path / "close", [*TOPICS, "ferry", "eggs", "password", "rates", "iron"], shared=0.3
    )
    build(
        folder, records(tmp_path / "a.jsonl", ["automobile" + " a" * 6, "puppy" + " a" * 6]), model=str(model)
    )
    assert names(seine.open_index(folder.root), "car of the" + " the" * 4) == ["0"]
    assert names(seine.open_index(folder.root), "ocean of the" + " the" * 4) == []


def test_folders_are_searched_together_with_or_without_vectors(tmp_path, build, model, caplog):
    other = str(write_model(tmp_path / "other", TOPICS[:2]))
    folders = [Folder(tmp_path / name) for name in "abcd"]
    texts = {"automobile": model, "vehicle": model, "car": None, "motor": other}
    for folder, (text, used) in zip(folders, texts.items(), strict=True):
        write_pages(folder.pages, {f"http://site.test/{text}": f"<p>{text}"})
        build(folder, model=used)
    searcher = seine.open_index([folder.root for folder in folders])
    assert names(searcher, "car") == ["car", "automobile", "vehicle"]
    assert f"{folders[3].chunks} are of another model" in caplog.text


def test_the_default_model(folder, build, tmp_path):
    texts = [
        "Forgot your passphrase? Choose another one from the sign-in screen.",
        "Orders are shipped within three working days.",
        "0x3f 0xa9 qz_k1 xk zzq wv jj kq asdx",
        "Собака спит во дворе, а кошка сидит на крыше.",
    ]
    try:
        build(folder, records(tmp_path / "a.jsonl", texts), semantic=True)
    except Failure as error:
        if "could not be fetched" not in str(error):
            raise
        pytest.skip(str(error))
    searcher = Searcher([folder.chunks])
    assert names(searcher, "reset password") == ["0"]
    assert names(searcher, "delivery time") == ["1"]
    assert "meaning" not in searcher.search("кошка сидит", explain=True).hits[0].explanation
    assert names(searcher, "jxkq qzzvw") == names(searcher, "medieval poetry") == names(searcher, "ᚠᚢᚦ") == []
