"""Queue entries, and the frontier update that a span of the log makes."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

#: Of a shape without a verdict; `lua/turns.lua` has the same number.
FULL_WEIGHT = 4
PRIORITY_MARK = b"^"

# An entry starts with 8 bytes: its depth in the top 16 bits, and then the top 48 of its referrer.
_HEAD = struct.Struct(">Q")
_MAX_DEPTH = 0xFFFF
_REFERRER_BITS = 48
_REFERRER_MASK = (1 << _REFERRER_BITS) - 1

#: A fingerprint, a URL, its `entry_ends`, and its shape or the reason for setting it aside.
EntryRow = tuple[int, str, tuple[bytes, bytes], str]
_Groups = dict[str, tuple[list[str], list[bytes], list[str]]]  # by host: fingerprints, entries and those last


def short_fingerprint(fingerprint: int) -> int:
    """What is kept of a referrer. Among a billion URLs, one in 280,000 shares it with another."""
    return fingerprint >> 16 & _REFERRER_MASK


def with_priority(priority: float, extra: bytes) -> bytes:
    """The `extra` of an entry whose priority is decided: see `lua/priorities.lua`."""
    return b"%b%r %b" % (PRIORITY_MARK, priority, extra)


def split_priority(extra: bytes) -> tuple[float, bytes]:
    priority, _, rest = extra.removeprefix(PRIORITY_MARK).partition(b" ")
    return float(priority), rest


class QueueEntry(NamedTuple):
    """A URL to fetch."""

    url: str  # normalised, so ASCII, and with a path
    depth: int
    referrer: int  # a `short_fingerprint`, or 0
    extra: bytes = b""  # whatever else the crawler wants back

    @classmethod
    def unpacked(cls, host: str, packed: bytes) -> "QueueEntry":
        (head,) = _HEAD.unpack_from(packed)
        path, _, extra = packed[_HEAD.size :].partition(b"\0")
        scheme = "https" if path.startswith(b"s") else "http"
        return cls(
            f"{scheme}://{host}/{path[1:].decode()}", head >> _REFERRER_BITS, head & _REFERRER_MASK, extra
        )


def entry_ends(depth: int, referrer: int, extra: bytes = b"") -> tuple[bytes, bytes]:
    """What comes before and after the path of a packed entry. A page's links share them."""
    head = _HEAD.pack((depth if depth < _MAX_DEPTH else _MAX_DEPTH) << _REFERRER_BITS | referrer)
    return head, extra and b"\0" + extra


def _add_rows(groups: _Groups, rows: Iterable[EntryRow]) -> None:
    """The scheme's last letter takes the place of the path's first slash."""
    for fingerprint, url, (head, tail), label in rows:
        scheme, _, host, path = url.split("/", 3)
        fingerprints, entries, labels = groups[host]
        fingerprints.append(f"{fingerprint}")
        entries.append(head + (scheme[-2] + path).encode() + tail)
        labels.append(label)


class Part(StrEnum):
    """The halves of an update. Redis records for each how far a segment is applied."""

    LINKS = "links"
    COMPLETIONS = "marks"  # as Redis stores it


class Span(NamedTuple):
    """The bytes of a segment that an update stands for. The first span of a segment starts at 0."""

    segment: str
    start: int
    stop: int


@dataclass
class FrontierUpdate:
    """Changes to the frontier, grouped by host as the commit script takes them."""

    links: _Groups = field(default_factory=lambda: defaultdict(lambda: ([], [], [])))
    cuts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # URLs by rule
    completions: _Groups = field(default_factory=lambda: defaultdict(lambda: ([], [], [])))
    # By host: not before, delay in s, entry URLs.
    politeness: dict[str, tuple[float, float, Sequence[str]]] = field(default_factory=dict)
    verdicts: list[tuple[str, str, float, int]] = field(default_factory=list)  # host, shape, time, weight
    pages: Counter[str] = field(default_factory=Counter)  # by site
    tally: Counter[str] = field(default_factory=Counter)
    # A link with a lesser depth brings back a URL that was set aside, and one with `extra` a suspended one.
    requeues: bool = False
    size: int = 0  # links and completions

    def link(
        self, fingerprint: int, url: str, depth: int, referrer: int, extra: bytes = b"", shape: str = ""
    ) -> None:
        """Queue a URL with others of its shape, unless it was seen."""
        self.link_all([(fingerprint, url, entry_ends(depth, referrer, extra), shape)], 1)

    def link_all(self, rows: Iterable[EntryRow], count: int) -> None:
        _add_rows(self.links, rows)
        self.size += count

    def revoke_cut(self, rule: str, url: str) -> None:
        """Take a URL out of a rule's count. A HyperLogLog cannot forget, so a second one is subtracted."""
        self.cuts[rule].append(url)
        self.cuts[f"{rule}:revoked"].append(url)

    def complete(
        self, fingerprint: int, url: str, depth: int, referrer: int, extra: bytes = b"", aside: str = ""
    ) -> None:
        """Mark a URL as done or, with a one-word reason in `aside`, keep it for another try."""
        _add_rows(self.completions, [(fingerprint, url, entry_ends(depth, referrer, extra), aside)])
        self.size += 1
