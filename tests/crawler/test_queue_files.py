"""Whole crawls whose backlog is on disk."""

import shutil

import pytest

from checkpoint import ControlLog, EventKind
from tests.crawler.test_partial_refresh import pages_asked
from tests.support.sites import links

ON_DISK = "--queue-memory-mb", 0
PATHS = [f"/part{number % 7}/{number}" for number in range(400)]


@pytest.fixture
def site(new_site):
    """Pages of one title would wait for a soft 404 probe, and a rebuild just then asks for them again."""
    leaves = {path: f"<title>Leaf {number}</title>" for number, path in enumerate(PATHS)}
    return new_site({"/": links(*PATHS), **leaves})


def queue_files(crawl):
    return list(crawl.folder.queues.glob("*/*.queue"))


@pytest.mark.parametrize("harm", ["none", "deleted", "damaged"])
def test_a_backlog_goes_on_from_its_files_or_else_from_the_log(site, crawl, harm):
    assert "391  left at --max-pages" in crawl.run(site.url(), "--max-pages", 10, *ON_DISK)
    assert queue_files(crawl)
    if harm == "deleted":
        shutil.rmtree(crawl.folder.queues)
    for path in queue_files(crawl) * (harm == "damaged"):
        path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    crawl.run("--max-pages", "none")
    assert crawl.paths(site) == {"/", *PATHS}
    assert pages_asked(site, 0) == sorted(["/", *PATHS])
    assert ControlLog(crawl.folder.pages).has(EventKind.REBUILD) == (harm != "none")
    assert not queue_files(crawl)


def test_a_private_redis_that_is_full_says_so_and_loses_nothing(new_site, crawl):
    site = new_site({"/": links(*(f"/{page}" for page in range(80)))})
    for page in range(80):
        site.routes[f"/{page}"] = links(*(f"/{page}/{n}" for n in range(5000)))
    said = crawl.run(site.url(), "--max-pages", 81, "--redis-memory-mb", 4, expect=1)
    assert "limit of 4 MB" in said and "Traceback" not in said
    crawl.run("--redis-memory-mb", 100)
    assert crawl.status["pages"] == len(crawl.pages) == 81 and crawl.status["queued"] > 300_000
