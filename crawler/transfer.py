"""One libcurl handle, and the limits on the request that it is making."""

import asyncio
import errno
import socket
import struct
from collections.abc import Callable, Mapping
from typing import Any

import pycurl

from crawler.guard import AddressGuard
from crawler.headers import Headers
from crawler.replies import CONTENT
from crawler.routes import Route
from parser import Format

#: Given the Content-Type and, once there is one, the body: its format, or None if it is of no use.
Chooser = Callable[[str, bytes | None], Format | None]

_SLOWEST_BYTES_PER_S = 50_000  # a large document earns more time as it arrives; a trickle does not
_MAX_DRAINED_BYTES = 16 * 1024  # of an unwanted body; reading that much is cheaper than a new connection
_SNIFFED_BYTES = 1024
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_STOP = 0  # from a write callback


class Transfer:
    """After `run`, its public attributes say how far the request came."""

    def __init__(
        self,
        multi: pycurl.AsyncCurlMulti,
        curl: pycurl.Curl,
        usual_headers: Mapping[str, str],
        guard: AddressGuard | None,
    ) -> None:
        self._multi, self.curl, self._usual_headers, self._guard = multi, curl, usual_headers, guard
        self._loop = asyncio.get_running_loop()
        self._extra_headers: Mapping[str, str] | None = {}
        self._lines: list[bytes] = []
        self.chunks: list[bytes] = []
        curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._receive)
        curl.setopt(pycurl.PREREQFUNCTION, self._before_request)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)

    async def run(
        self,
        route: Route,
        target: str,
        headers: Mapping[str, str] | None,
        choose: Chooser,
        max_bytes: int,
        may_cut: bool,
        timeout_s: float,
    ) -> Exception | None:
        """GET a request target. Returns what went wrong, if anything did."""
        self._aim(route, target, headers)
        self._choose, self._max_bytes, self._may_cut = choose, max_bytes, may_cut
        self._lines.clear()
        self.chunks.clear()
        self.headers: Headers | None = None
        self.size = self.requests = self._credited = 0
        self.socket_errno: int | None = None  # why no socket was opened; 0 once one was
        self.wanted = False
        done = self._multi.add_handle(self.curl)
        self._timer = self._loop.call_later(timeout_s, self._expire, done)
        try:
            await done
            return None
        except (pycurl.error, TimeoutError) as error:
            return error.with_traceback(None)
        finally:
            self._timer.cancel()
            if self.headers is None and self.requests and self._lines and not self._lines[-1].strip():
                self._read_head()

    def _aim(self, route: Route, target: str, headers: Mapping[str, str] | None) -> None:
        self.curl.setopt(pycurl.URL, route.origin)
        self.curl.setopt(pycurl.REQUEST_TARGET, target)  # as part of the URL, %7e would become %7E
        if route.pin:
            self.curl.setopt(pycurl.RESOLVE, [route.pin])
        if headers != self._extra_headers:
            fields = {**self._usual_headers, **(headers or {})}
            lines = [f"{name}: {value}" if value else f"{name};" for name, value in fields.items()]
            self.curl.setopt(pycurl.HTTPHEADER, [line.encode(errors="surrogateescape") for line in lines])
            self._extra_headers = headers

    def _read_head(self) -> Headers:
        """An interim response is not yet the answer."""
        headers = Headers(self._lines)
        if headers.status >= 200:
            self.headers = headers
            self.content_type, self.coding = headers.get(b"content-type"), headers.get(b"content-encoding")
            self.wanted = headers.status in CONTENT and self._choose(self.content_type, None) is not None
        return headers

    def _receive(self, chunk: bytes) -> int | None:
        if not self.size and not self._is_worth_reading(chunk):
            return _STOP
        self.size += len(chunk)
        self.chunks.append(chunk)
        return _STOP if self.size > self._max_bytes else None

    def _is_worth_reading(self, first: bytes) -> bool:
        length = self._read_head().get(b"content-length")
        declared = int(length) if length.isdecimal() and len(length) < 20 else -1
        if self.wanted and declared != len(first) and not self.coding and len(first) > _SNIFFED_BYTES:
            self.wanted = self._choose(self.content_type, first) is not None
        if not self.wanted:
            return 0 <= declared <= _MAX_DRAINED_BYTES
        if declared > self._max_bytes and not self._may_cut:
            self.size = declared
        return not self.size

    def _expire(self, done: asyncio.Future[Any]) -> None:
        earned_s, self._credited = (self.size - self._credited) / _SLOWEST_BYTES_PER_S, self.size
        if earned_s:
            self._timer = self._loop.call_later(earned_s, self._expire, done)
        elif not done.done():
            done.set_exception(TimeoutError())

    def _before_request(self, *_addresses: object) -> int:
        """When a kept connection dies, libcurl asks again at once, which would ignore the host's delay."""
        self.requests += 1
        self._lines.clear()
        return pycurl.PREREQFUNC_OK if self.requests == 1 else pycurl.PREREQFUNC_ABORT

    def _open_socket(self, _purpose: int, peer: Any) -> socket.socket | int:
        """This sees the address really connected to, whatever DNS said before."""
        try:
            if self._guard and not self._guard.allows(peer.addr[0]):
                raise OSError(errno.EACCES, "refused")
            opened = socket.socket(peer.family, peer.socktype, peer.protocol)
        except OSError as error:
            if self.socket_errno is None:
                self.socket_errno = error.errno
            return pycurl.SOCKET_BAD
        # Closing must discard a request that is still unsent. After an outage the kernel would deliver it,
        # unknown to whoever then keeps the host's delay.
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        self.socket_errno = 0
        return opened
