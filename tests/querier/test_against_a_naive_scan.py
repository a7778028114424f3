"""The solver and every classic ranker give what reading every page gives, however the index came about."""

import json
import random
from itertools import pairwise

import pytest

from indexer.sources import SourceLocation, open_sources
from querier import Searcher
from querier.kernels.layout import WINDOW
from querier.planning import candidates
from tests.support.in_memory import write_index
from tests.support.indexes import updating
from tests.support.naive_search import WORDS, NaiveIndex, random_page, random_query, written
from tests.support.random_sites import random_sites

CLASSIC = ["bm25", "tfidf", "tf", "count", "weighted"]


@pytest.fixture(autouse=True)
def narrowing_as_in_a_large_index(monkeypatch):
    monkeypatch.setattr(candidates, "MIN_COST", 0)


def cut(rng, items, pieces):
    edges = [0, *sorted(rng.sample(range(1, len(items)), pieces - 1)), len(items)]
    return [items[start:end] for start, end in pairwise(edges)]


def check(searcher, documents, rng, queries, ranks=CLASSIC, redirects=None, new_query=random_query):
    naive, matched = NaiveIndex(documents, redirects), 0
    for number in range(queries):
        query, rank, prefix = new_query(rng), ranks[number % len(ranks)], rng.random() < 0.3
        text, options = written(query, rng, prefix), {"rank": rank, "syntax": "prefix" if prefix else "infix"}
        expected = naive.results(query, rank)
        ranked = searcher.top(text, limit=len(documents), match="all", strict=True, **options)
        assert dict(ranked) == pytest.approx({url: each.score for url, each in expected.items()}), (
            text,
            rank,
        )
        order = [(-score, -expected[url].tie, expected[url].ranked_as) for url, score in ranked]
        assert order == sorted(order), (text, rank)
        # Skipping pages that cannot be among the best changes nothing, with or without counting them.
        limit = rng.choice([1, 3, 10])
        assert searcher.top(text, limit=limit, **options) == ranked[:limit], (text, rank)
        results = searcher.search(text, limit=limit, **options)
        assert [(hit.url, hit.score) for hit in results.hits] == ranked[:limit], (text, rank)
        assert results.total == len(expected), text
        matched += bool(expected)
    assert matched > queries / 2


@pytest.mark.parametrize("seed", range(4))
def test_chunks_with_replaced_and_deleted_pages(tmp_path, seed):
    rng = random.Random(seed)
    pages = [random_page(rng, rng.randrange(250)) for _ in range(330)]
    deleted = {page.url for page in rng.sample(pages, 30)}
    write_index(tmp_path, cut(rng, pages, 1 + 3 * seed), deleted=deleted)
    live = {page.url: page for page in pages if page.url not in deleted}
    check(Searcher([tmp_path]), list(live.values()), rng, 150)


def test_several_folders_that_share_pages_give_the_newest_copy_once(tmp_path):
    rng, folders, live = random.Random(5), [tmp_path / name for name in "abc"], {}
    for time, folder in enumerate(folders):
        pages = [random_page(rng, number)._replace(time=time + 1) for number in rng.sample(range(200), 100)]
        write_index(folder, cut(rng, pages, 3))
        live |= {page.url: page for page in pages}
    check(Searcher(folders[::-1]), list(live.values()), rng, 100)


def test_an_index_that_was_updated_and_merged_many_times(tmp_path):
    rng, files, chunks = random.Random(6), {}, tmp_path / "chunks"
    (tmp_path / "in").mkdir()
    for step in range(12):
        number = step if step < 9 else rng.randrange(9)
        files[number] = [random_page(rng, 30 * number + at) for at in rng.sample(range(30), 20)]
        lines = (
            json.dumps({"url": page.url, "title": page.title, "text": page.text}) for page in files[number]
        )
        (tmp_path / "in" / f"{number}.jsonl").write_text("\n".join(lines))
        if step == 7:
            (tmp_path / "in" / "2.jsonl").unlink()
            del files[2]
        with updating(
            chunks, *open_sources([], [SourceLocation(tmp_path / "in" / f"{n}.jsonl") for n in files])
        ) as update:
            update()
        searcher = Searcher([chunks])
        check(searcher, [page for pages in files.values() for page in pages], rng, 15)
    assert len(searcher.index.chunks) < len(files)


def test_more_pages_than_a_window_holds(tmp_path):
    rng = random.Random(7)
    pages = [random_page(rng, number) for number in range(2 * WINDOW + 1500)]
    write_index(tmp_path, cut(rng, pages, 3))
    searcher = Searcher([tmp_path])
    check(searcher, pages, rng, 10, ["bm25", "count"])
    for number in range(120):
        text, rank = written(random_query(rng, 2), rng), ["bm25", "default"][number % 2]
        assert searcher.top(text, rank=rank) == searcher.top(text, rank=rank, limit=len(pages))[:10], text


def test_the_default_ranker_finds_the_same_pages_and_ignores_how_they_were_cut(tmp_path):
    rng = random.Random(8)
    pages = [random_page(rng, number) for number in range(400)]
    write_index(tmp_path / "whole", [pages])
    stale = [random_page(rng, number) for number in range(50)]
    write_index(tmp_path / "cut", [stale, *cut(rng, rng.sample(pages, len(pages)), 7)])
    whole, pieces, naive = Searcher([tmp_path / "whole"]), Searcher([tmp_path / "cut"]), NaiveIndex(pages)
    for _ in range(150):
        query = random_query(rng)
        text = written(query, rng)
        hits = whole.search(text, limit=400).hits
        assert {hit.url for hit in hits} == set(naive.results(query, "count")), text
        assert pieces.search(text, limit=400).hits == hits, text
        assert whole.search(text, offset=45, limit=10).hits == hits[45:55], text


def index_of_sites(folder, rng):
    """Some pages are replaced or deleted, and must leave no link, copy or repeated line behind."""
    (stale, _), (pages, redirects) = random_sites(rng), random_sites(rng)
    live = rng.sample(pages, len(pages) - 8)
    deleted = {page.url for page in [*stale, *pages]} - {page.url for page in live}
    write_index(
        folder, [stale, *cut(rng, rng.sample(pages, len(pages)), 4)], deleted=deleted, redirects=redirects
    )
    return Searcher([folder]), live, redirects


@pytest.mark.parametrize("seed", range(4))
def test_sites_with_boilerplate_and_copies(tmp_path, seed):
    rng = random.Random(seed)
    searcher, pages, redirects = index_of_sites(tmp_path, rng)
    check(searcher, pages, rng, 100, redirects=redirects)
    # A phrase across two lines is often in nothing but boilerplate, which is then searched too.
    endings = [words for page in pages if set(words := page.text.split()[-4:]) <= set(WORDS)]
    check(searcher, pages, rng, 20, CLASSIC, redirects, lambda rng: ("phrase", rng.choice(endings)))


@pytest.mark.parametrize("seed", range(3))
def test_links_add_to_the_default_rankers_scores_and_make_no_page_match(tmp_path, seed):
    rng = random.Random(seed)
    searcher, pages, redirects = index_of_sites(tmp_path, rng)
    naive, with_anchor_text = NaiveIndex(pages, redirects), 0
    for _ in range(50):
        query = random_query(rng, 2)
        text, expected, links = written(query, rng), naive.results(query, "count"), naive.link_scores(query)
        results = searcher.search(text, limit=30, explain=True)
        groups = {url: result.members for result in expected.values() for url in result.members}
        assert len(expected) <= results.total <= len(groups), text  # a copy with other words is a result
        for hit in (hit for hit in results.hits if "copy" not in hit.explanation):
            parts = pytest.approx((hit.explanation["anchor text"], hit.explanation["links"]), rel=0.002)
            assert any(links[url] == parts for url in groups[hit.url]), (text, hit.url)
            with_anchor_text += hit.explanation["anchor text"] > 0
    assert with_anchor_text > 50
