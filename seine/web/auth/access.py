"""Authorisation: tokens, cookies and local trust. docs/server.md has the rules.

A request is the operator's if it has the token, has the cookie and comes from our own page, or is plainly
from the operator's own tool or browser. The hard part is "plainly": a proxy, other accounts and any page in
that browser are on this machine too.
"""

import asyncio
import hmac
import re
import secrets
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum
from ipaddress import ip_address
from weakref import WeakKeyDictionary

from aiohttp import HttpVersion11, web

from seine.folder import Folder, replace_file
from seine.web.auth.peers import is_own_tool

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-client-ip", "true-client-ip", "cf-")


class Need(Enum):
    NOTHING = "nothing"
    SEARCH = "search"  # to read the indexed pages
    OPERATE = "operate"  # to change the crawl, or to see how it goes


def kept_token(folder: Folder, create: bool) -> str:
    """The folder's token, the same after a restart. With no folder to write to, it lasts for this run."""
    path = folder.run / "token"
    with suppress(OSError, UnicodeDecodeError):
        if token := path.read_text("ascii").strip():
            return token
    token = secrets.token_hex(20)
    if create or folder.root.is_dir():
        with suppress(OSError):
            replace_file(path, token + "\n", mode=0o600)
    return token


def is_loopback_name(hostname: str) -> bool:
    try:
        return ip_address(hostname).is_loopback
    except ValueError:
        return hostname.removesuffix(".").rpartition(".")[2] == "localhost"


def _host_of(request: web.BaseRequest) -> tuple[str, str]:
    """The name in the Host header, and what follows it, which is a colon and a port or nothing."""
    host = request.headers.get("Host", "").lower()
    name = re.sub(r":\d*$", "", host)
    return name.removeprefix("[").removesuffix("]"), host[len(name) :]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _is_proxied(request: web.BaseRequest) -> bool:
    """What most proxies show, even those at the end of a tunnel. `is_own_tool` catches the others."""
    return request.version < HttpVersion11 or any(
        name.lower().startswith(_PROXY_HEADERS) for name in request.headers
    )


def _names_another_page(headers: Mapping[str, str]) -> bool:
    source = headers.get("Origin") or headers.get("Referer")
    ours = (headers.get("Host", "").lower(), headers.get("X-Forwarded-Host", "").lower() or None)
    return source is not None and source.lower().partition("://")[2].partition("/")[0] not in ours


def is_from_another_page(headers: Mapping[str, str]) -> bool:
    """Browsers send Sec-Fetch-Site only over HTTPS and to loopback. Another port is another page."""
    if site := headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return _names_another_page(headers)


class Authorizer:
    def __init__(self, token: str, is_loopback: bool, port: int, trust_local: bool, is_private: bool) -> None:
        self.token = token
        self.trusts_local = is_loopback and trust_local
        self._is_loopback, self.is_private = is_loopback, is_private
        self._own_port = "" if port == 80 else f":{port}"
        self.cookie = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()
        # A host's cookies go to all its ports, so two servers on one host need two names.
        self.cookie_name = "seine-" + hmac.new(token.encode(), b"name", "sha256").hexdigest()[:8]
        self._peers: WeakKeyDictionary[object, bool] = WeakKeyDictionary()  # by connection: is it our own?
        self._peer_finder = ThreadPoolExecutor(1, "peers")

    def is_token(self, given: str) -> bool:
        return _same(given.strip(), self.token)

    async def allows(self, request: web.BaseRequest, need: Need) -> bool:
        if need is Need.NOTHING:
            return True
        if need is Need.SEARCH and not (self.is_private or self._may_be_rebound(request)):
            return True
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(given)
        # A link on another page may open a search, which that page cannot read.
        is_link = need is Need.SEARCH and request.headers.get("Sec-Fetch-Dest") == "document"
        if is_link and request.method == "GET":
            return self.is_signed_in(request) or await self._is_direct(request)
        if is_from_another_page(request.headers):
            return False
        return self.is_signed_in(request) or (
            not _names_another_page(request.headers) and await self._is_direct(request)
        )

    def is_signed_in(self, request: web.BaseRequest) -> bool:
        return _same(request.cookies.get(self.cookie_name, ""), self.cookie)

    async def _is_direct(self, request: web.BaseRequest) -> bool:
        if not self.trusts_local or not is_loopback_name(_host_of(request)[0]) or _is_proxied(request):
            return False
        ends = [request.get_extra_info(name, ())[:2] for name in ("peername", "sockname")]
        if request.protocol not in self._peers:
            finding = asyncio.get_running_loop().run_in_executor(self._peer_finder, is_own_tool, *ends)
            self._peers[request.protocol] = await finding
        return self._peers[request.protocol]

    def _may_be_rebound(self, request: web.BaseRequest) -> bool:
        """Whether this could be a page that has pointed its own name at 127.0.0.1, to read the index.

        It can forge a proxy's headers, but not the port in Host: a proxy has its own, the page needs ours.
        """
        hostname, port = _host_of(request)
        return self._is_loopback and port == self._own_port and not is_loopback_name(hostname)
