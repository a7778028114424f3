"""An index of documents that are already in memory, cut into chunks as the caller says."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from indexer import chunk, collection, sidecar
from indexer.addresses import redirect_keys
from indexer.analysis import Analyzer
from indexer.chunk_writer import pack_chunk
from indexer.document import Document
from indexer.draft import Draft
from indexer.manifest import Manifest, store
from indexer.sections import Sections


def write_index(
    folder: Path,
    batches: Iterable[Sequence[Document]],
    language: str = "english",
    deleted: Collection[str] = (),
) -> None:
    """Replace the folder's index with one of a chunk per batch. A later URL replaces an earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    analyzer, chunks, removed = Analyzer(language), [], list[bool]()
    for batch in batches:
        draft = Draft()
        draft.add(0, batch)
        chunks.append(chunk.Chunk(store(folder, pack_chunk(draft, analyzer), chunk.SUFFIX)))
        removed += (document.url in deleted for document in batch)
    precedence = np.where(np.array(removed, np.bool_), sidecar.DEAD, 0)
    data = sidecar.pack_sidecar(collection.Collection(chunks), precedence, redirect_keys({}), analyzer)
    name, pages = store(folder, data, sidecar.SUFFIX).name, len(Sections(data)["by_url"])
    Manifest(analyzer.language, [each.path.name for each in chunks], name, pages=pages).write(folder)
