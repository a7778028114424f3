"""`seine index`, as a user runs it."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from indexer import IndexInputError, open_index, verify
from seine.errors import BadInput
from seine.folder import Folder
from seine.indexing.building import IndexRequest, build_index
from tests.support.commands import SEINE, clean_environment, seine, wait_until
from tests.support.indexes import holders
from tests.support.logs import write_pages


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "data")


@pytest.fixture
def build(folder):
    with ThreadPoolExecutor(1) as threads:
        yield lambda *sources, folders=(folder,), **options: build_index(
            IndexRequest(folders, list(map(str, sources)), **options), executor=threads
        )


def lines_file(path, *texts):
    path.write_text(
        "".join(json.dumps({"_id": f"{path.stem}{n}", "text": t}) + "\n" for n, t in enumerate(texts))
    )
    return path


def start(*arguments):
    return subprocess.Popen([*SEINE, "index", *map(str, arguments)], env=clean_environment())


def test_the_command_reports_bad_lines_and_indexes_the_rest(tmp_path, folder):
    source = lines_file(tmp_path / "a.jsonl", "acorn")
    source.write_text(source.read_text() + "\x1b[2Jnonsense\n")
    done = seine("index", "a.jsonl", "--dir", folder.root, cwd=tmp_path)
    assert "a.jsonl line 2: not valid JSON" in done.stderr and "\x1b" not in done.stderr
    assert "1 page in 1 chunk" in done.stdout and "Set aside as unreadable: 1" in done.stdout
    assert "up to date" in seine("index", "--dir", folder.root).stdout


def test_sources_add_up_and_are_remembered_until_forgotten(tmp_path, folder, build):
    write_pages(folder.pages, {"http://site.test/": "<p>crawled"})
    first, second = lines_file(tmp_path / "a.jsonl", "acorn"), lines_file(tmp_path / "b.jsonl", "beech")
    assert [build(first).pages, build(second).pages, build().pages] == [2, 3, 3]
    first.unlink()
    with pytest.raises(IndexInputError, match="--forget"):
        build()
    assert build(forget=[str(first)]).pages == build().pages == 2


def test_a_refused_source_is_not_remembered(tmp_path, build):
    (tmp_path / "list.json").write_text("[1]")
    with pytest.raises(IndexInputError):
        build(tmp_path / "list.json")
    assert build(lines_file(tmp_path / "a.jsonl", "acorn")).pages == 1


def test_each_chunk_folder_has_sources_of_its_own(tmp_path, folder, build):
    write_pages(folder.pages, {"http://site.test/": "<p>crawled"})
    assert build(lines_file(tmp_path / "a.jsonl", "x", "y", "z"), chunks=tmp_path / "one").pages == 3
    assert build(chunks=tmp_path / "two").pages == 1
    elsewhere = [Folder(tmp_path / "elsewhere")]
    assert [build(chunks=tmp_path / name, folders=elsewhere).pages for name in ("one", "two")] == [3, 1]


def test_other_crawl_folders_are_sources(tmp_path, folder, build):
    other = Folder(tmp_path / "other")
    write_pages(folder.pages, {"http://one.test/": "<p>one"})
    write_pages(other.pages, {"http://two.test/": "<p>two"})
    assert build(folders=[folder, other]).pages == build().pages == 2


def test_a_moved_folder_needs_no_new_index_and_a_lost_crawl_does_not_empty_it(tmp_path, folder, build):
    write_pages(folder.pages, {"http://site.test/": "<p>crawled"})
    build(lines_file(folder.root / "a.jsonl", "acorn"))
    moved = Folder(shutil.move(folder.root, tmp_path / "moved"))
    assert build(folders=[moved]).read == 0
    shutil.rmtree(moved.pages)
    with pytest.raises(BadInput, match="crawl that is missing"):
        build(folders=[moved])
    assert open_index([moved.chunks]).pages == 2


def test_the_language_is_remembered_and_changing_it_rebuilds(tmp_path, folder, build):
    build(lines_file(tmp_path / "a.jsonl", "Häuser"))
    assert (build(language="German").read, build().read) == (1, 0)
    assert holders(open_index([folder.chunks]), "haus") == {"a0"}


@pytest.mark.parametrize(
    ("sources", "options", "cause"),
    [
        ([], {}, "nothing to index"),
        (["no-such-file"], {}, "no such file"),
        (["https://example.org/"], {}, "seine crawl"),
        (["."], {"url_prefix": "docs"}, "URL prefix"),
        ([], {"url_prefix": "https://example.org/"}, "needs the files"),
        (["."], {"language": "klingon"}, "no stemmer"),
        (["."], {"workers": 0}, "at least 1"),
        ([], {"forget": ["other"]}, "not one of"),
    ],
)
def test_bad_input_names_its_cause_and_creates_nothing(folder, build, sources, options, cause):
    with pytest.raises((BadInput, IndexInputError), match=cause):
        build(*sources, **options)
    assert not folder.root.exists()


def test_a_killed_build_leaves_the_old_index_and_no_process(tmp_path, folder, build):
    build(lines_file(tmp_path / "a.jsonl", "acorn"))
    large = lines_file(tmp_path / "b.jsonl", *(f"word{n} " * 40 for n in range(30_000)))
    with start(large, "--dir", folder.root, "--workers", 2) as process:
        workers = wait_until(psutil.Process(process.pid).children)
        wait_until(lambda: len(list(folder.chunks.glob("*.chunk"))) > 1)
        process.kill()
    wait_until(
        lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers)
    )
    assert verify(folder.chunks).damaged == []
    assert holders(open_index([folder.chunks]), "acorn") == {"a0"}
    update = build()
    assert update.pages == 30_001 and update.read < 30_000


def test_a_follower_indexes_pages_as_they_arrive_and_shares_the_folder(tmp_path, folder, build):
    with start("--follow", "--dir", folder.root) as process:
        try:
            wait_until(lambda: open_index([folder.chunks]).built)
            build(lines_file(tmp_path / "a.jsonl", "acorn"))
            write_pages(folder.pages, {"http://site.test/": "<p>crawled"})
            wait_until(lambda: open_index([folder.chunks]).pages == 2)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_a_source_whose_path_is_not_utf8_is_refused_with_the_cause(tmp_path, build):
    source = lines_file(tmp_path / "caf\udce9.jsonl", "acorn")
    with pytest.raises(BadInput, match="not UTF-8"):
        build(source)


def test_a_chunk_folder_that_belongs_to_something_else_is_refused_untouched(tmp_path, folder, build):
    build(lines_file(tmp_path / "a.jsonl", "acorn"))
    other, app = lines_file(tmp_path / "b.jsonl", "beech"), tmp_path / "app"
    with pytest.raises(BadInput, match="index of another crawl folder"):
        build(other, folders=[Folder(tmp_path / "elsewhere")], chunks=folder.chunks)
    assert holders(open_index([folder.chunks]), "acorn") == {"a0"}
    app.mkdir()
    (app / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(IndexInputError, match="not part of an index"):
        build(other, chunks=app)
    assert [path.read_text() for path in app.iterdir()] == ['{"name": "my app"}']
