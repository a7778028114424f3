"""Segment summaries: an inverted index of the visits that rescoping may need, so that it reads no others.

The writer makes one as it goes. One that is missing or damaged is made again from its segment.
"""

from array import array
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, compress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgpack

from checkpoint import Outcome, Record, Segment, Visit, fingerprint
from checkpoint.atomic import atomic_write
from checkpoint.log.frames import frame, payload_at
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason
from parser import document_of, hostname_of, without_www

K = TypeVar("K")

#: In place of an offset: too many visits to list, so the whole segment is read.
ANYWHERE = 0

_FOLDER = "segment-summaries-1"  # with the version of their format
_KEYED_FOLDERS = 2  # of a path; a seed that lies deeper only makes rescoping read a little more


def rules_stamp(state: CrawlState) -> str:
    """Under one stamp a cut stands until the scope gets a root that covers it."""
    return f"{state.cuts_version} {fingerprint(repr(state.rules.on_links))}"


def root_key(root: str, prefix: str) -> int:
    """Of a host or a domain, and a path prefix that ends in a slash."""
    return fingerprint("/".join([root, *prefix.split("/")[1:-1][:_KEYED_FOLDERS]]))


def _covering_keys(url_start: str) -> Iterator[int]:
    """The `root_key` of each root that would cover a URL, under any `--scope`."""
    _, _, host, *names = url_start.split("/")
    labels = hostname_of(host).removesuffix(".").split(".")
    yield from (fingerprint(".".join(labels[first:])) for first in range(len(labels)))
    yield fingerprint(host)
    yield from map(fingerprint, accumulate([without_www(host), *names], "{}/{}".format))


class KeyedOffsets(NamedTuple):
    """Keys, each with the offset of a visit."""

    keys: bytes
    offsets: bytes

    @classmethod
    def of(cls, keys: "array[int]", offsets: "array[int]") -> "KeyedOffsets":
        return cls(keys.tobytes(), offsets.tobytes())

    def among(self, wanted: Container[int]) -> list[tuple[int, int]]:
        keys = array("q", self.keys)
        return list(
            compress(zip(keys, array("I", self.offsets), strict=True), map(wanted.__contains__, keys))
        )


class SegmentSummary(NamedTuple):
    end: int  # of the records that it covers
    judged_under: str  # the `rules_stamp` of all its visits; "" if that is not known
    has_links: bool
    has_cuts: bool
    listings: Sequence[int]  # offsets
    visits: KeyedOffsets  # by fingerprint
    redirects: KeyedOffsets  # by the fingerprint of their chain's first URL, unless that was a seed
    out_of_scope: KeyedOffsets  # visits with such cuts, by `root_key`


class SummaryBuilder:
    def __init__(self) -> None:
        self._has_links = self._has_cuts = False
        self._listings: list[int] = []
        self._visits, self._redirects = (array("q"), array("I")), (array("q"), array("I"))
        self._out_of_scope: dict[str, int] = {}  # by the start of the URL

    def add(self, offset: int, visit: Record) -> None:
        if not isinstance(visit, Visit):
            return
        self._visits[0].append(visit.fingerprint)
        self._visits[1].append(offset)
        if visit.links or visit.listings:
            self._has_links = True
            if visit.outcome is Outcome.LISTING:
                self._listings.append(offset)
        if visit.location and visit.depth:
            self._redirects[0].append((*visit.chain, visit.fingerprint)[0])
            self._redirects[1].append(offset)
        for url, rule in visit.cuts:
            self._has_cuts = True
            if rule == RejectReason.SCOPE:
                start = "/".join(document_of(url).partition("?")[0].split("/")[: 3 + _KEYED_FOLDERS])
                _post(self._out_of_scope, start, offset)

    def summary(self, end: int, judged_under: str) -> SegmentSummary:
        roots: dict[int, int] = {}
        for start, offset in self._out_of_scope.items():
            for key in _covering_keys(start):
                _post(roots, key, offset)
        return SegmentSummary(
            end,
            judged_under,
            self._has_links,
            self._has_cuts,
            self._listings,
            KeyedOffsets.of(*self._visits),
            KeyedOffsets.of(*self._redirects),
            KeyedOffsets.of(array("q", roots), array("I", roots.values())),
        )


def _post(offsets: dict[K, int], key: K, offset: int) -> None:
    if offsets.setdefault(key, offset) != offset:
        offsets[key] = ANYWHERE


class SummaryStore:
    """The summaries of a folder's sealed segments, a file for each."""

    def __init__(self, run: Path) -> None:
        self._folder = run / _FOLDER

    def save(self, segment: Segment, summary: SegmentSummary) -> None:
        with suppress(OSError):  # a full disk; it is made again when it is needed
            self._folder.mkdir(exist_ok=True)
            with atomic_write(self._folder / segment.name, durable=False) as file:
                file.write(frame(msgpack.packb(summary)))

    def summary_of(self, segment: Segment) -> SegmentSummary:
        sealed_end = segment.sealed_end()
        if (saved := self._saved(segment)) and saved.end == sealed_end:
            return saved
        builder, read_until = SummaryBuilder(), 0
        for offset, end, record in segment.records():
            builder.add(offset, record)
            read_until = end
        summary = builder.summary(sealed_end or read_until, "")
        if sealed_end:
            self.save(segment, summary)
        return summary

    def drop_stale(self, pages: Path) -> None:
        """Those of segments that a compaction or a repair has replaced."""
        for path in self._folder.glob("g*"):
            if not (pages / f"{path.name}.log").exists():
                path.unlink(missing_ok=True)

    def _saved(self, segment: Segment) -> SegmentSummary | None:
        with suppress(FileNotFoundError):
            if payload := payload_at((self._folder / segment.name).read_bytes(), 0):
                *fields, visits, redirects, out_of_scope = msgpack.unpackb(payload)
                return SegmentSummary._make(
                    [*fields, *map(KeyedOffsets._make, (visits, redirects, out_of_scope))]
                )
        return None
