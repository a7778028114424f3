"""Authorisation: tokens, cookies and local trust. docs/server.md has the rules.

A request has the role of its token, or of its session if it comes from our own page. It is also the
operator's if it is plainly from their own tool or browser. The hard part is "plainly": a proxy, other
accounts and any page in that browser are on this machine too.
"""

import asyncio
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from ipaddress import ip_address
from weakref import WeakKeyDictionary

from aiohttp import HttpVersion11, web

from seine.web.api.errors import HttpError
from seine.web.auth.credentials import Credentials, Role
from seine.web.auth.peers import is_own_tool
from seine.web.auth.token_limit import TokenLimit, client_of

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-client-ip", "true-client-ip", "cf-")
_CHALLENGE = 'Bearer realm="seine"'
_NEEDS_TOKEN = "this needs the token that the server printed at its start: send `Authorization: Bearer TOKEN`"
_NEEDS_OPERATOR = "this needs the operator's token; the readers' token only searches"
_UNGUESSABLE_CHARS = 32  # the server's own tokens have 40


class Need(Enum):
    NOTHING = "nothing"
    SEARCH = "search"  # to read the indexed pages
    OPERATE = "operate"  # to change the crawl, or to see how it goes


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


def _is_navigation(headers: Mapping[str, str]) -> bool:
    """Over plain HTTP only `Upgrade-Insecure-Requests` tells. A script that adds it has to send `Origin`."""
    if destination := headers.get("Sec-Fetch-Dest"):
        return destination == "document"
    return "Upgrade-Insecure-Requests" in headers and "Origin" not in headers


class Authorizer:
    def __init__(
        self, credentials: Credentials, is_loopback: bool, port: int, trust_local: bool, is_private: bool
    ) -> None:
        self.credentials, self.cookie_name = credentials, credentials.cookie_name
        self.trusts_local = is_loopback and trust_local
        self._is_loopback, self.is_private = is_loopback, is_private
        self._own_port = "" if port == 80 else f":{port}"
        self._peers: WeakKeyDictionary[object, bool] = WeakKeyDictionary()  # by connection: is it our own?
        self._peer_finder = ThreadPoolExecutor(1, "peers")
        self._token_limit = TokenLimit()

    async def check(self, request: web.BaseRequest, need: Need) -> None:
        """Raises `HttpError`."""
        if need is Need.NOTHING:
            return
        if need is Need.SEARCH and not (self.is_private or self._may_be_rebound(request)):
            return
        role = await self._role_of(request, need)
        if role is None:
            raise HttpError(401, _NEEDS_TOKEN, {"WWW-Authenticate": _CHALLENGE})
        if role is Role.READER and need is Need.OPERATE:
            challenge = f'{_CHALLENGE}, error="insufficient_scope"'
            raise HttpError(403, _NEEDS_OPERATOR, {"WWW-Authenticate": challenge})

    def cookie_of(self, request: web.BaseRequest) -> str:
        return request.cookies.get(self.cookie_name, "") if "Cookie" in request.headers else ""

    def signed_in_as(self, request: web.BaseRequest) -> Role | None:
        return self.credentials.role_of_session(cookie) if (cookie := self.cookie_of(request)) else None

    async def role_of_token(self, request: web.BaseRequest, given: str) -> Role | None:
        """Raises `HttpError` past the limit on wrong ones, and then even for a right one that is short."""
        role = self.credentials.role_of_token(given)
        is_from_worker = request.remote == ""  # over the Unix socket, and that process has checked it
        if role and (len(self.credentials.tokens[role]) >= _UNGUESSABLE_CHARS or is_from_worker):
            return role
        if not is_from_another_page(request.headers) and await self._is_direct(request):
            return role  # it needs no token, so it has nothing to gain by guessing
        if wait_s := self._token_limit.wait_s(client := client_of(request)):
            problem = f"too many wrong tokens: try again in {wait_s} s"
            raise HttpError(429, problem, {"Retry-After": str(wait_s)})
        if not role:
            self._token_limit.note_wrong(client, given)
        return role

    async def _role_of(self, request: web.BaseRequest, need: Need) -> Role | None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self.role_of_token(request, given)
        # A link on another page may open a search, which that page cannot read.
        is_link = need is Need.SEARCH and request.method == "GET" and _is_navigation(request.headers)
        if not is_link and is_from_another_page(request.headers):
            return None
        role = self.signed_in_as(request)
        may_be_direct = role is not Role.OPERATOR and (is_link or not _names_another_page(request.headers))
        return Role.OPERATOR if may_be_direct and await self._is_direct(request) else role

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
