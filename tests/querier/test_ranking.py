"""Each signal of the default ranker, shown on pages that differ in little else."""

import math

import pytest

from indexer import Document, Heading, Link
from tests.support.searches import SITE, found, html, names, searcher_of, texts

FILLER = "one two three four five six seven eight nine ten eleven twelve"


def test_the_classic_formulas_on_a_worked_example(tmp_path):
    searcher = texts(tmp_path, a=("cat", "cat cat dog"), b="dog dog", c="fish", d="newt")

    def score(query, rank):
        return dict(searcher.top(query, rank=rank))[SITE + "a"]

    assert score("cat", "bm25") == pytest.approx(
        math.log(1 + 3.5 / 1.5) * 3 * 2.2 / (3 + 1.2 * (0.25 + 0.75 * 2))
    )
    assert score("cat dog", "tfidf") == pytest.approx(3 / 4 * math.log10(4 / 2) + 1 / 4 * math.log10(4 / 3))
    assert score("cat dog", "tf") == 1
    assert (score("cat & dog", "count"), score("cat | dog", "count")) == (1, 4)
    assert score("cat dog", "weighted") == 10 + 2 + 1


def test_tf_breaks_ties_by_matches_and_then_by_url(tmp_path):
    searcher = texts(tmp_path, c="cat dog", a="cat fish", b="cat cat newt vole")
    assert names(searcher, "cat", rank="tf") == ["b", "a", "c"]


def test_words_in_order_beat_words_close_together_which_beat_words_apart(tmp_path):
    searcher = texts(tmp_path, a=f"red {FILLER} fox", b=f"fox red {FILLER}", c=f"red fox {FILLER}")
    assert names(searcher, "red fox") == ["c", "b", "a"]


def test_a_whole_span_beats_its_pairs_and_a_pair_beats_nothing(tmp_path):
    searcher = texts(
        tmp_path,
        a=f"quick {FILLER} red {FILLER} fox {FILLER} red",
        b=f"quick red {FILLER} {FILLER} {FILLER} red fox",
        c=f"quick red fox {FILLER} {FILLER} {FILLER} red",
    )
    assert names(searcher, "quick red fox") == ["c", "b", "a"]


def test_stop_words_do_not_sway_the_ranking(tmp_path):
    searcher = texts(tmp_path, a="the the the the kettle", b="kettle kettle on the hob", c="kettle")
    for rank in ["default", "bm25", "tf"]:
        assert searcher.top("the kettle", rank=rank) == searcher.top("kettle", rank=rank)


def test_emphasis_decides_between_two_words(tmp_path):
    searcher = texts(tmp_path, a="cat cat cat dog", b="cat dog dog dog")
    for rank in ["default", "bm25", "weighted"]:
        assert names(searcher, "$cat dog", rank=rank) == ["a", "b"]
        assert names(searcher, "cat $dog", rank=rank) == ["b", "a"]


def test_a_page_whose_title_is_the_query_comes_first_among_any_number(tmp_path):
    rivals = {f"p{n}": ("Getting started, started", f"getting started {n} " * 5) for n in range(200)}
    searcher = texts(tmp_path, z=("Getting Started", f"{FILLER} " * 50), **rivals)
    assert names(searcher, "getting started", limit=1) == ["z"]
    assert len(set(names(searcher, "getting started", limit=300))) == 201


@pytest.mark.parametrize(
    "better",
    [
        Document(SITE + "z", "kettle care", "tea ten"),
        Document(SITE + "z", "tea care", "kettle ten", headings=(Heading("kettle", "", 0),)),
        Document(SITE + "z", "tea care", "kettle ten", description="about a kettle"),
        Document(SITE + "kettle", "tea care", "kettle ten"),
    ],
    ids=["title", "heading", "description", "url"],
)
def test_a_word_counts_for_more_in_a_small_field(tmp_path, better):
    searcher = searcher_of(tmp_path, [Document(SITE + "a", "tea care", "kettle six"), better])
    assert searcher.top("kettle")[0][0] == better.url


def test_a_title_that_names_the_query_beats_one_that_has_it_as_a_part(tmp_path):
    searcher = texts(tmp_path, a=("HashMap (Java)", "a map, a map"), b=("Map (Java)", "a map of things"))
    assert names(searcher, "map") == ["b", "a"]


def test_a_short_address_wins_a_tie(tmp_path):
    pages = [Document(SITE + "a/b/c", "", "kettle six"), Document(SITE + "z", "", "kettle ten")]
    assert names(searcher_of(tmp_path, pages), "kettle") == ["z", "a/b/c"]


@pytest.mark.parametrize(("text", "part"), [("kettle", "anchor text"), ("here", "links")])
def test_links_from_other_pages_lift_a_page(tmp_path, text, part):
    pages = [Document(SITE + "a", "", "kettle six"), Document(SITE + "z", "", "kettle ten")]
    pages += [
        Document(f"{SITE}{n}", "", f"page {n}", links=(Link(SITE + "z", text, False),)) for n in range(5)
    ]
    first, second = searcher_of(tmp_path, pages).search("kettle", explain=True).hits
    assert first.url == SITE + "z"
    assert first.explanation[part] > second.explanation[part]


def test_feedback_lifts_a_page_that_resembles_the_best_and_adds_none(tmp_path):
    searcher = texts(
        tmp_path,
        best="wing flutter speed limit aileron torsion damping",
        a="wing chicken recipe garlic",
        b="wing feather sparrow nest",
        like="wing aileron torsion damping",
        unmatched="aileron torsion damping spar",
    )
    assert names(searcher, "wing flutter speed limit", match="any") == ["best", "like", "a", "b"]
    assert names(searcher, "wing flutter", match="any") == ["best", "a", "b", "like"]


@pytest.mark.parametrize("rank", ["default", "bm25", "tfidf", "tf", "count", "weighted"])
def test_the_parts_of_an_explanation_add_up_to_the_score(tmp_path, rank):
    searcher = texts(tmp_path, a=("Red fox", "a red fox runs far"), b="fox den far", c="red den", d="newt")
    for query in ["red fox", "red | fo* | title:fox | den | far", '"red fox" -newt']:
        hits = searcher.search(query, rank=rank, explain=True).hits
        assert hits
        assert [sum(hit.explanation.values()) for hit in hits] == pytest.approx([hit.score for hit in hits])


def test_copies_fold_into_one_result_and_none_hides_its_own_words(tmp_path):
    text = " ".join(f"word{number}" for number in range(200))
    copies = {f"copy{number}": ("Manual", f"kettle {text}") for number in range(30)}
    searcher = texts(tmp_path, near=("Manual", f"kettle {text} walnut"), other="kettle", **copies)
    for rank in ["default", "bm25"]:
        assert (
            searcher.search("kettle", rank=rank).total == len(searcher.top("kettle", rank=rank, limit=2)) == 2
        )
    assert found(searcher, "walnut") == found(searcher, "kettle walnut") == "near"
    assert found(searcher, "url:copy17") == "copy17"


def test_the_canonical_page_stands_for_its_copies_whenever_it_matches(tmp_path):
    searcher = html(
        tmp_path,
        {
            "print": '<link rel="canonical" href="/story/1"><p>kettle kettle kettle printed</p>',
            "story/1": f"<p>kettle {FILLER}</p>",
        },
    )
    for rank in ["default", "bm25", "count"]:
        assert names(searcher, "kettle", rank=rank) == ["story/1"]
    assert searcher.top("kettle")[0][0] == SITE + "story/1"
    assert names(searcher, "printed") == ["print"]
