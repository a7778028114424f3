"""The fetcher on its own, without a crawl."""

import asyncio
from functools import cache

from crawler.http.address_guard import AddressGuard
from crawler.http.client import CurlFetcher
from crawler.http.fetcher import FetchRequest
from crawler.http.routes import route_to
from crawler.settings import CrawlSettings
from parser import MediaKind, origin_of


def any_html(content_type, body):
    return MediaKind.HTML


class Client:
    """A fetcher that keeps one route for each origin, as the scheduler does."""

    def __init__(self, folder, trusted=True, timeout_s=5, **options):
        settings = CrawlSettings(folder, folder, "", "", "seinebot", 0, 1, timeout_s, 1000, **options)
        guard = AddressGuard(settings.allow_private)
        self._fetcher = CurlFetcher(settings)
        self.route = cache(lambda origin: route_to(origin, settings, guard, trusted))
        self.locate, self.close = self._fetcher.locate, self._fetcher.close

    async def fetch(self, url):
        return await self._fetcher.fetch(FetchRequest(self.route(origin_of(url)), url, any_html))


def fetch_all(folder, urls, **options):
    async def run():
        client = Client(folder, **options)
        replies = [await client.fetch(url) for url in urls]
        await client.close()
        return replies

    return asyncio.run(run())
