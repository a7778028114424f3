"""Scrapy, tuned: aiohttp on uvloop, no extensions, and only the middlewares that these crawls need.

Links come from Scrapy's streaming extractor, frostwork, and are joined by the URL parser that Seine uses.
The spider keeps its own seen set, and writes bodies to one file. Unlike Seine it builds no tree, neither
syncs nor compresses, cannot resume, does not verify certificates, and ignores <base> and robots meta tags.
"""

import resource
from argparse import ArgumentParser
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import can_ada
import frostwork
import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import IGNORED_EXTENSIONS

LINKS = ["a:not([rel*=nofollow])::attr(href), area::attr(href), frame::attr(src), iframe::attr(src)"]
_NOT_PAGES = tuple(f".{extension}" for extension in IGNORED_EXTENSIONS)
_SETTINGS = {
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "DOWNLOAD_DELAY_JITTER": 0,
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": 100,
        "scrapy.downloadermiddlewares.retry.RetryMiddleware": 550,
        "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": 580,
        "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": 590,
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600,
    },
    "EXTENSIONS_BASE": {},
    "LOG_LEVEL": "ERROR",
    "RESPONSE_MAX_ACTIVE_SIZE": 0,  # no limit: the usual 5 MB would hold requests back
    "ROBOTSTXT_OBEY": True,
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    # The queue that looks for the idlest host scans every host for each request.
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "SPIDER_MIDDLEWARES_BASE": {"scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": 50},
    "TWISTED_REACTOR_ENABLED": False,  # which makes aiohttp the client
}


class Spider(scrapy.Spider):
    name = "peer"

    def __init__(self, seeds: list[str], out: Path) -> None:
        super().__init__()
        self._seeds = seeds
        self._seen = set(seeds)
        self._hosts = {urlsplit(seed).netloc for seed in seeds}
        self._bodies = out.open("wb")

    async def start(self) -> AsyncIterator[Any]:
        for seed in self._seeds:
            yield scrapy.Request(seed, dont_filter=True)

    def parse(self, response: Response, **_: Any) -> Iterator[scrapy.Request]:
        if not isinstance(response, HtmlResponse):
            return
        self._bodies.write(response.body)
        (hrefs,) = frostwork.extract(response.body, LINKS, encoding="utf-8")
        yield from self.follow(response, hrefs)

    def follow(self, response: Response, hrefs: list[str]) -> Iterator[scrapy.Request]:
        base = can_ada.parse(response.url)
        for href in {href.partition("#")[0] for href in hrefs}:
            try:
                url = str(base + href)
            except ValueError:
                continue
            if url not in self._seen:
                self._seen.add(url)
                if urlsplit(url).netloc in self._hosts and not url.endswith(_NOT_PAGES):
                    yield scrapy.Request(url, dont_filter=True)

    def closed(self, reason: str) -> None:
        self._bodies.close()


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("seeds", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--delay", type=float, default=1)
    parser.add_argument("--per-host", type=int, default=1)
    options = parser.parse_args()
    seeds = options.seeds.read_text().split()
    crawl(Spider, seeds, options.out, delay_s=options.delay, per_host=options.per_host)


def crawl(spider: type[Spider], seeds: list[str], *arguments: Any, delay_s: float, per_host: int) -> None:
    # As Seine does. Scrapy keeps half this many connections open, and would otherwise repeat TLS handshakes.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    pace = {
        "CONCURRENT_REQUESTS": min(len(seeds) * per_host, 256),
        "CONCURRENT_REQUESTS_PER_DOMAIN": per_host,
        "DOWNLOAD_DELAY": delay_s,
    }
    process = AsyncCrawlerProcess(_SETTINGS | pace)
    process.crawl(spider, seeds, *arguments)
    process.start()


if __name__ == "__main__":
    main()
