import doctest
import os
import subprocess
import sys
from pathlib import Path

import pytest

import seine
from checkpoint.maintenance.offload import move_to_store
from checkpoint.remote.object_store import ObjectStore
from seine.flag_names import with_keywords
from seine.keywords import CrawlKeywords, SiteKeywords
from seine.settings.crawl import CrawlFields, SiteFields
from tests.support.commands import clean_environment
from tests.support.logs import write_pages
from tests.support.sites import links

MANUAL = Path(__file__).parents[2] / "docs" / "python-api.md"
RIVER = {
    "/": "<title>The river</title>" + links("otter.html", "heron.html", "eel.html"),
    "/otter.html": "<title>Otters</title><p>Otters catch fish at dusk.",
    "/heron.html": "<title>Herons</title><p>Wading herons spear fish.",
}


def test_the_manuals_examples_run(tmp_path, monkeypatch, new_site):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(
        str(MANUAL), module_relative=False, globs={"site": new_site(RIVER).url("")}
    )
    assert failed == 0
    assert tried > 10


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import seine; print(*set(sys.modules) - before)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(imported) == ["seine", "seine.name_clash"]


def test_pages_come_from_several_folders_and_can_be_limited_to_a_site(tmp_path):
    write_pages(tmp_path / "a/pages", {"http://a.test/": "<p>otter"})
    write_pages(tmp_path / "b/pages", {"http://b.test/": "<p>heron"}, instance=1)
    folders = [tmp_path / "a", str(tmp_path / "b")]
    assert sorted(page.text for page in seine.pages(folders)) == ["heron", "otter"]
    assert [(page.body, page.status) for page in seine.pages(folders, site="b.test")] == [(b"<p>heron", 200)]
    assert [page.text for page in seine.pages(folders, site=["a.test", "c.test"])] == ["otter"]


def test_stored_pages_without_the_extra_say_how_to_install_it(tmp_path, monkeypatch):
    segment = write_pages(tmp_path / "pages", {"http://a.test/": "otter"})
    move_to_store(segment, ObjectStore.at((tmp_path / "store").as_uri(), tmp_path))
    monkeypatch.setitem(sys.modules, "fsspec.implementations.local", None)
    with pytest.raises(seine.Failure, match=r"\[s3\]"):
        list(seine.pages(tmp_path))


def test_damage_is_a_warning_and_a_wrong_folder_an_error_at_the_call(tmp_path):
    os.truncate(write_pages(tmp_path / "pages", {"http://a.test/": "otter"}).bodies_path, 1)
    with pytest.warns(UserWarning, match="damaged"):
        assert list(seine.pages(tmp_path)) == []
    with pytest.raises(seine.BadInput, match="no crawl in"):
        seine.pages(tmp_path / "typo")


def test_files_are_indexed_into_a_chunk_folder_of_their_own(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Otters\ncatch fish")
    assert seine.build_index(sources=notes, chunks=tmp_path / "chunks", workers=1).pages == 1
    assert [hit.title for hit in seine.open_index(chunks=tmp_path / "chunks").search("fish").hits] == [
        "Otters"
    ]


def test_a_program_routes_messages_with_logging(new_site, tmp_path):
    site = new_site(RIVER)
    script = (
        "import logging, sys, seine\n"
        "logging.basicConfig(filename='messages.log', format='%(name)s %(levelname)s %(message)s')\n"
        "seine.crawl(sys.argv[1], 'data', delay=0)\n"
        "logging.getLogger('seine').warning('from a page: %s', '\\x1b[2J')"
    )
    command = [sys.executable, "-c", script, site.url()]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, check=True)
    logged = (tmp_path / "messages.log").read_text()
    assert done.stderr == b"" and "\x1b" not in logged
    assert "seine INFO Crawling" in logged and "seine INFO Finished" in logged


def test_the_typed_keywords_are_the_settings():
    assert CrawlKeywords.__annotations__.keys() == {*CrawlFields.model_fields, "store"}, (
        "see seine/keywords.py"
    )
    assert SiteKeywords.__annotations__.keys() == SiteFields.model_fields.keys()


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("--scope web needs --contact, a URL", "scope='web' needs contact=, a URL"),
        ("7  left at --max-pages 100; raise it", "7  left at max_pages=100; raise it"),
        ("3 pages. --refresh visits them again.", "3 pages. refresh=True visits them again."),
        ("name its folder with --dir", "name its folder with folder="),
        ("if so, --exclude /a/ --exclude '/b/*' stops it", "if so, exclude=['/a/', '/b/*'] stops it"),
        ("matched by --exclude", "matched by exclude"),
        ("run `seine index --semantic`", "run `seine index --semantic`"),
        ("--site: not '--x', as in http://a.test/--b", "site: not '--x', as in http://a.test/--b"),
        ("go on with --hooks none", "go on with hooks='none'"),
    ],
)
def test_messages_name_keywords_but_commands_and_values_stay(message, reworded):
    assert with_keywords(message) == reworded


def test_sites_are_given_as_a_dict_and_no_credential_is_written_down(new_site, tmp_path, caplog):
    site = new_site(RIVER)
    (tmp_path / "seine.toml").write_text('[sites."other.test"]\ndelay = 5 # asked for\n')
    table = {"delay": 0, "username": "ann", "password": "hunter2", "headers": {"Accept-Language": "de"}}
    assert seine.crawl(site.url(), tmp_path, sites={site.url(): table}, progress=False).pages == 3
    assert site.requests[-1].headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert caplog.messages == []
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    remembered = (tmp_path / "seine.toml").read_text()
    assert "delay = 5 # asked for" in remembered and 'Accept-Language = "de"' in remembered
    with pytest.raises(seine.BadInput, match=r"SEINE_SECRET_127_0_0_1_\d+_USERNAME is not set"):
        seine.crawl(folder=tmp_path)
    with pytest.raises(seine.BadInput, match=r"^sites \(a.test.dealy\) is not a setting; did you mean delay"):
        seine.stream(folder=tmp_path, sites={"a.test": {"dealy": 1}})
