"""From documents to the bytes of a chunk. `chunk.py` reads them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from operator import mul
from typing import TypeVar
from urllib.parse import unquote

import numpy as np

from indexer.analysis import Analyzer
from indexer.arrays import Array, Flags, Int32s
from indexer.document import Document
from indexer.hashing import hash_runs, sketch_runs
from indexer.inversion import LIST_SECTIONS, PARTS, Words, invert, read_words
from indexer.labels import pack_labels
from indexer.outline import heading_sections, line_sections, word_ranges, words_in
from indexer.sections import pack_sections
from indexer.strings import FRAME, encode_all, pack_frames, pack_strings
from indexer.vocabulary import Vocabulary
from parser import host_of, normalize

Value = TypeVar("Value")

MARK_EVERY = 64  # words between two stored byte offsets; a snippet scans at most twice this many spare words
_SMALL_FRAME = 1024  # for strings that a query fetches one at a time
_SHORT_BYTES = FRAME // 2  # a hit's snippet unpacks such a document whole, and its title with it
_MAPPED = (*LIST_SECTIONS, "items", "body_keys", ".packed")


@dataclass
class Draft:
    """What goes into one chunk."""

    items: list[int] = field(default_factory=list)  # the keys of all that was read, with or without result
    documents: list[Document] = field(default_factory=list)
    doc_items: list[int] = field(default_factory=list)  # the place in `items` of each document's item
    set_aside: dict[int, str] = field(default_factory=dict)  # why an item could not be read, by its key

    def add(self, key: int, documents: Sequence[Document]) -> None:
        for document in documents:
            self.documents.append(document)
            self.doc_items.append(len(self.items))
        self.items.append(key)

    def add_each(self, keys: Sequence[int], documents: Sequence[Document]) -> None:
        """Items of one document each."""
        self.doc_items += range(len(self.items), len(self.items) + len(keys))
        self.items += keys
        self.documents += documents


def _url_words(url: str, path: str) -> str:
    """The part of an address that tells what the page is about."""
    if path and url.startswith("file:"):
        return path.partition("/")[2]
    address = url.partition("://")[2] or url
    return unquote(address) if "%" in address else address


def _host(origin: str) -> str:
    """JSON Lines keep their addresses as they were typed, and those need not be web addresses."""
    address = origin[:8].lower().startswith(("http://", "https://")) and normalize(origin)
    return host_of(address) if address else ""


def _address_sections(urls: list[str], paths: list[str]) -> dict[str, Array]:
    """A page's site is its host; for a local file without a web address, its folder's name."""
    origins = [url[: url.find("/", len("https://")) + 1] or url for url in urls]
    hosts = {origin: _host(origin) for origin in set(origins)}
    names, sites = _numbered(
        [hosts[origin] or path.partition("/")[0] for origin, path in zip(origins, paths, strict=True)]
    )
    depths = [url.count("/") - (url[-1:] == "/") + ("?" in url) - 2 for url in urls]
    return {
        **pack_labels("urls", encode_all(urls)),
        **pack_strings("paths", paths, _SMALL_FRAME),
        **pack_strings("site_names", names),
        "sites": sites,
        "url_depths": np.clip(np.array(depths, np.int64), 0, 255).astype(np.uint8),
    }


def _numbered(values: Iterable[Value]) -> tuple[list[Value], Array]:
    """The distinct values, and which of them each one is."""
    numbers = defaultdict[Value, int](count().__next__)
    places = np.fromiter(map(numbers.__getitem__, values), np.uint32)
    return list(numbers), places


def _link_sections(documents: Sequence[Document]) -> dict[str, Array]:
    """Each distinct link once, and each page's links by number. Those marked nofollow are left out."""
    followed = [[link for link in doc.links if not link.nofollow] if doc.links else () for doc in documents]
    distinct, numbers = _numbered(chain.from_iterable(followed))
    return {
        **pack_strings("link_urls", [link.url for link in distinct]),
        **pack_strings("link_texts", [link.text for link in distinct]),
        **pack_strings("canonicals", [doc.canonical or "" for doc in documents]),
        "link_counts": np.array(list(map(len, followed)), np.uint32),
        "links": numbers,
    }


def _outline_sections(words: Words, documents: Sequence[Document]) -> tuple[dict[str, Array], Flags]:
    sections, in_heading = heading_sections(words, documents)
    chrome = [list(chain.from_iterable(doc.chrome)) if doc.chrome else () for doc in documents]
    is_html = np.array([doc.chrome is not None for doc in documents], np.bool_)
    in_landmark = words_in(words, word_ranges(words, chrome))
    headings = [f"{heading.anchor}\0{heading.text}" for doc in documents for heading in doc.headings]
    sections |= line_sections(words, is_html, in_landmark, in_heading)
    sections |= pack_strings("headings", headings, _SMALL_FRAME)
    sections["chrome_counts"] = np.where(is_html, list(map(len, chrome)), -1).astype(np.int32)
    sections["chrome"] = np.array(list(chain.from_iterable(chrome)), np.uint32)
    return sections, in_heading


def _likeness_sections(words: Words) -> dict[str, Array]:
    titles, bodies, ends = (words.firsts[part:-1:PARTS] for part in range(3))
    numbers, keys = words.numbers, words.vocabulary.keys
    return {
        "title_keys": hash_runs(numbers, keys, titles, bodies),
        "body_keys": hash_runs(numbers, keys, bodies, ends),
        "sketches": sketch_runs(numbers, keys, bodies, ends),
    }


def _form_sections(vocabulary: Vocabulary, term_pages: Int32s) -> dict[str, Array]:
    pages = np.minimum(vocabulary.form_counts, term_pages[vocabulary.form_terms])
    return {
        "forms": np.frombuffer(b"\n" + vocabulary.forms, np.uint8),
        "form_bits": vocabulary.form_bits,
        "form_pages": pages.astype(np.uint32),
    }


def _stored_sections(words: Words, titles: list[bytes], draft: Draft) -> Mapping[str, Array]:
    is_long = (np.diff(words.bounds[::PARTS]) > _SHORT_BYTES).tolist()
    return {
        **pack_frames("text", words.data),
        **pack_labels("titles", list(map(mul, titles, is_long))),
        "bounds": words.bounds.astype(np.uint32),
        "firsts": words.firsts.astype(np.uint32),
        "marks": np.append(words.starts[::MARK_EVERY], words.bounds[-1]).astype(np.uint32),
        "times": np.array([doc.time for doc in draft.documents], np.float64),
        "items": np.array(draft.items, np.int64),
        "item_of": np.array(draft.doc_items, np.int32),
    }


def pack_chunk(draft: Draft, analyzer: Analyzer) -> bytes:
    documents = draft.documents
    urls, paths = [doc.url for doc in documents], [doc.path for doc in documents]
    titles, parts = encode_all([doc.title for doc in documents]), [b""] * (PARTS * len(documents))
    parts[0::PARTS] = titles
    parts[1::PARTS] = encode_all([doc.text for doc in documents])
    parts[2::PARTS] = encode_all([doc.description for doc in documents])
    parts[3::PARTS] = encode_all(list(map(_url_words, urls, paths)))
    words = read_words(parts, analyzer)
    del parts
    sections, in_heading = _outline_sections(words, documents)
    lists, term_pages = invert(words, in_heading)
    sections |= lists
    sections |= _form_sections(words.vocabulary, term_pages)
    sections |= _stored_sections(words, titles, draft)
    sections |= _address_sections(urls, paths)
    sections |= _link_sections(documents)
    sections |= _likeness_sections(words)
    notes = {
        "language": analyzer.language,
        "documents": len(documents),
        "set_aside": list(draft.set_aside.items()),
    }
    return pack_sections(sections, _MAPPED, **notes)
