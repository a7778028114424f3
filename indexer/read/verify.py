"""Checksum verification of an index's files, with a retry if a writer commits meanwhile."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from indexer.codec.manifest import CommitPoint, Manifest, VectorManifest, stamp_of
from indexer.codec.verified import open_verified
from indexer.errors import CorruptIndexError

_Kind = TypeVar("_Kind", bound=CommitPoint)


@dataclass(frozen=True)
class IndexVerifyReport:
    chunks: int
    pages: int
    damaged: list[str]  # a sentence about each damaged file


def verify(folder: Path) -> IndexVerifyReport:
    """Check every file of a folder's index, and of its vectors, against its checksum."""
    manifest, damaged = _verified(folder, Manifest)
    damaged += _verified(folder, VectorManifest)[1]
    chunks, pages = (len(manifest.chunks), manifest.pages) if manifest else (0, 0)
    return IndexVerifyReport(chunks, pages, damaged)


def _verified(folder: Path, kind: type[_Kind]) -> tuple[_Kind | None, list[str]]:
    while True:
        stamp = stamp_of(folder, kind.NAME)
        try:
            manifest = kind.read(folder)
        except CorruptIndexError as damage:
            return None, [str(damage)]
        damaged = []
        for name in manifest.files if manifest else ():
            try:
                open_verified(folder / name, recheck=True)
            except CorruptIndexError as damage:
                damaged.append(str(damage))
        if not damaged or stamp_of(folder, kind.NAME) == stamp:
            return manifest, damaged
