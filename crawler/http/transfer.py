"""One transfer on a libcurl handle, with its limits on size, time and address."""

import asyncio
import errno
import os
import socket
import struct
from collections.abc import Mapping
from time import monotonic
from typing import Any

import pycurl

from crawler.http.address_guard import AddressGuard
from crawler.http.bot_checks import CHALLENGE_STATUSES, MAX_CHALLENGE_BYTES
from crawler.http.fetcher import ContentFilter
from crawler.http.headers import Headers
from crawler.http.response import CONTENT
from crawler.http.routes import Route

_SLOWEST_BYTES_PER_S = 50_000  # a large document earns more time as it arrives; a trickle does not
_MAX_DRAINED_BYTES = 16 * 1024  # of an unwanted body; reading that much is cheaper than a new connection
_SNIFFED_BYTES = 1024
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_STOP = 0  # from a write callback
_HAS_HTTP2 = pycurl.version_info()[4] & pycurl.VERSION_HTTP2
_BEST_VERSION = pycurl.CURL_HTTP_VERSION_2TLS if _HAS_HTTP2 else pycurl.CURL_HTTP_VERSION_1_1


class Transfer:
    """`prepare` sets it up for a request. Afterwards its public attributes say how far that came."""

    done: asyncio.Future[pycurl.Curl]

    def __init__(
        self, curl: pycurl.Curl, usual_headers: Mapping[str, str], guard: AddressGuard | None
    ) -> None:
        self.curl, self._usual_headers, self._guard = curl, usual_headers, guard
        self._extra_headers: Mapping[str, str] | None = {}
        self._lines: list[bytes] = []
        self.avoids_http2: bool | None = None
        self.is_post = False
        self.method = ""
        curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._receive)
        curl.setopt(pycurl.PREREQFUNCTION, self._before_request)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)

    def prepare(
        self,
        route: Route,
        target: str,
        headers: Mapping[str, str] | None,
        content_filter: ContentFilter,
        max_bytes: int,
        may_cut: bool,
    ) -> None:
        self.content_filter, self.max_bytes, self.may_cut = content_filter, max_bytes, may_cut
        self.headers: Headers | None = None
        self.chunks: list[bytes] = []
        self.size = self.requests = 0
        self.socket_errno: int | None = None  # why no socket was opened; 0 once one was
        self.wanted = self.was_kept = self.may_be_challenge = False
        self._began = monotonic()
        self.curl.setopt(pycurl.URL, route.origin)
        self.curl.setopt(pycurl.REQUEST_TARGET, target)  # as part of the URL, %7e would become %7E
        # It then neither takes a kept connection nor leaves one.
        is_single_use = route.drops_allowed <= 0 or self._began < route.reuse_at
        self.curl.setopt(pycurl.FRESH_CONNECT, is_single_use)
        self.curl.setopt(pycurl.FORBID_REUSE, is_single_use)
        if route.avoids_http2 is not self.avoids_http2:
            self.avoids_http2 = route.avoids_http2
            version = pycurl.CURL_HTTP_VERSION_1_1 if route.avoids_http2 else _BEST_VERSION
            self.curl.setopt(pycurl.HTTP_VERSION, version)
        if route.pin:
            self.curl.setopt(pycurl.RESOLVE, [route.pin])
        headers = headers or None
        if headers != self._extra_headers:
            fields = {**self._usual_headers, **(headers or {})}
            lines = [f"{name}: {value}" if value else f"{name};" for name, value in fields.items()]
            self.curl.setopt(pycurl.HTTPHEADER, [line.encode(errors="surrogateescape") for line in lines])
            self._extra_headers = headers

    def set_body(self, form: bytes | None) -> None:
        """POST a URL-encoded form, or with None drop the last one and GET again."""
        self.is_post = form is not None
        self.curl.setopt(pycurl.POSTFIELDS, form or b"")
        if form is None:
            self.curl.setopt(pycurl.HTTPGET, True)

    def set_method(self, method: str) -> None:
        """A browser's method, or "" for our own requests. HEAD goes as GET, whose answer serves it too."""
        self.method = method
        self.curl.setopt(pycurl.CUSTOMREQUEST, method if method == "OPTIONS" else None)

    def prepare_handshake(self, route: Route) -> None:
        """To see a server's certificates. The handle then verifies nothing, so it must not be used again."""
        self.prepare(route, "/", None, lambda *_: None, 0, may_cut=False)
        self.requests = 1  # so `_before_request` lets none go
        for option in (pycurl.OPT_CERTINFO, pycurl.FRESH_CONNECT, pycurl.FORBID_REUSE):
            self.curl.setopt(option, True)
        for option in (pycurl.SSL_VERIFYPEER, pycurl.SSL_SESSIONID_CACHE):
            self.curl.setopt(option, False)

    def age_s(self, now: float) -> float:
        """The time that counts towards the timeout."""
        return now - self._began - self.size / _SLOWEST_BYTES_PER_S

    def met_spoilt_connection(self, error: Exception) -> bool:
        """Whether a kept connection had been closed, or held stray bytes after the last response."""
        return self.was_kept and not self.headers and isinstance(error, pycurl.error)

    @property
    def answered_in_http2(self) -> bool:
        return bool(self._lines) and self._lines[0].startswith(b"HTTP/2")

    def final_headers(self) -> Headers | None:
        """The response's headers, if they arrived whole."""
        if self.headers is None and self.requests and self._lines:
            self._read_head()
        return self.headers

    def _read_head(self) -> Headers:
        """An interim response is not yet the answer."""
        headers = Headers(self._lines)
        if headers.status >= 200 and headers.is_whole:
            self.headers = headers
            self.content_type = headers.get(b"content-type")
            self.coding = ", ".join(headers.all(b"content-encoding"))
            has_content = headers.status in CONTENT or bool(self.method)
            self.wanted = has_content and self.content_filter(self.content_type, None) is not None
            self.may_be_challenge = (
                headers.status in CHALLENGE_STATUSES and "html" in self.content_type.lower()
            )
        return headers

    def _receive(self, chunk: bytes) -> int | None:
        if not self.size and not self._is_worth_reading(chunk):
            return _STOP
        self.size += len(chunk)
        self.chunks.append(chunk)
        return _STOP if self.size > self.max_bytes else None

    def _is_worth_reading(self, first: bytes) -> bool:
        length = self._read_head().get(b"content-length")
        declared = int(length) if length.isdecimal() and len(length) < 20 else -1
        if self.wanted and declared != len(first) > _SNIFFED_BYTES and not self.coding:
            self.wanted = self.content_filter(self.content_type, first) is not None
        if self.may_be_challenge:
            self.max_bytes = MAX_CHALLENGE_BYTES
            return True
        if not self.wanted:
            return 0 <= declared <= _MAX_DRAINED_BYTES
        if declared > self.max_bytes and not self.may_cut:
            self.size = declared
        return not self.size

    def _before_request(self, *_addresses: object) -> int:
        """When a kept connection dies, libcurl asks again at once, which would ignore the host's delay."""
        self.requests += 1
        self._lines.clear()
        if self.requests > 1:
            return pycurl.PREREQFUNC_ABORT
        self.was_kept = self.socket_errno is None
        return pycurl.PREREQFUNC_OK

    def _open_socket(self, _purpose: int, peer: Any) -> socket.socket | int:
        """This sees the address really connected to, whatever DNS said before."""
        try:
            if self._guard and not self._guard.allows(peer.addr[0]):
                raise OSError(errno.EACCES, "refused")
            opened = socket.socket(peer.family, peer.socktype, peer.protocol)
            os.close(os.dup(opened.fileno()))  # pycurl duplicates it too, and would not say why that failed
        except OSError as error:
            if self.socket_errno is None:
                self.socket_errno = error.errno
            return pycurl.SOCKET_BAD
        # Closing must discard a request that is still unsent. After an outage the kernel would deliver it,
        # unknown to whoever then keeps the host's delay.
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        self.socket_errno = 0
        return opened
