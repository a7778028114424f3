"""Deletions: a bitmap of the documents that are live now, written by each update that the sidecar misses."""

from pathlib import Path

import numpy as np

from indexer.codec.container import pack_sections
from indexer.codec.manifest import Manifest, store
from indexer.codec.verified import open_verified
from indexer.kernels.arrays import Array, Flags

SUFFIX = ".deletions"
#: Up to this size the sidecar never lags, since analysis takes about a second at most.
MAX_EXACT_PAGES = 20_000


def unpacked(bits: Array, count: int) -> Flags:
    return np.unpackbits(bits, count=count).view(np.bool_)


def write_deletions(folder: Path, live: Flags, private: bool) -> str:
    data = pack_sections({"live": np.packbits(live)}, documents=len(live), private=private)
    return store(folder, data, SUFFIX).name


def read_live(folder: Path, manifest: Manifest) -> Flags:
    """For each document of the manifest's chunks, whether it counts."""
    if not manifest.deletions:
        return open_verified(folder / manifest.sidecar)["live"]
    file = open_verified(folder / manifest.deletions)
    return unpacked(file["live"], file.notes["documents"])
