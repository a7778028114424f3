"""Erasing what a follower has put off, before an index leaves its folder."""

from pathlib import Path

from indexer.codec.manifest import Manifest
from indexer.vectors.writer import VectorWriter
from indexer.write.catch_up import erase_removed


def erase_first(chunks: Path) -> None:
    """The text of removed pages, and their vectors. The caller holds the folder's lock."""
    if (manifest := Manifest.read(chunks)) and manifest.unerased:
        erase_removed(chunks)
        VectorWriter(chunks, lambda _: None, lambda *_: None).commit()
