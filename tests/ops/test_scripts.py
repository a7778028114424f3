import os
import shutil
import subprocess

import pytest

from benchmarks.timing import ROOT
from checkpoint import ControlLog, EventKind, current_pages
from seine.folder import Folder
from seine.keepalive.supervisor import shut_down
from seine.locks import driver_pid
from seine.status.model import CrawlStatus
from seine.status.store import absent_instances, save_status
from tests.support.commands import clean_environment
from tests.support.keepalive import ENDLESS
from tests.support.logs import write_pages
from tests.support.programs import require_program


@pytest.fixture
def checkout(tmp_path):
    """The scripts and their data in a place of their own. They find `seine` on PATH."""
    root = tmp_path / "work" / "a checkout"
    for name in ("scripts", "data"):
        shutil.copytree(ROOT / name, root / name)
    yield root
    for lock in tmp_path.rglob("supervisor.lock"):
        shut_down(Folder(lock.parent.parent))


def run(*command, cwd="/", **variables):
    return subprocess.run(
        command, cwd=cwd, env=clean_environment(**variables), capture_output=True, text=True
    )


def test_the_shipped_seed_list_starts_nothing(checkout, crontab):
    done = run(checkout / "scripts/startCron.sh")
    assert done.returncode == 2
    assert "data/seeds.txt" in done.stderr
    assert not crontab.exists()


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_sourcing_the_scripts_leaves_the_shell_as_it_was(checkout, crontab, web, shell):
    (checkout / "data/seeds.txt").write_text(web.web.seeds[0])
    (checkout.parent / "socket-html").mkdir()
    crontab.write_text("0 0 * * * mine\n")
    # Only bash can tell a sourced script's arguments from its caller's.
    session = f"""
        {"set -- the callers arguments" if shell == "bash" else ""}
        state() {{ set | grep -vE '^(_|BASH_[A-Z]*|PIPESTATUS)='; set +o; pwd; trap; umask; }}
        state >before
        . "$SCRIPTS/startCron.sh"; . "$SCRIPTS/startCron.sh"
        crontab -l | wc -l; "$SCRIPTS/getDriverPID" | wc -l
        . "$SCRIPTS/stopCron.sh"; . "$SCRIPTS/stopCron.sh"
        "$SCRIPTS/getDriverPID"; state | diff before - && echo unchanged
    """
    done = run(shell, "-c", session, cwd=web.folder, SCRIPTS=str(checkout / "scripts"), SEINE_DELAY="600")
    assert done.stdout.split() == ["2", "1", "unchanged"], done.stderr
    assert crontab.read_text() == "0 0 * * * mine\n"
    assert "instanceInfo.txt" in (checkout.parent / "socket-html/seine.toml").read_text()


def test_a_sourced_script_that_fails_does_not_end_the_shell(checkout):
    done = run(
        "bash",
        "-c",
        'source "$1" --workers none; echo "status $?"',
        "bash",
        checkout / "scripts/startCron.sh",
    )
    assert done.stdout == "status 2\n"


def test_the_scripts_take_flags_and_agree_on_the_folder_from_anywhere(checkout, web):
    (checkout / "data/seeds.txt").write_text("not a seed at all")
    started = run(checkout / "scripts/startCron.sh", *ENDLESS, "--seeds", "seeds.txt", cwd=web.folder)
    assert started.returncode == 0, started.stderr
    assert run(checkout / "scripts/getDriverPID").stdout == f"{driver_pid(Folder(checkout / 'seine-data'))}\n"
    run(checkout / "scripts/stopCron.sh")
    assert not driver_pid(Folder(checkout / "seine-data"))


def test_collecting_again_adds_what_is_new_and_survives_a_lost_host(tmp_path, crontab):
    require_program("rsync")
    # A remote shell whose hosts are folders here.
    remote_shell = crontab.with_name("remote")
    remote_shell.write_text(f'#!/bin/sh\ncd "{tmp_path}/$1" && shift && exec "$@"\n')
    remote_shell.chmod(0o755)

    def collect():
        command = [ROOT / "scripts/collect.sh", "--from", "my crawl", "one", "two:other"]
        return run(*command, cwd=tmp_path, RSYNC_RSH=str(remote_shell))

    def collected():
        return sorted(page.url for page in current_pages(list(tmp_path.glob("collected/*/pages"))))

    write_pages(tmp_path / "one/my crawl/pages", {"http://a.test/": "<p>a"})
    write_pages(tmp_path / "two/other/pages", {"http://b.test/": "<p>b"})
    (tmp_path / "one/my crawl/.env").write_text("SECRET=1")
    assert (
        collect().stdout
        == "seine index --dir collected/one --dir collected/two_other --chunks collected/chunks\n"
    )
    assert os.listdir(tmp_path / "collected/one") == ["pages"]
    assert collected() == ["http://a.test/", "http://b.test/"]
    assert (tmp_path / "collected").stat().st_mode & 0o777 == 0o700

    shutil.rmtree(tmp_path / "one")
    write_pages(tmp_path / "two/other/pages", {"http://c.test/": "<p>c"})
    again = collect()
    assert (again.returncode, "could not collect one" in again.stderr) == (1, True)
    assert collected() == ["http://a.test/", "http://b.test/", "http://c.test/"]


def test_an_instance_that_stored_nothing_is_not_missed_once_it_is_collected(tmp_path):
    require_program("rsync")
    busy, idle = Folder(tmp_path / "busy"), Folder(tmp_path / "idle")
    write_pages(busy.pages, {"http://a.test/": "<p>a"})
    for instance in (0, 1):
        ControlLog(idle.pages).record(EventKind.JOINED, instance=instance, count=2)
    ControlLog(busy.pages).merge(ControlLog(idle.pages).events)
    save_status(idle, CrawlStatus(instance=1))
    (idle.run / "token").write_text("secret")
    run(ROOT / "scripts/collect.sh", "./idle", cwd=tmp_path)
    (copy,) = map(Folder, (tmp_path / "collected").iterdir())
    assert "instance 1 are not here" in absent_instances([busy])
    assert absent_instances([busy, copy]) == ""
    assert os.listdir(copy.run) == ["status.json"]


def test_collecting_keeps_odd_folders_apart_and_names_this_machines_own(tmp_path):
    require_program("rsync")
    names = ["é 100%", "è 100%", "x" * 200 + "/" + "y" * 200]
    for number, name in enumerate([*names, "here/seine-data"]):
        write_pages(tmp_path / name / "pages", {f"http://{number}.test/": "<p>a"})
    done = run(
        ROOT / "scripts/collect.sh", *(f"../{name}" for name in names), "./lost", cwd=tmp_path / "here"
    )
    folders = [tmp_path / "here" / word / "pages" for word in done.stdout.split()[3:-2:2]]
    assert [[page.url for page in current_pages([each])] for each in folders] == [
        [f"http://{number}.test/"] for number in (3, 0, 1, 2)
    ]
