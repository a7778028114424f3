"""Typed blocks and main content, as ranges of text. A chunk without any lacks the sections."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, array_of, offsets_of
from parser import BlockKind, BlockRange
from parser.content import TextRange

_NO_MAIN = (0, 0)


def pack_blocks(
    blocks: Sequence[Sequence[BlockRange]],
    mains: Sequence[TextRange | None],
    marked: Sequence[Sequence[TextRange]],
) -> dict[str, Array]:
    sections: dict[str, Array] = {}
    if any(blocks):
        rows = np.fromiter(chain.from_iterable(chain.from_iterable(blocks)), np.uint32).reshape(-1, 3)
        sections["block_starts"] = offsets_of(list(map(len, blocks))).astype(np.uint32)
        sections["block_kinds"], sections["block_edges"] = rows[:, 0].astype(np.uint8), rows[:, 1:].ravel()
    if any(mains):
        sections["main_edges"] = array_of([edge for main in mains for edge in main or _NO_MAIN], np.uint32)
    if any(marked):
        sections["content_starts"] = offsets_of(list(map(len, marked))).astype(np.uint32)
        sections["content_edges"] = np.fromiter(chain.from_iterable(chain.from_iterable(marked)), np.uint32)
    return sections


class BlockTable:
    def __init__(self, sections: SectionFile) -> None:
        self._content = (
            (sections["content_starts"], sections["content_edges"].reshape(-1, 2))
            if "content_starts" in sections
            else None
        )
        self._has_blocks = "block_starts" in sections
        if self._has_blocks:
            self._starts, self._kinds = sections["block_starts"], sections["block_kinds"]
            self._edges = sections["block_edges"].reshape(-1, 2)
        self._mains = sections["main_edges"].reshape(-1, 2) if "main_edges" in sections else None

    def blocks(self, doc: int) -> tuple[BlockRange, ...]:
        if not self._has_blocks:
            return ()
        own = slice(*self._starts[doc : doc + 2].tolist())
        rows = zip(self._kinds[own].tolist(), self._edges[own].tolist(), strict=True)
        return tuple([BlockRange(BlockKind(kind), start, end) for kind, (start, end) in rows])

    def marked_content(self, doc: int) -> tuple[TextRange, ...]:
        if self._content is None:
            return ()
        starts, edges = self._content
        return tuple([(start, end) for start, end in edges[starts[doc] : starts[doc + 1]].tolist()])

    def declared_main(self, doc: int) -> TextRange | None:
        start, end = _NO_MAIN if self._mains is None else self._mains[doc].tolist()
        return (start, end) if end else None
