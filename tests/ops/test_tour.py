"""What scripts/run.sh does once everything is installed."""

import os
import pty
import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

from benchmarks.timing import ROOT, free_port
from tests.support.commands import clean_environment, seine, wait_until

TOUR = [sys.executable, "-P", ROOT / "scripts" / "tour.py"]


def tour(folder, *arguments, **variables):
    command = [*TOUR, "--dir", folder.root, "--port", str(free_port()), *arguments]
    return subprocess.run(command, env=clean_environment() | variables, capture_output=True, text=True)


def test_a_program_gets_results_from_the_sample_site_and_a_server_that_stays_up(folder, crontab, tmp_path):
    done = tour(folder, NUMBA_CACHE_DIR=str(tmp_path / "kernels"))  # a first run, with all to compile
    assert done.returncode == 0, done.stderr
    assert "Compiling the search code" not in done.stderr  # the server has, so the command need not
    assert "/frontier.html" in done.stdout
    assert "drafts" not in done.stdout
    address = re.search(r"background at (\S+)", done.stdout)[1]
    with build_opener(ProxyHandler({})).open(f"{address}?q=crawl") as page:
        assert b"frontier.html" in page.read()
    assert not crontab.exists()


def test_a_server_that_cron_keeps_up_stays_on_its_port(folder, web, crontab):
    seine("start", "--dir", folder.root, "--port", port := free_port())
    command = [*TOUR, "--dir", folder.root, web.web.seeds[0], "--delay", "0"]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert f"background at http://127.0.0.1:{port}/" in done.stdout, done.stderr
    assert crontab.read_text()


def test_a_folder_that_cannot_be_used_is_refused_in_one_line(folder):
    folder.root.touch()
    done = tour(folder)
    assert (done.returncode, done.stderr) == (2, f"seine: {folder.root} is a file, not a crawl folder\n")


def test_a_site_without_pages_is_explained_and_nothing_is_left_running(folder, web, processes):
    done = tour(folder, web.web.seeds[0] + "private/", "--delay", "0")
    assert done.returncode == 1
    assert "robots.txt" in done.stderr
    wait_until(lambda: not processes())


def test_in_a_terminal_it_shows_results_and_serves_until_ctrl_c(folder, web):
    screen, terminal = pty.openpty()
    command = [
        *TOUR,
        web.web.seeds[0],
        "--max-pages",
        "3",
        "--delay",
        "0",
        "--dir",
        folder.root,
        "--port",
        str(free_port()),
    ]
    with subprocess.Popen(
        command, stdin=terminal, stdout=terminal, stderr=terminal, env=clean_environment(), process_group=0
    ) as running:
        os.close(terminal)
        shown = b""
        try:
            while b"until you press Ctrl-C" not in shown:
                shown += os.read(screen, 4096)
            assert running.poll() is None
        finally:
            os.killpg(running.pid, signal.SIGINT)  # as Ctrl-C does
    os.close(screen)
    assert web.web.seeds[0].encode() in shown.partition(b"$ seine search")[2]
    assert running.returncode == 0
