"""Scrapy, tuned: uvloop, no cookies, links by XPath, a seen set of its own, and bodies to one file.

It neither syncs nor compresses what it stores, cannot resume, and does not verify certificates.
"""

from argparse import ArgumentParser
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import IGNORED_EXTENSIONS

_LINKS = "//a[not(contains(@rel, 'nofollow'))]/@href | //area/@href | //frame/@src | //iframe/@src"
_NOT_PAGES = tuple(f".{extension}" for extension in IGNORED_EXTENSIONS)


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
        for href in {href.partition("#")[0] for href in response.selector.root.xpath(_LINKS)}:
            url = urljoin(response.url, href.strip())
            if url not in self._seen:
                self._seen.add(url)
                if urlsplit(url).netloc in self._hosts and not url.endswith(_NOT_PAGES):
                    yield scrapy.Request(url, dont_filter=True)

    def closed(self, reason: str) -> None:
        self._bodies.close()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--delay", type=float, default=1)
    parser.add_argument("--per-host", type=int, default=1)
    options = parser.parse_args()
    seeds = options.seeds.read_text().split()
    settings = {
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "CONCURRENT_REQUESTS": min(len(seeds) * options.per_host, 256),
        "CONCURRENT_REQUESTS_PER_DOMAIN": options.per_host,
        "COOKIES_ENABLED": False,
        "DOWNLOAD_DELAY": options.delay,
        "LOG_LEVEL": "ERROR",
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "REFERER_ENABLED": False,
        "ROBOTSTXT_OBEY": True,
        # The queue that looks for the idlest host scans every host for each request.
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "TELNETCONSOLE_ENABLED": False,
    }
    process = AsyncCrawlerProcess(settings)
    process.crawl(Spider, seeds, options.out)
    process.start()


if __name__ == "__main__":
    main()
