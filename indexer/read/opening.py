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
from indexer.codec.verified import open_verified
from indexer.errors import CorruptIndexError, IndexInputError
from indexer.kernels.arrays import Flags, Int64s, joined
from indexer.read.index_reader import IndexReader
from indexer.read.joint_sidecars import remembered_sidecar, stored_sidecar
from indexer.read.lag import LaggingSidecar
from indexer.read.origin_reader import OriginReader, public_pages_of
from indexer.sidecar import deletions
from indexer.sidecar.writer import DEAD, survivors, temporary_sidecar, write_sidecar
from parser import Restrictions

#: Whether to open an index without the pages that have these restrictions.
Hides = Callable[[Restrictions], bool]


@dataclass(frozen=True)
class _Part:
    folder: Path
    manifest: Manifest
    chunks: list[ChunkReader]
    sidecar: SectionFile
    live: Flags


def _open_part(folder: Path) -> tuple[Stamp, _Part | None]:
    while True:
        stamp = stamp_of(folder)
        try:
            manifest = Manifest.read(folder)
            if manifest is None:
                return None, None
            # The newest files first, since a follower soon replaces them.
            live = deletions.read_live(folder, manifest)
            chunks = [ChunkReader(folder / name) for name in reversed(manifest.chunks)][::-1]
            sidecar = open_verified(folder / manifest.sidecar, writable=True)
            return stamp or stamp_of(folder), _Part(folder, manifest, chunks, sidecar, live)
        except CorruptIndexError as damage:
            # A file that went missing under a new manifest was only swept away.
            if stamp_of(folder) == stamp:
                raise CorruptIndexError(f"{damage}. Run `seine index` to rebuild it.") from None


def _in_order(parts: Sequence[_Part]) -> tuple[list[ChunkReader], list[ChunkReader], Flags]:
    """The chunks that the folders' sidecars cover, the others, and which documents of both are live."""
    analysed = [chunk for part in parts for chunk in part.chunks[: len(part.manifest.analysed)]]
    fresh = [chunk for part in parts for chunk in part.chunks[len(part.manifest.analysed) :]]
    halves = [np.split(part.live, [len(part.sidecar["live"])]) for part in parts]
    return analysed, fresh, joined((each[half] for half in (0, 1) for each in halves), np.bool_)


def _joint_sidecar(
    parts: Sequence[_Part],
    chunks: Sequence[ChunkReader],
    live: Flags,
    analyzer: Analyzer,
    name: str,
    origin: str,
) -> SectionFile:
    """Links, copies and boilerplate cross pages, so other pages than one folder's need their own sidecar."""

    def inputs() -> tuple[MultiChunkReader, Flags, Int64s, Analyzer]:
        pages = MultiChunkReader(chunks)
        redirects = joined((part.sidecar["redirects"] for part in parts), np.int64).reshape(-1, 2)
        precedence = pages.column("times", np.float64)
        precedence.clip(0, out=precedence)[~live] = DEAD
        keys = joined((chunk.url_keys() for chunk, _ in pages.spans()), np.int64)
        return pages, survivors(keys, precedence), redirects, analyzer

    if len(live) <= deletions.MAX_EXACT_PAGES:
        return temporary_sidecar(*inputs())
    sidecars = {part.folder: part.manifest.sidecar for part in parts}
    # Any client can name an origin, so those do not go to the disk.
    stored = None if origin else stored_sidecar(sidecars, name, lambda home: write_sidecar(home, *inputs()))
    return stored or remembered_sidecar((*sidecars, origin), name, lambda: temporary_sidecar(*inputs()))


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
    analyzer, (analysed, fresh, live) = Analyzer(*languages), _in_order(parts)
    chunks = [*analysed, *fresh]
    expiries, was_live = expiries_of(chunks), joined((part.sidecar["live"] for part in parts), np.bool_)
    expired = live & (expiries <= time.time())  # since the last update
    # What is `unseen` leaves no trace in the sidecar. An expiry is not worth a new one if it is large.
    unseen = expired & (len(was_live) <= deletions.MAX_EXACT_PAGES)
    if hides:
        unseen |= _hidden(chunks, hides)
    if origin:
        unseen |= ~public_pages_of(origin, chunks)
    left_out, seen = live & (expired | unseen), was_live & ~unseen[: len(was_live)]
    live &= ~left_out
    sources = [(part.manifest.analysed, part.manifest.sidecar) for part in parts]
    name = xxhash.xxh3_64_hexdigest(repr(sources).encode() + np.packbits(seen).tobytes())
    if len(parts) == 1 and np.array_equal(seen, was_live):
        sidecar = parts[0].sidecar
    else:
        sidecar = _joint_sidecar(parts, analysed, seen, analyzer, name, origin)
    lag = None if np.array_equal(live, seen) else LaggingSidecar(sidecar, name, chunks, live, analyzer)
    manifests = [(part.manifest, part.manifest.deletions) for part in parts]
    return (OriginReader if origin else IndexReader)(
        chunks,
        lag.sections() if lag else sidecar,
        analyzer,
        stamps={folder: stamp for folder, (stamp, _) in opened.items()},
        roots=_joint_roots(parts),
        version=xxhash.xxh3_64_hexdigest(repr([int(left_out.sum()), *manifests]).encode() + origin.encode()),
        valid_until=float(expiries.min(where=live, initial=np.inf)),
        muted=lag.muted if lag else None,
    )
