"""The record of frequent and empty searches."""

import math
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from seine.errors import Failure
from seine.folder import Folder
from seine.web.search_log import store
from seine.web.search_log.store import NotedSearch, add_searches, top_searches


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def counts(folder, **options):
    return {each.query: each.searches for each in top_searches(folder, **options)}


def searched(query, ago_s=60, is_typing=False, is_empty=False, origin=""):
    return NotedSearch(origin, query, time.time() - ago_s, is_typing, is_empty)


@pytest.mark.parametrize(
    ("keystrokes", "gap_s", "counted"),
    [
        ("s|sa|sal|salm|salmo|salmon", 3, ["salmon"]),
        ("git|git r|git rebase|git rebase", 0.3, ["git rebase"]),
        ("sl|sla|slam|sla|sl|s|sa|salmon", 0.3, ["salmon"]),
        ("eel|eel|ee|e", 0.2, []),
        ("git|git rebase", 10, ["git", "git rebase"]),
        ("trout|canoe|鮭", 0.3, ["canoe", "trout", "鮭"]),
    ],
)
def test_keystrokes_on_the_way_to_a_query_are_not_counted(folder, keystrokes, gap_s, counted):
    for number, query in enumerate(keystrokes.split("|")):  # each as if from another process
        search = searched(query, 60 - number * gap_s, is_typing=True)
        add_searches(folder, [search], due=search.at - store.PAUSE_S)
    assert not add_searches(folder, [], due=math.inf)
    assert counts(folder) == dict.fromkeys(counted, 1)


def test_the_searches_of_a_program_all_count_unless_a_word_grows(folder):
    queries = ["git", "git", "git rebase", "sal", "salm", "salmon"]
    add_searches(folder, [searched(query, 60 - number / 5) for number, query in enumerate(queries)], math.inf)
    assert counts(folder) == {"git": 2, "git rebase": 1, "salmon": 1}


def test_a_search_is_listed_as_empty_until_it_finds_something(folder):
    day_s = 86_400
    earlier = [searched(query, 2 * day_s, is_empty=True) for query in ("eel", "pike", "pike")]
    add_searches(folder, [*earlier, searched("eel"), searched("trout")], math.inf)
    assert counts(folder, empty=True) == {"pike": 2}
    assert [each[:4] for each in top_searches(folder, limit=1)] == [("eel", "", 2, 1)]


def test_old_days_and_then_the_rarest_queries_make_room(folder, monkeypatch):
    monkeypatch.setattr(store, "MAX_ROWS", 3)
    old = [searched("ancient", 31 * 86_400)] * 9
    add_searches(folder, [*old, *(searched(f"q{n}") for n in range(6) for _ in range(n))], math.inf, True)
    with closing(sqlite3.connect(store.path_in(folder))) as database:
        assert database.execute("SELECT query FROM counts").fetchall() == [("q3",), ("q4",), ("q5",)]


def test_writers_at_once_lose_no_count(folder):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: add_searches(folder, [searched("eel")] * 5, math.inf), range(20)))
    assert counts(folder) == {"eel": 100}
    assert stat.S_IMODE(store.path_in(folder).stat().st_mode) == 0o600


def test_a_damaged_record_is_named_in_one_line(folder):
    store.path_in(folder).write_text("no database" * 100)
    with pytest.raises(Failure, match=r"searches\.db: file is not a database"):
        top_searches(folder)


def test_nothing_is_recorded_unless_asked(library, files):
    assert library.urls("trout")
    assert not list(files.rglob("searches.db"))
