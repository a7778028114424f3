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
    monkeypatch.setattr(parse_ahead, "_MIN_BYTES", 0)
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


def test_headers_that_grow_on_their_way_to_the_helper_cannot_block_both_pipes(ahead):
    """A byte of 0x80 takes three in a pickled string, so the first page's answer alone fills its pipe."""
    task, plain = page(0)
    body = b"".join(b'<a href="%d%b">x</a>' % (number, b"\x80" * 1000) for number in range(400))
    large = plain._replace(body=body, content_type="text/html; charset=windows-1252")
    lines = [b"HTTP/1.1 200 OK\r\n", *[b"Link: <%b>\r\n" % (b"\x80" * 95_000)] * 3, b"\r\n"]
    batch = [large, *(plain._replace(headers=Headers(lines)) for _ in range(2))]
    for response in batch:
        ahead.add(task, response)
    assert len(ahead.take(large).hrefs.hrefs) == 1 + 400
