"""Rate limiting of wrong tokens, by client and in all, in windows of a minute."""

import math
import time
from collections.abc import Callable
from ipaddress import ip_address, ip_network

from aiohttp import web

_WINDOW_S = 60.0
PER_CLIENT, IN_ALL = 10, 300  # so it takes 30 addresses to hold up a client that has made no mistake


def client_of(request: web.BaseRequest) -> str:
    """Its address, or its IPv6 network. Behind a proxy nearby, the one that the proxy has added."""
    peer = request.remote or ""
    forwarded = request.headers.getall("X-Forwarded-For", [""])[-1].rpartition(",")[2].strip()
    try:
        address = ip_address(peer)
        if forwarded and address.is_private:
            address = ip_address(forwarded)
    except ValueError:
        return peer
    address = getattr(address, "ipv4_mapped", None) or address
    return str(ip_network((address, 64), strict=False) if address.version == 6 else address)


class TokenLimit:
    """A repeated token counts once, so a program that still has an old one holds up nobody."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._ends = clock, -math.inf
        self._wrong: dict[str, set[int]] = {}  # by client, the hashes of its tokens

    def wait_s(self, client: str) -> int:
        """How long until a token of this client may be compared again; 0 if now."""
        if (left_s := self._ends - self._clock()) <= 0:
            self._wrong.clear()
        tries = len(self._wrong.get(client, ()))
        return (
            math.ceil(left_s) if tries >= PER_CLIENT or sum(map(len, self._wrong.values())) >= IN_ALL else 0
        )

    def note_wrong(self, client: str, token: str) -> None:
        """Call it only after `wait_s` has given 0."""
        if not self._wrong:
            self._ends = self._clock() + _WINDOW_S
        self._wrong.setdefault(client, set()).add(hash(token))
