import random

import psutil
import pytest

from checkpoint import UrlKind, fingerprint
from crawler.http.headers import Headers
from crawler.http.response import Response
from crawler.processing.response import markup_of
from crawler.scheduler import parse_ahead
from crawler.task import CrawlTask
from parser import LinkFinder, MediaKind

HEADERS = Headers([b"HTTP/1.1 200 OK\r\n", b"Link: </next>; rel=next\r\n", b"\r\n"])


@pytest.fixture
def ahead(monkeypatch):
    monkeypatch.setattr(parse_ahead, "_FIRST_PAGES", 0)
    yield (made := parse_ahead.ParseAhead())
    made.close()


def page(number, links=3, kind=MediaKind.HTML):
    url = f"http://site.test/d/{number}"
    body = "".join(f'<a href="p{number}-{link}">x</a>' for link in range(links)).encode()
    return CrawlTask(url, fingerprint(url), 1, 0, UrlKind.PAGE), Response(
        0.0, 200, HEADERS, "", "text/html", body, kind
    )


def test_each_page_gets_its_own_links_whatever_the_sizes_in_a_batch(ahead):
    rng, parsed_ahead = random.Random(1), 0
    for _ in range(6):
        sizes = [rng.choices([0, 3, 3000, 60_000], [3, 30, 6, 1])[0] for _ in range(rng.randint(1, 60))]
        kinds = rng.choices([MediaKind.HTML, MediaKind.PDF], [9, 1], k=len(sizes))
        batch = [page(rng.random(), size, kind) for size, kind in zip(sizes, kinds, strict=True)]
        for task, response in batch:
            ahead.add(task, response)
        for task, response in batch:
            if read := ahead.take(response).hrefs:
                markup = markup_of(task, response)
                assert response.media_kind is MediaKind.HTML
                assert LinkFinder().find(markup, read) == LinkFinder().find(markup)
                parsed_ahead += 1
    assert parsed_ahead > 20


def test_after_the_helper_dies_pages_are_left_to_the_worker(ahead):
    before = set(psutil.Process().children())
    ahead.add(*(first := page(0)))
    assert ahead.take(first[1]).hrefs
    (helper,) = set(psutil.Process().children()) - before
    helper.suspend()
    ahead.add(*(second := page(1)))
    helper.kill()
    assert ahead.take(second[1]) is second[1]
    ahead.add(*(third := page(2)))
    assert ahead.take(third[1]) is third[1]
    assert set(psutil.Process().children()) <= before
