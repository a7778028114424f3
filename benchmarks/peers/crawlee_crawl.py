"""Crawlee's PlaywrightCrawler, tuned for CPU. It runs in an environment of its own: SEED CHROMIUM OUT.

It is told which elements show that a page is ready, and to keep routes. It has the same headless shell as
Seine, without images or a GPU process, and neither fingerprints, sessions, robots.txt nor storage on disk.
"""

import asyncio
import json
import sys

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

_TABS = 4
_READY = "document.querySelector('article h2') && document.querySelector('nav li a, .sidebar li a')"
_LINKS = "[...document.links].map((link) => link.href)"
_SWITCHES = ["--disable-gpu", "--blink-settings=imagesEnabled=false", "--disable-background-networking"]


def _page_of(link: str) -> str:
    document, _, route = link.partition("?id=")[0].partition("#")
    route = route.partition("#")[0]
    return document if route in ("", "/") else f"{document}#{route}"


async def main(seed: str, chromium: str, out: str) -> None:
    crawler = PlaywrightCrawler(
        browser_launch_options={"executable_path": chromium, "chromium_sandbox": False, "args": _SWITCHES},
        fingerprint_generator=None,
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(_TABS, _TABS, desired_concurrency=_TABS),
        goto_options={"wait_until": "commit"},
    )
    seen = {seed}

    @crawler.router.default_handler
    async def store(context: PlaywrightCrawlingContext) -> None:
        await context.page.wait_for_function(_READY, polling=50)
        html, links = await context.page.evaluate(f"[document.documentElement.outerHTML, {_LINKS}]")
        print(json.dumps([context.request.url, html]), file=pages)
        fresh = {url for url in map(_page_of, links) if url.startswith(seed)} - seen
        seen.update(fresh)
        await context.add_requests([Request.from_url(url, keep_url_fragment=True) for url in fresh])

    with open(out, "w", encoding="utf-8") as pages:
        await crawler.run([seed])


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
