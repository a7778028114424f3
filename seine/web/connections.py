"""Connections, and the limits on how many there are and on the memory that they hold.

A connection holds what it has sent that is not answered yet, and an answer that it has not read yet. When a
limit is passed, the connections that have held on longest are dropped, so a new client is always served.
"""

import asyncio

from aiohttp import web
from aiohttp.http_exceptions import LineTooLong

from seine.web.api.errors import HttpError
from seine.web.api.requests import MAX_PART_BYTES
from seine.web.pages.rendering import failure_page
from seine.web.routes import PAGES

MAX_REQUEST_BYTES = 4 * MAX_PART_BYTES  # an address, a Referer, a body, and the other headers
MAX_HELD_BYTES = 64 << 20  # by all connections together
_ORDINARY_BYTES = 4096  # a browser's request; up to this much is paid for by the limit on connections
_IDLE_S = 75.0  # longer than the 60 s of common proxies, so that they close a connection first
# A long address is refused before `Accept` arrives, so only its start tells that a page was meant.
_PAGE_STARTS = tuple(f"GET {page.path}?".encode() for page in PAGES)


class ConnectionTable:
    def __init__(self, max_connections: int) -> None:
        self._max_connections = max_connections
        self._open: dict[Connection, None] = {}  # the one that has been silent longest comes first
        self._holders: dict[Connection, int] = {}  # the one that has held its bytes longest comes first
        self._held_bytes = 0

    def note_activity(self, connection: "Connection") -> None:
        self._open.pop(connection, None)
        self._open[connection] = None
        if len(self._open) > self._max_connections:
            next(iter(self._open)).drop()

    def hold(self, connection: "Connection", size_bytes: int) -> None:
        """Set what a connection holds."""
        self._held_bytes -= self._holders.get(connection, 0)
        if size_bytes <= _ORDINARY_BYTES or connection not in self._open:
            self._holders.pop(connection, None)
            return
        self._holders[connection] = size_bytes
        self._held_bytes += size_bytes
        while self._held_bytes > MAX_HELD_BYTES and len(self._holders) > 1:
            next(iter(self._holders)).drop()

    def remove(self, connection: "Connection") -> None:
        self._open.pop(connection, None)
        self.hold(connection, 0)


class Connection(web.RequestHandler):
    """Answers in our own form even when a request is too broken or too long to reach the application."""

    def __init__(self, server: web.Server, table: ConnectionTable) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # as aiohttp documents it; queries stay out of logs
            keepalive_timeout=_IDLE_S,
            max_line_size=MAX_PART_BYTES,
            max_field_size=MAX_PART_BYTES,  # a Referer holds an address
            auto_decompress=False,
        )
        self._table = table
        self._socket: asyncio.Transport | None = None  # aiohttp forgets its own while that still flushes
        self._unanswered_bytes = self._unread_bytes = 0
        self._is_for_page = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._socket = self.transport
        self._table.note_activity(self)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._table.remove(self)
        super().connection_lost(exc)

    def drop(self) -> None:
        self._table.remove(self)
        if self._socket:
            self._socket.abort()

    def data_received(self, data: bytes) -> None:
        if self._unanswered_bytes > MAX_REQUEST_BYTES:
            self.drop()
            return
        if not self._unanswered_bytes:
            self._is_for_page = data.startswith(_PAGE_STARTS)
        self._unanswered_bytes += len(data)
        self._table.note_activity(self)
        self._table.hold(self, self._unanswered_bytes + self._unread_bytes)
        super().data_received(data)

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        body = resp.body if isinstance(resp, web.Response) else None
        self._unread_bytes = len(body) if isinstance(body, bytes) else 0
        self._table.hold(self, self._unanswered_bytes + self._unread_bytes)
        try:
            return await super().finish_response(request, resp, start_time)
        finally:
            # What is left belongs to requests that were sent ahead.
            left = (
                self._unanswered_bytes - _size_of(request) if self._unanswered_bytes > _ORDINARY_BYTES else 0
            )
            self._unanswered_bytes, self._unread_bytes = max(0, left), 0
            self._table.hold(self, self._unanswered_bytes)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if status >= 500:
            super().handle_error(request, status, exc, message)  # logs it
            problem = "the server failed; its log says why"
        elif isinstance(exc, LineTooLong):
            problem = f"the address or a header is over {MAX_PART_BYTES:,} bytes"
        else:
            problem = "this is not a valid HTTP request"
        refusal = HttpError(status, problem)
        is_for_person = (
            "text/html" in request.headers.get("Accept", "") if request.headers else self._is_for_page
        )
        response = failure_page(request, refusal) if is_for_person else refusal.as_json()
        response.force_close()
        return response


def _size_of(request: web.BaseRequest) -> int:
    headers = sum(len(name) + len(value) + len(": \r\n") for name, value in request.raw_headers)
    return len(request.raw_path) + len("POST  HTTP/1.1\r\n\r\n") + headers + request.content.total_bytes
