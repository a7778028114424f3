"""The libcurl fetcher. When to ask, and what the answer means, is decided elsewhere."""

from time import monotonic, time

import pycurl

from checkpoint import Outcome
from checkpoint.content_encoding import DecodingError, decode
from checkpoint.log.records import header_block
from crawler.http.address_guard import AddressGuard
from crawler.http.bot_checks import MAX_CHALLENGE_BYTES, is_bot_check
from crawler.http.curl_errors import (
    REFUSED,
    failure_of,
    is_close_delimited_end,
    is_http2_failure,
    lack_of_descriptors,
    lacks_issuer,
)
from crawler.http.dns import MAX_TTL_S, Resolver
from crawler.http.fetcher import FetchRequest
from crawler.http.pool import ConnectionPool
from crawler.http.response import ErrorKind, FetchError, FetchResult, Response, failure_in
from crawler.http.routes import PoolKey, Route
from crawler.http.transfer import Transfer
from crawler.settings import CrawlSettings
from parser import document_of, origin_of

_WRONG_VERSION = (426, 505)


class CurlFetcher:
    def __init__(self, settings: CrawlSettings) -> None:
        self._settings = settings
        self._guard = AddressGuard(settings.allow_private)
        self._resolver = Resolver()
        self._pools: dict[PoolKey, ConnectionPool] = {}

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()
        await self._resolver.close()

    async def fetch(self, request: FetchRequest) -> FetchResult:
        route, url, content_filter, headers, _, cut_at, post, method = request
        needs_address = route.pool_key.guarded or not route.pool_key.proxy
        if needs_address and monotonic() >= route.look_up_at and (failure := await self.locate(route)):
            return failure
        target = (url := document_of(url))[len(route.origin) :]  # a route is never sent
        if route.jar or route.access.headers:
            headers = {**(headers or {}), **route.credentials(request.cookie_header(time()))}
        if post:  # guards against cross-site requests look for these
            headers = {"Origin": origin_of(post.referrer), "Referer": post.referrer, **(headers or {})}
        if route.pool_key.proxy and url.startswith("http:"):
            target = url  # RFC 9112 3.2.2
        if (pool := self._pools.get(route.pool_key)) is None:
            if failure := lack_of_descriptors():
                return failure
            pool = self._pools[route.pool_key] = ConnectionPool(route.pool_key, self._settings, self._guard)
        transfer, ended = pool.borrow(), False
        transfer.prepare(
            route, target, headers, content_filter, cut_at or self._settings.max_page_bytes, bool(cut_at)
        )
        if post or transfer.is_post:
            transfer.set_body(post.body if post else None)
        if method or transfer.method:
            transfer.set_method(method)
        try:
            await pool.start(transfer)
            ended = True
            result = _result(transfer, None, route)
            return _after_fallback(route, result) if transfer.avoids_http2 else result
        except (pycurl.error, TimeoutError) as error:
            route.drops_allowed -= transfer.met_spoilt_connection(error)
            if not transfer.final_headers():
                self._resolver.forget(route)
            result = _result(transfer, error, route)
            if isinstance(result, FetchError) and lacks_issuer(error):
                return result._replace(certificates=await pool.certificates_of(route))
            if transfer.avoids_http2:
                return _after_fallback(route, result)
            if isinstance(result, FetchError) and is_http2_failure(error, transfer):
                route.avoids_http2 = True
            return result
        finally:
            pool.take_back(transfer, ended)

    async def locate(self, route: Route) -> FetchError | None:
        """Bring `route.addresses` up to date. They are the target's, and never a proxy's.

        Behind a proxy the guard never sees the address that is connected to, so it judges what the name means
        here. A name that does not resolve here has no addresses, and is left to the proxy.
        """
        if monotonic() < route.look_up_at:
            return None
        failure = await self._resolver.look_up(route)
        if not route.pool_key.proxy or (failure and failure.kind is ErrorKind.LOCAL):
            return failure
        if failure:
            route.look_up_at = monotonic() + MAX_TTL_S
        elif route.pool_key.guarded and not all(map(self._guard.allows, route.addresses)):
            route.look_up_at = 0.0
            return REFUSED
        return None


def _after_fallback(route: Route, result: FetchResult) -> FetchResult:
    """HTTP/1.1 was tried since HTTP/2 had failed. If it fares no better, the next request goes back."""
    if result.status in _WRONG_VERSION:
        result = FetchError(Outcome.SERVER_ERROR, f"HTTP {result.status}", ErrorKind.URL, result.status)
    elif 0 < result.status < 400 or result.status in (404, 410):
        return result
    route.avoids_http2 = False
    route.retire_connections()
    return result


def _result(transfer: Transfer, error: Exception | None, route: Route) -> FetchResult:
    if (headers := transfer.final_headers()) is None:
        return failure_of(error, transfer, proxied=bool(route.pool_key.proxy))
    status, content_type = headers.status, transfer.content_type
    stored = header_block(headers.lines, route.access.headers)  # some servers echo an API key
    if not transfer.wanted:
        failure = failure_in(status, headers, _refusal_page(transfer))
        return failure or Response(time(), status, headers, stored, content_type)
    coding, max_bytes = transfer.coding, transfer.max_bytes
    whole = transfer.size <= max_bytes
    if error and whole and not is_close_delimited_end(error, transfer):
        return failure_of(error, transfer, proxied=bool(route.pool_key.proxy))
    body = served = b"".join(transfer.chunks)
    if coding and whole:
        try:
            body = decode(served, coding, max_bytes)
        except DecodingError as fault:
            return FetchError(Outcome.NETWORK_ERROR, str(fault), ErrorKind.URL)
    if (not whole or len(body) > max_bytes) and (not transfer.may_cut or (coding and not whole)):
        detail = f"over {max_bytes / 1e6:g} MB (--max-page-mb)"
        return FetchError(Outcome.TOO_LARGE, detail, ErrorKind.FINAL, status)
    may_have_failed = transfer.method or ("html" in content_type and is_bot_check(status, body))
    if may_have_failed and (failure := failure_in(status, headers, body if "html" in content_type else b"")):
        return failure
    kind = transfer.content_filter(content_type, body)
    return Response(time(), status, headers, stored, content_type, body, kind, coding, served)


def _refusal_page(transfer: Transfer) -> bytes:
    """The body of a status that bot checks use."""
    served = b"".join(transfer.chunks) if transfer.may_be_challenge else b""
    try:
        return decode(served, transfer.coding, MAX_CHALLENGE_BYTES)
    except DecodingError:
        return b""
