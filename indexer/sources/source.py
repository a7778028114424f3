"""The `Source` protocol, with change detection by key.

A source lists its *items* (pages, files, lines) by key, without reading more than it must. A key changes
whenever its item does, so an update reads the keys that no chunk has and drops those that no source lists.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from indexer.document import Document
from indexer.kernels.arrays import Int64s
from indexer.sidecar.url_resolver import redirect_keys

OnProblem = Callable[[str], None]


class SourceItem(NamedTuple):
    """An item whose bytes have been fetched. It pickles, and needs no disk to be parsed."""

    key: int
    name: str  # for messages
    parse: Callable[[], Sequence[Document]]  # if this raises or crashes, the item is skipped


class ItemGroup(NamedTuple):
    """Items of one document each, which are short enough to be worth parsing together."""

    keys: list[int]
    parse: Callable[[], Sequence[Document]]  # if this raises, they are taken singly
    singly: Callable[[], Iterable[SourceItem]]


# Pickles, and fetches its items as it is iterated. A string says why an item cannot be fetched just now;
# the next update tries it again.
ItemBatch = Iterable[SourceItem | ItemGroup | str]


@dataclass(frozen=True, eq=False)
class SourceScan:
    keys: Int64s  # of two items with the same URL, the later is indexed
    sizes: Int64s  # about how many bytes of text each holds
    batch: Callable[[Int64s], ItemBatch]  # of the items at these ascending places
    # Other addresses that links may use, as `redirect_keys` gives them.
    redirects: Int64s = field(default_factory=lambda: redirect_keys({}))
    roots: Mapping[str, Path] = field(default_factory=dict)  # local folders, by the name they go by
    cursor: str = ""  # where a `ChangeFeed` stood
    blocks: str = ""  # a digest of the sites that the operator had blocked by then


class SourceChanges(NamedTuple):
    """The URLs that have changed, each once, by their fingerprints."""

    scan: SourceScan  # the items that they have now
    urls: Int64s  # of those items
    gone: Int64s  # the others


class ChangeFeed(Protocol):
    """A source that can say what has changed. Each URL has one item, and an item at most one document."""

    def listing(self) -> SourceScan:
        """All of its items."""

    def changes(self, cursor: str, limit: int) -> SourceChanges | None:
        """None if the cursor is no longer valid, or more than `limit` URLs have changed."""

    def redirects(self) -> Int64s:
        """Those of `listing`."""


class Source(Protocol):
    name: str  # for messages and the manifest, so never with a password

    def scan(self, report: OnProblem) -> SourceScan | ChangeFeed:
        """List the items as they are now. Raises `IndexInputError` if the source as a whole cannot be read.

        Returning the same object as the last time says that nothing changed.
        """
