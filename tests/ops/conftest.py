import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.web import Web, serve_web
from seine.folder import Folder
from seine.keepalive.shared_redis import unshare
from seine.keepalive.supervisor import shut_down

_STAND_IN = """#!/bin/sh
table=$(dirname "$0")/table
case $1 in
    -l) [ -e "$table" ] || { echo "no crontab for you" >&2; exit 1; }; cat "$table" ;;
    -) cat >"$table" ;;
    *) exit 2 ;;
esac
"""


@pytest.fixture(autouse=True)
def crontab(tmp_path_factory, monkeypatch):
    """The file behind a stand-in `crontab` program, so that no test touches the user's own table."""
    programs = tmp_path_factory.mktemp("bin")
    (programs / "crontab").write_text(_STAND_IN)
    (programs / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    return programs / "table"


@pytest.fixture
def web(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the generated web needs Linux's many loopback addresses")
    with serve_web(Web(hosts=2, pages_per_host=12), tmp_path_factory.mktemp("web")) as served:
        yield served


@pytest.fixture
def folder(tmp_path, crontab):
    """Its name is too long for a socket, and has what supervisor, cron and sh read specially."""
    root = tmp_path / ('it\'s 100%(x)s; "crème" $HOME ' + "x" * 170)
    yield Folder(root)
    if (root / "run").is_dir():
        shut_down(Folder(root))
        unshare(Folder(root))


@pytest.fixture
def processes(folder):
    """Lists the live processes that work in the folder, or those with a mark in their command line."""

    def find(mark=""):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, FileNotFoundError):
                if Path(process.cwd()).is_relative_to(folder.root) and mark in " ".join(process.cmdline()):
                    found.append(process)
        return found

    return find
