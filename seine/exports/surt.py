"""SURT, the sortable form of a URL in the index of a web archive."""

import re
from urllib.parse import quote, unquote_to_bytes, urlsplit

_WWW = re.compile(r"^www\d*\.")
_KEPT_IN_KEYS = "!\"$&'()*+,/:;<=>?@[\\]^`{|}"


def surt(url: str) -> str:
    """The key under which replay tools look a URL up: `org,example)/path?a=1&b=2`."""
    parts = urlsplit(url)
    host = ",".join(reversed(_WWW.sub("", parts.hostname or "").rstrip(".").split(".")))
    port = f":{parts.port}" if parts.port else ""
    path = re.sub("/+", "/", _plain(parts.path)).removesuffix("/") or "/"
    query = "&".join(sorted(_plain(parts.query).split("&"), key=lambda field: field.split("=", 1)))
    return f"{host}{port}){path}{'?' * bool(query)}{query}"


def _plain(text: str) -> str:
    """One spelling for all the ways of escaping a text."""
    data = text.encode()
    while (unescaped := unquote_to_bytes(data)) != data:
        data = unescaped
    return quote(data, _KEPT_IN_KEYS).lower()
