"""Crawl folders as earlier releases left them. Each `format-N` is kept unchanged for good.

Their sites are reached through a loopback proxy, so the addresses are the same in every run.

- `format-1`: a refresh of http://site.test/ that stopped at `--max-pages 3`, with its index.
- `format-2`: a crawl of `PAGES` with `--assets` and a login, which the reader `titles` has finished; then a
  refresh in which /b changed and /c went; then its index.
"""

import gzip
import json
import re
import shutil
import zlib
from collections import Counter
from pathlib import Path

import pytest

import seine
from checkpoint.log import frames
from tests.support.crawls import visits_in
from tests.support.sites import HTML, Reply, links

STORED = Path(__file__).parent
WORDS = {"": "heron", "a": "otter", "b": "reed", "c": "marsh", "d": "willow"}
PAGES = {
    "http://site.test/": f'<title>Herons</title><link rel="stylesheet" href="river.css">{links(*"abc")}',
    "http://site.test/a": '<html lang="en"><title>Otters</title><h1 id="food">Food</h1><p>Otters catch fish.'
    '<p class="advert">Buy a canoe.',
    "http://site.test/b": "<title>Reeds</title><p>The reeds are brown.",
    "http://staff.test/": "<title>Rota</title><p>The sluice opens at dawn.",
}
STYLE = "p { color: teal }"
STAFF_KEY = "kingfisher"


def serve_site(new_site):
    def answer(request):
        name = request.target.rpartition("/")[2]
        if name not in WORDS:
            return None
        if request.headers["If-None-Match"]:
            return Reply(status=304)
        page = f"<title>{WORDS[name]}</title><p>The {WORDS[name]} by the river.</p>{links(*'abcd')}"
        if name == "a":  # stored as it came
            packed = gzip.compress(page.ljust(1000).encode())
            return Reply(packed, headers={"ETag": '"1"', "Content-Encoding": "gzip"})
        return Reply(page, headers={"ETag": '"1"'})

    return new_site({"*": answer})


def serve_sites(new_site):
    def answer(request):
        if "staff.test" in request.target and request.headers["X-Key"] != STAFF_KEY:
            return Reply(status=401 if request.target in PAGES else 404)
        body, kind = (
            (STYLE, "text/css") if request.target.endswith(".css") else (PAGES.get(request.target), HTML)
        )
        if body is None:
            return None
        tag = f'"{zlib.crc32(body.encode())}"'
        if request.headers["If-None-Match"] == tag:
            return Reply(status=304)
        return Reply(body, headers={"ETag": tag}, type=kind)

    return new_site({"*": answer})


def found(crawl, query):
    return {hit["url"] for hit in json.loads(crawl.seine("search", query, "--format", "json").stdout)["hits"]}


def test_format_1_opens_resumes_and_is_searched(new_site, crawl):
    shutil.copytree(STORED / "format-1", crawl.root, copy_function=shutil.copyfile)
    verdict = crawl.json("verify")
    assert (verdict["pages"], verdict["indexed"], verdict["damaged"]) == (3, 3, 0)
    assert found(crawl, '"otter by the river"') == {"http://site.test/a"}
    assert b"otter by the river" in crawl.pages["http://site.test/a"]
    proxy = serve_site(new_site)
    crawl.run("--proxy", proxy.url(""), "--max-pages", "none")
    assert [path[-1] for path in proxy.asked if not path.endswith("robots.txt")] == ["c", "d"]
    crawl.seine("index")
    assert found(crawl, "willow | heron") == {"http://site.test/", "http://site.test/d"}


@pytest.fixture
def format_2(crawl, monkeypatch):
    monkeypatch.setenv("STAFF_KEY", STAFF_KEY)
    shutil.copytree(STORED / "format-2", crawl.root, copy_function=shutil.copyfile)
    return crawl


def test_format_2_opens_whole(format_2, tmp_path):
    verdict = format_2.json("verify")
    assert (verdict["pages"], verdict["indexed"], verdict["damaged"]) == (4, 4, 0)
    assert format_2.pages == {url: page.encode() for url, page in PAGES.items()}
    visits = visits_in([format_2.folder.pages])
    runs = Counter(visit.body_at[:3] for visit in visits if visit.body_at)
    assert max(runs.values()) == 3  # the style sheet, /a and the first /b

    index = seine.open_index(format_2.root)
    assert [hit.url for hit in index.search("lutra").hits] == ["http://site.test/a"]
    assert [index.search(word).total for word in ("brown", "sluice", "green", "canoe")] == [1, 1, 0, 0]

    changes = format_2.seine("changes", "http://site.test/b").stdout
    assert "green" in changes and "brown" in changes

    archive = tmp_path / "river.warc"
    format_2.seine("export", "warc", archive, "--workers", 1)
    assert STYLE.encode() in archive.read_bytes()
    assert archive.stat().st_mode & 0o077 == 0  # it has the private page


def test_format_2_is_refreshed_and_its_reader_goes_on(format_2, new_site):
    proxy = serve_sites(new_site)
    said = format_2.run("--refresh", "--proxy", proxy.url(""))
    assert "0 added, 0 changed, 0 removed" in said
    validated = {request.target for request in proxy.requests if request.headers["If-None-Match"]}
    assert validated == {*PAGES, "http://site.test/river.css"}
    assert not seine.build_index(format_2.root, progress=False).changed

    titles = seine.stream(folder=format_2.root, reader="titles", progress=False)
    assert [page.url for page in titles] == ["http://site.test/b"]
    assert list(titles.removed()) == ["http://site.test/c"]


def newer_log(path):
    path.write_bytes(frames.frame(b"seine-log 9999") + path.read_bytes()[len(frames.HEADER) :])


def newer_text(path):
    path.write_text(re.sub(r'(version"?\s*[=:]\s*)\d+', r"\g<1>9999", path.read_text(), count=1))


@pytest.mark.parametrize(
    ("pattern", "change", "commands"),
    [
        ("pages/g0001*.log", newer_log, [("crawl", "--max-pages", 9), ("compact",), ("index",)]),
        ("pages/control.events", newer_log, [("crawl", "--max-pages", 9), ("pause",)]),
        ("seine.toml", newer_text, [("crawl", "--max-pages", 9), ("index",)]),
        ("chunks/manifest*", newer_text, [("index",), ("search", "otter")]),
    ],
)
def test_a_folder_from_a_newer_release_is_refused_untouched(format_2, pattern, change, commands):
    def contents():
        return {
            path: path.read_bytes()
            for path in format_2.root.rglob("*")
            if path.is_file() and "lock" not in path.name
        }

    change(next(format_2.root.glob(pattern)))
    before = contents()
    for command in commands:
        done = format_2.seine(*command, expect=None)
        assert done.returncode and "format 9999" in done.stderr, done.stderr
    assert contents() == before
