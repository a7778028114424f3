"""Opening folders as one index, with a retry if a writer commits meanwhile."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import xxhash

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.multi_reader import MultiChunkReader, expiries_of
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import SectionFile
from indexer.codec.manifest import Manifest, Stamp, stamp_of
from indexer.errors import CorruptIndexError, IndexInputError
from indexer.kernels.arrays import Flags, joined
from indexer.read.index_reader import IndexReader
from indexer.read.origin_reader import OriginReader, public_pages_of
from indexer.sidecar.writer import DEAD, pack_sidecar
from parser import Restrictions

#: Whether to open an index without the pages that have these restrictions.
Hides = Callable[[Restrictions], bool]


@dataclass(frozen=True)
class _Part:
    manifest: Manifest
    chunks: list[ChunkReader]
    sidecar: SectionFile


def _open_part(folder: Path) -> tuple[Stamp, _Part | None]:
    while True:
        stamp = stamp_of(folder)
        try:
            manifest = Manifest.read(folder)
            if manifest is None:
                return None, None
            chunks = [ChunkReader(folder / name) for name in manifest.chunks]
            return stamp or stamp_of(folder), _Part(
                manifest, chunks, SectionFile.open(folder / manifest.sidecar)
            )
        except CorruptIndexError as damage:
            # A file that went missing under a new manifest was only swept away.
            if stamp_of(folder) == stamp:
                raise CorruptIndexError(f"{damage}. Run `seine index` to rebuild it.") from None


def _joint_sidecar(
    parts: Sequence[_Part], chunks: Sequence[ChunkReader], live: Flags, analyzer: Analyzer
) -> SectionFile:
    """Links, copies and boilerplate cross pages, so other pages than one folder's need their own sidecar."""
    pages = MultiChunkReader(chunks)
    redirects = joined((part.sidecar["redirects"] for part in parts), np.int64).reshape(-1, 2)
    precedence = np.where(live, np.maximum(pages.column("times", np.float64), 0), DEAD)
    return SectionFile(pack_sidecar(pages, precedence, redirects, analyzer))


def _joint_roots(parts: Sequence[_Part]) -> dict[str, Path]:
    """The local folders by name. One whose name an earlier index uses for another folder gets a number."""
    roots: dict[str, str] = {}
    for part in parts:
        own, renamed = part.manifest.roots, dict[str, str]()
        for name, root in own.items():
            if roots.setdefault(name, root) != root:
                numbered = (f"{name}-{number}" for number in count(2))
                renamed[name] = next(
                    new for new in numbered if new not in own and roots.get(new, root) == root
                )
                roots[renamed[name]] = root
        for chunk in part.chunks if renamed else ():
            chunk.rename_folders(renamed)
    return {name: Path(root) for name, root in roots.items()}


def _hidden(chunks: Sequence[ChunkReader], hides: Hides) -> Flags:
    columns = (
        np.zeros(chunk.size, np.bool_) if chunk.restrictions.is_empty else chunk.restrictions.where(hides)
        for chunk in chunks
    )
    return joined(columns, np.bool_)


def open_index(folders: Sequence[Path], hides: Hides | None = None, origin: str = "") -> IndexReader:
    """The index in some chunk folders, with the newest copy of each URL. An unbuilt folder adds nothing.

    With an `origin`, it is as if only that origin's public pages had been indexed.
    """
    opened = {
        folder: _open_part(folder) for folder in dict.fromkeys(Path(path).resolve() for path in folders)
    }
    parts = [part for _, part in opened.values() if part]
    languages = sorted({part.manifest.language for part in parts})
    if len(languages) > 1:
        raise IndexInputError(
            f"These indexes cannot be searched together: they are in {' and '.join(languages)}."
        )
    analyzer, chunks = Analyzer(*languages), [chunk for part in parts for chunk in part.chunks]
    live, expiries = joined((part.sidecar["live"] for part in parts), np.bool_), expiries_of(chunks)
    left_out = live & (expiries <= time.time())  # since the last update
    if hides:
        left_out |= live & _hidden(chunks, hides)
    if origin:
        left_out |= live & ~public_pages_of(origin, chunks)
    live, is_as_written = live & ~left_out, len(parts) == 1 and not left_out.any()
    return (OriginReader if origin else IndexReader)(
        chunks,
        parts[0].sidecar if is_as_written else _joint_sidecar(parts, chunks, live, analyzer),
        analyzer,
        stamps={folder: stamp for folder, (stamp, _) in opened.items()},
        roots=_joint_roots(parts),
        version=xxhash.xxh3_64_hexdigest(
            repr([int(left_out.sum()), *(part.manifest for part in parts)]).encode() + origin.encode()
        ),
        valid_until=float(expiries.min(where=live, initial=np.inf)),
    )
