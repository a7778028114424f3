"""Tagged records with optional fields, in msgpack.

To add a field, append it with a default. To add a type, give it a tag in `_TYPES`. Neither needs a new
format. Records are named tuples because one is built, packed and unpacked for every URL of a crawl.
"""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import msgpack

from checkpoint.log.labels import UNLABELLED, PageLabels, robots_tags_in
from checkpoint.log.outcome import Outcome


class UrlKind(IntEnum):
    """What a URL is expected to hold."""

    PAGE = 0
    LISTING = 1  # a sitemap or a feed
    ROBOTS = 2  # also a guessed sitemap that is not there: neither is one of the site's URLs
    ASSET = 3  # a file that a page needs to be shown
    CHECK = 4  # a link's target, of which only the status matters
    SCAN = 5  # a page, read for its assets and for the links to check


#: Their visits say nothing of the page at their URL, which may have visits of its own.
RESOURCE_KINDS = frozenset({UrlKind.ASSET, UrlKind.CHECK, UrlKind.SCAN})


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
    body_at: Sequence[int] = ()  # its place in the bodies file; the writer sets it
    private: bool | None = None  # it was made with a login; None in format 1, which did not say
    content_signals: str = ""  # what robots.txt says of the page's use
    retracts: str = ""  # the outcome of this generation's earlier visit, whose page proved to be a soft 404
    misdeclared: bool = False  # its charset header is at odds with its bytes
    signature: bytes = b""  # in a refresh, of the text of a page that has changed or that a redirect led to
    is_exempt: bool = False  # from suspension
    vouched: Sequence[int] = ()  # places in `links` of those that are exempt
    assets: Sequence[str] = ()  # all the files that it needs; on a page's own visit, what a browser fetched
    checks: Sequence[str] = ()  # all the targets of its links that the crawl does not follow
    unstored: Sequence[Any] = ()  # of a page that is not stored: its references, and its anchors
    rendered: bool = False  # the page is what a browser made of the response; `digest` is of that document
    served_bytes: int = 0  # of a rendered page's stored body, the last so many are the response's
    hooks: str = ""  # the stamp of the hooks and `--no-keep` globs that decided it and its links
    priorities: Sequence[float | None] = ()  # of `links`, with hooks; None where they failed
    is_partial: bool = False  # its scripts lacked something, or did not finish; `detail` says what
    lastmods: Sequence[tuple[int, int]] = ()  # of a listing's pages: (fingerprint, time of the last change)

    def header(self, name: str) -> str:
        found = _header_pattern(name).search("\n" + self.headers)
        return found[1].strip(" \t") if found else ""

    @property
    def labels(self) -> PageLabels:
        """As this visit alone gives them. One of format 1 does not say whether it is private."""
        tags = robots_tags_in(self.headers)
        has_any = self.private or tags or self.content_signals
        return PageLabels(bool(self.private), tags, self.content_signals) if has_any else UNLABELLED


@lru_cache(maxsize=64)
def _header_pattern(name: str) -> re.Pattern[str]:
    """A search skips quickly to a literal line break, but would try `^` at every character."""
    return re.compile(rf"\n{re.escape(name)}:(.*)", re.IGNORECASE)


class HostPoliteness(NamedTuple):
    """What the next owner of a host must know to stay polite, and to be let in."""

    host: str
    crawl_delay_s: float
    not_before: float  # Unix time
    entry_urls: Sequence[str] = ()  # what to ask for first, to get the cookies that its pages need


class ShapeVerdict(NamedTuple):
    """A change in the share of turns that a shape of URLs gets."""

    host: str  # whose owner judged it
    shape: str  # with its host, or the domain of its hosts
    weight: int  # 0 suspends it
    time: float
    revokes: bool = False  # it was suspended until now


Record = Visit | HostPoliteness | ShapeVerdict


class Page(NamedTuple):
    """A stored page. The body is as served, after content decoding, or the document that was rendered."""

    url: str
    status: int
    header_block: str
    content_type: str
    time: float
    depth: int
    digest: bytes
    body: bytes
    labels: PageLabels = UNLABELLED
    served: tuple[str, bytes] | None = None  # of a rendered page: the response's Content-Type and body

    @property
    def rendered(self) -> bool:
        return self.served is not None

    def as_served(self) -> "Page":
        """The page as the server sent it, before any script ran."""
        if self.served is None:
            return self
        return self._replace(content_type=self.served[0], body=self.served[1], served=None)

    @property
    def headers(self) -> list[tuple[str, str]]:
        """The response's headers as served, less its cookies, with each byte read as Latin-1."""
        fields = (line.partition(":") for line in self.header_block.split("\n") if line)
        return [(name, value.strip(" \t")) for name, _, value in fields]


#: The type of every rendered document, whatever the response and its `meta` elements say.
RENDERED_TYPE = "text/html; charset=utf-8"

_SECRET_HEADERS = {
    b"set-cookie",
    b"set-cookie2",
    b"cookie",
    b"authorization",
    b"authentication-info",
    b"proxy-authentication-info",
}
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_TYPES: dict[int, type[Record]] = {1: Visit, 2: HostPoliteness, 4: ShapeVerdict}
_TAGS = {kind: tag for tag, kind in _TYPES.items()}
_FORMAT_1_TAGS = {0xDC: 1, 0x93: 2}  # it had bare arrays, whose first byte differs with their length
_BODY_AT = Visit._fields.index("body_at")


def header_block(lines: bytes, secret_names: Collection[str] = ()) -> str:
    """Response headers as they are stored: without those that carry a session or a secret."""
    lowered = lines.lower()
    if b"cookie" in lowered or b"auth" in lowered or secret_names:
        secret = _SECRET_HEADERS | {name.lower().encode() for name in secret_names}
        kept = (line for line in lines.split(b"\n") if line.partition(b":")[0].strip().lower() not in secret)
        lines = b"\n".join(kept)
    return lines.decode("latin-1")


def _join(tag: int, fields: Sequence[Any]) -> bytes:
    """The tag and the number of fields take the place of the array's header."""
    array: bytes = msgpack.packb(fields, unicode_errors="replace")
    return b"%c%c%b" % (tag, len(fields), array[1 if len(fields) < 16 else 3 :])


def _split(payload: bytes) -> tuple[int, tuple[Any, ...]]:
    tag = _FORMAT_1_TAGS.get(payload[0])
    array = payload if tag else b"\xdc\0" + payload[1:]
    return tag or payload[0], msgpack.unpackb(array, use_list=False, strict_map_key=False)


def pack(record: Record | bytes, body_at: Sequence[int] = ()) -> bytes:
    """The payload of a record, or of one that is packed already, with the new place of its body."""
    tag, fields = _split(record) if isinstance(record, bytes) else (_TAGS[type(record)], record)
    return _join(tag, (*fields[:_BODY_AT], body_at, *fields[_BODY_AT + 1 :]) if body_at else fields)


def repack(payload: bytes, record: Record) -> bytes:
    """`record` in the place of `payload`, whose fields from a later release it keeps."""
    tag, fields = _split(payload)
    return _join(tag, (*record, *fields[len(record) :]))


def unpack(payload: bytes) -> Record | None:
    """None for a type from a later release. Fields from one are skipped, and missing ones get defaults."""
    if (kind := _TYPES.get(_FORMAT_1_TAGS.get(payload[0], payload[0]))) is None:
        return None
    fields = [*_split(payload)[1]]
    if kind is Visit:
        fields[2] = _OUTCOMES[fields[2]]
    known = len(kind._fields)
    return tuple.__new__(kind, fields) if len(fields) == known else kind(*fields[:known])
