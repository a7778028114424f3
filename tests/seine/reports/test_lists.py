"""The dashboard's counts and lists, against what was written to the log."""

import random
from collections import defaultdict
from dataclasses import replace

import pytest

from checkpoint import ControlLog, EventKind, Outcome
from crawler.politeness.health import ParkReason
from seine.errors import BadInput
from seine.reports.site_table import SiteTable
from seine.reports.survey import survey_of
from seine.reports.url_lists import ListRequest, read_list
from seine.status.model import CrawlStatus, RunState
from tests.support.logs import page, visit, write_segment


def whole(pages, request):
    batch = first = read_list(pages, request)
    urls = [row["url"] for row in batch.rows]
    while batch.next:
        batch = read_list(pages, replace(request, after=batch.next))
        urls += [row["url"] for row in batch.rows]
    assert first.total == len(urls)
    return sorted(urls)


def add_seeds(pages, *urls):
    ControlLog(pages).record(EventKind.SEEDS, urls=urls, guessed=[], trusted=True)


@pytest.mark.parametrize("seed", range(3))
def test_batches_add_up_to_each_list_and_to_its_count(tmp_path, seed):
    chance, pages, lists = random.Random(seed), tmp_path / "pages", defaultdict(list)
    add_seeds(pages, "https://a.test/", "https://new.test/")
    lists["queued"] += ["https://a.test/", "https://new.test/"]
    batch = []
    for number in range(60):
        url = f"https://{chance.choice(['a.test', 'www.a.test', 'b.test'])}/{number}"
        left, cut = f"{url}/left", f"https://c.test/{number}"
        entry, names = chance.choice(
            [
                (page(url, "words", links=[left], cuts=[(cut, "scope")]), ["pages", "changes:added"]),
                (visit(url, Outcome.GONE), ["outcome:gone"]),
                (visit(url, Outcome.TIMEOUT), ["errors", "outcome:timeout"]),
            ]
        )
        batch.append(entry)
        for name in names:
            lists[name].append(url)
        lists["queued"] += entry[0].links
        lists["cut:scope"] += [cut] * len(entry[0].cuts)
    write_segment(pages, batch)
    survey = survey_of(pages)
    for name, urls in lists.items():
        assert whole(pages, ListRequest(name, limit=7)) == sorted(urls)
        assert survey.counts[name] == len(urls)
        assert whole(pages, ListRequest(name, "a.test", limit=7)) == sorted(x for x in urls if "a.test" in x)

    ControlLog(pages).record(EventKind.GENERATION, number=2)
    due = lists["queued"] + [entry[0].url for entry in batch]
    assert whole(pages, ListRequest("queued", limit=30)) == sorted(due)
    assert survey_of(pages).counts["queued"] == len(due)


@pytest.mark.parametrize(
    "asked",
    [ListRequest("outcome:x'y"), *(ListRequest("pages", after=x) for x in ("x", "1,2", "NaN", "9" * 30))],
)
def test_an_unknown_list_or_cursor_is_refused(tmp_path, asked):
    with pytest.raises(BadInput):
        read_list(tmp_path, asked)


def test_a_finished_crawl_tells_a_failing_site_from_one_at_its_limit(tmp_path):
    add_seeds(pages := tmp_path / "pages", "https://down.test/", "https://large.test/", "https://shy.test/")
    rules = {"max_pages_per_host": 2}
    ControlLog(pages).record(EventKind.SETTINGS, instance=0, declared=rules, changed=list(rules))
    batch = [
        page("https://down.test/", "a", links=["https://down.test/left"]),
        visit("https://down.test/a", Outcome.TIMEOUT, detail="no answer in 30 s"),
        page("https://large.test/", "b", links=["https://large.test/left"]),
        page("https://large.test/a", "c"),
        visit("https://shy.test/", Outcome.NOINDEX),
    ]
    write_segment(pages, batch)
    table = SiteTable(survey_of(pages), CrawlStatus(state=RunState.FINISHED, left={ParkReason.LIMIT: 1}))
    assert [(row.state, row.cause) for row in map(table.row, ["down.test", "large.test", "shy.test"])] == [
        ("failing", "Took too long; no answer in 30 s. 1 URL left."),
        ("limited", "It stopped at --max-pages-per-host 2."),
        ("empty", "No page is stored: asks not to be indexed."),
    ]
