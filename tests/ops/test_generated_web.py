import gzip
import re
import ssl
from http.client import HTTPException
from urllib.parse import urljoin
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from benchmarks.web import Web, serve_web
from benchmarks.web.model import FAULTS


def get(url, context=None, **headers):
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))
    with opener.open(Request(url, headers=headers)) as response:
        return response.read()


@pytest.mark.parametrize(("hosts", "pages"), [(1, 1), (1, 70), (7, 130)])
def test_the_links_reach_exactly_the_pages_that_the_web_lists(hosts, pages):
    web = Web(hosts=hosts, pages_per_host=pages, port=8000)
    places = {web.url(host, page): (host, page) for host in range(hosts) for page in range(pages)}
    found, waiting = set(web.seeds), list(web.seeds)
    while waiting:
        url = waiting.pop()
        hrefs = re.findall(r'href="([^"]+)"', web.body(*places[url]).decode())
        new = {urljoin(url, href) for href in hrefs} - found
        found |= new
        waiting += new
    assert found == web.urls()


def test_a_large_page_arrives_over_tls_and_gzip_as_the_model_has_it(tmp_path):
    with serve_web(Web(hosts=21, page_bytes=140_000, tls=True, gzip=True), tmp_path) as served:
        context = ssl.create_default_context(cafile=served.environment["SSL_CERT_FILE"])
        packed = get(served.web.url(20, 3), context, **{"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed) == served.web.body(20, 3)
    assert len(packed) < 70_000 < 130_000 < len(gzip.decompress(packed)) < 150_000


def test_a_faulty_page_fails_once_and_the_log_has_both_requests(tmp_path):
    with serve_web(Web(hosts=1, pages_per_host=30, fault_share=1), tmp_path) as served:
        for page in range(30):
            url = served.web.url(0, page)
            with pytest.raises((OSError, HTTPException)):
                get(url)
            assert get(url) == served.web.body(0, page)
    assert {request.result for request in served.requests()} == {"200", *FAULTS}
    assert sorted(served.pages()) == sorted(served.web.urls())
