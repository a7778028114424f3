"""The values that a segment holds, and their msgpack form.

They are named tuples because one is built, packed and unpacked for every URL of a crawl.
"""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgpack

from checkpoint.outcome import Outcome


class Kind(IntEnum):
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
    referrer: int = 0  # the fingerprint of the URL that led here; 0 for a seed
    kind: int = Kind.PAGE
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
    body_at: Sequence[int] = ()  # (offset, length, CRC-32) in the bodies file; the writer sets it

    def header(self, name: str) -> str:
        found = re.search(rf"^{re.escape(name)}: (.*)$", self.headers, re.IGNORECASE | re.MULTILINE)
        return found[1] if found else ""


class HostNote(NamedTuple):
    """What the next owner of a host must know to stay polite."""

    host: str
    crawl_delay_s: float
    not_before: float  # Unix time


Record = Visit | HostNote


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
        fields = (line.partition(": ") for line in self.header_block.split("\n") if line)
        return [(name, value) for name, _, value in fields]


_SECRET_HEADER = re.compile(rb"^(?:set-cookie2?|cookie|authorization|authentication-info):.*\n?", re.I | re.M)
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}


def header_block(raw_headers: Iterable[tuple[bytes, bytes]]) -> str:
    """Response headers as `Name: value` lines, without those that carry a session."""
    block = b"\n".join(map(b": ".join, raw_headers))
    lowered = block.lower()
    if b"cookie" in lowered or b"auth" in lowered:
        block = _SECRET_HEADER.sub(b"", block)
    return block.decode("latin-1")


def pack(record: Record) -> bytes:
    packed: bytes = msgpack.packb(record, unicode_errors="replace")
    return packed


def unpack(payload: bytes) -> Record:
    fields: list[Any] = list(msgpack.unpackb(payload, use_list=False))
    if len(fields) == len(HostNote._fields):
        return HostNote._make(fields)
    fields[2] = _OUTCOMES[fields[2]]
    return Visit._make(fields)
