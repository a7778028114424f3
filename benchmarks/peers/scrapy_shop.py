"""The shop recipe in Scrapy, with the settings and the link extraction of `scrapy_crawl.py`.

Rows go straight to a CSV writer, without items, pipelines or feed exports. Fields come from frostwork, in the
pass that finds the links; with --parsel, from `response.css`, as in Scrapy's tutorial. It stores no page and
cannot resume.
"""

import csv
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import frostwork
import scrapy
from scrapy.http import Response

from benchmarks.peers.scrapy_crawl import LINKS, Spider, crawl

_FIELDS = [".product h1::text", ".product .sku::text", ".product .price::text"]


class ShopSpider(Spider):
    def __init__(self, seeds: list[str], out: Path, parsel: bool) -> None:
        super().__init__(seeds, Path("/dev/null"))
        self._file, self._parsel = out.open("w", newline="", encoding="utf-8-sig"), parsel
        self._table = csv.writer(self._file)
        self._table.writerow(["url", "name", "sku", "price"])

    def parse(self, response: Response, **_: Any) -> Iterator[scrapy.Request]:
        if self._parsel:
            hrefs, *fields = (response.css(query).getall() for query in LINKS + _FIELDS)
        else:
            hrefs, *fields = frostwork.extract(response.body, LINKS + _FIELDS, encoding="utf-8")
        if fields[0]:
            self._table.writerow([response.url, *(each[0] if each else "" for each in fields)])
        # A skilled user follows links on listings alone, and leaves the filters out.
        return self.follow(response, [] if fields[0] else [href for href in hrefs if "filter." not in href])

    def closed(self, reason: str) -> None:
        self._file.close()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("out", type=Path)
    parser.add_argument("--parsel", action="store_true")
    options = parser.parse_args()
    crawl(ShopSpider, [options.url], options.out, options.parsel, delay_s=0, per_host=8)


if __name__ == "__main__":
    main()
