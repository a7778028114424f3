"""The unit of work: a batch of items in, chunks out. It writes nothing, so it can run anywhere, or twice."""

import gc
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.buffer import DocumentBuffer
from indexer.chunk.writer import pack_chunk
from indexer.codec.compressed_strings import encode
from indexer.document import MAX_TEXT_CHARS, Document
from indexer.sources.source import ItemBatch, ItemGroup, SourceItem

CHUNK_BYTES = 48_000_000  # of text. Packing takes about ten times this in memory.
_OVERFLOW_BYTES = CHUNK_BYTES * 4 // 3  # a batch's size is an estimate; past this it makes another chunk
ITEM_BYTES, LINK_BYTES = 100, 30  # what these cost in memory, as bytes of text
MAX_ITEM_CPU_S = 300.0  # far more than the largest page takes; PDFs have a limit of their own
_SAMPLE_EVERY = 61  # characters, to estimate a text's size in UTF-8 without encoding it


@dataclass(frozen=True)
class TaskResult:
    chunks: list[bytes] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a sentence for each item that was left out


def _size(documents: Sequence[Document]) -> int:
    """About how many bytes they add to a draft."""
    sizes = [len(doc.url) + len(doc.title) + len(doc.text) + len(doc.description) for doc in documents]
    if max(sizes, default=0) > MAX_TEXT_CHARS:
        raise ValueError(f"it has more than {MAX_TEXT_CHARS:,} characters of text")
    sample = "".join([doc.text[::_SAMPLE_EVERY] for doc in documents if not doc.text.isascii()])
    links = sum([len(doc.links) for doc in documents])
    return sum(sizes) + (len(encode(sample)) - len(sample)) * _SAMPLE_EVERY + LINK_BYTES * links


def _add(entry: SourceItem | ItemGroup, draft: DocumentBuffer, built: TaskResult) -> int:
    """Parse items into the draft. Returns about how many bytes that added."""
    try:
        documents = entry.parse()
        size = _size(documents)
    except Exception as error:  # whatever one page does to a parser, the others are still indexed
        if isinstance(entry, ItemGroup):
            return sum(_add(each, draft, built) for each in entry.singly())
        documents, size = (), 0
        draft.set_aside[entry.key] = f"{entry.name}: {str(error) or type(error).__name__}"
        built.problems.append(draft.set_aside[entry.key])
    if isinstance(entry, ItemGroup):
        draft.add_each(entry.keys, documents)
        return size + ITEM_BYTES * len(entry.keys)
    draft.add(entry.key, documents)
    return size + ITEM_BYTES


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A draft is a million objects without cycles, which the collector would walk again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _watched(entries: ItemBatch) -> ItemBatch:
    """End the process if one entry stalls it: nothing gentler stops a loop inside a C library."""
    if threading.current_thread() is not threading.main_thread():  # the process is someone else's
        yield from entries
        return
    try:
        for entry in entries:
            signal.setitimer(signal.ITIMER_PROF, MAX_ITEM_CPU_S)
            yield entry
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def build_chunks(batch: ItemBatch, language: str) -> TaskResult:
    """For a machine that does not share the source's disk, pass `list(batch)`."""
    analyzer, built, draft, size = Analyzer(language), TaskResult(), DocumentBuffer(), 0
    with _seldom_collecting():
        for entry in _watched(fetched(batch)):
            if isinstance(entry, str):
                built.problems.append(entry)
            elif (size := size + _add(entry, draft, built)) > _OVERFLOW_BYTES:
                built.chunks.append(pack_chunk(draft, analyzer))
                draft, size = DocumentBuffer(), 0
        if draft.items:
            built.chunks.append(pack_chunk(draft, analyzer))
        del draft  # before the collector is back
    return built


def fetched(batch: ItemBatch) -> ItemBatch:
    """A batch's entries. A file that moves or goes during the build ends them with a message."""
    try:
        yield from batch
    except OSError as error:
        yield f"{error.filename or 'a source'}: {error.strerror or error}"


def set_aside(batch: ItemBatch, language: str) -> TaskResult:
    """A chunk which records that these items end the process that parses them."""
    groups = (
        each.singly() if isinstance(each, ItemGroup) else [each]
        for each in fetched(batch)
        if not isinstance(each, str)
    )
    return build_chunks([entry._replace(parse=_crashed) for group in groups for entry in group], language)


def _crashed() -> list[Document]:
    raise RuntimeError("it crashes or stalls the parser")
