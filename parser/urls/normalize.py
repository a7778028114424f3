"""URL normalisation and resolution, by the WHATWG URL standard."""

import atexit
import re
from functools import lru_cache
from urllib.parse import quote

import can_ada

from parser.urls.fragments import without_anchor
from parser.urls.tracking_params import without_tracking

_MAX_BASE_CHARS = 2048  # every link of the page repeats it

# Where Python's codec of the same name is narrower than the Encoding standard's, or missing.
_CODECS = {
    "big5": "cp950",
    "euc-kr": "cp949",
    "iso-8859-8-i": "iso8859-8",
    "shift_jis": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
    "x-user-defined": "ascii",
}
# The Encoding standard's "get an output encoding" answers UTF-8 for these.
_SENT_AS_UTF8 = frozenset({"utf-8", "utf-16le", "utf-16be", "replacement"})
_PLAIN_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_CHARACTER_REFERENCE = re.compile(r"&%23(\d+);")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_keeps_path = re.compile(r"[htps\t\n\r]+:[\x00- ]*(?:[?#]|$)", re.IGNORECASE).match
_parse_base = lru_cache(maxsize=64)(can_ada.parse)
atexit.register(_parse_base.cache_clear)  # or the binding reports its objects as leaked


def normalize(text: str) -> str | None:
    """An absolute http(s) URL without anchor, userinfo, tracking or session parameters; else None."""
    return resolve("about:blank", text)


def resolve(base: str, href: str, encoding: str = "utf-8", *, clean: bool = True) -> str | None:
    """Where `href` leads from `base`, normalised, or None if that is not an http(s) URL.

    `encoding` is the WHATWG name of the page's encoding, which a query is sent in.
    `clean=False` keeps tracking and session parameters, for a server that redirects to them.
    """
    if not href.isascii():
        href = _encode_for_sending(href, encoding.lower())
    try:
        parsed = _parse_base(base) + href
    except (ValueError, TypeError):  # the binding raises TypeError for a lone surrogate
        return None
    url = parsed.href
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url:
        parsed.username = parsed.password = ""
        url = parsed.href
    if "#" in url:
        url, mark, route = without_anchor(url).partition("#")
        if mark:
            return f"{resolve(base, url, clean=clean)}#{route}"
    if "^" in url:  # the standard's path percent-encode set has it, the binding's does not
        path, mark, query = url.partition("?")
        url = path.replace("^", "%5E") + mark + query
    if clean and ("?" in url or ";" in url or "(" in url):
        cleaned = without_tracking(url)
        # Parsed again, because "/..;jsessionid=1/" has just become a step up.
        return url if cleaned == url else resolve(base, cleaned, clean=False)
    return url


def base_url(url: str, href: str | None, encoding: str) -> str:
    """The HTML standard's "document base URL" of the page at `url`, given its first `<base href>`."""
    if href is None:
        return url
    try:
        base = _parse_base(url) + _encode_for_sending(href, encoding)
    except (ValueError, TypeError):
        return url
    return url if base.protocol in ("data:", "javascript:") or len(base.href) > _MAX_BASE_CHARS else base.href


def directory_of(base: str) -> str:
    """The part of a base URL that decides where every href leads, but those that `depends_on_page`."""
    path = base.partition("#")[0].partition("?")[0]
    return path[: path.rfind("/") + 1]


def depends_on_page(href: str) -> bool:
    """Whether an href may keep the last segment of its base, as "", "?x", "#x" and "http:?x" do."""
    return href[:1] in "?#" or href[0] <= " " or (href[0] in "hH" and _keeps_path(href) is not None)


def _encode_for_sending(href: str, encoding: str) -> str:
    # Header bytes and arguments that are not UTF-8 arrive as surrogates; a browser sends the same bytes.
    href = _ESCAPED_BYTE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", href)
    if encoding in _SENT_AS_UTF8:
        return href
    address, hash_mark, fragment = href.partition("#")
    path, mark, query = address.partition("?")
    codec = _CODECS.get(encoding, encoding)
    return path + mark + _NOT_ASCII.sub(lambda run: _escape(run[0], codec), query) + hash_mark + fragment


def _escape(text: str, codec: str) -> str:
    """The URL standard's "percent-encode after encoding": what the codec lacks goes as an escaped `&#N;`."""
    escaped = quote(text.encode(codec, "xmlcharrefreplace"), safe=_PLAIN_IN_QUERY)
    return _CHARACTER_REFERENCE.sub(r"%26%23\1%3B", escaped)
