"""Whatever is typed gets results that hold together, or an error that points into the query."""

import random

import pytest

from querier import Match, QueryError, Rank, Syntax
from tests.support.searches import texts

PIECES = [
    *"()\"“„&|~-$*:/.,'’#+_ \t\n\0\ud800猫犬éİß²\u0301\u200d\xad",
    *[" ", " ", "cat", "dog", "the", "c++", "catFish", "kittne", " and ", " or ", "NOT "],
    *["title:", "url:", "site:", "site:site.test", "http://"],
]


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    long = "Café. " * 40 + "The kitten\nand a CatFish 🐟 in C++. " + "猫犬 " * 40
    pages = {"c": "cat", "d": ("Dog", ""), "cd": ("Cat", "the cat, the dog"), "long": long, "ja": "猫と犬"}
    return texts(tmp_path_factory.mktemp("fuzzed"), **pages)


@pytest.mark.parametrize("syntax", Syntax)
def test_no_string_of_symbols_is_a_crash_and_only_strict_rejects_one(searcher, syntax):
    rng, totals = random.Random(syntax.value), set()
    for _ in range(1500):
        query = "".join(rng.choices(PIECES, k=rng.randrange(12)))
        options = {"match": rng.choice(list(Match)), "rank": rng.choice(list(Rank)), "syntax": syntax}
        options["partial"] = rng.random() < 0.1
        results = searcher.search(query, explain=True, **options)
        ranked = [(hit.url, hit.score) for hit in results.hits]
        assert ranked == searcher.top(query, **options) and len(ranked) == results.total, query
        for hit in results.hits:
            assert sum(hit.explanation.values()) == pytest.approx(hit.score), query
            assert all(
                hit.snippet[start].isalnum() and end <= len(hit.snippet) for start, end in hit.marks
            ), query
        totals.add(results.total)
        try:
            searcher.top(query, strict=True, **options)
        except QueryError as error:
            assert not query[error.position].isspace(), query
    assert {0, 1, 2, 3} <= totals
