"""Crawl a site, index it, show results in the terminal, and serve the search page.

In a terminal the server runs until Ctrl-C. Called by a program, this returns after the results and leaves
the server in the background. Without a URL it crawls the sample site. Other flags go to the crawl.
"""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.keepalive import cron, kept_jobs, supervisor_pid
from seine.keepalive.desired_jobs import Job, Purpose, failure_of
from seine.settings import load_settings
from seine.settings.serve import server_origin
from seine.terminal import say
from seine.web.auth.credentials import kept_token

_SEINE = [sys.executable, "-P", "-m", "seine"]
_SAMPLE_SITE = Path(__file__).parent.parent / "data" / "sample-site"
_SAMPLE_PORT = 8765  # the same on every run, so that a second run finds its crawl finished
_PATIENCE_S = 45  # a larger site is searched as far as it has been crawled by then
_COMPILING_S = 300  # ten times what a laptop needs


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def _free_port(first: int) -> int:
    for port in range(first, first + 100):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise SystemExit(f"run.sh: no free port from {first} on")


def _serve_sample() -> str:
    handler = partial(_QuietHandler, directory=str(_SAMPLE_SITE))
    server = ThreadingHTTPServer(("127.0.0.1", _free_port(_SAMPLE_PORT)), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"


def _output(*arguments: str | Path) -> str:
    return subprocess.run([*_SEINE, *arguments], capture_output=True, text=True).stdout


def _wait_for_crawl(folder: Folder, is_alive: Callable[[], bool]) -> int:
    """The number of pages, once the crawl has ended or our patience has."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        time.sleep(0.5)
        status = json.loads(_output("status", "--json", "--dir", folder.root) or "{}")
        if status.get("state") == "finished" or not is_alive() or time.monotonic() > deadline:
            return int(status.get("pages", 0))


def _served_pages(folder: Folder, address: str) -> int:
    token = load_settings(folder).token or kept_token(folder, "token", create=False)
    request = Request(f"{address}api/status", headers={"Authorization": f"Bearer {token}"})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=_PATIENCE_S) as answer:
            return int(json.load(answer)["index"]["pages"])
    except OSError:  # it is starting
        return 0


def _wait_for_server(folder: Folder, address: str, pages: int, is_alive: Callable[[], bool]) -> None:
    """Until the search page has the pages, which is later than they are on disk."""
    say("Indexing.")
    # Once there is an index, a page that cannot be indexed must not hold us up for long.
    for wanted, limit_s in ((1, _COMPILING_S), (pages, _PATIENCE_S)):
        deadline = time.monotonic() + limit_s
        while is_alive() and _served_pages(folder, address) < wanted and time.monotonic() < deadline:
            time.sleep(0.5)


def _likely_query(folder: Folder) -> str:
    """The longest word in the first page's title."""
    from indexer import open_index

    index = open_index([folder.chunks])
    words: list[str] = re.findall(r"\w+", f"{index.title(0) or index.text(0)[:200]}") if index.size else []
    return max(words, key=len, default="home").lower()


def _show_results(folder: Folder, query: str | None, address: str, is_alive: Callable[[], bool]) -> bool:
    pages = _wait_for_crawl(folder, is_alive)
    if not pages:
        return False
    _wait_for_server(folder, address, pages, is_alive)
    if not is_alive():
        return False
    query = query or _likely_query(folder)
    seine, where = Path(sys.executable).with_name("seine"), shlex.join(["--dir", str(folder.root)])
    print(f"\n$ seine search {shlex.quote(query)}", flush=True)
    searched = subprocess.run([*_SEINE, "search", query, "--limit", "5", "--dir", folder.root])
    print(
        f"\nTo call Seine yourself:\n  source {shlex.quote(str(seine.with_name('activate')))}\n"
        f"  seine search {shlex.quote(query)} {where}\n  seine status {where}\n  seine --help\n",
        flush=True,
    )
    return searched.returncode == 0


def _in_foreground(arguments: list[str], folder: Folder, query: str | None, address: str) -> int:
    with subprocess.Popen([*_SEINE, "go", *arguments]) as go:
        # The terminal sends Ctrl-C to `seine go` itself, and we only wait for it.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: go.terminate())
        if _show_results(folder, query, address, lambda: go.poll() is None):
            print(f"The search page is at {address} until you press Ctrl-C.", flush=True)
    return go.returncode


def _in_background(arguments: list[str], folder: Folder, query: str | None, address: str) -> int:
    cron_as_it_is = "--cron" if cron.find(folder, Purpose.KEEPALIVE) else "--no-cron"
    if failed := subprocess.run([*_SEINE, "start", "--serve", cron_as_it_is, *arguments]).returncode:
        return failed
    if _show_results(
        folder, query, address, lambda: bool(supervisor_pid(folder)) and not failure_of(folder, Job.SERVE)
    ):
        stop = shlex.join(["seine", "stop", "--dir", str(folder.root)])
        print(f"The search page stays up in the background at {address} until `{stop}`.")
        return 0
    _output("stop", "--dir", folder.root)
    for job in Job:
        for line in (folder.logs / f"{job}.log").read_text(errors="replace").splitlines()[-10:]:
            say(line)
    return 1


def main() -> int:
    parser = ArgumentParser("run.sh", description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--query", metavar="TEXT", help="what to search for")
    parser.add_argument("--host", help="for the search page (127.0.0.1)")
    parser.add_argument("--port", metavar="N", help="for the search page (8000, or the next free one)")
    parser.add_argument("--dir", help="the crawl folder (./seine-data; ./seine-sample for the sample)")
    options, arguments = parser.parse_known_args()
    if not arguments:
        # In a folder of its own, the sample stays out of the user's first real crawl.
        options.dir = options.dir or os.environ.get("SEINE_DIR") or "seine-sample"
        options.query = options.query or "crawl"
        arguments = [_serve_sample(), "--delay", "0.1"]
    folder = Folder.find(options.dir)
    if Job.SERVE in kept_jobs(folder) and not cron.find(folder, Purpose.KEEPALIVE):
        _output("stop", "--dir", folder.root)  # what an earlier run left in the background
    settings = load_settings(folder)
    in_terminal, usual_port = sys.stdin.isatty() and sys.stdout.isatty(), settings.port or 8000
    stays = Job.SERVE in kept_jobs(folder) and not in_terminal  # a server that cron keeps up must not move
    port = options.port or str(usual_port if stays else _free_port(usual_port))
    arguments += [
        "--dir",
        str(folder.root),
        "--port",
        port,
        *(["--host", options.host] if options.host else []),
    ]
    run = _in_foreground if in_terminal else _in_background
    return run(arguments, folder, options.query, f"{server_origin(options.host or settings.host, port)}/")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BadInput, Failure) as error:
        say(f"seine: {error}")
        sys.exit(error.exit_code)
