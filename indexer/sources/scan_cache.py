"""On-disk cache of a slow source scan, valid until the source's file changes."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from indexer.codec.container import SectionFile, pack_sections, write_whole
from indexer.errors import CorruptIndexError
from indexer.kernels.arrays import Array

SUFFIX = ".listing"


def file_name(source: str) -> str:
    return xxhash.xxh3_64_hexdigest(os.fsencode(source)) + SUFFIX


class CachedScan:
    """Without a folder nothing is kept."""

    def __init__(self, folder: Path | None, source: str) -> None:
        self._path = folder and folder / file_name(source)

    def load(self, stamp: list[int]) -> SectionFile | None:
        with suppress(CorruptIndexError):  # the scan is done again
            if self._path and (kept := SectionFile.open(self._path)).notes["stamp"] == stamp:
                return kept
        return None

    def save(self, stamp: list[int], arrays: Mapping[str, Array], **notes: Any) -> SectionFile:
        data = pack_sections(arrays, stamp=stamp, **notes)
        if self._path:
            write_whole(self._path, data)
        return SectionFile(data)
