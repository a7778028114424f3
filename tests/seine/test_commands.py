"""What every command does when its folder or its output is not as it should be."""

import os
import subprocess

import pytest

from tests.support.commands import SEINE, clean_environment, seine
from tests.support.crawls import tree
from tests.support.logs import write_pages


@pytest.fixture
def stored(crawl):
    write_pages(crawl.folder.pages, {"http://site.test/": "<p>otter"})
    return crawl


def run_buffered(*arguments, **streams):
    command, variables = [*SEINE, *map(str, arguments)], clean_environment(PYTHONUNBUFFERED="")
    return subprocess.run(command, env=variables, text=True, **{"stderr": subprocess.PIPE} | streams)


@pytest.mark.parametrize("command", ["status", "verify", "compact", "pause", "export raw", "why a.test"])
def test_a_missing_folder_gets_one_line_and_is_not_made(tmp_path, command):
    said = seine(*command.split(), "--dir", "~nobody-at-all", expect=2, cwd=tmp_path).stderr
    assert "no crawl in" in said and said.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["status", "export jsonl"])
def test_a_closed_pipe_ends_a_command_quietly_and_a_full_disk_with_one_line(stored, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, open("/dev/full", "w") as full:
        done = [run_buffered(*command.split(), "--dir", stored.root, stdout=each) for each in (pipe, full)]
    assert [(each.returncode, each.stderr) for each in done] == [
        (1, ""),
        (1, "seine: No space left on device\n"),
    ]


def test_a_crawl_goes_on_when_its_messages_fill_their_disk(new_site, crawl):
    with open("/dev/full", "w") as full:
        done = run_buffered("crawl", new_site(tree(4)).url(), "--delay", 0, "--dir", crawl.root, stderr=full)
    assert (done.returncode, len(crawl.pages)) == (0, 4)


def test_an_export_never_replaces_a_file_of_the_crawl(stored):
    log = next(stored.folder.pages.glob("*.log"))
    assert "belongs to the crawl" in stored.seine("export", "jsonl", log, expect=2).stderr
    assert list(stored.pages) == ["http://site.test/"]
