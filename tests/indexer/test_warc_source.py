import gzip
import subprocess
import zlib
from io import BytesIO

import brotli
import pytest
import zstandard
from warcio import StatusAndHeaders, WARCWriter

from indexer import Refused, open_index
from indexer.sources.warc import WarcSource
from tests.support.commands import seine
from tests.support.programs import require_program
from tests.support.sites import Reply, text

HTML = [("Content-Type", "text/html")]


def record(url, body, headers=HTML, status="200 OK", kind="response", compressed=True):
    writer = WARCWriter(out := BytesIO(), gzip=compressed)
    options = (
        {"http_headers": StatusAndHeaders(status, list(headers), protocol="HTTP/1.1")}
        if kind == "response"
        else {"warc_content_type": "text/plain"}
    )
    writer.write_record(writer.create_warc_record(url, kind, BytesIO(body), len(body), **options))
    return out.getvalue()


def read(tmp_path, data):
    """The text at each URL, the warnings, and the redirects."""
    (path := tmp_path / "crawl.warc.gz").write_bytes(data)
    warnings = []
    items = WarcSource(path).scan(warnings.append)
    documents = [each for entry in items.batch(list(range(len(items.keys)))) for each in entry.parse()]
    return {each.url: each.text for each in documents}, warnings, items.redirects


def test_a_warc_written_by_wget_is_indexed_and_remembered(tmp_path, new_site):
    routes = {
        "/": "<title>Home</title><a href=otter.html>mustelid</a><a href=gone>x</a>",
        "/otter.html": "<title>Otter</title><img src=otter.png>",
        "/otter.png": Reply("not a page", type="image/png"),
        "/robots.txt": text("User-agent: *\n"),
    }
    home = new_site(routes).url()
    command = [require_program("wget"), "-qr", "--no-config", "--no-proxy", "--warc-file=site", home]
    subprocess.run(command, cwd=tmp_path, check=False)
    assert "Warning" not in seine("index", "site.warc.gz", cwd=tmp_path).stderr
    index = open_index([tmp_path / "seine-data/chunks"])
    assert [index.url(doc) for doc in index.by_url] == [home, home + "otter.html"]
    assert index.anchors("mustelid").pages == 1
    assert "up to date: 2 pages" in seine("index", cwd=tmp_path).stdout


def test_bodies_are_read_as_they_came_over_the_wire(tmp_path):
    body = b"<p>otter</p>"
    packed = gzip.compress(body)
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    bodies = {"gzip": packed, "deflate": zlib.compress(body), "br": brotli.compress(body)}
    bodies["zstd"] = zstandard.compress(body)
    data = b"".join(
        record(f"http://site.test/{name}", each, [*HTML, ("Content-Encoding", name)])
        for name, each in bodies.items()
    )
    data += record(
        "http://site.test/chunked",
        chunked,
        [*HTML, ("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")],
    )
    # Common Crawl stores decoded bodies, and its WET files text.
    data += record("http://site.test/decoded", body, [*HTML, ("X-Crawler-Content-Encoding", "gzip")])
    data += record("http://site.test/wet", b"otter", kind="conversion")
    texts, warnings, _ = read(tmp_path, data)
    assert (list(texts.values()), warnings) == (["otter"] * 7, [])


def test_only_pages_are_indexed_and_redirects_are_kept_for_their_links(tmp_path):
    data = b"".join(
        [
            record("http://site.test/gone", b"<p>not found", status="404 Not Found"),
            record("http://site.test/old", b"", [("Location", "/new")], "301 Moved"),
            record("http://site.test/draft", b"<p>draft", [*HTML, ("X-Robots-Tag", "noindex")]),
            record("http://Site.test:80/new", b"<p>new"),
            record("metadata://gnu.org/wget.log", b"log", kind="resource"),
        ]
    )
    redirects = {"http://site.test/old": "http://site.test/new"}
    assert read(tmp_path, data) == ({"http://site.test/new": "new"}, [], redirects)


@pytest.mark.parametrize("compressed", [True, False])
def test_a_file_cut_anywhere_gives_whole_pages_and_a_warning(tmp_path, compressed):
    first, second = (record(f"http://site.test/{n}", b"<p>whole page", compressed=compressed) for n in "ab")
    for cut in range(1, len(second) - 20, 7):
        texts, warnings, _ = read(tmp_path, first + second[:cut])
        assert texts == {"http://site.test/a": "whole page"}
        assert f"cut short at byte {len(first)}" in warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"<html>404</html>", "not a WARC file"),
        (gzip.compress(record("http://site.test/", b"a", compressed=False) * 2), "gunzip"),
    ],
    ids=["html", "one gzip stream"],
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, data, cause):
    with pytest.raises(Refused, match=cause):
        read(tmp_path, data)
