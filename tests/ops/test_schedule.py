import json
import shutil

import pytest

from benchmarks.web import Web, serve_web
from tests.support.commands import seine
from tests.support.keepalive import run_cron_entries


def schedule(folder, *arguments, **options):
    return seine("schedule", "--dir", folder.root, *arguments, **options)


def test_a_schedule_is_shown_replaced_and_removed(folder, crontab):
    folder.create()
    schedule(folder, "02:00")
    schedule(folder, "3:05")
    assert crontab.read_text().startswith("5 3 * * * ")
    assert len(crontab.read_text().splitlines()) == 1
    assert "03:05" in schedule(folder).stdout
    seine("stop", "--dir", folder.root)
    assert crontab.read_text()

    shutil.rmtree(folder.root)
    schedule(folder, "off")
    assert crontab.read_text() == ""
    assert "No refresh" in schedule(folder).stdout


@pytest.mark.parametrize("time", ["24:00", "2", "02:60", "2pm"])
def test_a_bad_time_is_refused(folder, crontab, time):
    folder.create()
    assert "HH:MM" in schedule(folder, time, expect=2).stderr
    assert not crontab.exists()


def test_a_secret_that_only_the_shell_has_is_refused_by_name(folder, crontab):
    folder.create()
    folder.settings_file.write_text('[sites."https://wiki.test"]\nheaders.X-Key = {env = "WIKI_KEY"}\n')
    refusal = schedule(folder, "02:00", env={"WIKI_KEY": "hush"}, expect=2).stderr
    assert "WIKI_KEY" in refusal
    assert "hush" not in refusal
    assert not crontab.exists()

    folder.env_file.write_text("WIKI_KEY=hush\n")
    schedule(folder, "02:00")
    assert "hush" not in crontab.read_text()


def test_the_index_is_updated_even_when_a_site_is_down(folder, web, crontab, tmp_path):
    with serve_web(Web(hosts=1, pages_per_host=1, first_address="127.2.0.1"), tmp_path / "gone") as gone:
        seine("crawl", "--dir", folder.root, *web.web.seeds, *gone.web.seeds, "--delay", "0")
    schedule(folder, "02:00")
    web.clear_log()

    (night,) = run_cron_entries(crontab)
    assert night.returncode == 1
    assert "`seine crawl --refresh` failed: see" in night.stderr
    assert {request.url for request in web.requests() if request.result == "304"} == web.web.urls()
    assert json.loads((folder.chunks / "manifest.json").read_text())["pages"] == web.web.size + 1


def test_a_schedule_for_due_pages_asks_only_for_the_seeds_of_a_fresh_crawl(folder, web, crontab):
    seine("crawl", "--dir", folder.root, *web.web.seeds, "--delay", "0")
    assert "needs a time" in schedule(folder, "--due", expect=2).stderr
    schedule(folder, "02:00", "--due")
    assert "pages that are due" in schedule(folder).stdout
    web.clear_log()

    (night,) = run_cron_entries(crontab)
    assert night.returncode == 0
    assert {request.url for request in web.requests() if request.result == "304"} == set(web.web.seeds)
