"""Memos and early stops change no result."""

import random

import numpy as np

from indexer import Document
from indexer.analysis.memo import Memo
from indexer.chunk.minhash import hash_run, hash_runs
from indexer.kernels.hash_table import keys_of
from querier import Searcher
from querier.planning.engine import Engine
from tests.support.in_memory import write_index
from tests.support.searches import SITE, html


def test_a_full_memo_drops_its_oldest_entry_and_takes_no_long_text():
    memo = Memo(max_entries=2, max_chars=5)
    assert [memo.keep(key, key.upper(), len(key)) for key in ("a", "b", "lengthy", "c")][2] == "LENGTHY"
    assert memo == {"b": "B", "c": "C"}


def test_a_title_hashes_the_same_in_a_query_as_in_a_chunk():
    rng = random.Random(0)
    for size in range(40):
        words = [rng.randbytes(rng.randrange(1, 12)) for _ in range(size)]
        ends = np.array([0, size])
        assert hash_run(words) == hash_runs(
            np.arange(size, dtype=np.int32), keys_of(words), ends[:1], ends[1:]
        )


def test_a_count_that_stops_early_is_exact_up_to_its_limit(tmp_path):
    texts = ["red fox" if number % 3 else "fox red" for number in range(900)]
    write_index(tmp_path, [[Document(f"{SITE}{n}", "", f"{text} w{n}") for n, text in enumerate(texts)]])
    engine = Engine(Searcher([tmp_path]).index)
    assert [engine.count('"red fox"', most) for most in (1, 200, 600, 601)] == [1, 200, 600, 600]
    assert engine.finds("fox w899") and not engine.finds('"w1 fox"')


def test_results_do_not_depend_on_earlier_searches_or_on_room_in_the_memos(tmp_path, monkeypatch):
    rng, words = random.Random(1), [f"w{number}" for number in range(12)]

    def section(number):
        level, name = rng.randint(2, 4), " ".join(rng.sample(words, 2))
        return f'<h{level} id="s{number}">{name}</h{level}><p>{" ".join(rng.choices(words, k=4))}'

    pages = {f"p{page}": "".join(map(section, range(rng.randrange(1, 15)))) for page in range(30)}
    queries = [" ".join(rng.sample(words, rng.randint(1, 3))) for _ in range(40)]
    searcher = html(tmp_path, pages)
    hits = [searcher.search(query).hits for query in queries]
    assert all(hits)
    monkeypatch.setattr("querier.planning.labels._PAGES", 2)
    monkeypatch.setattr("querier.planning.labels._SECTIONS", 2)
    cramped = Searcher([tmp_path])
    assert [cramped.search(query).hits for query in reversed(queries)] == hits[::-1]
