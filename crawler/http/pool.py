"""A libcurl connection pool, with its reusable handles and its timeouts."""

import asyncio
import os
import re
import resource
from contextlib import suppress
from time import monotonic
from urllib.parse import quote

import pycurl

from checkpoint.content_encoding import ACCEPT_ENCODING
from crawler.http.address_guard import AddressGuard
from crawler.http.authorities import authorities_file
from crawler.http.curl_multi import new_multi
from crawler.http.routes import KEEP_ALIVE_S, PoolKey, Route
from crawler.http.transfer import Transfer
from crawler.settings import CrawlSettings
from parser import port_of

_CONNECT_TIMEOUT_S = 15.0
_MAX_IDLE_CONNECTIONS = 2500  # about 60 KB each with TLS
_WATCH_EVERY_S = 0.1
_READ_BYTES = 256 * 1024
_NO_PARTIAL_CHAIN = 4  # CURLSSLOPT_NO_PARTIALCHAIN, which older releases of pycurl do not name


class ConnectionPool:
    def __init__(self, pool_key: PoolKey, settings: CrawlSettings, guard: AddressGuard) -> None:
        self._multi = new_multi()
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._multi.setopt(pycurl.M_MAXCONNECTS, min(_MAX_IDLE_CONNECTIONS, files // 4))
        # One request at a time on a connection, so that breaking one off can close it.
        self._multi.setopt(pycurl.M_PIPELINING, pycurl.PIPE_NOTHING)
        self._guard = guard if pool_key.guarded and not pool_key.proxy else None
        self._headers = {
            "User-Agent": settings.user_agent,
            "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "Accept-Language": "*",  # some servers refuse a request without it; a site's default is wanted
            "Accept-Encoding": ACCEPT_ENCODING,  # as a plain header, which leaves the decoding to us
        }
        if settings.delay_s >= KEEP_ALIVE_S:
            self._headers["Connection"] = "close"
        authorities = bytes(authorities_file(pool_key.ca_file, settings.run))  # as text, only ASCII is taken
        self._options: dict[int, object] = {
            pycurl.NOSIGNAL: True,
            pycurl.BUFFERSIZE: _READ_BYTES,
            pycurl.CONNECTTIMEOUT_MS: max(1, int(1000 * min(_CONNECT_TIMEOUT_S, settings.timeout_s / 2))),
            pycurl.MAXAGE_CONN: KEEP_ALIVE_S,
            # Each request brings its addresses, and libcurl walks its whole cache of them after each one.
            pycurl.DNS_CACHE_TIMEOUT: 60 if pool_key.proxy else 1,
            pycurl.PROXY: _spelt_out(pool_key.proxy) if pool_key.proxy else "",
            pycurl.USERAGENT: settings.user_agent.encode(),  # for a proxy's CONNECT
            pycurl.NOPROXY: "",
            pycurl.CAINFO: authorities,
            pycurl.PROXY_CAINFO: authorities,
            pycurl.CAPATH: None,  # with a folder, the authorities would be read anew for each connection
        }
        if pool_key.intermediates:
            completed = authorities_file(pool_key.ca_file, settings.run, pool_key.intermediates)
            self._options[pycurl.CAINFO] = bytes(completed)
            self._options[pycurl.SSL_OPTIONS] = _NO_PARTIAL_CHAIN  # or they would count as roots
        self._idle: list[Transfer] = []
        self._busy: set[Transfer] = set()
        self._watchdog = asyncio.create_task(self._end_late_transfers(settings.timeout_s))

    def borrow(self) -> Transfer:
        return self._idle.pop() if self._idle else self._new_transfer()

    async def certificates_of(self, route: Route) -> bytes:
        """What the server sends, in PEM and unverified, from a handshake that no request follows."""
        transfer = self._new_transfer()
        transfer.prepare_handshake(route)
        try:
            with suppress(pycurl.error, TimeoutError):
                await self.start(transfer)
            sent = transfer.curl.getinfo_raw(pycurl.INFO_CERTINFO)
            return b"".join(value for fields in sent for name, value in fields if name == b"Cert")
        finally:
            self._release(transfer, ended=False)
            transfer.curl.close()

    def _new_transfer(self) -> Transfer:
        curl = pycurl.Curl()
        for option, value in self._options.items():
            curl.setopt(option, value)
        return Transfer(curl, self._headers, self._guard)

    def start(self, transfer: Transfer) -> asyncio.Future[pycurl.Curl]:
        """The future raises `pycurl.error` or `TimeoutError`."""
        transfer.done = self._multi.add_handle(transfer.curl)
        self._busy.add(transfer)
        return transfer.done

    def take_back(self, transfer: Transfer, ended: bool) -> None:
        self._release(transfer, ended)
        transfer.chunks.clear()
        self._idle.append(transfer)

    def _release(self, transfer: Transfer, ended: bool) -> None:
        """A transfer that may not have ended is broken off, with its connection."""
        self._busy.remove(transfer)
        if not ended:
            transfer.curl.setopt(pycurl.FORBID_REUSE, True)  # or HTTP/2 would reset only the stream
            with suppress(RuntimeError):  # it had ended
                self._multi.remove_handle(transfer.curl)

    async def close(self) -> None:
        self._watchdog.cancel()
        await self._multi.aclose()

    async def _end_late_transfers(self, timeout_s: float) -> None:
        while True:
            await asyncio.sleep(_WATCH_EVERY_S)
            now = monotonic()
            for transfer in self._busy:
                if transfer.age_s(now) > timeout_s and not transfer.done.done():
                    transfer.done.set_exception(TimeoutError())


def _spelt_out(proxy: str) -> bytes:
    """libcurl refuses a password with `@` or `#` in it, and takes a missing port for 1080."""
    scheme, rest = proxy.split("://", 1) if re.match(r"\w+://", proxy) else ("http", proxy)
    login, at, host = rest.rstrip("/").rpartition("@")
    port = ":80" if scheme.lower() == "http" and not port_of(host) else ""
    return os.fsencode(f"{scheme}://{quote(os.fsencode(login), safe=':%')}{at}{host}{port}")
