"""DNS resolution by c-ares, with a canary query that tells a name's failure from the resolver's."""

import asyncio
import secrets
import socket
from functools import cached_property
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from checkpoint import Outcome
from crawler.http.curl_errors import lack_of_descriptors
from crawler.http.response import ErrorKind, FetchError
from crawler.http.routes import Route

if TYPE_CHECKING:
    from aiodns import DNSResolver

MAX_TTL_S = 300.0

_MIN_TTL_S = 1.0
_SLOW_S = 1.0  # then the canary is sent, so that the two do not time out one after the other
_CANARY_VALID_S = 2.0  # less than the pause between tries while offline
_HOSTS_FILE_S = 0.25  # ample for a name that needs no name server
_FLUSH_EVERY_S = 1.0
_LONG_ANSWER_CACHED_S = 60.0  # c-ares's own cache would give it again for an hour, past MAX_TTL_S


class Resolver:
    def __init__(self) -> None:
        self._canary: asyncio.Task[None] | None = None
        self._canary_at = self._flush_at = 0.0
        self._is_down = False
        self._planned_flush: asyncio.TimerHandle | None = None

    async def look_up(self, route: Route) -> FetchError | None:
        """Bring the route's addresses up to date. After a failure it has none."""
        # In a normalised URL only an IP address has a colon, or a last label of digits.
        if ":" in route.hostname or route.hostname.rpartition(".")[2].isdigit():
            route.addresses, route.look_up_at = [route.hostname], inf
            return None
        if failure := lack_of_descriptors():
            return failure
        from aiodns import error as dns

        slow = asyncio.get_running_loop().call_later(_SLOW_S, self._send_canary)
        try:
            # A proxy needs no answer, so a resolver that is known to be down is not waited for again.
            async with asyncio.timeout(_HOSTS_FILE_S if route.pool_key.proxy and self._is_down else None):
                found = await self._resolver.getaddrinfo(route.hostname, type=socket.SOCK_STREAM)
        except TimeoutError:
            route.addresses = []
            self._send_canary()
            return FetchError(Outcome.NETWORK_ERROR, "DNS: no answer", ErrorKind.NO_RESOLVER)
        except dns.DNSError as error:
            route.addresses = []
            return FetchError(Outcome.NETWORK_ERROR, f"DNS: {error.args[1]}", await self._kind_of(error))
        finally:
            slow.cancel()
        addresses = [node.addr[0].decode() for node in found.nodes]
        if route.pool_key.proxy:
            route.addresses = addresses
        else:
            route.move_to(_routable(addresses))
        ttl_s = min([*(each.ttl for each in found.nodes), *(each.ttl for each in found.cnames)], default=inf)
        route.look_up_at = monotonic() + max(_MIN_TTL_S, min(ttl_s, MAX_TTL_S))
        if ttl_s > MAX_TTL_S and not self._planned_flush:  # ahead of time, as a flush ends in another thread
            self._planned_flush = asyncio.get_running_loop().call_later(_LONG_ANSWER_CACHED_S, self._flush)
        return None

    def forget(self, route: Route) -> None:
        """After a failure the site may have moved, so its next request asks the name server again."""
        if route.pin:
            route.look_up_at = 0.0
            if monotonic() >= self._flush_at:
                self._flush_at = monotonic() + _FLUSH_EVERY_S
                self._flush()

    async def close(self) -> None:
        if self._planned_flush:
            self._planned_flush.cancel()
        if self._canary:
            self._canary.cancel()
        if "_resolver" in vars(self):
            await self._resolver.close()

    def _flush(self) -> None:
        if self._planned_flush:
            self._planned_flush.cancel()
            self._planned_flush = None
        self._resolver._channel.reinit()  # the one way to empty c-ares's own cache

    async def _kind_of(self, error: Exception) -> ErrorKind:
        """SERVFAIL, REFUSED and silence may mean a broken domain, or a resolver that is offline."""
        if _is_unknown_name(error):
            return ErrorKind.HOPELESS
        await asyncio.shield(self._send_canary())
        return ErrorKind.NO_RESOLVER if self._is_down else ErrorKind.HOST

    def _send_canary(self) -> asyncio.Task[None]:
        if self._canary is None or monotonic() >= self._canary_at:
            self._canary, self._canary_at = asyncio.create_task(self._ask_canary()), inf
        return self._canary

    async def _ask_canary(self) -> None:
        """A random name is in no cache, so only a resolver that reaches the world can answer for it."""
        from aiodns import error as dns

        try:
            await self._resolver.getaddrinfo(f"{secrets.token_hex(8)}.example.com.", socket.AF_INET)
            self._is_down = False
        except dns.DNSError as error:
            self._is_down = not _is_unknown_name(error)
        self._canary_at = monotonic() + _CANARY_VALID_S

    @cached_property
    def _resolver(self) -> "DNSResolver":
        from aiodns import DNSResolver

        return DNSResolver()


def _is_unknown_name(error: Exception) -> bool:
    from aiodns import error as dns

    return error.args[0] in (dns.ARES_ENOTFOUND, dns.ARES_ENODATA, dns.ARES_EBADNAME)


def _routable(addresses: list[str]) -> list[str]:
    """Of a name with both IP versions, the addresses that this machine has a route to, if there are any.

    libcurl reports only its last attempt, and "network unreachable" would pass for being offline.
    c-ares ignores its own AI_ADDRCONFIG.
    """
    if len({":" in each for each in addresses}) == 1:
        return addresses
    return list(filter(_has_route, addresses)) or addresses


def _has_route(address: str) -> bool:
    """RFC 6724 6, rule 1. Connecting a UDP socket sends nothing."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            return probe.connect_ex((address, 9)) == 0
    except OSError:
        return False
