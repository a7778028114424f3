import gzip
import random
import subprocess
import zlib
from io import BytesIO
from types import SimpleNamespace

import brotli
import pytest
import zstandard
from warcio import StatusAndHeaders, WARCWriter
from warcio.bufferedreaders import BufferedReader

from indexer import IndexInputError, open_index
from indexer.sidecar.url_resolver import redirect_keys
from indexer.sources import warc
from indexer.sources.warc import WarcSource
from tests.support.commands import seine
from tests.support.indexes import updating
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


def revisit(url, body, status="200 OK"):
    writer = WARCWriter(out := BytesIO())
    original = writer.create_warc_record(url, "resource", BytesIO(body), len(body))
    digest = original.rec_headers.get_header("WARC-Payload-Digest")
    headers = StatusAndHeaders(status, HTML, protocol="HTTP/1.1")
    writer.write_record(writer.create_revisit_record(url, digest, url, "2020-01-01T00:00:00Z", headers))
    return out.getvalue()


def read(tmp_path, data):
    """The text at each URL, the warnings, and the redirects."""
    (path := tmp_path / "crawl.warc.gz").write_bytes(data)
    warnings = []
    source = WarcSource(path)
    items = source.scan(warnings.append)
    documents = [each for entry in items.batch(list(range(len(items.keys)))) for each in entry.parse()]
    return {each.url: each.text for each in documents}, warnings, items.redirects.tolist()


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
    assert read(tmp_path, data) == ({"http://site.test/new": "new"}, [], redirect_keys(redirects).tolist())


@pytest.mark.parametrize("compressed", [True, False])
def test_a_file_cut_anywhere_gives_whole_pages_and_a_warning(tmp_path, compressed):
    first, second = (record(f"http://site.test/{n}", b"<p>whole page", compressed=compressed) for n in "ab")
    for cut in range(1, len(second) - 20, 7):
        texts, warnings, _ = read(tmp_path, first + second[:cut])
        assert texts == {"http://site.test/a": "whole page"}
        assert f"cut short at byte {len(first)}" in warnings[0]


def test_the_last_conclusive_record_of_a_url_decides(tmp_path):
    later = {
        "changed": ("200 OK", HTML, b"<p>new"),
        "gone": ("410 Gone", HTML, b"<p>gone"),
        "moved": ("301 Moved", [("Location", "/changed")], b""),
        "hidden": ("200 OK", [*HTML, ("X-Robots-Tag", "noindex")], b"<p>new"),
        "failing": ("503 Unavailable", HTML, b"<p>down"),
        "probed": ("200 OK", [*HTML, ("Content-Length", "6")], b""),
        "tracked?utm_source=feed": ("301 Moved", [("Location", "/tracked")], b""),
    }
    data = b"".join(record(f"http://site.test/{name.partition('?')[0]}", b"<p>old") for name in later)
    for name, (status, headers, body) in later.items():
        data += record(f"http://site.test/{name}", body, headers, status)
    texts = {url.removeprefix("http://site.test/"): text for url, text in read(tmp_path, data)[0].items()}
    assert texts == {"changed": "new", "failing": "old", "probed": "old", "tracked": "old"}


def test_a_revisit_has_the_page_of_the_record_with_its_digest(tmp_path):
    data = record("http://site.test/a", b"<p>first") + record("http://site.test/a", b"<p>second")
    data += revisit("http://site.test/a", b"<p>first") + revisit("http://site.test/copy", b"<p>second")
    data += revisit("http://site.test/gone", b"<p>first", "404 Not Found")
    data += revisit("http://site.test/elsewhere", b"<p>in another file")
    assert read(tmp_path, data)[0] == {"http://site.test/a": "first", "http://site.test/copy": "second"}


@pytest.mark.parametrize("compressed", [True, False])
def test_damage_costs_only_the_record_that_it_touches(tmp_path, capfd, compressed):
    chance = random.Random(1)
    pages = {f"http://site.test/{name}": chance.randbytes(40_000).hex() for name in "abc"}
    first, second, third = (record(url, body.encode(), compressed=compressed) for url, body in pages.items())
    del pages["http://site.test/b"]
    half = len(second) // 2
    broken = [b"\0" * 9 + second[9:], second[:half], second[:half] + second[half + 100 :]]
    for middle in [*broken, *[second[:half] + b"flip" + second[half + 4 :]] * compressed]:
        texts, (warning,), _ = read(tmp_path, first + middle + third)
        assert texts == pages
        assert f"at byte {len(first):,};" in warning
    assert not capfd.readouterr().err


def test_a_file_compressed_as_a_whole_is_indexed_and_leaves_nothing_behind(tmp_path):
    data = b"".join(record(f"http://site.test/{n}", b"<p>otter %d" % n, compressed=False) for n in range(3))
    (tmp_path / "whole.warc.gz").write_bytes(gzip.compress(data))
    (scratch := tmp_path / "scratch").mkdir()
    done = seine("index", "whole.warc.gz", cwd=tmp_path, env={"TMPDIR": str(scratch)})
    assert "3 pages" in done.stdout
    assert not list(scratch.glob("seine-warc-*"))


def test_a_file_compressed_as_a_whole_is_read_up_to_a_cut_but_not_with_a_wrong_checksum(tmp_path):
    pages = {f"http://site.test/{n}": random.Random(n).randbytes(90_000).hex() for n in range(3)}
    data = gzip.compress(
        b"".join(record(url, text.encode(), compressed=False) for url, text in pages.items())
    )
    texts, warnings, _ = read(tmp_path, data[:-5000])
    assert texts == dict(list(pages.items())[:2])
    assert "cut short" in warnings[0]
    with pytest.raises(IndexInputError, match="is damaged: CRC"):
        read(tmp_path, data[:-8] + bytes(8))


@pytest.mark.parametrize("data", [b"<html>404</html>", gzip.compress(b"<html>404</html>"), b"\n\n"])
def test_another_kind_of_file_is_refused(tmp_path, data):
    with pytest.raises(IndexInputError, match="not a WARC file"):
        read(tmp_path, data)


def test_a_url_with_a_space_is_read_and_not_printed(tmp_path, caplog):
    assert read(tmp_path, record("http://site.test/a b", b"<p>otter"))[0] == {
        "http://site.test/a%20b": "otter"
    }
    assert not caplog.records


@pytest.mark.parametrize("as_a_whole", [False, True])
def test_a_file_is_scanned_again_only_after_it_changed(tmp_path, monkeypatch, as_a_whole):
    def save(count):
        data = b"".join(record(f"http://site.test/{n}", b"<p>%d" % n, compressed=False) for n in range(count))
        path.write_bytes(gzip.compress(data + b"WARC/1.0") if as_a_whole else data + b"WARC/1.0")

    def update():
        with updating(chunks, WarcSource(path, chunks), report=warnings.append) as run:
            return run().pages

    path, chunks, warnings = tmp_path / "a.warc", tmp_path / "chunks", []
    save(2)
    assert update() == 2
    with monkeypatch.context() as patch:
        patch.delattr(warc, "whole_records")
        assert update() == 2
        assert len(warnings) == 2 and warnings[0] == warnings[1]
        next(chunks.glob("*.chunk")).unlink()
        assert update() == 2
    save(3)
    assert update() == 3
    next(chunks.glob("*.listing")).write_bytes(b"damaged")
    assert update() == 3
    with updating(chunks) as run:
        run()
    assert not list(chunks.glob("*.listing"))


PAGE = b"<p>otter</p>"


def in_chunks(body):
    return b"3\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (body[:3], len(body) - 3, body[3:])


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Transfer-Encoding": "Chunked"}, in_chunks(PAGE)),
        ({"Transfer-Encoding": "gzip, chunked"}, in_chunks(gzip.compress(PAGE, mtime=0))),
        ({"Transfer-Encoding": "chunked"}, PAGE),
        ({"Content-Encoding": "gzip, BR"}, brotli.compress(gzip.compress(PAGE, mtime=0))),
        ({"Content-Encoding": "br"}, brotli.compress(PAGE)),
        ({"Content-Encoding": "br"}, PAGE),
        ({"Content-Encoding": "gzip"}, PAGE),
        ({"Content-Encoding": "gzip"}, gzip.compress(PAGE + b" " * 9, 0, mtime=0)[:-12]),
    ],
)
def test_codings_are_undone_once_whatever_warcio_could_decode(tmp_path, monkeypatch, headers, body):
    def as_with_brotlicffi():
        return SimpleNamespace(decompress=brotli.Decompressor().process, unused_data=None)

    monkeypatch.setitem(BufferedReader.DECOMPRESSORS, "br", as_with_brotlicffi)
    data = record("http://site.test/", body, [*HTML, *headers.items()])
    assert read(tmp_path, data)[0] == {"http://site.test/": "otter"}


@pytest.mark.parametrize("compressed", [True, False])
def test_interim_responses_before_the_page_are_passed_over(tmp_path, compressed):
    rest = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + PAGE
    hints = {"headers": [("Link", "</a.css>")], "status": "103 Early Hints", "compressed": compressed}
    data = record("http://site.test/cut", b"", **hints) + record("http://site.test/", rest, **hints)
    assert read(tmp_path, data)[:2] == ({"http://site.test/": "otter"}, [])


def test_a_kept_listing_serves_only_the_extractors_that_made_it(tmp_path, monkeypatch):
    (path := tmp_path / "a.warc.gz").write_bytes(record("http://site.test/", PAGE))
    with monkeypatch.context() as earlier:
        earlier.setattr(warc, "EXTRACTOR_VERSION", 0)
        earlier.setattr(warc, "media_kind_of", lambda *_: None)
        assert len(WarcSource(path, tmp_path).scan(print).keys) == 0
    assert len(WarcSource(path, tmp_path).scan(print).keys) == 1
