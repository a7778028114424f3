"""An instance's backlog: how much of it Redis may hold, and the reading of blocks from its queue files."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgpack

from frontier.errors import QueueFileLost
from frontier.queue_files import is_stub, page_of, read_block

QUEUE_BYTES = 32_000_000

_LOOSE_URL_BYTES = 250  # a revisit's entry, with its share of a key
_READ_AHEAD = 64  # blocks of one chain; a queue's has no more

_Listing = Sequence[tuple[bytes, float]]  # a spool's files, each with its first page, in order


class Backlog:
    """Of `queue_bytes`, a quarter is for loose entries, half for spools and a quarter for their slack."""

    def __init__(self, folder: Path = Path("queues"), queue_bytes: int = QUEUE_BYTES) -> None:
        self.folder = folder
        self.loose_urls = queue_bytes // 4 // _LOOSE_URL_BYTES
        self.spool_bytes = queue_bytes // 2
        self.spool_backpressure_bytes = 3 * self.spool_bytes
        self._listings: dict[int, tuple[str, _Listing, set[bytes]]] = {}

    def blocks(
        self,
        edition: str,
        token: str,
        missing: Iterable[tuple[int, bytes, bytes]],
        files_of: Callable[[int], _Listing],
    ) -> dict[int, dict[bytes, bytes]]:
        """The blocks that a script missed and those that they name, by spool and stub."""
        blocks: dict[int, dict[bytes, bytes]] = defaultdict(dict)
        folder = self.folder / edition
        for spool, wanted, name in missing:
            # A page stays in its file for as long as a lease lasts: only a rewind could give it another.
            if (known := self._listings.get(spool)) is None or known[0] != token or name not in known[2]:
                listing = files_of(spool)
                known = self._listings[spool] = token, listing, {file for file, _ in listing}
            stubs = [(wanted, name)]
            for stub, file in stubs:
                if (block := read_block(folder / file.decode(), stub)) is None:
                    raise QueueFileLost(folder / file.decode())
                blocks[spool][stub] = block
                for older in filter(is_stub, msgpack.unpackb(block, raw=True)):
                    place = bisect_right(known[1], float(page_of(older)), key=lambda each: each[1])
                    if place and len(stubs) < _READ_AHEAD:
                        stubs.append((older, known[1][place - 1][0]))
        return blocks
