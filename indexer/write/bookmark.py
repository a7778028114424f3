"""The writer's bookmark: its place in a change feed, and the chunks' states that go with it.

It only saves work. Without one that fits the manifest, an update compares everything.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.codec.container import SectionFile, pack_sections, write_whole
from indexer.codec.manifest import Manifest
from indexer.errors import CorruptIndexError
from indexer.kernels.arrays import joined
from indexer.sidecar.deletions import read_live, unpacked
from indexer.write.chunk_state import ChunkState, ChunkTally, split

NAME = "builder.bookmark"


class Bookmark(NamedTuple):
    cursor: str
    basis: str  # a digest of all else that decided what the index holds
    blocks: str  # a digest of the sites that were blocked when no removed page was left to erase
    states: Sequence[ChunkState]


def write_bookmark(folder: Path, manifest: Manifest, bookmark: Bookmark) -> None:
    *place, states = bookmark
    data = pack_sections(
        {"held": np.packbits(joined((state.held for state in states), np.bool_))},
        files=manifest.files,
        place=place,
        chunks=[(len(state.held), len(state.live), state.has_removed, state.tally) for state in states],
    )
    write_whole(folder / NAME, data, private=True)  # it names pages that were set aside


def read_bookmark(folder: Path, manifest: Manifest) -> Bookmark | None:
    try:
        file = SectionFile.open(folder / NAME)
    except (CorruptIndexError, PermissionError):
        return None
    if file.notes["files"] != manifest.files:
        return None
    items, docs, removed, tallies = zip(*file.notes["chunks"], strict=True)
    held, live = split(unpacked(file["held"], sum(items)), items), split(read_live(folder, manifest), docs)
    states = [
        ChunkState(folder / name, held[n], live[n], removed[n]).knowing(ChunkTally(*tallies[n]))
        for n, name in enumerate(manifest.chunks)
    ]
    cursor, basis, blocks = file.notes["place"]
    return Bookmark(cursor, basis, blocks, states)
