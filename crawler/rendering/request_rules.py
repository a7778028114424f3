"""What a page may ask for, and which headers cross between the browser and a site. No socket is touched."""

import re
from collections.abc import Mapping

from crawler.http.response import Response
from crawler.policy.actions import action_in
from crawler.policy.scope import MAX_URL_CHARS
from crawler.rendering.values import BrowserAnswer, BrowserRequest
from parser import host_of, origin_of, registered_domain

#: They are fetched once for a site.
PROGRAM_KINDS = ("Script", "Stylesheet")
MAX_POST_BYTES = 256 << 10

_NEEDED_KINDS = frozenset({*PROGRAM_KINDS, "Document", "XHR", "Fetch", "Preflight", "Other"})
# Long polling: the answer would hold the host's turn until the timeout.
_POLLING = re.compile(r"transport=polling|/sockjs|/signalr|/message-bus/|long-?poll", re.IGNORECASE)
_OUR_OWN = re.compile(
    r"Host|Connection|Content-Length|Accept-(?:Encoding|Language)|User-Agent|Cookie|Range|Upgrade.*|If-.*"
    r"|Sec-Ch-.*|Proxy-.*|Transfer-Encoding|Expect"
)
_NOT_FOR_THE_BROWSER = re.compile(
    r"content-(?:length|encoding|disposition)|transfer-encoding|connection|alt-svc|link|nel|report.*|refresh"
    r"|clear-site-data|speculation-rules|cross-origin-(?:opener|embedder)-policy|strict-transport-security"
)
_SIMPLE_HEADERS = ("Accept", "Content-Type", "Origin", "Access-Control-Request-Method")


def is_same_site(url: str, other: str) -> bool:
    return registered_domain(host_of(url)) == registered_domain(host_of(other))


def is_needless(request: BrowserRequest, page_url: str) -> bool:
    """Whether it adds nothing to read: media, beacons, prefetches, streams and other sites' frames."""
    headers = request.headers
    if request.kind not in _NEEDED_KINDS or not request.url.startswith(("http://", "https://")):
        return True
    if headers.keys() & {"Service-Worker", "Sec-Purpose", "Purpose"} or _POLLING.search(request.url):
        return True
    if headers.get("Accept", "").startswith(("image/", "text/event-stream")):
        return True
    is_foreign = not is_same_site(request.url, page_url)
    return is_foreign and (request.kind == "Document" or _intended_method(request) == "POST")


def objection_to(request: BrowserRequest, has_login: bool, may_post: bool) -> str:
    """Why it must not be made, or ""."""
    method = _intended_method(request)
    if len(request.url) > MAX_URL_CHARS:
        return f"its address has over {MAX_URL_CHARS:,} characters"
    if len(request.body) > MAX_POST_BYTES:
        return f"its body is over {MAX_POST_BYTES >> 10} KB"
    if action := action_in(request.url, has_login):
        return f"it has {action}"
    if method not in ("GET", "HEAD", "POST") or (method == "POST" and request.kind == "Document"):
        return f"a {method} may change something"
    if method == "POST" and has_login and not may_post:
        return "a POST with a login needs render_posts in the site's table"
    return ""


def _intended_method(request: BrowserRequest) -> str:
    is_preflight = request.method == "OPTIONS"
    return request.headers.get("Access-Control-Request-Method", "OPTIONS") if is_preflight else request.method


def outgoing_headers(request: BrowserRequest, page_url: str, has_login: bool) -> dict[str, str]:
    """A private page tells other origins nothing in a header: not its address, nor a token that it holds."""
    headers = {name: value for name, value in request.headers.items() if not _OUR_OWN.fullmatch(name)}
    if origin_of(request.url) != origin_of(page_url):
        return {name: value for name, value in headers.items() if name in _SIMPLE_HEADERS or not has_login}
    if (cookies := request.headers.get("Cookie")) and not has_login:
        headers["Cookie"] = cookies
    return headers


def with_cookies(headers: Mapping[str, str], of_jar: str) -> dict[str, str]:
    """The page's own cookies, and those of the crawl's jar that it lacks."""
    pairs = (pair.partition("=") for pair in f"{of_jar}; {headers['Cookie']}".split("; ") if pair)
    by_name = {name: name + equals + value for name, equals, value in pairs}
    return {**headers, "Cookie": "; ".join(by_name.values())}


def answer_of(response: Response, with_cookies: bool) -> BrowserAnswer:
    """Its stored headers have no secret. A login's cookies never enter the browser."""
    fields = (line.partition(":") for line in response.header_block.split("\n") if line)
    headers = [
        (name, value.strip()) for name, _, value in fields if not _NOT_FOR_THE_BROWSER.fullmatch(name.lower())
    ]
    if with_cookies:
        headers += [("Set-Cookie", value) for value in response.headers.all(b"set-cookie")]
    return BrowserAnswer(response.status, headers, response.body)
