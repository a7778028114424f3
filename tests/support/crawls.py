"""Crawls run through the command line, and what they leave behind."""

import json
import subprocess
from dataclasses import asdict, replace
from itertools import count

from checkpoint import UrlKind, current_pages, visits_in
from seine.folder import Folder
from seine.status.store import read_status
from tests.support.commands import SEINE, clean_environment, seine, wait_until
from tests.support.sites import Reply, links


class Crawl:
    """A crawl folder."""

    def __init__(self, root):
        self.root = root
        self.folder = Folder(root)
        self.processes = []

    def run(self, *arguments, delay=0, **options):
        """`seine crawl` to its end; returns what it said."""
        return self.seine("crawl", *arguments, "--delay", delay, **options).stderr

    def seine(self, *arguments, **options):
        return seine(*arguments, "--dir", self.root, **options)

    def json(self, *arguments, **options):
        return json.loads(self.seine(*arguments, "--json", **options).stdout)

    def start(self, *arguments, delay=0, env=None):
        """`seine crawl` in the background."""
        command = [*SEINE, "crawl", *map(str, arguments), "--delay", str(delay), "--dir", self.root]
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=clean_environment(**env or {})
        )
        self.processes.append(process)
        return process

    def finish(self, expect=0):
        """Wait for the newest background crawl; returns what it said."""
        said = self.processes[-1].communicate(timeout=200)[1]
        assert self.processes[-1].returncode == expect, said
        assert "Traceback" not in said + "".join(log.read_text() for log in self.folder.logs.glob("worker*"))
        return said

    def end(self):
        """kill -9 the background crawls."""
        while self.processes:
            with self.processes.pop() as process:
                process.kill()

    def configure(self, toml):
        self.root.mkdir(exist_ok=True)
        self.folder.settings_file.write_text(toml)

    @property
    def status(self):
        return json.loads(json.dumps(asdict(read_status(self.folder))))

    def wait_for_pages(self, number):
        wait_until(lambda: self.status["pages"] >= number and self.status.get("worker_pids"))

    @property
    def pages(self):
        return {page.url: page.body for page in current_pages([self.folder.pages])}

    def paths(self, site):
        """The paths of a site's current pages."""
        return {url.removeprefix(site.url("")) for url in self.pages if url.startswith(site.url())}

    @property
    def visits(self):
        """The newest visit of each URL."""
        visits = sorted(visits_in([self.folder.pages]), key=lambda visit: visit.time)
        return {visit.url: visit for visit in visits if visit.kind != UrlKind.ROBOTS}

    def outcomes(self, site):
        base = site.url("")
        return {
            url.removeprefix(base): visit.outcome
            for url, visit in self.visits.items()
            if url.startswith(base + "/")
        }


def tree(size):
    """Routes of a site in which page n links to 3n+1, 3n+2 and 3n+3."""

    def path(number):
        return f"/p{number}" if number else "/"

    children = (range(3 * n + 1, min(3 * n + 4, size)) for n in range(size))
    return {path(n): Reply(f"<p>page {n}</p>" + links(*map(path, under))) for n, under in enumerate(children)}


class Brake:
    """Keeps a crawl from ending before a test has had its turn: past `free` requests, each answer is slow."""

    def __init__(self, free):
        self.free = free
        self._requests = count()

    def release(self):
        self.free = float("inf")

    def on(self, routes):
        def answer(request):
            slow = next(self._requests) >= self.free
            return replace(routes[request.target], after_s=0.5 * slow)

        return dict.fromkeys(routes, answer)
