"""DNS resolution by c-ares, which needs no threads and tells an unknown name from a dead resolver."""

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


class Resolver:
    async def look_up(self, route: Route) -> FetchError | None:
        """Bring the route's addresses up to date."""
        # In a normalised URL only an IP address has a colon, or a last label of digits.
        if ":" in route.hostname or route.hostname.rpartition(".")[2].isdigit():
            route.addresses, route.look_up_at = [route.hostname], inf
            return None
        if failure := lack_of_descriptors():
            return failure
        from aiodns import error as dns

        route.addresses = []
        try:
            found = await self._resolver.getaddrinfo(
                route.hostname, type=socket.SOCK_STREAM, flags=socket.AI_ADDRCONFIG
            )
        except dns.DNSError as error:
            kinds = dict.fromkeys(
                (dns.ARES_ENOTFOUND, dns.ARES_ENODATA, dns.ARES_EBADNAME), ErrorKind.HOPELESS
            ) | {dns.ARES_ECONNREFUSED: ErrorKind.NO_RESOLVER, dns.ARES_ETIMEOUT: ErrorKind.SILENCE}
            code, message = error.args
            return FetchError(Outcome.NETWORK_ERROR, f"DNS: {message}", kinds.get(code, ErrorKind.HOST))
        route.addresses = [node.addr[0].decode() for node in found.nodes]
        listed = ",".join(f"[{each}]" if ":" in each else each for each in route.addresses)
        route.pin = f"+{route.hostname}:{route.port}:{listed}"
        route.look_up_at = monotonic() + MAX_TTL_S
        return None

    async def close(self) -> None:
        if "_resolver" in vars(self):
            await self._resolver.close()

    @cached_property
    def _resolver(self) -> "DNSResolver":
        from aiodns import DNSResolver

        return DNSResolver()
