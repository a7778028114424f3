"""Seed parsing: from typed text to a URL."""

import re
from ipaddress import ip_address
from typing import NamedTuple

from crawler.policy.scope import MAX_URL_CHARS
from parser import host_of, hostname_of, normalize, port_of
from seine.errors import BadInput

SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(?:mailto|javascript|data|tel|file|https?):", re.IGNORECASE)
_HOSTNAME = re.compile(r"[a-z0-9_.:-]+")
BARE_HOST = re.compile(
    r"(?:localhost|[^\s/@.:,;]+(?:\.[^\s/@.:,;]+)+\.?|\[[\da-f:]+\]|[\w-]+(?=:\d))(?::\d+)?(?:[/?#]|$)", re.I
)
_USERINFO = re.compile(r"(?<=://)[^/?#]*@")


class Seed(NamedTuple):
    url: str
    guessed: bool  # typed without a scheme: https is tried, and then http

    @property
    def spellings(self) -> list[str]:
        """The URLs that a crawl may know it by."""
        return [self.url, "http" + self.url.removeprefix("https")] if self.guessed else [self.url]

    @property
    def is_whole_site(self) -> bool:
        return self.url.count("/") == 3 and self.url.endswith("/")


def parse_seed(text: str) -> Seed:
    text = text.strip().strip("\"'<>“”").strip()
    if "\ufffd" in text:
        raise BadInput(f"{text[:60]!r} is not UTF-8 text")
    has_scheme = SCHEME.match(text)
    if _USERINFO.search(text):
        raise BadInput("a seed cannot hold a password: give it under [sites] in seine.toml (docs/sites.md)")
    url = (
        normalize(text if has_scheme else f"https://{text}") if has_scheme or BARE_HOST.match(text) else None
    )
    if url is None or not _HOSTNAME.fullmatch(hostname_of(host_of(url))):
        raise BadInput(f"{text[:200]!r} is not an http or https URL")
    if len(url) > MAX_URL_CHARS:
        raise BadInput(f"a seed may have {MAX_URL_CHARS:,} characters, and one has {len(url):,}")
    if not has_scheme and _is_plain_http(host_of(url)):
        return parse_seed(f"http://{text}")
    return Seed(url, not has_scheme)


def _is_plain_http(host: str) -> bool:
    """Like browsers, do not try HTTPS on an address, on localhost or on an unusual port."""
    hostname = hostname_of(host)
    try:
        return bool(ip_address(hostname))
    except ValueError:
        return hostname == "localhost" or not (port_of(host) or "443").endswith("443")
