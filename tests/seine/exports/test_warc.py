import gzip
import json
import subprocess
import sys
from io import BytesIO

import pytest
from warcio import ArchiveIterator

from seine.errors import BadInput
from seine.exports.selection import Selection
from seine.exports.warc import export, surt
from seine.folder import Folder
from tests.support.commands import SEINE
from tests.support.logs import page, write_segment

WIRE = "Content-Encoding: gzip\nTransfer-Encoding: chunked\n"
WIRE += "content-length: 7\nDigest: sha-256=x\nX-Note: caf\xe9"
BODIES = {
    "http://www.site.test/z?b=2&a=1": b"<p>zebra</p>",
    "http://site.test/a": b"5\r\nlooks chunked\r\n0\r\n\r\n",
    "http://site.test/empty": b"",
}


@pytest.fixture
def crawl(tmp_path):
    entries = (page(url, body) for url, body in BODIES.items())
    batch = [(record._replace(headers=f"{record.headers}\n{WIRE}"), body) for record, body in entries]
    write_segment(tmp_path / "pages", batch)
    return Folder(tmp_path)


def bodies_in(data):
    return {
        record.rec_headers["WARC-Target-URI"]: record.content_stream().read()
        for record in ArchiveIterator(BytesIO(data), check_digests="raise")
        if record.rec_type == "response"
    }


def test_the_file_passes_warcios_check_and_holds_the_bodies(crawl, tmp_path):
    out = tmp_path / "out.warc.gz"
    assert export(Selection([crawl]), str(out)) == 3
    check = subprocess.run([sys.executable, "-m", "warcio.cli", "check", "-v", out], capture_output=True)
    assert (check.returncode, check.stdout.count(b"digest pass")) == (0, 4)
    assert gzip.decompress(out.read_bytes()).startswith(b"WARC/1.1\r\nWARC-Type: warcinfo")
    assert bodies_in(out.read_bytes()) == BODIES


def test_headers_describe_the_decoded_body_and_keep_their_bytes(crawl, tmp_path):
    export(Selection([crawl]), str(out := tmp_path / "plain.warc"))
    assert (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\nX-Crawler-Content-Encoding: gzip\r\n"
        b"X-Crawler-Transfer-Encoding: chunked\r\nX-Crawler-content-length: 7\r\n"
        b"X-Crawler-Digest: sha-256=x\r\nX-Note: caf\xe9\r\nContent-Length: 12\r\n\r\n<p>zebra</p>\r\n\r\n"
    ) in out.read_bytes()


@pytest.mark.parametrize("name", ["out.warc.gz", "out.warc"])
def test_the_index_is_sorted_and_each_line_leads_to_its_record(crawl, tmp_path, name):
    export(Selection([crawl]), str(tmp_path / name))
    lines = [line.split(" ", 2) for line in (tmp_path / "out.cdxj").read_text().splitlines()]
    assert [key for key, _, _ in lines] == ["test,site)/a", "test,site)/empty", "test,site)/z?a=1&b=2"]
    for fields in (json.loads(line[2]) for line in lines):
        record = (tmp_path / fields["filename"]).read_bytes()[int(fields["offset"]) :][
            : int(fields["length"])
        ]
        assert bodies_in(record) == {fields["url"]: BODIES[fields["url"]]}


def test_a_pipe_gets_the_same_records(crawl):
    done = subprocess.run([*SEINE, "export", "warc", "--dir", crawl.root], capture_output=True, check=True)
    assert bodies_in(done.stdout) == BODIES


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/", "org,example)/"),
        ("http://example.org:8080/A//b/", "org,example:8080)/a/b"),
        ("http://127.0.0.1:8001/%7Eann/a%20b?z&a=%2F", "1,0,0,127:8001)/~ann/a%20b?a=/&z"),
    ],
)
def test_index_keys_are_in_surt_form(url, key):
    assert surt(url) == key


def test_only_the_same_files_index_is_replaced(crawl, tmp_path):
    for _ in range(2):
        export(Selection([crawl]), str(tmp_path / "été.warc.gz"))
    before = (tmp_path / "été.cdxj").read_bytes()
    with pytest.raises(BadInput, match="is not the index of"):
        export(Selection([crawl]), str(tmp_path / "été.warc"))
    assert (tmp_path / "été.cdxj").read_bytes() == before


def test_a_target_uri_is_escaped_as_rfc_3986_asks_and_keeps_its_key(tmp_path):
    url = "http://[::1]:81/a|b%20c/100%?q[]={x}&r=a:b/c"
    write_segment(tmp_path / "pages", [page(url, b"body")])
    export(Selection([Folder(tmp_path)]), str(out := tmp_path / "out.warc"))
    uri = "http://[::1]:81/a%7Cb%20c/100%25?q%5B%5D=%7Bx%7D&r=a:b/c"
    assert bodies_in(out.read_bytes()) == {uri: b"body"}
    assert (tmp_path / "out.cdxj").read_text().split()[0] == surt(url) == surt(uri)
