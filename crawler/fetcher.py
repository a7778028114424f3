"""One request, with its limits. When to ask, and what the answer means, is decided elsewhere."""

import asyncio
import socket
import ssl
import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from ipaddress import ip_address
from pathlib import Path
from urllib import request as urllib_request

import aiohttp
from yarl import URL

from checkpoint import Outcome
from checkpoint.records import header_block
from crawler.decoding import ACCEPT_ENCODING, decode
from crawler.errors import REMOTE_ERRORS, failure_of
from crawler.guard import AddressGuard
from crawler.replies import CONTENT, Failure, Reply, Response, Trouble, failure_in
from crawler.settings import CrawlSettings, SiteAccess
from parser import Format, hostname_of

MAX_HEADER_BYTES = 128 * 1024
MAX_HEADERS = 512
_CONNECT_TIMEOUT_S = 15.0
_SLOWEST_BYTES_PER_S = 50_000  # a large document earns more time as it arrives; a trickle does not
_KEEP_ALIVE_S = 4.0  # just under Apache's. An idle TLS connection costs 300 KB, so it must be short.
_DNS_CACHE = 20_000
_DNS_TTL_S = 300

#: Given the Content-Type and, once there is one, the body: its format, or None if it is of no use.
Chooser = Callable[[str, bytes | None], Format | None]


@dataclass(frozen=True, repr=False)
class Route:
    """How requests reach one origin."""

    session: aiohttp.ClientSession
    access: SiteAccess
    tls: ssl.SSLContext | bool
    proxy: str | None
    check_target: bool  # behind a proxy the guard never sees the target's address


@cache
def _tls_context(ca_file: Path) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(ca_file)
    return context


def _environment_proxy(scheme: str, host: str) -> str | None:
    proxies = urllib_request.getproxies_environment()
    local = hostname_of(host) in ("localhost", "::1") or host.startswith("127.")
    if scheme not in proxies or local or urllib_request.proxy_bypass(host):
        return None
    return proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"


def _open_socket(guard: AddressGuard | None, address_info: aiohttp.AddrInfoType) -> socket.socket:
    """aiohttp's socket factory, which sees the address really connected to, whatever DNS said before."""
    family, kind, protocol, _, address = address_info
    if guard:
        guard.check(str(address[0]))
    opened = socket.socket(family, kind, protocol)
    # Closing must discard a request that is still unsent. After an outage the kernel would deliver it,
    # unknown to whoever then keeps the host's delay.
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return opened


class Fetcher:
    def __init__(self, settings: CrawlSettings) -> None:
        self._settings = settings
        self._guard = AddressGuard(settings.allow_private)
        self._resolver = aiohttp.AsyncResolver()
        # Separate pools, so that a connection that the operator allowed is never reused for a page's link.
        self._open, self._guarded = self._session(None), self._session(self._guard)

    async def close(self) -> None:
        await self._open.close()
        await self._guarded.close()
        await self._resolver.close()

    def route(self, origin: str, trusted: bool) -> Route:
        scheme, _, host = origin.partition("://")
        access = self._settings.sites.get(origin) or SiteAccess()
        proxy = access.proxy or self._settings.proxy or _environment_proxy(scheme, host)
        guarded = not (trusted or self._guard.exempts(host))
        session = self._guarded if guarded and not proxy else self._open
        tls = _tls_context(access.ca_file) if access.ca_file else True
        return Route(session, access, tls, proxy, check_target=guarded and proxy is not None)

    async def fetch(
        self,
        route: Route,
        url: str,
        choose: Chooser,
        headers: Mapping[str, str] | None = None,
        cookies: Sequence[tuple[str, str]] = (),
        cut_at: int | None = None,
    ) -> Reply:
        """GET a URL, and follow no redirect. With `cut_at`, a longer body is cut there instead of refused."""
        target = URL(url, encoded=True)  # or yarl would requote it
        if cookies or route.access.headers or route.access.cookies_txt:
            headers = {**(headers or {}), **_credentials(route.access, target.raw_path, cookies)}
        response = None
        try:
            async with asyncio.timeout(self._settings.timeout_s) as deadline:
                if route.check_target:
                    await self._check_target(target.raw_host or "")
                response = await route.session.get(
                    target, headers=headers, allow_redirects=False, ssl=route.tls, proxy=route.proxy
                )
                return await self._read(response, route, choose, deadline, cut_at)
        except REMOTE_ERRORS as error:
            return failure_of(error, answered=response is not None)
        finally:
            if response is not None:
                response.close()  # a finished response has returned its connection; any other is not drained

    async def _read(
        self,
        response: aiohttp.ClientResponse,
        route: Route,
        choose: Chooser,
        deadline: asyncio.Timeout,
        cut_at: int | None,
    ) -> Reply:
        status, headers, raw = response.status, response.headers, response.raw_headers
        if route.access.headers:  # some servers echo an API key
            sent = {name.lower().encode() for name in route.access.headers}
            raw = tuple(header for header in raw if header[0].lower() not in sent)
        content_type = headers.get("Content-Type", "")
        if status not in CONTENT or choose(content_type, None) is None:
            return failure_in(status, headers) or Response(status, headers, header_block(raw), content_type)
        coding = headers.get("Content-Encoding")
        max_bytes = cut_at or self._settings.max_page_bytes
        chunks, size, stream = [], 0, response.content
        while size <= max_bytes and (chunk := await stream.readany()):
            chunks.append(chunk)
            size += len(chunk)
            if stream.at_eof():
                break
            if len(chunks) == 1 and not coding and size > 1024 and choose(content_type, chunk) is None:
                return Response(status, headers, header_block(raw), content_type)
            if not cut_at and (response.content_length or 0) > max_bytes:
                size = max_bytes + 1
            deadline.reschedule((deadline.when() or 0) + len(chunk) / _SLOWEST_BYTES_PER_S)
        body = b"".join(chunks)
        if coding and size <= max_bytes:
            body = decode(body, coding, max_bytes)
        if max(size, len(body)) > max_bytes and (not cut_at or (coding and size > max_bytes)):
            return Failure(
                Outcome.TOO_LARGE, f"over {max_bytes / 1e6:g} MB (--max-page-mb)", Trouble.FINAL, status
            )
        return Response(status, headers, header_block(raw), content_type, body, choose(content_type, body))

    async def _check_target(self, hostname: str) -> None:
        """Refuse a private target. One that does not resolve here is left to the proxy."""
        try:
            addresses = [str(ip_address(hostname))]
        except ValueError:
            addresses = []
            with suppress(OSError):
                addresses = [
                    found["host"] for found in await self._resolver.resolve(hostname, 0, socket.AF_UNSPEC)
                ]
        for address in addresses:
            self._guard.check(address)

    def _session(self, guard: AddressGuard | None) -> aiohttp.ClientSession:
        reuses = self._settings.delay_s < _KEEP_ALIVE_S
        connector = aiohttp.TCPConnector(
            limit=0,
            force_close=not reuses,
            keepalive_timeout=_KEEP_ALIVE_S if reuses else None,
            resolver=self._resolver,
            ttl_dns_cache=_DNS_TTL_S,
            dns_cache_max_size=_DNS_CACHE,
            socket_factory=partial(_open_socket, guard),
        )
        session = aiohttp.ClientSession(
            connector=connector,
            headers={
                "User-Agent": self._settings.user_agent,
                "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
                "Accept-Encoding": ACCEPT_ENCODING,
            },
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(
                total=None, sock_connect=min(_CONNECT_TIMEOUT_S, self._settings.timeout_s / 2)
            ),
            auto_decompress=False,
            read_bufsize=1 << 20,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )
        # After a disconnect aiohttp would ask again at once, ignoring the host's delay. A middleware could
        # stop that too, at a cost to every request.
        session._retry_connection = False
        return session


def _credentials(access: SiteAccess, path: str, chain_cookies: Sequence[tuple[str, str]]) -> dict[str, str]:
    """The origin's own headers, with its cookies and those that a chain of redirects has set."""
    headers = {name.title(): value for name, value in access.headers.items()}
    cookies = {name: value for under, name, value in access.cookies_txt if f"{path}/".startswith(under)}
    cookies.update(chain_cookies)
    pairs = [headers.get("Cookie", ""), *(f"{name}={value}" for name, value in cookies.items())]
    return headers | {"Cookie": "; ".join(filter(None, pairs))} if cookies else headers
