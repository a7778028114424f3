import asyncio
import gzip

import psutil
import pytest

from crawler.http.headers import Headers
from crawler.http.response import Response
from crawler.scheduler.large_listings import LargeListings
from parser import MediaKind
from tests.support.sites import Reply


def padded(path, blank_bytes=9 << 20):
    return b"<urlset><url><loc>%b</loc></url>%b</urlset>" % (path, b" " * blank_bytes)


def test_the_worker_itself_reads_no_large_sitemap(new_site, crawl, tmp_path, monkeypatch):
    listings = {
        "/plain.xml": Reply(padded(b"/a"), type="application/xml"),
        "/packed.gz": Reply(gzip.compress(padded(b"/b"), 1), type="application/gzip"),
        "/too-large.gz": Reply(gzip.compress(padded(b"/c", 100 << 20), 1), type="application/gzip"),
    }
    site = new_site(listings | {"*": "<p>page</p>"})
    (tmp_path / "sitecustomize.py").write_text(
        "import os, crawler.processing.response as module\nmodule.read_sitemap = lambda *_: os.abort()"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    crawl.run(*map(site.url, listings))
    assert crawl.paths(site) == {"/a", "/b"}
    assert "larger than 100 MiB" in crawl.visits[site.url("/too-large.gz")].detail


def test_a_reading_that_is_cancelled_leaves_no_process():
    headers = Headers([b"HTTP/1.1 200 OK\r\n", b"\r\n"])
    response = Response(0.0, 200, headers, "", "application/xml", padded(b"/a"), MediaKind.XML)
    before = set(psutil.Process().children())

    async def main():
        reading = asyncio.create_task(LargeListings().read("http://a.test/", response))
        await asyncio.sleep(0)
        assert set(psutil.Process().children()) - before
        reading.cancel()
        await reading

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert set(psutil.Process().children()) <= before
