"""The change feed and the streamed listings, against the whole list of current pages."""

import random
import sqlite3
from contextlib import closing

import pytest

from checkpoint import Catalog, ControlLog, EventKind, Outcome, fingerprint, read_pages
from checkpoint.catalog import pages as listings
from checkpoint.catalog.database import discard_catalogs
from checkpoint.catalog.feed import CursorExpired, cursor_of, feed_since
from checkpoint.catalog.pages import (
    redirects_in,
    selections_in,
    selections_of,
    stream_selections,
)
from checkpoint.maintenance.repair import rewrite
from tests.support.logs import page, random_generation, visit, write_pages, write_segment

A, B = "http://a.test/a", "http://a.test/b"


def versions(selections):
    return [
        pair
        for each in selections
        for pair in zip(each.fingerprints.tolist(), each.versions.tolist(), strict=True)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_a_reader_of_the_feed_has_the_current_pages_and_redirects(tmp_path, seed):
    rng, pages, known, redirects = random.Random(seed), tmp_path / "pages", {}, {}
    pages.mkdir()
    with Catalog([pages]) as catalog:
        cursor = cursor_of(catalog)

    def follow(at_most=1000):
        nonlocal cursor
        with Catalog([pages]) as catalog:
            seen = []
            for _, batch in zip(range(at_most), feed_since(catalog, cursor, batch=3), strict=False):
                keys = [*dict(versions(batch.pages)), *batch.gone.tolist()]
                seen += keys
                for key in keys:
                    known.pop(key, None), redirects.pop(key, None)
                known.update(versions(batch.pages))
                redirects.update(batch.redirects.tolist())
                cursor = batch.cursor
            assert len(seen) == len(set(seen))
            return dict(versions(selections_in(catalog))), dict(redirects_in(catalog).tolist())

    for generation in range(1, 6):
        for segment in random_generation(rng, pages, generation):
            follow(at_most=rng.randrange(3))
            if rng.random() < 0.2:
                rewrite(segment, lambda _, record: record if rng.random() < 0.8 else None)
        assert follow() == (known, redirects)


def test_the_feed_has_only_what_changed_and_outlasts_a_rewrite(tmp_path):
    first = write_pages(pages := tmp_path / "pages", {A: "a", B: "b"})
    with Catalog([pages]) as catalog:
        cursor = cursor_of(catalog)
    rewrite(first, lambda _, record: record)
    with Catalog([pages]) as catalog:
        assert not list(feed_since(catalog, cursor))
    write_segment(pages, [page(A, "a", private=True), page(B, "b"), visit(f"{A}/x", Outcome.GONE)], 2)
    with Catalog([pages]) as catalog:
        (batch,) = feed_since(catalog, cursor)
        assert [(each.url, each.labels.private) for each in read_pages(*batch.pages)] == [(A, True)]
        assert (batch.gone.tolist(), batch.cursor) == ([fingerprint(f"{A}/x")], cursor_of(catalog))
    ControlLog(pages).record(EventKind.BLOCK, site="a.test")
    with Catalog([pages]) as catalog:
        assert {fingerprint(A), fingerprint(B)} <= {*next(feed_since(catalog, batch.cursor)).gone.tolist()}


def test_a_cursor_expires_with_its_catalogue_or_its_transaction(tmp_path):
    write_pages(pages := tmp_path / "pages", {A: "a"})
    with Catalog([pages]) as catalog:
        cursor = cursor_of(catalog)
        with closing(sqlite3.connect(tmp_path / "pages.catalog")) as db, db:  # as if undone and done again
            db.execute("UPDATE feed_commits SET token = 'other' WHERE until")
    for _ in range(2):
        with Catalog([pages]) as catalog:
            for text in (cursor, "", "x", "9" * 30, "99-"):
                with pytest.raises(CursorExpired):
                    feed_since(catalog, text)
            cursor = cursor_of(catalog)
        discard_catalogs(pages)


def test_the_streamed_listings_have_every_current_page_in_their_order(tmp_path, monkeypatch):
    monkeypatch.setattr(listings, "BATCH", 4)
    rng, pages = random.Random(0), tmp_path / "pages"
    first = write_pages(pages, {f"{A}/{number}": rng.randbytes(20) for number in range(20)})
    write_segment(pages, [page(B, "b", detail="long " * 5000), page(f"{A}/3", "new")], 2)
    with Catalog([pages]):
        rewrite(first, lambda _, record: record)
    with Catalog([pages]) as catalog:
        whole, streamed = versions(selections_in(catalog)), list(stream_selections(catalog))
        assert len(whole) == 21 and versions(streamed) == whole and max(map(len, streamed)) == 4
        assert len([each for part in streamed for each in read_pages(part, pytest.fail)]) == 21
        assert versions(selections_of(catalog, [whole[5][0], 7, whole[2][0]])) == [whole[2], whole[5]]
