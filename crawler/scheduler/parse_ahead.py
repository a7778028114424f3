"""Parsing ahead: on a spare core, a helper process builds the trees of responses that wait in a batch.

One worker owns a site, so more workers do nothing for it. The helper only saves time. If it fails, the worker
parses every page itself, and a page that crashes the parser is then known by the heartbeat.
"""

import sys
from collections import deque

from checkpoint import UrlKind
from crawler.http.response import CONTENT, Response
from crawler.processing.response import markup_of
from crawler.task import CrawlTask
from parser import MediaKind, PageHrefs, read_distinct_hrefs
from parser.process_pool import WorkerDied, WorkerProcess

_FIRST_PAGES = 500  # a smaller crawl would not earn back the helper's start
_MIN_BYTES = 6000  # a smaller page costs the worker as much to send as to parse
_PIPE_BYTES = 1 << 20  # the most that Linux allows by default
# Pages without an answer must fit the pipe, or both sides could wait to write. A page takes up to two of the
# pipe's buffers more than its size, and a header's byte that is not UTF-8 takes three.
_SLACK_BYTES = 8192


class ParseAhead:
    def __init__(self) -> None:
        self._helper = WorkerProcess(_PIPE_BYTES) if sys.platform == "linux" else None
        self._pages = 0
        self._sent: deque[tuple[Response, int]] = deque()  # without an answer, and their size in the pipe
        self._sent_bytes = 0
        self._answers: deque[tuple[Response, PageHrefs]] = deque()

    def add(self, task: CrawlTask, response: Response) -> None:
        """A revisit is left out, as it needs no tree if its bytes are the same."""
        is_page = response.media_kind is MediaKind.HTML and response.status in CONTENT
        if not is_page or task.kind != UrlKind.PAGE or task.previous or len(response.body) < _MIN_BYTES:
            return
        self._pages += 1
        if self._pages <= _FIRST_PAGES:
            return
        size = len(response.body) + 3 * len(response.headers.lines) + len(task.url) + _SLACK_BYTES
        while self._sent and self._sent_bytes + size > _PIPE_BYTES:
            if not (self._helper and self._helper.has_answer()):
                return  # it is behind, so the worker does this page
            self._receive()
        if self._helper is None:
            return
        try:
            self._helper.send((read_distinct_hrefs, (markup_of(task, response),), {}))
        except (OSError, WorkerDied):
            self.close()
        else:
            self._sent.append((response, size))
            self._sent_bytes += size

    def take(self, response: Response) -> Response:
        """With its hrefs, if the helper read them. Responses must be taken in the order of adding."""
        if not self._answers and self._sent and self._sent[0][0] is response:
            self._receive()
        if self._answers and self._answers[0][0] is response:
            return response._replace(hrefs=self._answers.popleft()[1])
        return response

    def _receive(self) -> None:
        assert self._helper
        response, size = self._sent.popleft()
        self._sent_bytes -= size
        try:
            self._answers.append((response, self._helper.receive()))
        except Exception:  # the worker's own parse raises it again, if it was the page's doing
            self.close()

    def close(self) -> None:
        if self._helper:
            self._helper.stop()
        self._helper = None
        self._sent.clear()
