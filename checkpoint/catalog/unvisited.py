"""The linked URLs that no visit names, worked out from the link table a bucket at a time."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.links import BLOCKS, BUCKET_SHIFT, BUCKETS
from checkpoint.catalog.place import Place
from checkpoint.log.identity import fingerprint

_ENTRY = np.dtype([("key", "<i8"), ("offset", "<u4"), ("group", "<u4")])  # as `links.ENTRY`


class Links(NamedTuple):
    """One link to each of some URLs, by fingerprint: the first that was followed, or else the last."""

    keys: NDArray[np.int64]
    segments: NDArray[np.int64]
    offsets: NDArray[np.uint32]
    groups: NDArray[np.uint32]

    def take(self, which: Any) -> "Links":
        return Links(self.keys[which], self.segments[which], self.offsets[which], self.groups[which])


class UnvisitedLinks:
    """To be used inside the `with` block of its catalogue. A rule of "" stands for followed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._is_followed = self.groups_where("rule = ''")

    def groups_where(self, condition: str, *parameters: object) -> NDArray[np.bool_]:
        """A mask over the ids of groups, from a condition on `host` and `rule`."""
        mask = np.zeros(
            self._catalog.rows("SELECT coalesce(max(id), 0) + 1 FROM link_groups")[0][0], np.bool_
        )
        mask[
            self._catalog.read(_first_column, f"SELECT id FROM link_groups WHERE {condition}", *parameters)
        ] = 1
        return mask

    def among(self, groups: NDArray[np.bool_], after: float = float("-inf")) -> Iterator[Links]:
        """Those of some groups, above a fingerprint, in ascending order."""
        for bucket in BUCKETS if groups.any() else ():
            if (bucket + 1) << BUCKET_SHIFT > after:
                links = self._in_bucket(bucket, groups)
                yield links.take(links.keys > after)

    def _in_bucket(self, bucket: int, groups: NDArray[np.bool_]) -> Links:
        links = self._links_in(bucket)
        if not (wanted := groups[links.groups]).all():
            links = links.take(_is_among(links.keys, links.keys[wanted]))
        if not len(links.keys):
            return links
        links = links.take(np.argsort(links.keys, kind="stable"))
        starts = np.flatnonzero(np.append(True, links.keys[1:] != links.keys[:-1]))
        rows = np.arange(len(links.keys))
        first_followed = np.minimum.reduceat(
            np.where(self._is_followed[links.groups], rows, len(rows)), starts
        )
        links = links.take(np.minimum(first_followed, np.append(starts[1:], len(rows)) - 1))
        visited = "SELECT fingerprint FROM urls WHERE fingerprint BETWEEN ? AND ?"
        keys = self._catalog.read(_first_column, visited, int(links.keys[0]), int(links.keys[-1]))
        return links.take(groups[links.groups] & ~_is_among(links.keys, keys))

    def _links_in(self, bucket: int) -> Links:
        blocks = self._catalog.rows(BLOCKS, bucket)
        entries = np.frombuffer(b"".join(block for _, block in blocks), _ENTRY)
        sizes = [len(block) // _ENTRY.itemsize for _, block in blocks]
        segments = np.repeat(_first_column(blocks), sizes)
        return Links(entries["key"], segments, entries["offset"], entries["group"])

    def counts(self) -> Iterator[tuple[str, str, int]]:
        """(host, rule, URLs) for each group that has any."""
        counts = np.zeros(len(self._is_followed), np.int64)
        for links in self.among(np.ones(len(counts), np.bool_)):
            counts += np.bincount(links.groups, minlength=len(counts))
        for group, host, rule in self._catalog.rows_by_key("SELECT * FROM link_groups WHERE id > ?"):
            if counts[group]:
                yield host, rule, int(counts[group])

    def followed_among(self, keys: Iterable[int]) -> set[int]:
        """Those of some fingerprints, visited or not, to which a link was followed."""
        wanted, found = np.fromiter(keys, np.int64), set[int]()
        for bucket in set((wanted >> BUCKET_SHIFT).tolist()):
            links = self._links_in(bucket)
            found.update(links.keys[self._is_followed[links.groups] & _is_among(links.keys, wanted)].tolist())
        return found


def linked_url(source: Place, key: int) -> str:
    """The URL with this fingerprint among a visit's links."""
    visit = source.visit()
    urls = *visit.links, *visit.listings, *(url for url, _ in visit.cuts)
    return next(url for url in urls if fingerprint(url) == key)


def _first_column(rows: Iterable[Any]) -> NDArray[np.int64]:
    return np.fromiter((row[0] for row in rows), np.int64)


def _is_among(keys: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    """`np.isin`, without its sort of both sides."""
    if not len(others):
        return np.zeros(len(keys), np.bool_)
    others = np.sort(others)
    found: NDArray[np.bool_] = others[np.minimum(others.searchsorted(keys), len(others) - 1)] == keys
    return found
