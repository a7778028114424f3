"""Checksum verification of an index's files, with a retry if a writer commits meanwhile."""

from dataclasses import dataclass
from pathlib import Path

from indexer.codec.container import SectionFile
from indexer.codec.manifest import read_manifest, stamp_of
from indexer.errors import CorruptIndexError


@dataclass(frozen=True)
class IndexVerifyReport:
    chunks: int
    pages: int
    damaged: list[str]  # a sentence about each damaged file


def verify(folder: Path) -> IndexVerifyReport:
    """Check every file of a folder's index against its checksum."""
    while True:
        stamp = stamp_of(folder)
        try:
            manifest = read_manifest(folder)
        except CorruptIndexError as damage:
            return IndexVerifyReport(0, 0, [str(damage)])
        if manifest is None:
            return IndexVerifyReport(0, 0, [])
        damaged = []
        for name in manifest.files:
            try:
                SectionFile.open(folder / name)
            except CorruptIndexError as damage:
                damaged.append(str(damage))
        if not damaged or stamp_of(folder) == stamp:
            return IndexVerifyReport(len(manifest.chunks), manifest.pages, damaged)
