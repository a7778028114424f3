"""A crawl, an indexer and a server with the `store` setting."""

import re

import pytest

from checkpoint.remote.object_store import StoreError
from indexer import Observer, open_index
from seine.folder import Folder
from seine.indexing.building import Indexing, IndexRequest
from seine.settings import load_settings
from seine.storage.publishing import pull_chunks
from tests.support.crawls import tree
from tests.support.logs import write_pages
from tests.support.stores import SECRET, s3_fixture

server = pytest.fixture(s3_fixture, name="server")


def test_a_store_that_refuses_stops_the_crawl_before_its_first_request(server, crawl, new_site):
    site = new_site(tree(3))
    server.refuse = lambda method, path: True
    said = crawl.run(site.url(), "--store", server.new_store(), expect=1)
    assert said.count("\n") == 1
    assert "Access Denied" in said
    assert site.asked == []


def test_an_outage_loses_nothing_and_a_refresh_and_compaction_follow_the_pages(server, crawl, new_site):
    site = new_site(tree(10))
    server.refuse = lambda method, path: path.endswith(".bodies")
    assert "Access Denied" in crawl.run(site.url(), "--store", server.new_store(), expect=1)
    assert len(crawl.pages) == 10

    server.refuse = lambda method, path: False
    site.routes["/p9"] = "<p>changed</p>"
    crawl.run("--refresh")
    crawl.seine("compact")
    assert not list(crawl.folder.pages.glob("*.bodies"))
    assert crawl.pages[site.url("/p9")] == b"<p>changed</p>"
    assert crawl.json("verify")["pages"] == 10
    assert not any(SECRET.encode() in path.read_bytes() for path in crawl.root.rglob("*") if path.is_file())


def test_a_follower_outlasts_a_store_that_is_down_and_a_server_gets_its_index(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SEINE_STORE", server.new_store())
    builder, served, warnings = Folder(tmp_path / "builder"), Folder(tmp_path / "served"), []
    write_pages(builder.pages, {"http://site.test/": "otter"})
    server.refuse = lambda method, path: True
    with Indexing(IndexRequest([builder], workers=1, publish=True), Observer(warnings.append)) as indexing:
        assert indexing.update(patient=True).pages == 1
        assert re.search("(Forbidden|Access Denied); trying again later$", warnings[0])
        with pytest.raises(StoreError):
            indexing.update()
        server.refuse = lambda method, path: False
        assert not indexing.update().changed
    assert pull_chunks(served, load_settings(served))
    assert open_index([served.chunks]).pages == 1
