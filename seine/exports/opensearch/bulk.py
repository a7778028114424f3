"""Bulk reads and writes, in which each item succeeds, is tried again or is refused by itself."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from seine.exports.opensearch.cluster import Backoff, ErrorReply, Refused
from seine.exports.opensearch.index import SectionIndex

BATCH_DOCUMENTS = 1000
_BATCH_BYTES = 4 << 20  # small clusters take no request over 10 MB
_ACTION = b'{"index":{"_id":"%d","version":%d,"version_type":"external_gte"}}\n%b\n'
_SUPERSEDED, _TOO_LARGE = 409, 413


class Held(NamedTuple):
    """What the index has for a URL."""

    version: int
    key: str  # "" for a tombstone
    writer: str


class Write(NamedTuple):
    """It takes effect unless the index has a higher version, so it can be repeated, and come in any order."""

    fingerprint: int
    version: int
    source: bytes
    url: str = ""  # "" for a tombstone
    removes: bool = False  # it is a tombstone in place of a page


def tombstone(fingerprint: int, version: int, removes: bool) -> Write:
    """A document that names no URL. A deletion's version would be forgotten after a minute."""
    return Write(fingerprint, version, b'{"removed":true}', removes=removes)


def held_in(index: SectionIndex, fingerprints: Sequence[int]) -> dict[int, Held]:
    """As of now, without a refresh."""
    held, backoff = {}, Backoff(index.cluster.address)
    ids = list(map(str, fingerprints))
    while ids:
        answer = index.cluster.ask("POST", f"/{index.name}/_mget", {"ids": ids}, stored_fields="key,writer")
        ids = []
        for each in answer["docs"]:
            if "error" in each:  # with no status
                refusal = ErrorReply.of(503, each["error"])
                if refusal.kind in (
                    "index_not_found_exception",
                    "index_closed_exception",
                    "security_exception",
                ):
                    raise index.cluster.refused(refusal._replace(status=400), "a look-up")
                ids.append(each["_id"])
            elif each["found"]:
                key, writer = (each.get("fields", {}).get(name, [""])[0] for name in ("key", "writer"))
                held[int(each["_id"])] = Held(each["_version"], key, writer)
        if ids:
            backoff.wait(refusal)
    return held


def write_all(index: SectionIndex, writes: Iterable[Write]) -> Iterator[tuple[Write, ErrorReply | None]]:
    """Each write that took effect, and each that the cluster will never take, with the reason."""
    batch, size = list[Write](), 0
    for write in writes:
        if batch and (size + len(write.source) > _BATCH_BYTES or len(batch) >= BATCH_DOCUMENTS):
            yield from _send(index, batch)
            batch, size = [], 0
        batch.append(write)
        size += len(write.source)
    yield from _send(index, batch)


def _send(index: SectionIndex, batch: list[Write]) -> Iterator[tuple[Write, ErrorReply | None]]:
    cluster = index.cluster
    backoff = Backoff(cluster.address)
    while batch:
        body = b"".join([_ACTION % write[:3] for write in batch])
        try:
            items = cluster.ask("POST", f"/{index.alias}/_bulk", body, require_alias="true")["items"]
        except Refused as error:
            if error.refusal.status != _TOO_LARGE:
                raise
            if half := len(batch) // 2:
                yield from _send(index, batch[:half])
                yield from _send(index, batch[half:])
            else:
                yield batch[0], error.refusal._replace(reason="it is larger than a request may be")
            return
        again = []
        for write, item in zip(batch, items, strict=True):
            refusal = ErrorReply.of(item["index"]["status"], item["index"].get("error"))
            if refusal.status < 300:
                yield write, None
            elif refusal.passes:
                again.append(write)
                problem = refusal
            elif refusal.status == 400 and write.url and refusal.kind != "index_closed_exception":
                yield write, refusal
            elif refusal.status != _SUPERSEDED:
                raise cluster.refused(refusal, "a write")
        if again:
            if len(again) < len(batch):  # a slow cluster is not a lost one
                backoff = Backoff(cluster.address)
            backoff.wait(problem)
        batch = again
