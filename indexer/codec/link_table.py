"""Dictionary-encoded links: a site's pages mostly repeat the same ones."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count

import numpy as np

from indexer.codec.compressed_strings import Strings, pack_strings
from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, Int32s, Int64s, array_of, offsets_of
from parser import Link


def pack_links(distinct: Collection[Link], counts: Sequence[int], numbers: Sequence[int]) -> dict[str, Array]:
    """Each document has `counts` of the `numbers`, which are places in `distinct`."""
    urls = defaultdict[str, int](count().__next__)
    targets = array_of([urls[link.url] for link in distinct], np.int32)
    return {
        **pack_strings("link_urls", list(urls)),
        **pack_strings("link_texts", [link.text for link in distinct]),
        "link_targets": targets,
        "link_counts": array_of(counts, np.uint32),
        "links": array_of(numbers, np.int32),
    }


class LinkTable:
    def __init__(self, sections: SectionFile) -> None:
        self.urls = Strings(sections, "link_urls").all()  # distinct
        self.targets: Int32s = sections["link_targets"]  # of each distinct link, its place in `urls`
        self.texts = Strings(sections, "link_texts")  # of each distinct link
        self.starts: Int64s = offsets_of(sections["link_counts"])  # of each document's run of `numbers`
        self.numbers: Int32s = sections["links"]

    def distinct(self) -> list[Link]:
        return list(map(Link, map(self.urls.__getitem__, self.targets.tolist()), self.texts.all()))

    def numbers_of(self, doc: int) -> list[int]:
        return list(self.numbers[self.starts[doc] : self.starts[doc + 1]].tolist())
