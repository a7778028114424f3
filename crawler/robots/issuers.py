"""AIA chasing (RFC 5280 4.2.2.1): fetching the intermediate certificates that a server leaves out.

Like a redirected robots.txt, each request is made by its host's owner, at that host's pace and past the
address guard. It also obeys that host's robots.txt.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.clock import Clock
from crawler.http.authorities import authorities_file
from crawler.http.response import REDIRECTS, FetchError, RobotsFile
from crawler.http.routes import Route
from crawler.policy.robots_txt import RobotsRules
from crawler.robots.loader import MAX_ROBOTS_REDIRECTS
from crawler.robots.remote import RobotsResult
from parser import origin_of, resolve

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

#: Fetches a URL through its host's owner, following up to that many redirects.
Follow = Callable[[str, int], Awaitable[RobotsResult]]

_MAX_INTERMEDIATES = 4
_MAX_CHAINS = 200  # each has a connection pool
_REMEMBERED_URLS = 500
_PATIENCE_S = 90.0  # it also ends a wait in a circle, as for a certificate on the very host that lacks it
_VALID_S, _FAILURE_VALID_S = 24 * 3600.0, 60.0


class IssuerLoader:
    def __init__(self, follow: Follow, run_folder: Path, clock: Clock) -> None:
        self._follow, self._run_folder, self._now = follow, run_folder, clock.now
        self._roots: dict[Path | None, list[Certificate]] = {}
        self._fetched: dict[str, tuple[list[Certificate], float]] = {}
        self._chains: set[bytes] = set()

    async def complete(self, route: Route, sent: bytes) -> bool:
        """Give the route what leads from the certificates sent to a trusted root. Whether to try it again."""
        chain = b""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_S):
                chain = await self._chain_to_root(sent, route.pool_key.ca_file)
        if chain in route.pool_key.intermediates:
            return False
        chain += route.pool_key.intermediates  # the servers behind one name may have different issuers
        if chain not in self._chains and len(self._chains) >= _MAX_CHAINS:
            return False
        self._chains.add(chain)
        route.pool_key = route.pool_key._replace(intermediates=chain)
        return True

    async def _chain_to_root(self, sent: bytes, ca_file: Path | None) -> bytes:
        """Empty unless every signature holds, up to a trusted root."""
        from crawler.http import certificates

        if ca_file not in self._roots:
            bundle = authorities_file(ca_file, self._run_folder).read_bytes()
            self._roots[ca_file] = certificates.read_pem(bundle)
        offered = certificates.read_pem(sent)
        chain = offered[:1]
        while 0 < len(chain) <= _MAX_INTERMEDIATES:
            issuer = certificates.intermediate_for(chain[-1], offered)
            if issuer is None and (url := certificates.issuer_url(chain[-1])):
                issuer = certificates.intermediate_for(chain[-1], await self._issuers_at(url))
            if issuer is None:
                break
            chain.append(issuer)
            if any(certificates.is_issued_by(issuer, root) for root in self._roots[ca_file]):
                return certificates.as_pem(chain[1:])
        return b""

    async def _issuers_at(self, url: str) -> list["Certificate"]:
        from crawler.http.certificates import read_issuers

        found, expires_at = self._fetched.get(url, ([], float("-inf")))
        if self._now() >= expires_at:
            found = read_issuers(await self._download(url))
            self._fetched[url] = found, self._now() + (_VALID_S if found else _FAILURE_VALID_S)
            if len(self._fetched) > _REMEMBERED_URLS:
                del self._fetched[next(iter(self._fetched))]
        return found

    async def _download(self, url: str) -> bytes:
        """Redirects are followed here, so that each target passes its own robots.txt."""
        for _ in range(MAX_ROBOTS_REDIRECTS + 1):
            robots = await self._ask(f"{origin_of(url)}/robots.txt", MAX_ROBOTS_REDIRECTS)
            if isinstance(robots, FetchError) or not (rules := RobotsRules.parse(robots.body)).allows(url):
                break
            await asyncio.sleep(rules.crawl_delay_s or 0.0)
            if isinstance(file := await self._ask(url, 0), FetchError):
                break
            if file.status not in REDIRECTS or not (target := resolve(url, _location(file))):
                return file.body
            url = target
        return b""

    async def _ask(self, url: str, redirects: int) -> RobotsFile | FetchError:
        while (result := await self._follow(url, redirects)) is None:
            await asyncio.sleep(1.0)
        return result


def _location(file: RobotsFile) -> str:
    fields = (line.partition(":") for line in file.header_block.split("\n"))
    return next((value.strip() for name, _, value in fields if name.lower() == "location"), "")
