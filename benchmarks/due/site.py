"""A site whose pages change at random, each at its own rate."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from benchmarks.web.model import WORDS

#: The mean days between a page's changes, and the share of pages with each.
RATES = {1: 0.05, 7: 0.10, 30: 0.25, 365: 0.60}


@dataclass
class _Page:
    mean_days: int
    version: int = 0
    lastmod: float = 0.0
    unseen_days: list[int] = field(default_factory=list)  # those on which it changed since it was last served


class ChangingSite:
    def __init__(self, pages: int, seed: int, has_sitemap: bool, now: float) -> None:
        self._random, self._has_sitemap = Random(seed), has_sitemap
        rates = (days for days, share in RATES.items() for _ in range(round(pages * share)))
        self._pages = {f"/{number}": _Page(days, lastmod=now - 86_400) for number, days in enumerate(rates)}
        self.day = self.requests = self.changes = 0
        self.delays: list[int] = []  # for each change that was served, the days that it waited

    def next_day(self, now: float) -> None:
        """`changes` counts what a plain refresh on each day would find."""
        self.day += 1
        for page in self._pages.values():
            if self._random.random() > math.exp(-1 / page.mean_days):
                page.version, page.lastmod = page.version + 1, now - 3600
                page.unseen_days.append(self.day)
                self.changes += 1

    def answer(self, origin: str, path: str, etag: str | None) -> tuple[int, dict[str, str], str]:
        self.requests += 1
        if path == "/sitemap.xml" and self._has_sitemap:
            entries = (
                f"<url><loc>{origin}{path}</loc>"
                f"<lastmod>{datetime.fromtimestamp(page.lastmod, UTC):%FT%TZ}</lastmod></url>"
                for path, page in self._pages.items()
            )
            return 200, {"Content-Type": "application/xml"}, f"<urlset>{''.join(entries)}</urlset>"
        if path == "/":
            links = "".join(f'<a href="{path}">{path}</a>' for path in self._pages)
            return 200, {"Content-Type": "text/html"}, f"<title>All pages</title>{links}"
        if (page := self._pages.get(path)) is None:
            return 404, {}, ""
        headers = {"Content-Type": "text/html", "ETag": f'"{page.version}"'}
        if etag == headers["ETag"]:
            return 304, headers, ""
        self.delays += [self.day - day for day in page.unseen_days[-1:]]
        page.unseen_days.clear()
        words = Random(f"{path} {page.version}").choices(WORDS, k=80)
        return 200, headers, f"<title>{' '.join(words[:4])}</title><p>{' '.join(words)}"


@contextmanager
def served(site: ChangingSite) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def handle(self) -> None:
            with suppress(ConnectionResetError):  # as when a crawl ends
                super().handle()

        def do_GET(self) -> None:
            status, headers, body = site.answer(origin, self.path, self.headers["If-None-Match"])
            self.send_response_only(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield origin
        finally:
            server.shutdown()
