"""Which leaves bring candidates changes the work, and never the results."""

import random
from math import inf

import pytest

from querier.kernels.layout import AND, CHECKED, OPTIONAL, OR, PHRASE, REQUIRED, WORD
from querier.planning import candidates
from tests.support.searches import texts


def test_a_rare_choice_leads_a_common_required_word():
    program = [WORD, 0, WORD, 1, PHRASE, 2, 2, 3, OR, AND]  # 0 (1 | "2 3")
    roles = candidates.narrowed_roles(program, [REQUIRED, *[OPTIONAL] * 3], [90_000, 10, 50_000, 200])
    assert roles == [CHECKED, OPTIONAL, CHECKED, OPTIONAL]


def test_long_queries_with_spellings_and_a_sites_name_find_the_same(tmp_path, monkeypatch):
    rng = random.Random(0)
    words = [
        "kiln",
        "glaze",
        "clay",
        "wheel",
        "Wi-Fi",
        "wifi",
        "max_retry",
        "retry",
        "max",
        "maxRetry",
        "site",
    ]
    pages = {f"p{n}": " ".join([*rng.choices(words, range(11, 0, -1), k=7), f"n{n}"]) for n in range(300)}
    searcher = texts(tmp_path, **pages)

    def results(query, least):
        monkeypatch.setattr(candidates, "MIN_COST", least)
        found = searcher.search(query, limit=300)
        return (found.total, found.with_all, {hit.url for hit in found.hits}), [h.score for h in found.hits]

    for _ in range(60):
        query = " ".join(rng.sample(words, rng.randint(2, 6)) + rng.choice([[], ["site:site.test/p1"]]))
        (matches, scores), (all_matches, all_scores) = results(query, 0), results(query, inf)
        assert matches == all_matches, query
        assert scores == pytest.approx(all_scores), query
