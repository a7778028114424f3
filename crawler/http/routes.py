"""Routes to origins: proxy, address guard, credentials and cached DNS answers."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from crawler.http.address_guard import AddressGuard
from crawler.http.cookies import CookieJar
from crawler.settings import CrawlSettings, OriginSettings
from parser import hostname_of, port_of

KEEP_ALIVE_S = 4  # just under Apache's, so that a request seldom meets a closing connection
_DROPS_ALLOWED = 2  # fewer than the tries of a URL


class PoolKey(NamedTuple):
    """Requests share connections only if they agree on all of this.

    So a connection that the operator allowed is never reused for a page's link.
    """

    guarded: bool
    proxy: str | None
    ca_file: Path | None
    intermediates: bytes = b""  # in PEM: certificates that the server leaves out


@dataclass(slots=True, repr=False)
class Route:
    origin: str
    hostname: str
    port: str
    pool_key: PoolKey
    access: OriginSettings
    jar: CookieJar
    addresses: list[str] = field(default_factory=list)  # of the hostname, once looked up
    pin: str = ""  # a name's addresses as libcurl takes them: "+name:port:address,address"
    look_up_at: float = 0.0  # on the monotonic clock
    drops_allowed: int = 0  # kept connections that may still fail under a request; at 0 none is kept
    reuse_at: float = 0.0  # until then no connection is kept either
    avoids_http2: bool = False

    def move_to(self, addresses: list[str]) -> None:
        """Connect to these from now on. A connection that was kept to another may lead to a former server."""
        if self.pin and set(addresses).isdisjoint(self.addresses):
            self.retire_connections()
        listed = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
        self.addresses, self.pin = addresses, f"+{self.hostname}:{self.port}:{listed}"

    def retire_connections(self) -> None:
        """libcurl cannot close one origin's connections, so they are passed over until they are too old."""
        self.reuse_at = monotonic() + KEEP_ALIVE_S + 1

    def credentials(self, cookies: str) -> dict[str, str]:
        """The origin's own headers, with cookies from its jar."""
        headers = {name.title(): value for name, value in self.access.headers.items()}
        if cookies:
            headers["Cookie"] = f"{headers['Cookie']}; {cookies}" if "Cookie" in headers else cookies
        return headers


def route_to(origin: str, settings: CrawlSettings, guard: AddressGuard, trusted: bool) -> Route:
    scheme, _, host = origin.partition("://")
    access = settings.sites.get(origin) or OriginSettings()
    site = settings.sites.get(origin) or settings.table_of(host) or access
    proxy = site.proxy or settings.proxy or _environment_proxy(scheme, host)
    port = port_of(host) or ("443" if scheme == "https" else "80")
    drops = _DROPS_ALLOWED if settings.delay_s < KEEP_ALIVE_S else 0
    pool_key = PoolKey(not (trusted or guard.exempts(host)), proxy, site.ca_file)
    jar = CookieJar(access.cookies_txt or ())
    return Route(origin, hostname_of(host), port, pool_key, access, jar, drops_allowed=drops)


def _environment_proxy(scheme: str, host: str) -> str | None:
    proxy = os.environ.get(f"{scheme}_proxy", os.environ.get(f"{scheme.upper()}_PROXY"))
    if not proxy or hostname_of(host) in ("localhost", "::1") or host.startswith("127."):
        return None
    from urllib.request import proxy_bypass

    return None if proxy_bypass(host) else proxy
