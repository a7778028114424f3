"""Ordinary queries and pages that have broken other search tools."""

import pytest

from indexer import Document
from tests.support.searches import found, html, marked, names, searcher_of, texts


def paragraphs(folder, **pages):
    return html(folder, {name: f"<p>{text}</p>" for name, text in pages.items()})


@pytest.mark.parametrize("match", ["auto", "all"])
def test_everyday_punctuation_is_no_error(tmp_path, match):
    searcher = paragraphs(
        tmp_path, a="Warning: kiln won't start - see http://site.test/help (step 2)", b="other"
    )
    for query in [
        "warning:",
        "kiln won't",
        "start - see",
        "http://site.test/help",
        "(step 2",
        '"kiln',
        "kiln's",
    ]:
        assert found(searcher, query, match=match) == "a", query


def test_a_dash_or_tilde_that_starts_no_word_negates_nothing(tmp_path):
    searcher = texts(tmp_path, a="run ls --help after editing ~/.bashrc", b="ls")
    assert found(searcher, "ls --help") == found(searcher, "ls ~/.bashrc") == "a"


def test_a_phrase_keeps_its_stop_words(tmp_path):
    searcher = paragraphs(tmp_path, a="keeper of the bees", b="keeper bees", c="keeper sold two bees")
    assert found(searcher, '"keeper of the bees"') == found(searcher, '"of the"') == "a"
    assert found(searcher, 'bees -"keeper of"') == "b c"


def test_a_phrase_does_not_run_from_the_title_into_the_body(tmp_path):
    assert found(texts(tmp_path, a=("red", "fox"), b=("red fox", "den")), '"red fox"') == "b"


def test_an_inner_hyphen_neither_negates_nor_ends_a_word(tmp_path):
    searcher = paragraphs(tmp_path, a="blue-green-algae", b="blue sky", c="green hill, blue door")
    for query in ["blue-green", "algae", '"green-algae"', "blue-gre*"]:
        assert names(searcher, query)[0] == "a", query
        assert "b" not in names(searcher, query), query


@pytest.mark.parametrize("partial", [False, True])
def test_chinese_and_japanese_are_found_by_any_substring(tmp_path, partial):
    searcher = paragraphs(tmp_path, a="駅前の図書館で猫を見た", b="古い地図を買う")
    for query in ["図書館", "猫", "前の図書"]:
        assert found(searcher, query, partial=partial) == "a"
        assert marked(searcher.search(query).hits[0]) == [query]
    assert found(searcher, "書図", partial=partial) == ""


def test_a_sentence_without_spaces_finds_pages_with_its_words(tmp_path):
    searcher = texts(tmp_path, a="駅前の図書館で猫を見た", b="古い地図を買う", c="図書を借りる")
    results = searcher.search("図書館はどこですか")
    assert results.relaxed
    assert names(searcher, "図書館はどこですか") == ["a", "c"]


def test_symbols_that_are_part_of_a_name(tmp_path):
    searcher = paragraphs(tmp_path, a="Notes on C++.", b="Notes on C#", c="vitamin C")
    assert names(searcher, "c++")[0] == "a"
    assert names(searcher, "c#")[0] == "b"
    assert names(searcher, "#") == []


def test_identifiers_are_found_whole_and_by_part(tmp_path):
    searcher = texts(
        tmp_path,
        a="a std::shared_ptr<T>",
        b="new HashMap()",
        c="call os.path.join",
        d="join the path of an os",
    )
    for query, expected in {"shared_ptr": "a", "ptr": "a", "hashmap": "b", "hash map": "b"}.items():
        assert found(searcher, query) == expected
    assert found(searcher, "os.path.join()") == found(searcher, "path.join") == "c"


def test_case_accents_and_compatibility_forms_do_not_matter(tmp_path):
    searcher = texts(tmp_path, a="Crème brûlée", b="ﬁnal STRASSE", c="x" * 5000)
    assert found(searcher, "CRE\u0300ME") == found(searcher, "brulee") == found(searcher, "brû*") == "a"
    assert found(searcher, "ｆｉｎａｌ straße") == "b"
    assert found(searcher, "x" * 5000) == "c"
    assert found(searcher, "x" * 4999) == ""


def test_queries_are_analysed_in_the_language_of_the_index(tmp_path):
    pages = [Document("a", "", "les chevaux et l'eau"), Document("b", "", "une eau")]
    searcher = searcher_of(tmp_path, pages, language="french")
    assert found(searcher, "le cheval") == "a"
    assert found(searcher, "l'eau") == "a b"


@pytest.mark.parametrize("match", ["auto", "all"])
def test_a_negation_is_found_without_its_apostrophe(tmp_path, match):
    searcher = texts(tmp_path, a="kilns don’t cool", b="dont touch kilns", c="Don fires kilns", d="it can't")
    assert found(searcher, "dont", match=match) == found(searcher, "kilns DONT", match=match) == "a b"
    assert found(searcher, "kilns -dont", match=match) == "c"
    assert found(searcher, '"dont"', match=match) == "b"
    assert found(searcher, "cant", match=match) == "d"
