"""The links of Markdown and office files, which a crawl never follows and reads only to check them."""

import asyncio

from checkpoint import Page
from crawler.http.response import Response
from crawler.task import CrawlTask
from parser import ExtractOptions, MediaKind, ParseError, extract, media_kind_of

_DOCUMENTS = frozenset({MediaKind.MARKDOWN, MediaKind.OFFICE})
_LINKS_ONLY = ExtractOptions(facts=False, main_content=False)


class DocumentLinks:
    """A file can take minutes, so it is read in a subprocess while the worker goes on with other hosts."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()  # there is one subprocess, and waiting threads would fill their pool

    async def add_to(self, task: CrawlTask, file: Page | Response) -> CrawlTask:
        """Any other file, and one that cannot be read, has none."""
        if media_kind_of(file.content_type, task.url, file.body) not in _DOCUMENTS:
            return task
        async with self._turn:
            try:
                found = await asyncio.to_thread(extract, file.body, file.content_type, task.url, _LINKS_ONLY)
            except ParseError:
                return task
        return task._replace(document_links=tuple(link.url for link in found.links))
