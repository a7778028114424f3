"""`seine index --semantic`, as a user runs it."""

import subprocess
import sys
import tarfile
from io import BytesIO

import pytest

from querier import Searcher
from seine.errors import BadInput, Failure
from tests.support.commands import seine, wait_until
from tests.support.logs import write_pages
from tests.support.models import write_model
from tests.support.servers import Server

URL = "http://site.test/a"
PAGES = {URL: "<title>Garage</title><h2 id=ours>Ours</h2><p>One automobile."}


@pytest.fixture
def without_the_extra(monkeypatch):
    for module in ("onnxruntime", "tokenizers", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, module, None)


def test_a_running_server_takes_up_the_vectors_and_its_download_has_them(folder, build, model, tmp_path):
    write_pages(folder.pages, PAGES)
    build(folder)
    server = Server("--dir", folder.root)
    try:
        assert server.get("/api/search?q=car").json["total"] == 0
        lines = seine("index", "--dir", folder.root, "--model", model).stdout.splitlines()
        assert "1 page" in lines[0] and "vectors for 1 passage" in lines[1]
        [hit] = wait_until(lambda: server.get("/api/search?q=car").json["hits"])
        assert hit["link"] == f"{URL}#ours"
        assert "One automobile." in server.get("/?q=car").text
        assert "autofocus></span>One automobile." in server.get(f"/stored?url={URL}&q=car").text
        with tarfile.open(fileobj=BytesIO(server.get("/index.tar").body)) as archive:
            archive.extractall(tmp_path)
    finally:
        server.stop()
    assert f"{URL}#ours" in seine("search", "car", "--chunks", tmp_path / "seine-index").stdout


def test_the_english_default_is_questioned_for_other_languages(folder, build, model, monkeypatch):
    monkeypatch.setattr("seine.indexing.embedding.DEFAULT_MODEL", model)
    write_pages(folder.pages, {URL: "<html lang=de><p>Ein Wagen"})
    [warning] = build(folder, semantic=True)
    assert "only English" in warning


def test_an_index_without_vectors_imports_nothing_for_them(folder):
    write_pages(folder.pages, PAGES)
    script = (
        "import seine, sys; seine.build_index(sys.argv[1], workers=1);"
        "seine.open_index(sys.argv[1]).search('a');"
        "print([name for name in sys.modules if name.startswith(('onnx', 'indexer.vectors', 'querier.sem'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder.root], text=True) == "[]\n"


def test_without_the_extra_words_go_on_with_one_line(folder, build, model, request, caplog):
    from indexer.vectors.model import open_model
    from seine.searching.opening import open_searcher

    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    open_model.cache_clear()
    request.getfixturevalue("without_the_extra")
    write_pages(folder.pages, {"http://site.test/b": "<p>loaf"})
    [warning] = build(folder)
    assert open_searcher([folder.chunks]).search("loaf").total == 1
    assert "[semantic]" in warning and caplog.text.count("[semantic]") == 1


def test_a_flag_that_cannot_be_obeyed_fails_after_the_words_and_is_not_remembered(
    folder, build, without_the_extra
):
    write_pages(folder.pages, PAGES)
    with pytest.raises(Failure, match=r"needs onnxruntime: run .*\[semantic\]"):
        build(folder, semantic=True)
    assert Searcher([folder.chunks]).search("automobile").total == 1
    assert build(folder) == []


@pytest.mark.parametrize("name", ["", "./missing", "../a/b", "no name", "tests/missing"])
def test_a_wrong_path_is_sent_to_no_hub(folder, build, name, tmp_path, monkeypatch, without_the_extra):
    (tmp_path / "tests").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match="is no folder"):
        build(folder, model=name)


@pytest.mark.parametrize("broken", ["model.onnx", "tokenizer.json", "config.json"])
def test_a_broken_model_is_refused_and_the_one_before_stays(folder, build, model, tmp_path, broken):
    write_pages(folder.pages, PAGES)
    build(folder, model=model)
    (write_model(tmp_path / "bad") / broken).write_text("nonsense")
    with pytest.raises(BadInput, match="cannot be used as an embedding model"):
        build(folder, model=str(tmp_path / "bad"))
    assert build(folder) == []
    assert Searcher([folder.chunks]).search("car").total == 1
