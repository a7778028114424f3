"""Crawl tasks: a URL to visit, and the metadata that travels with it in the frontier."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack

from checkpoint import Outcome, UrlKind, Visit, fingerprint
from crawler.lanes import LANES, out_of_lane
from frontier import QueueEntry
from frontier.entries import PRIORITY_MARK, split_priority

# Apache adds the coding to the ETag of a compressed body, and then knows only the tag without it.
_CODING_IN_ETAG = re.compile(r'-(?:gzip|br)(?="$)')


_ONLY_EXEMPT = b"!"  # as short as can be, for every entry of a sitemap has it


class PreviousVisit(NamedTuple):
    """What an earlier generation found at a URL."""

    etag: str = ""
    last_modified: str = ""
    digest: bytes = b""  # of the stored body; empty if this instance does not have it
    login_form: bool = False
    noindex: bool = False
    content_type: str = ""
    robots_tags: Sequence[str] = ()  # the values of X-Robots-Tag
    bookmark: Sequence[int] = ()  # where the stored page lies: see `processing/earlier_pages.py`
    hooks: str = ""  # the stamp of those that kept it
    rendered: bool = False
    shell: bool = False

    @property
    def scripted(self) -> bool:
        return self.rendered or self.shell

    @property
    def conditions(self) -> dict[str, str]:
        """The headers of a conditional request. Only ASCII is sure to reach the server as it sent it."""
        plain = _CODING_IN_ETAG.sub("", self.etag)
        tags = plain if plain == self.etag else f"{self.etag}, {plain}"
        headers = {"If-None-Match": tags, "If-Modified-Since": self.last_modified}
        return {
            name: value
            for name, value in headers.items()
            if value and value.isascii() and value.isprintable()
        }


def pack_extra(
    kind: int, chain: Sequence[int] = (), previous: Sequence[Any] = (), is_exempt: bool = False
) -> bytes:
    """`QueueEntry.extra`, which is empty for an ordinary link."""
    if kind or chain or previous:
        packed: bytes = msgpack.packb((kind, chain, previous, is_exempt))
        return packed
    return _ONLY_EXEMPT if is_exempt else b""


class CrawlTask(NamedTuple):
    """The fields up to `priority` come from the frontier; the rest live only in this worker's memory."""

    url: str
    fingerprint: int
    depth: int
    referrer: int
    kind: int = UrlKind.PAGE
    chain: tuple[int, ...] = ()  # fingerprints of the redirects that led here
    previous: PreviousVisit | None = None
    is_exempt: bool = False  # from suspension: a revisit, a sitemap's entry, or a link that was vouched for
    priority: float | None = None  # None until the hooks have decided on it
    failures: int = 0
    ask_as: str = ""  # the spelling that a redirect insists on, such as one with a session id
    cookie_hops: int = 0  # of the redirects that led to a robots.txt, those that set cookies
    held_back: tuple[Visit, ...] = ()  # hops that count as done only once this task is
    private: bool = False  # it was asked for with a login
    content_signals: str = ""
    is_guess: bool = False  # a sitemap that nothing names
    retracts: str = ""  # it was done with this outcome, and is looked at again as a possible soft 404
    document_links: tuple[str, ...] = ()  # of a Markdown or office file, for its link checks

    @property
    def target(self) -> str:
        return self.ask_as or self.url

    @classmethod
    def of(cls, entry: QueueEntry) -> "CrawlTask":
        url, depth, referrer, extra = entry
        if not extra:
            return cls(url, fingerprint(url), depth, referrer)
        if extra.startswith(PRIORITY_MARK):
            priority, extra = split_priority(extra)
            return cls.of(entry._replace(extra=extra))._replace(priority=priority)
        if extra == _ONLY_EXEMPT:
            return cls(url, fingerprint(url), depth, referrer, is_exempt=True)
        kind, chain, previous, is_exempt = msgpack.unpackb(extra, use_list=False)
        if kind in LANES:
            url = out_of_lane(url, kind)
        return cls(
            url,
            fingerprint(url),
            depth,
            referrer,
            kind,
            chain,
            PreviousVisit(*previous) if previous else None,
            is_exempt,
        )

    def visit(
        self, outcome: Outcome, time: float, status: int = 0, headers: str = "", detail: str = "", **more: Any
    ) -> Visit:
        """The record of this task's end."""
        return Visit(
            self.url,
            self.fingerprint,
            outcome,
            time,
            self.depth,
            self.referrer,
            self.kind,
            status,
            headers,
            detail,
            chain=self.chain,
            prior=self.previous if self.previous and outcome is not Outcome.UNCHANGED else (),
            private=self.private,
            content_signals=self.content_signals,
            is_exempt=self.is_exempt,
            **more,
        )
