"""An index of documents that are already in memory, cut into chunks as the caller says."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.chunk import multi_reader, reader
from indexer.chunk.buffer import DocumentBuffer
from indexer.chunk.writer import pack_chunk
from indexer.codec.manifest import Manifest, store
from indexer.document import Document
from indexer.kernels.arrays import joined
from indexer.sidecar import writer
from indexer.sidecar.url_resolver import redirect_keys


def write_index(
    folder: Path,
    batches: Iterable[Sequence[Document]],
    language: str = "english",
    deleted: Collection[str] = (),
    redirects: Mapping[str, str] | None = None,
) -> None:
    """Replace the folder's index with one of a chunk per batch. A later URL replaces an earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    analyzer, chunks, removed = Analyzer(language), [], list[bool]()
    for batch in batches:
        buffer = DocumentBuffer(analyzer)
        buffer.add(0, batch)
        chunks.append(reader.ChunkReader(store(folder, pack_chunk(buffer, analyzer), reader.SUFFIX)))
        removed += (document.url in deleted for document in batch)
    precedence = np.where(np.array(removed, np.bool_), writer.DEAD, 0)
    live = writer.survivors(joined((chunk.url_keys() for chunk in chunks), np.int64), precedence)
    reading = multi_reader.MultiChunkReader(chunks), live, redirect_keys(redirects or {}), analyzer
    name, pages = writer.write_sidecar(folder, *reading).name, int(live.sum())
    Manifest(analyzer.language, [each.path.name for each in chunks], name, pages=pages).write(folder)
