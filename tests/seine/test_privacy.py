"""Pages from behind a login stay private wherever they go."""

import json
import shutil
import stat
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import pyarrow.parquet
import pytest

import seine
from checkpoint import Outcome, PageLabels, current_pages, digest_of
from checkpoint.maintenance.compaction import compact
from checkpoint.remote.object_store import ObjectStore
from indexer import open_index
from indexer.sources import SourceLocation, open_sources
from indexer.sources.crawl import CrawlSource
from seine.exports.formats import FORMATS
from seine.exports.selection import Selection
from seine.folder import Folder
from seine.privacy import has_logins
from seine.storage import chunk_store
from tests.support.commands import wait_until
from tests.support.indexes import updating
from tests.support.logs import page, visit, write_segment
from tests.support.servers import Server
from tests.support.sites import Reply

REMOTE = {"Host": "search.example.org", "X-Forwarded-For": "203.0.113.9"}
READING = ["/", "/?q=rota", "/api/search?q=rota", "/api/suggest?q=ro", "/s?word=rota", "/stored?url=x"]
RELEASED = Path(__file__).parents[1] / "stored" / "format-1"
URL, BODY = "https://staff.test/", "<title>Rota</title><p>The night rota. <a href=/more>More</a>"
LOGIN = '[sites."{}"]\nusername = "ann"\npassword = "secret"\n'


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def index(chunks, *sources):
    with updating(chunks, *sources) as update:
        update()
    return open_index([chunks])


def private_urls(reader):
    places = map(reader.locate, reader.by_url)
    return {chunk.urls[doc] for chunk, doc in places if chunk.restrictions[doc].private}


def export(folder, name, out, **options):
    FORMATS[name].load()(Selection([folder], chunks=[folder.chunks], **options), str(out))


def unchanged(**fields):
    return visit(URL, Outcome.UNCHANGED, digest=digest_of(BODY.encode()), **fields)


@pytest.fixture
def folder(tmp_path):
    """An indexed crawl with one private page and one public."""
    folder = Folder(tmp_path / "data")
    folder.create()
    write_segment(folder.pages, [page(URL, BODY, private=True), page("https://open.test/", "<p>An open day")])
    index(folder.chunks, CrawlSource([folder.pages]))
    return folder


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*arguments):
            server = Server(*arguments)
            stack.callback(server.stop)
            return server

        yield start


def test_a_login_marks_its_pages_and_outlives_its_table(new_site, crawl, serve):
    staff, public = new_site({"/": Reply(BODY)}), new_site({"/": "An open day"})
    crawl.run(staff.url(), public.url())
    crawl.configure(LOGIN.format(staff.url("")))
    crawl.run("--refresh")
    assert crawl.outcomes(staff)["/"] == "unchanged"
    crawl.configure("")
    assert private_urls(index(crawl.folder.chunks, CrawlSource([crawl.folder.pages]))) == {staff.url()}

    server = serve("--dir", crawl.root)
    assert server.get("/api/search?q=rota", REMOTE).status == 401  # asked before the index is open
    assert {server.get(path, REMOTE).status for path in READING} == {401}
    with_token = REMOTE | {"Authorization": f"Bearer {server.token}"}
    assert server.get("/api/search?q=rota", with_token).json["total"] == 1
    with tarfile.open(fileobj=BytesIO(server.get("/index.tar").body)) as tar:
        assert {entry.mode for entry in tar if entry.name.endswith(("chunk", "sidecar"))} == {0o600}


def test_naming_a_language_is_no_login(new_site, crawl):
    site = new_site({"/": Reply(BODY)})
    crawl.configure(f'[sites."{site.url("")}"]\nheaders = {{ accept-language = "de" }}\n')
    assert "login" not in crawl.run(site.url())
    assert {each.labels for each in current_pages([crawl.folder.pages])} == {PageLabels()}
    assert not has_logins(crawl.folder)


def test_copied_chunks_close_a_running_server_unless_it_is_public(folder, tmp_path, serve):
    copy = tmp_path / "elsewhere" / "copy"
    server, public = serve("--chunks", copy).ready(), serve("--chunks", copy, "--public-search")
    shutil.copytree(folder.chunks, tmp_path / "draft")
    copy.parent.mkdir()
    with ThreadPoolExecutor(1) as thread:

        def ask_until_refused():
            while (answer := server.get("/api/search?q=rota", REMOTE)).status == 200:
                assert not answer.json["total"]
            return answer.status

        asking = thread.submit(ask_until_refused)
        (tmp_path / "draft").rename(copy)
        assert asking.result(120) == 401
    wait_until(lambda: public.get("/api/search?q=rota", REMOTE).json["total"] == 1)


@pytest.mark.parametrize(("first", "later"), [(True, False), (False, True)])
def test_an_unchanged_page_is_private_if_either_visit_was(tmp_path, first, later):
    write_segment(tmp_path, [page(URL, BODY, private=first)])
    assert index(tmp_path / "chunks", CrawlSource([tmp_path])).is_private == first
    for generation in (2, 3):
        write_segment(tmp_path, [unchanged(private=later, status=304)], generation)
    compact(tmp_path, pytest.fail)
    assert [each.labels for each in current_pages([tmp_path])] == [PageLabels(private=True)]
    assert private_urls(index(tmp_path / "chunks", CrawlSource([tmp_path]))) == {URL}


def test_merged_and_pulled_chunks_keep_the_mark_and_the_mode(folder, tmp_path):
    for number in range(3):
        write_segment(folder.pages, [page(f"https://open.test/{number}", "<p>More")])
        merged = index(folder.chunks, CrawlSource([folder.pages]))
    assert len(merged.chunks) == 1 and private_urls(merged) == {URL}
    store = ObjectStore.at((tmp_path / "store").as_uri(), tmp_path)
    chunk_store.publish(folder.chunks, store)
    chunk_store.pull(store, tmp_path / "pulled")
    assert private_urls(open_index([tmp_path / "pulled"])) == {URL}
    for chunks in (folder.chunks, tmp_path / "store" / "chunks", tmp_path / "pulled"):
        assert {mode(path) for path in chunks.iterdir() if path.suffix in (".chunk", ".sidecar")} == {0o600}


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "opensearch"])
def test_only_its_owner_can_read_an_export_with_a_private_page(folder, tmp_path, name):
    out = tmp_path / "exports" / "out"
    export(folder, name, out, sites=["open.test"])
    assert mode(out) == mode(folder.pages) & (0o777 if out.is_dir() else 0o666)
    export(folder, name, out)
    for path in out.parent.rglob("*"):
        assert mode(path) == (0o700 if path.is_dir() else 0o600), path


def test_so_it_is_from_the_first_byte(folder, tmp_path):
    class Watched(Selection):
        def pages(self, *given):
            modes.extend(map(mode, tmp_path.glob(".seine-export-*")))
            return super().pages(*given)

    modes = []
    (tmp_path / "out.warc").write_text("")
    FORMATS["warc"].load()(Watched([folder]), str(tmp_path / "out.warc"))
    assert modes == [0o600] * 4  # the WARC and its index, before the pages and before the assets


def test_and_when_the_shell_opened_the_file(folder, tmp_path, monkeypatch):
    with (tmp_path / "out").open("w") as file:
        monkeypatch.setattr("sys.stdout", file)
        export(folder, "jsonl", "-")
    assert mode(tmp_path / "out") == 0o600
    lines = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert [line.get("private") for line in lines] == [True, None]


def test_parquet_and_python_show_the_mark(folder, tmp_path):
    export(folder, "parquet", tmp_path / "out")
    assert pyarrow.parquet.read_table(tmp_path / "out")["private"].to_pylist() == [True, False]
    assert [each.restrictions.private for each in seine.pages(folder.root)] == [True, False]


@pytest.mark.parametrize("name", ["warc", "jsonl", "sql", "html"])
def test_an_export_that_is_indexed_again_is_private_once_its_page_is(tmp_path, name):
    folder, out = Folder(tmp_path / "data"), tmp_path / f"out.{name.replace('sql', 'db')}"
    folder.create()
    for generation, entry in enumerate([page(URL, BODY), unchanged(private=True)], 1):
        write_segment(folder.pages, [entry], generation)
        export(folder, name, out)
        reader = index(tmp_path / "chunks", *open_sources([], [SourceLocation(out)]))
        assert (reader.pages, len(private_urls(reader))) == (1, generation - 1)


def released(tmp_path, evidence):
    folder = Folder(shutil.copytree(RELEASED, tmp_path / "released"))
    folder.root.chmod(0o700 if evidence == "mode" else 0o755)
    if evidence == "table":
        folder.settings_file.write_text(LOGIN.format("site.test"))
    return folder


@pytest.mark.parametrize("evidence", ["mode", "table", None])
def test_a_released_folder_is_private_for_good_on_any_evidence(tmp_path, evidence):
    folder = released(tmp_path, evidence)
    export(folder, "jsonl", tmp_path / "out.jsonl")
    folder.root.chmod(0o755)
    folder.settings_file.unlink()
    compact(folder.pages, pytest.fail)
    export(folder, "counts", tmp_path / "counts")  # from the released chunks
    reader = index(folder.chunks, CrawlSource([folder.pages]))
    assert len(private_urls(reader)) == (3 if evidence else 0) and not reader.lacks_restrictions
    assert [mode(tmp_path / name) == 0o600 for name in ("out.jsonl", "counts")] == [bool(evidence)] * 2


@pytest.mark.parametrize(("evidence", "status"), [("mode", 401), (None, 200)])
def test_released_chunks_are_served_by_their_folders_evidence(tmp_path, serve, evidence, status):
    folder = released(tmp_path, evidence)
    assert serve("--dir", folder.root).get("/api/search?q=otter", REMOTE).status == status
