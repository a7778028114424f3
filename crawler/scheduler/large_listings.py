"""Large sitemaps are read in a process of their own, while the worker goes on with its commits.

A million URLs take over ten seconds, and the driver takes a worker that is silent for so long to be hung.
"""

import asyncio
from contextlib import suppress

from crawler.http.response import CONTENT, Response
from parser import MediaKind, ParseError, read_sitemap
from parser.process_pool import ProcessPool, WorkerDied

_LARGE_BYTES = 8 << 20  # unpacked; less is read within two or three seconds


def may_be_large_listing(response: Response) -> bool:
    body, kind = response.body, response.media_kind
    if kind is MediaKind.GZIP:  # its last field is the unpacked size (RFC 1952 2.3.1)
        return response.status in CONTENT and int.from_bytes(body[-4:], "little") > _LARGE_BYTES
    return len(body) > _LARGE_BYTES and kind is MediaKind.XML and response.status in CONTENT


class LargeListings:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def read(self, url: str, response: Response) -> Response:
        """With its `sitemap`. If the process fails, that is left to the worker."""
        async with self._one_at_a_time:
            with suppress(OSError, WorkerDied), ProcessPool(1) as pool:
                pool.start(1)  # now, so that leaving this block always ends it
                try:
                    sitemap = await asyncio.wrap_future(pool.submit(read_sitemap, response.body, url))
                except ParseError as error:
                    return response._replace(sitemap=error)
                return response._replace(sitemap=sitemap)
        return response
