"""`seine crawl --refresh --due`."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import seine
from checkpoint import Catalog, Outcome, digest_of, fingerprint
from checkpoint.log.refresh_selection import DueAt
from crawler.refresh.due import is_due
from tests.crawler.test_partial_refresh import pages_asked
from tests.support.crawls import tree
from tests.support.logs import page, visit, write_segment
from tests.support.sites import Reply, links

DAY_S = 86_400
URL, SITEMAP = "http://a.test/page", "http://a.test/sitemap.xml"


def sitemap(site, dates):
    entries = (f"<url><loc>{site.url(path)}</loc><lastmod>{at}</lastmod></url>" for path, at in dates.items())
    return Reply(f"<urlset>{''.join(entries)}</urlset>", type="application/xml")


def write_days(pages, bodies, lastmods=None):
    """A generation a day. A body of None is no visit, and `lastmods` are in days."""
    last = None
    for day, body in enumerate(bodies):
        records = []
        if body is not None:
            same = visit(URL, Outcome.UNCHANGED, digest=digest_of(body.encode()), status=200)
            records.append(same if body == last else page(URL, body))
            last = body
        if lastmods:
            records.append(
                visit(SITEMAP, Outcome.LISTING, lastmods=[(fingerprint(URL), lastmods[day] * DAY_S)])
            )
        if records:
            write_segment(pages, [(each._replace(time=day * DAY_S), data) for each, data in records], day + 1)


def due_on(pages, day, max_days=30):
    with Catalog([pages]) as catalog:
        return is_due(catalog, catalog.state_of(fingerprint(URL)), DueAt(day * DAY_S, max_days * DAY_S))


def test_a_page_that_changes_is_due_daily_and_a_quiet_one_within_the_longest_interval(tmp_path):
    write_days(busy := tmp_path / "busy" / "pages", map(str, range(20)))
    write_days(quiet := tmp_path / "quiet" / "pages", ["same", *[None] * 298, "same"])
    assert due_on(busy, 20) and not due_on(busy, 19.01)
    assert not due_on(quiet, 299 + 22) and due_on(quiet, 299 + 30)
    assert due_on(quiet, 299 + 2, max_days=2)


def test_dates_that_tell_of_changes_take_the_place_of_the_history_until_one_is_missed(tmp_path):
    write_days(told := tmp_path / "told" / "pages", "abc", [0, 1, 2])
    write_days(missed := tmp_path / "missed" / "pages", "abc", [0, 1, 1])
    assert not due_on(told, 10) and due_on(told, 32)
    assert due_on(missed, 3)


def test_a_new_date_makes_a_page_due_even_if_it_lies_before_the_last_visit(tmp_path):
    write_days(pages := tmp_path / "a" / "pages", ["a", *[None] * 50, "a", None], [-9] * 52 + [-8])
    write_days(wrong := tmp_path / "b" / "pages", ["a", *[None] * 50, "a", None], [-9] * 52 + [9000])
    assert due_on(pages, 52) and not due_on(wrong, 52)


@pytest.mark.parametrize("seed", range(4))
def test_the_dates_do_not_depend_on_the_order_in_which_segments_arrive(tmp_path, seed):
    rng = random.Random(seed)
    dates, found = [rng.randrange(3) for _ in range(6)], []
    for name, order in ("a", range(6)), ("b", rng.sample(range(6), 6)):
        for day in order:
            listing = visit(SITEMAP, Outcome.LISTING, lastmods=[(1, dates[day])])
            write_segment(pages := tmp_path / name / "pages", [listing], day + 1)
            with Catalog([pages]) as catalog:
                rows = catalog.rows("SELECT * FROM lastmods")
        found.append(rows)
    assert found == [[(1, max(dates), dates.index(max(dates)) + 1, len(set(dates)) > 1)]] * 2


def test_it_asks_for_seeds_dated_and_new_pages_and_a_plain_refresh_for_all(new_site, crawl):
    site = new_site({"/": links("/a", "/b", "/c"), "*": "<p>old</p>"})
    dates = dict.fromkeys(["/a", "/b"], "2020-01-01")
    site.routes["/sitemap.xml"] = sitemap(site, dates)
    crawl.run(site.url())
    soon = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    site.routes |= {"/a": "<p>edited</p>", "/sitemap.xml": sitemap(site, dates | {"/a": soon, "/d": soon})}
    since = len(site.asked)
    said = crawl.run("--refresh", "--due")
    assert pages_asked(site, since) == ["/", "/a", "/d"] and "1 added, 1 changed, 0 removed" in said
    assert crawl.status["pages"] == len(crawl.pages) == 5
    since = len(site.asked)
    crawl.run("--refresh")
    assert pages_asked(site, since) == ["/", "/a", "/b", "/c", "/d"]
    since = len(site.asked)
    assert seine.crawl(folder=crawl.root, refresh=True, due=True, max_interval=1e-9, progress=False).ok
    assert len(pages_asked(site, since)) == 5
    assert "give both" in crawl.run("--due", expect=2)


def test_a_loss_among_the_few_that_are_due_is_held_only_if_others_are_lost_too(new_site, crawl):
    site = new_site(tree(20))
    paths = sorted(set(site.routes) - {"/"})
    site.routes["/sitemap.xml"] = sitemap(site, dict.fromkeys(paths, "2020-01-01"))
    crawl.run(site.url())
    site.routes["/sitemap.xml"] = sitemap(site, dict.fromkeys(paths[:3], "2020-01-02"))
    for path in paths[:3]:
        del site.routes[path]
    assert "3 removed" in crawl.run("--refresh", "--due")
    before = crawl.pages
    site.routes = {"/sitemap.xml": sitemap(site, dict.fromkeys(paths[3:6], "2020-01-02"))}
    crawl.run("--refresh", "--due", expect=1)
    assert crawl.pages == before
