"""The request and the reply of a commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from frontier.entries import FrontierUpdate, QueueEntry


class RemoteFetch(NamedTuple):
    """What one worker asks of the owner of another shard."""

    shard: int
    text: str  # unlike that of any other


class SlotRequest(NamedTuple):
    """For the next free run of time slots at some IP addresses."""

    addresses: Sequence[str]
    slots: int
    gap_s: float


@dataclass
class CommitRequest:
    """What a worker gives back and asks for with a commit."""

    hand_back: list[tuple[str, float, str]] = field(default_factory=list)  # host, wait_s, why parked or ""
    refill: dict[str, int] = field(default_factory=dict)  # entries wanted, by held host
    new_hosts: int = 0
    entries_per_new_host: int = 8
    page_quota: tuple[str, int, int, int, int] | None = None  # worker, kept, wanted, page limit, instances
    report: tuple[str, str] | None = None  # worker, JSON
    asks: list[RemoteFetch] = field(default_factory=list)  # all that the worker still waits for
    answers: dict[RemoteFetch, bytes] = field(default_factory=dict)
    slots: list[SlotRequest] = field(default_factory=list)
    address_waits: dict[str, int] = field(default_factory=dict)  # requests that each address held up
    put_back: FrontierUpdate | None = None  # its links are claimed entries, to be queued again


def unpack_politeness(note: bytes) -> tuple[float, float, tuple[str, ...]]:
    not_before, crawl_delay_s, *entry_urls = note.decode().split()
    return float(not_before), float(crawl_delay_s), tuple(entry_urls)


class Claim(NamedTuple):
    host: str
    entries: list[QueueEntry]
    left: int  # still queued
    not_before: float  # Unix time
    crawl_delay_s: float
    entry_urls: tuple[str, ...] = ()

    @classmethod
    def unpacked(cls, name: bytes, entries: list[bytes], left: int, note: bytes) -> "Claim":
        host = name.decode()
        return cls(
            host, [QueueEntry.unpacked(host, entry) for entry in entries], left, *unpack_politeness(note)
        )


class CommitReply(NamedTuple):
    """Redis's answer to a commit."""

    claims: list[Claim]
    remote_fetches: list[RemoteFetch]  # one that is not answered yet may come again
    answers: dict[RemoteFetch, bytes | None]  # None: its shard has no owner
    page_quota: int
    events: int  # how many events of the control log Redis holds
    open_hosts: int  # of the whole crawl, as are the rest
    pages: int
    lowered: int
    visits: int
    slot_waits_s: Sequence[float] = ()  # until the first slot of each `SlotRequest`
    suspended: int = 0
