"""Sidecar writer: live documents and cross-page signals."""

import io
import mmap
import os
from pathlib import Path
from typing import IO

import numpy as np

from checkpoint.atomic import atomic_write, file_mode, sync_folder
from indexer.analysis.analyzer import Analyzer
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.codec.container import PARTIAL, SectionFile, SectionWriter
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Flags, Int64s, places_of
from indexer.kernels.hash_table import KeyIndex
from indexer.sidecar.signals import analyse

SUFFIX = ".sidecar"
DEAD = -1
_MAX_PAGES_IN_MEMORY = 250_000  # their sidecar takes about 20 MB


def survivors(keys: Int64s, precedence: Array) -> Flags:
    """Of the documents with one URL, only that of the highest precedence lives."""
    docs = places_of(precedence != DEAD)[::-1]
    firsts = KeyIndex(keys[docs]).firsts
    # Few URLs have several documents, so only those are sorted.
    is_shared, live = np.zeros(len(docs), np.bool_), np.zeros(len(keys), np.bool_)
    is_shared[firsts[firsts != np.arange(len(docs), dtype=np.int32)]] = True
    is_shared = is_shared[firsts]
    live[docs[~is_shared]] = True
    docs = docs[is_shared]
    docs = docs[np.argsort(-precedence[docs], kind="stable")]
    live[docs[KeyIndex(keys[docs]).firsts]] = True
    return live


def _write(
    file: IO[bytes], pages: MultiChunkReader, live: Flags, redirects: Int64s, analyzer: Analyzer
) -> str:
    out = SectionWriter(file)
    out.add("live", live, plain=True)
    out.add("redirects", redirects)
    return out.finish(private=pages.is_private, **analyse(pages, live, redirects, analyzer, out))


def write_sidecar(
    folder: Path, pages: MultiChunkReader, live: Flags, redirects: Int64s, analyzer: Analyzer
) -> Path:
    """Analyse the live documents, and store the result durably under the name that its contents give it."""
    draft = folder / f"{os.urandom(8).hex()}{SUFFIX}{PARTIAL}"
    try:
        with atomic_write(
            draft, draft.with_suffix(f".new{PARTIAL}"), mode=file_mode(pages.is_private)
        ) as file:
            checksum = _write(file, pages, live, redirects, analyzer)
        path = draft.replace(folder / (checksum + SUFFIX))
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(folder)
    return path


def temporary_sidecar(
    pages: MultiChunkReader, live: Flags, redirects: Int64s, analyzer: Analyzer
) -> SectionFile:
    """The same for a reader's own use, such as over several folders. A large one lies in a scratch file."""
    if pages.size <= _MAX_PAGES_IN_MEMORY:
        _write(data := io.BytesIO(), pages, live, redirects, analyzer)
        return SectionFile(data.getvalue())
    with scratch.needing_room(), scratch.temporary_file() as file:
        _write(file, pages, live, redirects, analyzer)
        return SectionFile(mmap.mmap(file.fileno(), 0))
