import io
import json
import shutil

import pytest

from checkpoint.remote.object_store import ObjectStore, StoreError
from indexer import Document, open_index
from seine.storage.chunk_store import publish, pull
from tests.support.commands import seine
from tests.support.in_memory import write_index
from tests.support.logs import write_pages
from tests.support.stores import s3_fixture

server = pytest.fixture(s3_fixture, name="server")


@pytest.fixture
def store(server, tmp_path):
    return ObjectStore.at(server.new_store(), tmp_path)


def build(folder, *names):
    """An index with a chunk for each name."""
    shutil.rmtree(folder, ignore_errors=True)
    write_index(folder, [[Document(f"http://site.test/{name}", name, "text")] for name in names])
    return folder


def titles(folder):
    index = open_index([folder])
    return "".join(index.title(doc) for doc in index.by_url)


def test_a_server_pulls_only_the_chunks_that_it_lacks(store, server, tmp_path):
    served = tmp_path / "served"
    assert not pull(store, served)
    assert publish(build(tmp_path / "built", "a", "b"), store)
    assert not publish(tmp_path / "built", store)
    assert pull(store, served)
    publish(build(tmp_path / "built", "b", "c"), store)
    server.requests.clear()
    assert pull(store, served)
    assert len({path for _, path in server.requests if path.endswith(".chunk")}) == 1
    assert (titles(served), len(list(served.glob("*.chunk")))) == ("bc", 2)
    server.requests.clear()
    assert not pull(store, served)
    assert {path.rpartition("/")[2] for _, path in server.requests} == {"manifest.json"}


def test_the_store_keeps_the_last_two_indexes(store, tmp_path):
    for name in "abcd":
        publish(build(tmp_path / "built", name), store)
    assert sum(name.endswith(".chunk") for name in store.names("chunks")) == 2


def test_a_failed_publish_or_pull_leaves_the_last_index_whole(store, server, tmp_path):
    served = tmp_path / "served"
    publish(build(tmp_path / "built", "a"), store)
    server.refuse = lambda method, path: method == "PUT" and path.endswith(".sidecar")
    with pytest.raises(StoreError):
        publish(build(tmp_path / "built", "b", "c"), store)
    pull(store, served)
    assert titles(served) == "a"
    server.refuse = lambda method, path: False
    publish(tmp_path / "built", store)
    store.put(f"chunks/{max((tmp_path / 'built').glob('*.chunk')).name}", io.BytesIO(b"rubbish"))
    with pytest.raises(StoreError, match="damaged"):
        pull(store, served)
    assert titles(served) == "a"


def test_an_index_built_here_is_never_replaced(store, tmp_path):
    publish(build(tmp_path / "built", "a"), store)
    assert not pull(store, build(tmp_path / "own", "z"))
    assert titles(tmp_path / "own") == "z"


def test_a_check_mends_a_pulled_chunk(store, tmp_path):
    publish(build(tmp_path / "built", "a"), store)
    pull(store, served := tmp_path / "served")
    next(served.glob("*.chunk")).write_bytes(b"rubbish")
    assert pull(store, served, check=True)
    assert titles(served) == "a"


def test_push_publish_and_pull_carry_a_crawl_to_another_machine(store, tmp_path):
    write_pages(tmp_path / "here/pages", {"http://site.test/": "<title>Otter</title>"})
    assert "no crawl and no index" in seine("pull", store.url, "--dir", "there", expect=1).stderr
    assert "Moved 1 segment" in seine("push", store.url, "--dir", "here").stderr
    seine("index", "--publish", "--dir", "here")
    assert "1 segment log and a new index" in seine("pull", store.url, "--dir", "there").stderr
    assert titles(tmp_path / "there/chunks") == "Otter"
    assert json.loads(seine("export", "jsonl", "--dir", "there").stdout)["title"] == "Otter"
