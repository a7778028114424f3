"""Fetch results: a response, or a classified error."""

import time
from collections.abc import Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import StrEnum, auto
from typing import NamedTuple

from checkpoint import Outcome
from crawler.http.bot_checks import is_bot_check
from crawler.http.headers import Headers
from parser import MediaKind, PageHrefs, ParseError, normalize, origin_of
from parser.sitemaps import Sitemap


class ErrorKind(StrEnum):
    """What a failure tells us, and so what to do about it."""

    FINAL = auto()  # trying this URL again now would end the same way
    URL = auto()  # try this URL again; the host is fine
    HOST = auto()  # the host is down or overloaded: leave it alone for a while
    NO_TLS = auto()  # the same, and it may simply not speak HTTPS
    HOPELESS = auto()  # no request to this host can work
    SILENCE = auto()  # nothing answered: the host, or our own network
    NO_ROUTE = auto()
    NO_RESOLVER = auto()
    LOCAL = auto()  # this machine is out of sockets or memory


class FetchError(NamedTuple):
    outcome: Outcome
    detail: str
    kind: ErrorKind
    status: int = 0
    retry_after_s: float | None = None
    certificates: bytes = b""  # in PEM, those that the server sent, if their issuer is unknown

    @property
    def may_lack_https(self) -> bool:
        return self.kind in (ErrorKind.NO_TLS, ErrorKind.SILENCE)


class Rendering(NamedTuple):
    """What came of a response's turn at the browser."""

    served: "Response | None" = None  # set if the body is now the rendered document
    detail: str = ""
    outcome: Outcome | None = None  # in place of a page
    forwards_to: str = ""  # its scripts redirect
    links: Sequence[str] = ()  # where they lead otherwise
    fetched: Sequence[str] = ()
    is_partial: bool = False
    is_blank: bool = False
    is_docsify: bool = False
    is_as_served: bool = False  # in what it says, so it can be compared with the site's notice of a soft 404

    def page_of(self, link: str, page_url: str) -> str:
        """docsify names a section by a parameter, `?id=`, which elsewhere names a page."""
        if self.is_docsify and "?id=" in link and link.startswith(f"{origin_of(page_url)}/"):
            return normalize(link.partition("?id=")[0]) or link
        return link


class Response(NamedTuple):
    time: float  # of its arrival
    status: int
    headers: Headers
    header_block: str  # as it is stored
    content_type: str
    body: bytes = b""
    media_kind: MediaKind | None = None  # None: the body was of no use, and was not read
    coding: str = ""  # its Content-Encoding
    served: bytes = b""  # the body before that was undone
    jar_versions: tuple[int, int] = (0, 0)  # of its site's cookie jar, before the request and after it
    rendering: Rendering | None = None
    hrefs: PageHrefs | None = None  # if the body was parsed ahead
    sitemap: Sitemap | ParseError | None = None  # the same

    @property
    def as_served(self) -> "Response":
        return (self.rendering and self.rendering.served) or self


class RobotsFile(NamedTuple):
    """What counts of the response to a request for robots.txt. It can be sent between workers."""

    status: int
    header_block: str
    body: bytes


FetchResult = Response | FetchError

CONTENT = frozenset({200, 201, 203})  # the statuses that bring a whole page
REDIRECTS = frozenset({301, 302, 303, 307, 308})
_MAX_RETRY_AFTER_S = 24 * 3600.0  # more is a slip, such as a timestamp in place of seconds
_NOT_YET = frozenset({202, 408, 425, 429})
# 520 to 524 are Cloudflare's for an origin server that is down or does not answer.
_OVERLOADED = frozenset({429, 502, 503, 504, *range(520, 525)})
# Cloudflare, Vercel and AWS WAF mark their challenge pages with these.
_BOT_CHECK_HEADERS = (b"cf-mitigated", b"x-vercel-mitigated", b"x-amzn-waf-action")


def retry_after_s(value: str) -> float | None:
    """RFC 9110 10.2.3: whole seconds or a date. Anything else is no advice."""
    value = value.strip()
    if value.isascii() and value.isdigit():
        return min(float(value[:12]), _MAX_RETRY_AFTER_S)
    try:
        when = parsedate_to_datetime(value)
        wait_s = when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time()
        return min(max(0.0, wait_s), _MAX_RETRY_AFTER_S)
    except (ValueError, OverflowError):
        return None


def _marks_bot_check(headers: Headers) -> bool:
    return any(headers.get(name).lower() in ("challenge", "captcha") for name in _BOT_CHECK_HEADERS)


def failure_in(status: int, headers: Headers, html: bytes = b"") -> FetchError | None:
    """The failure that a response stands for, if another try may do better."""
    is_challenge = bool(html and is_bot_check(status, html)) or _marks_bot_check(headers)
    if status < 500 and status not in _NOT_YET and not is_challenge:
        return None
    wait_s = retry_after_s(headers.get(b"retry-after"))
    if is_challenge:
        return FetchError(Outcome.BOT_CHECK, f"a bot check (HTTP {status})", ErrorKind.HOST, status, wait_s)
    kind = ErrorKind.HOST if status in _OVERLOADED or wait_s is not None else ErrorKind.URL
    return FetchError(Outcome.SERVER_ERROR, f"HTTP {status}", kind, status, wait_s)
