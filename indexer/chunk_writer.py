"""From documents to the bytes of a chunk. `chunk.py` reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from urllib.parse import unquote

import numpy as np

from indexer.analysis import Analyzer
from indexer.arrays import Array, Flags, Int32s
from indexer.document import Document
from indexer.hashing import hash_runs, sketch_runs
from indexer.inversion import PARTS, Words, invert, read_words
from indexer.outline import heading_sections, line_sections, word_ranges, words_in
from indexer.sections import pack_sections
from indexer.strings import encode, pack_frames, pack_strings
from indexer.vocabulary import Vocabulary
from parser import Link, host_of, normalize

MARK_EVERY = 64  # words between two stored byte offsets; a snippet scans at most twice this many spare words
_SMALL_FRAME = 1024  # for strings that a query fetches one at a time
_LARGE_FRAME = 1 << 20  # for those that are read all at once
# Read once when an index is opened or its sidecar is built, so they need not be mapped.
_COMPRESSED = frozenset(
    """line_counts line_keys line_sizes line_skips heading_offsets heading_lengths chrome_counts chrome
    link_counts links link_urls.starts link_texts.starts canonicals.starts paths.starts times sites
    url_depths doc_items forms form_bits form_pages""".split()  # noqa: SIM905
)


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


def _url_words(document: Document) -> str:
    """The part of an address that tells what the page is about."""
    if document.path and document.url.startswith("file:"):
        return document.path.partition("/")[2]
    address = document.url.partition("://")[2] or document.url
    return unquote(address) if "%" in address else address


def _site(document: Document) -> str:
    """The host; for a local file without a web address, its folder's name."""
    # JSON Lines keep their addresses as they were typed.
    address = document.url[:8].lower().startswith(("http://", "https://")) and normalize(document.url)
    return host_of(address) if address else document.path.partition("/")[0]


def _address_sections(documents: Sequence[Document]) -> dict[str, Array]:
    urls, names = [doc.url for doc in documents], dict[str, int]()
    sites = [names.setdefault(site, len(names)) for site in map(_site, documents)]
    depths = [url.count("/") - url.endswith("/") + ("?" in url) - 2 for url in urls]
    return {
        **pack_strings("urls", urls),
        **pack_strings("site_names", list(names)),
        "sites": np.array(sites, np.int32),
        "url_depths": np.clip(np.array(depths, np.int64), 0, 255).astype(np.uint8),
    }


def _link_sections(documents: Sequence[Document]) -> dict[str, Array]:
    """Each distinct link once, and each page's links by number. Those marked nofollow are left out."""
    followed = [[link for link in doc.links if not link.nofollow] if doc.links else () for doc in documents]
    distinct: dict[Link, int] = {}
    numbers = [distinct.setdefault(link, len(distinct)) for link in chain.from_iterable(followed)]
    return {
        **pack_strings("link_urls", [link.url for link in distinct], _LARGE_FRAME),
        **pack_strings("link_texts", [link.text for link in distinct], _LARGE_FRAME),
        **pack_strings("canonicals", [doc.canonical or "" for doc in documents], _LARGE_FRAME),
        "link_counts": np.array(list(map(len, followed)), np.uint32),
        "links": np.array(numbers, np.uint32),
    }


def _outline_sections(words: Words, documents: Sequence[Document]) -> tuple[dict[str, Array], Flags]:
    sections, in_heading = heading_sections(words, documents)
    chrome = [list(chain.from_iterable(doc.chrome)) if doc.chrome else () for doc in documents]
    is_html = np.array([doc.chrome is not None for doc in documents], np.bool_)
    in_landmark = words_in(words, word_ranges(words, documents, chrome))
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
        "forms": np.frombuffer("\n".join(["", *vocabulary.forms, ""]).encode(), np.uint8),
        "form_bits": vocabulary.form_bits,
        "form_pages": pages.astype(np.uint32),
    }


def _stored_sections(words: Words, draft: Draft) -> Mapping[str, Array]:
    return {
        **pack_frames("text", words.data),
        **pack_strings("titles", [doc.title for doc in draft.documents]),
        **pack_strings("paths", [doc.path for doc in draft.documents], _SMALL_FRAME),
        "bounds": words.bounds.astype(np.uint32),
        "firsts": words.firsts.astype(np.uint32),
        "marks": np.append(words.starts[::MARK_EVERY], words.bounds[-1]).astype(np.uint32),
        "times": np.array([doc.time for doc in draft.documents], np.float64),
        "items": np.array(draft.items, np.int64),
        "doc_items": np.array(draft.doc_items, np.int32),
    }


def pack_chunk(draft: Draft, analyzer: Analyzer) -> bytes:
    documents = draft.documents
    texts = [text for doc in documents for text in (doc.title, doc.text, doc.description, _url_words(doc))]
    words = read_words(list(map(encode, texts)), analyzer)
    sections, in_heading = _outline_sections(words, documents)
    lists, term_pages = invert(words, in_heading)
    sections |= lists
    sections |= _form_sections(words.vocabulary, term_pages)
    sections |= _stored_sections(words, draft)
    sections |= _address_sections(documents)
    sections |= _link_sections(documents)
    sections |= _likeness_sections(words)
    notes = {"language": analyzer.language, "set_aside": list(draft.set_aside.items())}
    return pack_sections(sections, _COMPRESSED, **notes)
