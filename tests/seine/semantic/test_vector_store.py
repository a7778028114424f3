"""Keeping vectors: nothing is embedded twice, and nothing outlives its page."""

import stat
import threading

import pytest

import seine
from checkpoint.remote.object_store import ObjectStore
from indexer import Document, Heading, IndexInputError, verify
from indexer.codec.manifest import VECTORS_NAME, VectorManifest
from indexer.vectors.model import Embedder, open_model
from indexer.vectors.passages import passages_of
from indexer.vectors.store import JOURNAL, VectorFile
from seine.folder import Folder
from seine.indexing.building import Indexing, IndexRequest
from seine.storage.chunk_store import publish, pull
from tests.support.commands import wait_until
from tests.support.logs import page, write_pages, write_segment
from tests.support.models import TOPICS, write_model
from tests.support.stores import s3_fixture

server = pytest.fixture(s3_fixture, name="server")

A, B = "http://site.test/a", "http://site.test/b"
PAGES = {A: "<title>A</title><p>automobile<h2>More</h2><p>puppy", B: "<title>B</title><p>loaf"}


def found(folder, query):
    return [url for url, _ in seine.open_index(folder.root).top(query)]


def stored(folder):
    return sum(len(VectorFile.open(path).keys) for path in folder.chunks.glob("*.vectors"))


def vector_files(folder):
    patterns = ("*.vectors", "*.passages", "*.model", "vectors.*")
    return [path for pattern in patterns for path in folder.chunks.glob(pattern)]


def test_passages_follow_sections_and_leave_out_menus():
    text = "Menu\nTop\nFirst.\nSub\n" + "語語語。" * 300 + "\nNext\nLast."
    headings = [
        Heading(name, "", text.index(name), level) for name, level in (("Top", 1), ("Sub", 2), ("Next", 1))
    ]
    passages = passages_of(Document("u", "Top", text, headings=tuple(headings), landmarks=((0, 4),)))
    assert [passages[0].text, passages[-1].text] == ["Top First.", "Top Next Last."]
    assert [each.priority for each in passages] == [0, 1, 2, 2, 1]
    assert "".join(each.text.removeprefix("Top Sub ") for each in passages[1:-1]) == "語語語。" * 300
    assert [each.text for each in passages_of(Document("u", "Only a title", ""))] == ["Only a title"]


def test_a_refresh_a_merge_and_a_rebuild_embed_only_what_is_new(folder, build, model, embedded):
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    assert embedded == ["A automobile", "B loaf", "A More puppy"]  # the openings of pages first
    write_pages(folder.pages, {A: PAGES[A].replace("puppy", "sailor")}, generation=2)
    build(folder)
    for number in range(10):
        write_pages(folder.pages, {f"{A}{number}": f"<p>cash {number}"}, generation=2)
        build(folder)
    assert len(list(folder.chunks.glob("*.chunk"))) < 5 and len(list(folder.chunks.glob("*.vectors"))) < 10
    build(folder, rebuild=True)
    assert embedded[3:] == ["A More sailor", *(f"cash {number}" for number in range(10))]
    assert (found(folder, "ocean"), found(folder, "dog"), stored(folder)) == ([A], [], 13)


def test_words_are_ready_first_and_a_run_that_is_cut_off_goes_on(folder, build, model, embedded, monkeypatch):
    write_pages(folder.pages, PAGES)
    embed = Embedder.passage

    def stop_at_the_third(self, text):
        if "puppy" in text:
            raise KeyboardInterrupt
        return embed(self, text)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Embedder, "passage", stop_at_the_third)
        build(folder, model=model)
    assert found(folder, "puppy") == [A]
    with (folder.chunks / JOURNAL).open("ab") as journal:
        journal.write(b"half a record")
    build(folder)
    assert embedded == ["A automobile", "B loaf", "A More puppy"]
    assert (found(folder, "car"), found(folder, "dog")) == ([A], [A])


def test_a_removed_page_loses_its_vectors_even_without_the_model(folder, build, model, tmp_path):
    (files := tmp_path / "files").mkdir()
    (files / "a.txt").write_text("automobile")
    (files / "b.txt").write_text("loaf")
    build(folder, files, model=str(write_model(tmp_path / "own")))
    (tmp_path / "own" / "model.onnx").unlink()
    next(folder.chunks.glob("*.model")).unlink()
    (files / "a.txt").unlink()
    [warning] = build(folder)
    assert "is no ONNX model" in warning
    assert stored(folder) == 1


def test_the_vectors_of_a_private_index_are_private(folder, build, model):
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    write_segment(folder.pages, [page("http://staff.test/", "<p>nurse", private=True)])
    build(folder)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in folder.chunks.glob("*.vectors")]
    assert set(modes) == {0o600}
    assert 0o600 in [stat.S_IMODE(path.stat().st_mode) for path in folder.chunks.glob("*.passages")]


@pytest.mark.parametrize(
    ("damaged", "again"), [("*.vectors", 3), ("*.passages", 0), ("*.model", 0), (VECTORS_NAME, 0)]
)
def test_damage_leaves_search_by_words_and_is_mended(folder, build, model, embedded, caplog, damaged, again):
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    path = next(folder.chunks.glob(damaged))
    path.write_bytes(path.read_bytes()[:-9])
    open_model.cache_clear()
    assert [path.name in line for line in verify(folder.chunks).damaged] == [True]
    assert (found(folder, "loaf"), found(folder, "car")) == ([B], [])
    assert caplog.text.count("by words alone") == 1
    build(folder)
    assert (found(folder, "car"), len(embedded)) == ([A], 3 + again)


def test_vectors_of_a_later_format_are_left_alone(folder, build, model, caplog):
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    (folder.chunks / VECTORS_NAME).write_text('{"version": 99}')
    assert found(folder, "loaf") == [B] and "Upgrade Seine" in caplog.text
    with pytest.raises(IndexInputError, match="Upgrade Seine"):
        build(folder)
    assert stored(folder) == 3


def test_another_model_replaces_the_vectors_and_turning_it_off_deletes_them(folder, build, model, tmp_path):
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    build(folder, model=str(write_model(tmp_path / "other", ["loaf car", *TOPICS[1:2]])))
    assert (found(folder, "car"), stored(folder), len(list(folder.chunks.glob("*.model")))) == ([B], 3, 1)
    build(folder, semantic=False)
    build(folder)
    assert (found(folder, "car"), vector_files(folder)) == ([], [])


def test_a_follower_embeds_new_pages_and_an_open_index_sees_that(folder, model):
    write_pages(folder.pages, PAGES)
    stop, finished = threading.Event(), []
    with Indexing(IndexRequest([folder], workers=1, model=model)) as indexing:
        indexing.update()
        before = seine.open_index(folder.root)
        follower = threading.Thread(target=lambda: list(indexing.follow(stop, finished.append)))
        follower.start()
        try:
            wait_until(lambda: finished)
            assert before.changed() and seine.open_index(folder.root).version != before.version
            write_pages(folder.pages, {"http://site.test/c": "<p>sailor"})
            wait_until(lambda: len(finished) == 2)
        finally:
            stop.set()
            follower.join()
    assert [update.embedded for update in finished] == [3, 1]
    assert found(folder, "ocean") == ["http://site.test/c"]


def test_vectors_and_their_model_are_published_and_pulled(folder, build, model, server, tmp_path):
    store, served = ObjectStore.at(server.new_store(), tmp_path), Folder(tmp_path / "served")
    write_pages(folder.pages, PAGES)
    build(folder)
    assert publish(folder.chunks, store) and pull(store, served.chunks)
    build(folder, model=model)
    assert publish(folder.chunks, store) and pull(store, served.chunks)
    assert not publish(folder.chunks, store) and not pull(store, served.chunks, check=True)
    assert found(served, "car") == [A]
    gone = VectorManifest.read(folder.chunks).files
    build(folder, semantic=False)
    assert publish(folder.chunks, store) and pull(store, served.chunks)
    assert vector_files(served) == [] and store.names("chunks").isdisjoint([*gone, VECTORS_NAME])
