"""The values that a segment holds, and their msgpack form.

They are named tuples because one is built, packed and unpacked for every URL of a crawl.
"""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgpack

from checkpoint.log.outcome import Outcome


class UrlKind(IntEnum):
    """What a URL is expected to hold."""

    PAGE = 0
    LISTING = 1  # a sitemap or a feed
    ROBOTS = 2


class Visit(NamedTuple):
    """What happened to one URL. It holds all that the frontier learns, so a replay parses nothing."""

    url: str
    fingerprint: int
    outcome: Outcome
    time: float
    depth: int = 0
    referrer: int = 0  # the top 48 bits of the fingerprint of the URL that led here; 0 for a seed
    kind: int = UrlKind.PAGE
    status: int = 0
    headers: str = ""  # see `header_block`
    detail: str = ""  # the deciding rule or the error, for people
    digest: bytes = b""
    location: str = ""  # where a redirect leads
    chain: Sequence[int] = ()  # fingerprints of the redirects that led here
    links: Sequence[str] = ()  # pages found here that the worker had not recently seen
    listings: Sequence[str] = ()  # the same for sitemaps and feeds
    cuts: Sequence[tuple[str, str]] = ()  # (URL, rule) for links that a rule kept out
    shell: bool = False  # the page is only a JavaScript shell
    login_form: bool = False  # the page is only a login form
    prior: Sequence[Any] = ()  # in a refresh, what was known of the page; another try needs it
    coding: str = ""  # the Content-Encoding in which the body is stored; "" for a zstd frame of our own
    body_at: Sequence[int] = ()  # (offset, length, CRC-32) in the bodies file; the writer sets it

    def header(self, name: str) -> str:
        found = re.search(rf"^{re.escape(name)}:(.*)$", self.headers, re.IGNORECASE | re.MULTILINE)
        return found[1].strip(" \t") if found else ""


class HostPoliteness(NamedTuple):
    """What the next owner of a host must know to stay polite."""

    host: str
    crawl_delay_s: float
    not_before: float  # Unix time


Record = Visit | HostPoliteness


class Page(NamedTuple):
    """A stored page. The body is as served, after content decoding."""

    url: str
    status: int
    header_block: str
    content_type: str
    time: float
    depth: int
    digest: bytes
    body: bytes

    @property
    def headers(self) -> list[tuple[str, str]]:
        """The response's headers as served, less its cookies, with each byte read as Latin-1."""
        fields = (line.partition(":") for line in self.header_block.split("\n") if line)
        return [(name, value.strip(" \t")) for name, _, value in fields]


_SECRET_HEADERS = {
    b"set-cookie",
    b"set-cookie2",
    b"cookie",
    b"authorization",
    b"authentication-info",
    b"proxy-authentication-info",
}
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}


def header_block(lines: bytes, secret_names: Collection[str] = ()) -> str:
    """Response headers as they are stored: without those that carry a session or a secret."""
    lowered = lines.lower()
    if b"cookie" in lowered or b"auth" in lowered or secret_names:
        secret = _SECRET_HEADERS | {name.lower().encode() for name in secret_names}
        kept = (line for line in lines.split(b"\n") if line.partition(b":")[0].strip().lower() not in secret)
        lines = b"\n".join(kept)
    return lines.decode("latin-1")


def pack(record: Record) -> bytes:
    packed: bytes = msgpack.packb(record, unicode_errors="replace")
    return packed


def unpack(payload: bytes) -> Record:
    fields: list[Any] = list(msgpack.unpackb(payload, use_list=False))
    if len(fields) == len(HostPoliteness._fields):
        return HostPoliteness._make(fields)
    fields[2] = _OUTCOMES[fields[2]]
    return Visit._make(fields)
