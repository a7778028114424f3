"""Crawl folders as earlier releases left them. Each `format-N` is kept unchanged for good.

Each holds a refresh of http://site.test/ that stopped at `--max-pages 3`, with its index. The site is reached
through a loopback proxy, so its address is the same in every run.
"""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from checkpoint.log import frames
from tests.support.sites import Reply, links

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
WORDS = {"": "heron", "a": "otter", "b": "reed", "c": "marsh", "d": "willow"}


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


def found(crawl, query):
    return {hit["url"] for hit in json.loads(crawl.seine("search", query, "--format", "json").stdout)["hits"]}


@pytest.mark.parametrize("stored", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_folder_opens_resumes_and_is_searched(stored, new_site, crawl):
    shutil.copytree(stored, crawl.root, copy_function=shutil.copyfile)
    verdict = crawl.json("verify")
    assert (verdict["pages"], verdict["indexed"], verdict["damaged"]) == (3, 3, 0)
    assert found(crawl, '"otter by the river"') == {"http://site.test/a"}
    assert b"otter by the river" in crawl.pages["http://site.test/a"]
    proxy = serve_site(new_site)
    crawl.run("--proxy", proxy.url(""), "--max-pages", "none")
    assert [path[-1] for path in proxy.asked if not path.endswith("robots.txt")] == ["c", "d"]
    crawl.seine("index")
    assert found(crawl, "willow | heron") == {"http://site.test/", "http://site.test/d"}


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
def test_a_folder_from_a_newer_release_is_refused_untouched(crawl, pattern, change, commands):
    def contents():
        return {
            path: path.read_bytes()
            for path in crawl.root.rglob("*")
            if path.is_file() and "lock" not in path.name
        }

    shutil.copytree(FOLDERS[-1], crawl.root)
    change(next(crawl.root.glob(pattern)))
    before = contents()
    for command in commands:
        done = crawl.seine(*command, expect=None)
        assert done.returncode and "format 9999" in done.stderr, done.stderr
    assert contents() == before
