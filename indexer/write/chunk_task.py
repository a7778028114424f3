"""Chunk build task: items in, chunks out. It writes nothing, so it can run anywhere, or twice."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.buffer import DocumentBuffer
from indexer.chunk.writer import pack_chunk
from indexer.codec.compressed_strings import encode
from indexer.document import EXCLUDED, MAX_TEXT_CHARS, Document
from indexer.sources.source import ItemBatch, ItemGroup, SourceItem
from parser.garbage_collection import collecting_after

CHUNK_BYTES = 48_000_000  # of text. Packing takes about ten times this in memory.
_OVERFLOW_BYTES = CHUNK_BYTES * 4 // 3  # a batch's size is an estimate; past this it makes another chunk
ITEM_BYTES, LINK_BYTES = 100, 30  # what these cost in memory, as bytes of text
_YOUNG_OBJECTS = 500_000  # a buffer is a million objects, which the collector would walk again and again
MAX_ITEM_CPU_S = 300.0  # far more than the largest page takes; PDFs have a limit of their own
_SAMPLE_EVERY = 61  # characters, to estimate a text's size in UTF-8 without encoding it


@dataclass(frozen=True)
class TaskResult:
    chunks: list[bytes] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a sentence for each item that was left out


def _size(documents: Sequence[Document]) -> int:
    """About how many bytes they add to a chunk."""
    sizes = [len(doc.url) + len(doc.title) + len(doc.text) + len(doc.description) for doc in documents]
    if max(sizes, default=0) > MAX_TEXT_CHARS:
        raise ValueError(f"it has more than {MAX_TEXT_CHARS:,} characters of text")
    sample = "".join([doc.text[::_SAMPLE_EVERY] for doc in documents if not doc.text.isascii()])
    links = sum([len(doc.links) for doc in documents])
    return sum(sizes) + (len(encode(sample)) - len(sample)) * _SAMPLE_EVERY + LINK_BYTES * links


def _add(item: SourceItem | ItemGroup, buffer: DocumentBuffer, result: TaskResult) -> int:
    """Parse items into the buffer. Returns about how many bytes that added."""
    try:
        documents = item.parse()
        size = _size(documents)
    except Exception as error:  # whatever one page does to a parser, the others are still indexed
        if isinstance(item, ItemGroup):
            return sum(_add(each, buffer, result) for each in item.singly())
        documents, size = (), 0
        buffer.skipped[item.key] = f"{item.name}: {str(error) or type(error).__name__}"
        result.problems.append(buffer.skipped[item.key])
    if isinstance(item, ItemGroup):
        buffer.add_each(item.keys, documents)
        return size + ITEM_BYTES * len(item.keys)
    buffer.add(item.key, documents)
    return size + ITEM_BYTES


def _watched(items: ItemBatch) -> ItemBatch:
    """End the process if one item stalls it: nothing gentler stops a loop inside a C library."""
    if threading.current_thread() is not threading.main_thread():  # the process is someone else's
        yield from items
        return
    try:
        for item in items:
            signal.setitimer(signal.ITIMER_PROF, MAX_ITEM_CPU_S)
            yield item
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@contextmanager
def _excluding(selector: str) -> Iterator[None]:
    token = EXCLUDED.set(selector)
    try:
        yield
    finally:
        EXCLUDED.reset(token)


def build_chunks(batch: ItemBatch, language: str, excluded: str = "") -> TaskResult:
    """For a machine that does not share the source's disk, pass `list(batch)`."""
    analyzer, result = Analyzer(language), TaskResult()
    buffer, size = DocumentBuffer(analyzer), 0
    with collecting_after(_YOUNG_OBJECTS), _excluding(excluded):
        for item in _watched(fetched(batch)):
            if isinstance(item, str):
                result.problems.append(item)
            elif (size := size + _add(item, buffer, result)) > _OVERFLOW_BYTES:
                result.chunks.append(pack_chunk(buffer, analyzer, excluded))
                buffer, size = DocumentBuffer(analyzer), 0
        if buffer.items:
            result.chunks.append(pack_chunk(buffer, analyzer, excluded))
        del buffer  # before the collector is back
    return result


def fetched(batch: ItemBatch) -> ItemBatch:
    """A batch's items. A file that moves or goes during the build ends them with a message."""
    try:
        yield from batch
    except OSError as error:
        yield f"{error.filename or 'a source'}: {error.strerror or error}"


def skip_items(batch: ItemBatch, language: str, excluded: str) -> TaskResult:
    """A chunk which records that these items end the process that parses them."""
    groups = (
        each.singly() if isinstance(each, ItemGroup) else [each]
        for each in fetched(batch)
        if not isinstance(each, str)
    )
    return build_chunks(
        [item._replace(parse=_crashed) for group in groups for item in group], language, excluded
    )


def _crashed() -> list[Document]:
    raise RuntimeError("it crashes or stalls the parser")
