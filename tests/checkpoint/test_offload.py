import io
import os
import random
import shutil

import pytest

from checkpoint import CheckpointError, ControlLog, EventKind, SegmentWriter, current_pages, segments_in
from checkpoint.maintenance.compaction import compact
from checkpoint.maintenance.offload import Uploader, pull
from checkpoint.maintenance.repair import repair
from checkpoint.maintenance.verify import verify
from checkpoint.remote.object_store import BadStoreAddress, ObjectStore, StoreError
from tests.support.logs import page, write_pages
from tests.support.stores import KEY, SECRET, s3_fixture, serve_s3

PAGES = {f"http://site.test/{number}": f"<p>page {number}</p>" for number in range(20)}


@pytest.fixture
def store(server, tmp_path):
    return ObjectStore.at(server.new_store(), tmp_path)


server = pytest.fixture(s3_fixture, name="server")


@pytest.fixture
def pages(tmp_path):
    write_pages(tmp_path / "crawl/pages", PAGES)
    return tmp_path / "crawl/pages"


def read(folder):
    return {each.url: each.body.decode() for each in current_pages([folder], pytest.fail)}


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime) for path in folder.iterdir()}


def test_bodies_leave_the_disk_and_readers_follow_them(pages, store):
    assert Uploader(pages, store).push() == 1
    assert sorted(path.suffix for path in pages.iterdir()) == [".log", ".stored"]
    assert read(pages) == PAGES
    report = verify([pages])
    assert (report.pages, report.damage) == (20, [])


def test_a_mounted_disk_is_a_store_too(pages, tmp_path):
    Uploader(pages, ObjectStore.at((tmp_path / "big disk").as_uri(), tmp_path)).push()
    assert list(tmp_path.glob("big disk/pages/*.bodies"))
    assert not list(pages.glob("*.bodies"))
    assert read(pages) == PAGES


def test_a_copied_segment_is_checked_and_then_moves(pages, store):
    (segment,) = segments_in([pages])
    segment.mark_suspect()
    assert Uploader(pages, store).push() == 1
    assert segment.looks_untouched()


def test_open_and_damaged_segments_stay(tmp_path, store):
    path = write_pages(pages := tmp_path / "crawl/pages", PAGES | {"http://other.test/": "last"}).bodies_path
    os.truncate(path, path.stat().st_size - 1)
    writer = SegmentWriter.create(pages)
    writer.append([page("http://site.test/new", "new")])
    uploader = Uploader(pages, store)
    assert uploader.push() == 0
    writer.seal()
    repair(pages, lambda damage: None)
    assert uploader.push() == 2


def test_an_idle_push_and_the_start_of_a_crawl_ask_nothing_of_the_store(pages, store, server):
    ControlLog(pages).record(EventKind.PAUSE)
    uploader = Uploader(pages, store)
    uploader.push()
    server.requests.clear()
    uploader.push()
    repair(pages, pytest.fail)
    assert server.requests == []


def test_a_large_segment_is_read_in_a_few_requests(tmp_path, store, server):
    rng = random.Random(1)
    many = {f"http://site.test/{number}": rng.randbytes(10_000) for number in range(1800)}
    write_pages(tmp_path / "pages", many)
    Uploader(tmp_path / "pages", store).push()
    server.requests.clear()
    assert {each.url: each.body for each in current_pages([tmp_path / "pages"])} == many
    assert len(server.requests) <= 7


@pytest.mark.parametrize("suffix", [".bodies", ".log"])
def test_a_refused_upload_loses_nothing_and_is_made_again(pages, store, server, suffix):
    before = contents(pages)
    server.refuse = lambda method, path: method == "PUT" and path.endswith(suffix)
    uploader = Uploader(pages, store)
    with pytest.raises(StoreError, match="Access Denied"):
        uploader.push()
    assert contents(pages) == before
    server.refuse = lambda method, path: False
    assert uploader.push() == 1
    assert read(pages) == PAGES


def test_bodies_stay_when_the_store_returns_other_bytes(pages, store, server):
    before = contents(pages)
    server.garble = True
    with pytest.raises(StoreError, match="other bytes"):
        Uploader(pages, store).push()
    assert contents(pages) == before


def test_an_upload_that_fails_half_way_leaves_no_object(store):
    class Failing(io.BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    with pytest.raises(StoreError):
        store.put("pages/half", Failing(b"the first half"))
    assert store.names("pages") == set()


def test_an_unreachable_store_is_an_error_and_never_damage(pages, server, monkeypatch, tmp_path):
    with serve_s3() as doomed:
        monkeypatch.setenv("AWS_ENDPOINT_URL", doomed.endpoint)
        Uploader(pages, ObjectStore.at(doomed.new_store(), tmp_path)).push()
    segments_in([pages])[0].mark_suspect()
    before = contents(pages)
    for reader in (read, lambda folder: verify([folder]), lambda folder: repair(folder, pytest.fail)):
        with pytest.raises(StoreError, match=f"cannot use the store s3://.* at {doomed.endpoint}"):
            reader(pages)
    assert contents(pages) == before


def test_a_lost_object_counts_as_damage_only_once_the_user_says_so(pages, store):
    Uploader(pages, store).push()
    (segment,) = segments_in([pages])
    store.delete(f"pages/{segment.name}.bodies")
    with pytest.raises(StoreError, match=f"delete {segment.pointer_path}"):
        verify([pages])
    segment.pointer_path.unlink()
    assert len(verify([pages]).damage) == 20


def test_damage_inside_a_stored_segment_costs_one_run(tmp_path, store):
    write_pages(pages := tmp_path / "crawl/pages", PAGES | {"http://other.test/": "last"})
    Uploader(pages, store).push()
    (name,) = (f"pages/{name}" for name in store.names("pages") if name.endswith(".bodies"))
    store.put(name, io.BytesIO(store.read(name)[:-1]))
    assert [damage.url for damage in verify([pages]).damage] == ["http://other.test/"]
    repair(pages, lambda damage: None)
    assert read(pages) == PAGES
    assert all("-r1." in name for name in store.names("pages"))


def test_a_torn_seal_does_not_hide_or_overwrite_stored_bodies(pages, store):
    Uploader(pages, store).push()
    (segment,) = segments_in([pages])
    os.truncate(segment.log_path, segment.log_path.stat().st_size - 3)
    repair(pages, pytest.fail)
    Uploader(pages, store).push()
    assert read(pages) == PAGES


def test_compaction_happens_in_the_store_and_a_copy_catches_up(pages, store, tmp_path):
    write_pages(pages, {"http://site.test/0": "<p>second</p>"}, generation=2)
    write_pages(pages, {"http://site.test/0": "<p>third</p>"}, generation=3)
    Uploader(pages, store).push()
    copy = shutil.copytree(pages, tmp_path / "copy/pages")
    assert compact(pages, pytest.fail) == 2
    assert not list(pages.glob("*.bodies"))
    assert len(store.names("pages")) == 4
    with pytest.raises(StoreError, match="seine pull"):
        read(copy)
    assert pull(store, copy) == 1
    assert read(copy) == read(pages) == PAGES | {"http://site.test/0": "<p>third</p>"}
    assert contents(copy).keys() == contents(pages).keys()


def test_a_compaction_that_was_cut_short_never_leaves_the_store_without_a_segment(
    pages, store, server, tmp_path
):
    write_pages(pages, {"http://site.test/0": "<p>second</p>"}, generation=2)
    Uploader(pages, store).push()
    server.refuse = lambda method, path: method == "PUT"
    for _ in range(2):
        with pytest.raises(StoreError, match="Access Denied"):
            compact(pages, pytest.fail)
    server.refuse = lambda method, path: False
    compact(pages, pytest.fail)
    pull(store, copy := tmp_path / "copy/pages")
    assert read(copy) == read(pages) == PAGES | {"http://site.test/0": "<p>second</p>"}
    assert len(store.names("pages")) == 4


def test_the_store_alone_restores_every_instance(pages, store, tmp_path):
    other = tmp_path / "other/pages"
    write_pages(other, {"http://other.test/": "kept", "http://blocked.test/": "hidden"}, instance=1)
    ControlLog(other).record(EventKind.BLOCK, site="blocked.test")
    for folder in (pages, other):
        Uploader(folder, store).push()
    restored = tmp_path / "restored/pages"
    assert (pull(store, restored), pull(store, restored)) == (2, 0)
    assert read(restored) == PAGES | {"http://other.test/": "kept"}
    assert all(segment.looks_untouched() for segment in segments_in([restored]))


def test_an_unreadable_or_newer_pointer_is_refused(pages, store):
    Uploader(pages, store).push()
    (pointer,) = pages.glob("*.stored")
    pointer.write_text("{")
    with pytest.raises(CheckpointError, match="seine pull"):
        read(pages)
    pull(store, pages)
    assert read(pages) == PAGES
    pointer.write_text('{"version": 2}')
    with pytest.raises(CheckpointError, match="newer Seine"):
        read(pages)


def test_keys_may_be_in_the_folders_env_file_and_never_reach_its_pages(pages, store, server, monkeypatch):
    (pages.parent / ".env").write_text(
        f"\ufeffAWS_ACCESS_KEY_ID={KEY}\r\nAWS_SECRET_ACCESS_KEY='{SECRET}'\r\n"
    )
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    store = ObjectStore.at(store.url, pages.parent)
    Uploader(pages, store).push()
    assert read(pages) == PAGES
    written = repr((contents(pages), store))
    assert KEY not in written
    assert SECRET not in written


def test_a_listing_goes_on_past_the_thousand_names_of_one_reply(store, server):
    assert store.names("events") == set()
    for number in range(1001):
        server.put(f"{store.url}/events/{number}")
    assert store.names("events") == set(map(str, range(1001)))


def test_an_object_of_several_parts_arrives_whole(store, server):
    data = random.Random(0).randbytes(17 << 20)
    store.put("large", io.BytesIO(data))
    assert store.read("large") == data
    assert [method for method, _ in server.requests[:4]] == ["POST", "PUT", "PUT", "POST"]


def test_a_passing_server_error_is_outlasted(store, server):
    store.put("name", io.BytesIO(b"content"))
    server.errors = [(500, "InternalError")] * 2
    assert store.read("name") == b"content"


def test_two_crawls_are_never_mixed_in_a_store_or_a_folder(pages, store, tmp_path):
    write_pages(other := tmp_path / "other/pages", {"http://other.test/": "another crawl"})
    for folder in (pages, other):
        ControlLog(folder).record(EventKind.PAUSE)
    Uploader(pages, store).push()
    before = contents(other), store.names("pages")
    for mix in (Uploader(other, store).push, lambda: pull(store, other)):
        with pytest.raises(StoreError, match="another crawl"):
            mix()
    assert (contents(other), store.names("pages")) == before


def test_a_missing_bucket_is_named(pages, server, tmp_path):
    with pytest.raises(StoreError, match="no such bucket"):
        Uploader(pages, ObjectStore.at("s3://not-made/crawl", tmp_path)).push()


@pytest.mark.parametrize("url", ["bucket", "s3://", "s3://key:hunter2@bucket/x", "http://127.0.0.1/bucket"])
def test_a_bad_address_is_refused_without_being_repeated(url, tmp_path):
    with pytest.raises(BadStoreAddress) as refusal:
        ObjectStore.at(url, tmp_path)
    assert "hunter2" not in str(refusal.value)


def test_a_crawl_folder_is_no_store_even_behind_a_link(pages, tmp_path):
    (linked := tmp_path / "linked").mkdir()
    (linked / "pages").symlink_to(pages)
    for crawl_folder in (pages.parent, linked):
        with pytest.raises(BadStoreAddress, match="own pages"):
            ObjectStore.at(pages.parent.as_uri(), crawl_folder)
    ControlLog(pages).record(EventKind.PAUSE)
    with pytest.raises(BadStoreAddress, match="own pages"):
        ObjectStore.at(pages.parent.as_uri(), tmp_path / "another crawl")


def test_a_copy_made_in_mid_segment_does_not_overwrite_the_stored_pages(store, tmp_path):
    writer = SegmentWriter.create(pages := tmp_path / "crawl/pages")
    writer.append([page("http://site.test/early", "early")])
    copy = shutil.copytree(pages, tmp_path / "copy/pages")
    writer.append([page("http://site.test/late", "late")])
    writer.seal()
    Uploader(pages, store).push()
    repair(copy, pytest.fail)
    write_pages(copy, PAGES, generation=2)
    with pytest.raises(StoreError, match="from a copy of this crawl"):
        (uploader := Uploader(copy, store)).push()
    assert sorted(read(pages).values()) == ["early", "late"]
    (kept,) = uploader.on_disk()
    kept.delete()
    pull(store, copy)
    assert read(copy) == PAGES | read(pages)


def test_a_pull_names_a_lost_object_keeps_its_log_and_fetches_the_rest(pages, store, tmp_path):
    (lost,) = segments_in([pages])
    write_pages(pages, {"http://site.test/new": "new"}, generation=2)
    Uploader(pages, store).push()
    store.delete(f"pages/{lost.name}.bodies")
    for folder in (pages, fresh := tmp_path / "fresh/pages"):
        with pytest.raises(StoreError, match=f"has no pages/{lost.name}.bodies"):
            pull(store, folder)
    assert lost.log_path.exists()
    store.delete(f"pages/{lost.name}.log")
    pull(store, pages)
    assert read(pages) == read(fresh) == {"http://site.test/new": "new"}
