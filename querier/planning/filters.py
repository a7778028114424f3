"""Prefix expansion and filters, as document lists that are read like postings."""

import re
import threading
from bisect import bisect_left
from datetime import date
from functools import partial
from urllib.parse import unquote

import can_ada
import numpy as np

from indexer import TYPES, IndexReader, origin_of
from indexer.codec.compressed_strings import encode
from indexer.codec.fact_table import NO_DATE
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Flags
from querier.kernels.layout import DOC, OPTIONAL, SOURCE, BlockBuffer, DocColumns
from querier.kernels.scorers import union_leaves
from querier.language.ast import Field
from querier.planning.planner import NO_PROGRAM, DocList, Planner
from querier.request import MAX_PREFIX_WORDS, QueryError

_ADDRESS = re.compile(r"(?:\w+://)?(?:\*?\.)?([^/]*)(.*)", re.DOTALL)
_LAST_CHARACTER = chr(0x10FFFF)
_MAX_HOST_CHARS = 300  # more than DNS allows; Punycode takes time by the square of the length
_MIN_KEPT_BYTES, _KEPT_BYTES_A_PAGE = 16 << 20, 256  # room for 16 lists of every page
_BYTES_A_LIST = 600  # beside what its arrays hold


class PrefixRoom(threading.local):
    """A row for every page, all zero between uses. Clearing a new array would take longer than the search."""

    def __init__(self, size: int) -> None:
        self.rows = np.zeros((size, SOURCE + 1), np.int32)


class PrefixLists:
    """`prefix_docs`, with a memo that is bounded by bytes: most lists are tiny, and a few have every page."""

    def __init__(self, index: IndexReader, pages: DocColumns, room: PrefixRoom) -> None:
        self._docs = partial(prefix_docs, index, pages, room)
        self._kept: dict[tuple[str, int], DocList] = {}
        self._bytes, self._max_bytes = 0, max(_MIN_KEPT_BYTES, _KEPT_BYTES_A_PAGE * index.size)

    def __call__(self, prefix: str, field: int) -> DocList:
        if (docs := self._kept.get((prefix, field))) is None:
            docs = self._docs(prefix, field)
            if self._bytes > self._max_bytes:
                self._kept, self._bytes = {}, 0
            self._kept[prefix, field] = docs
            self._bytes += _BYTES_A_LIST + len(prefix) + sum(array.nbytes for array in docs)
        return docs


def prefix_docs(index: IndexReader, pages: DocColumns, room: PrefixRoom, prefix: str, field: int) -> DocList:
    """The live pages with a word that is written with this start, as if all such words were one term."""
    words, lists = index.prefix_postings(prefix)
    if words > MAX_PREFIX_WORDS:
        raise QueryError(
            f"{words:,} words start with `{prefix}`, and a prefix may stand for "
            f"{MAX_PREFIX_WORDS:,}: type more of the word"
        )
    planner = Planner()
    for postings in lists:
        planner.add(postings, field, OPTIONAL)
    plan, found = planner.plan(NO_PROGRAM, np.zeros((0, 3))), np.zeros(index.size, np.bool_)
    try:
        union_leaves(plan, pages, BlockBuffer.new(), room.rows, found)
        docs = (found & index.live).nonzero()[0]
        rows = room.rows.take(docs, axis=0)
    finally:  # the prompt goes on after Ctrl-C
        room.rows[found.nonzero()[0]] = 0
    rows[:, DOC] = docs
    return DocList.of_rows(scratch.kept(rows), plan.blocks)


def filter_docs(index: IndexReader, wanted: str | None) -> DocList:
    """The live pages that pass a filter, given as its `QueryTerm` has it. Without one, all of them."""
    docs = DocList.of(
        np.flatnonzero(index.live & _passing(index, *wanted.split(":", 1)) if wanted else index.live)
    )
    return docs._replace(rows=scratch.kept(docs.rows))


def _passing(index: IndexReader, field: str, value: str) -> Flags:
    if field == Field.SITE:
        return on_site(index, value)
    if field in (Field.AFTER, Field.BEFORE):
        days, day = index.published, date.fromisoformat(value).toordinal()
        return days >= day if field == Field.AFTER else (days < day) & (days != NO_DATE)
    if field == Field.TYPE:
        names, numbers = index.kinds
        chosen = [name in TYPES[value] for name in names]
    else:  # basic filtering, of RFC 4647: `de` takes in `de-CH`
        names, numbers = index.languages
        chosen = [f"{name.lower()}-".startswith(f"{value}-") for name in names]
    return np.array(chosen, np.bool_).take(numbers)


def on_site(index: IndexReader, address: str) -> Flags:
    """The pages of a site, or of the part of it that starts with a path. A path alone is on any site."""
    host, path = _ADDRESS.findall(encode(address).decode())[0]
    # A web site is named in ASCII, and a local folder as it is written.
    written = host.lower().rstrip(".")
    encoded = can_ada.idna_encode(written[:_MAX_HOST_CHARS]).decode()
    endings = tuple(f".{name}" for name in (written, encoded) if name)
    chosen = np.array([address[:1] == "/" or _is_under(name, endings) for name in index.site_names], np.bool_)
    if path.strip("/*"):
        return _under_path(index, chosen, path.rstrip("*"))
    return chosen.take(index.sites)


def _under_path(index: IndexReader, sites: Flags, path: str) -> Flags:
    """In order of URL, the pages of one origin or local folder lie together, and so do those of a path."""
    docs = index.by_url[sites[index.sites[index.by_url]]]
    sizes, found = np.bincount(index.sites[docs]), np.zeros(index.size, np.bool_)
    # JSON Lines keep their addresses as they were typed.
    spellings = {path, unquote(path), can_ada.parse(f"http://host{path}").href.removeprefix("http://host")}
    while len(docs):
        root, site = _root_of(index, docs.item(0)), docs[: sizes[index.sites[docs[0]]]]
        for spelling in spellings:
            found[site[_starting_with(index, site, root + spelling)]] = True
        done = _starting_with(index, site, root + "/")
        docs = docs[1 if done.start else max(1, done.stop) :]  # a root by itself may lie apart from its pages
    return found


def _starting_with(index: IndexReader, docs: Array, start: str) -> slice:
    first = bisect_left(docs, start, key=index.url)
    return slice(first, bisect_left(docs, start + _LAST_CHARACTER, first, key=index.url))


def _root_of(index: IndexReader, doc: int) -> str:
    """The part of a page's URL that comes before its path on its site."""
    url, (chunk, number) = index.url(doc), index.locate(doc)
    if url.startswith("file:"):
        return url.rsplit("/", chunk.paths[number].count("/"))[0]
    return origin_of(url)


def _is_under(name: str, endings: tuple[str, ...]) -> bool:
    """Whether a host or local folder is one of these or a subdomain, on any port unless they name one."""
    name = "." + name.lower()
    without_port, _, port = name.rpartition(":")
    return name.endswith(endings) or (port.isdigit() and without_port.endswith(endings))
