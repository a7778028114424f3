"""Boilerplate detection by line frequency within a site: menus, headers and footers.

No line of a page's marked content is boilerplate, however many pages have it.
A page's boilerplate is a list of position ranges. Pages with the same boilerplate share a template, whose
text is indexed once, so a query can tell how many of a term's occurrences are a page's own without reading
positions. Every line stays content on one page of its site, so that nothing becomes unfindable.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from indexer.chunk.inverter import PARTS
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.chunk.structure import LANDMARK
from indexer.codec.postings_reader import GAP
from indexer.kernels.arrays import Flags, Int32s, Int64s, joined, offsets_of, owners_of, run_starts
from indexer.kernels.counter import KeyCounter
from indexer.kernels.hash_table import KeyIndex

# (pages, share of the site) from which a line is boilerplate. In nav, header, footer and aside the author
# has said what it is. Elsewhere only a clear majority counts: categories and authors' names repeat too.
_IN_LANDMARK = (3, 0.02)
_ELSEWHERE = (5, 0.6)
# There a line must also be on this share of the pages that have the site's commonest line, or on all but one.
# A template's lines come together, whereas "In stock" is on many of its pages and not on the rest.
_OF_THE_TEMPLATE = 0.9
_SAMPLE = 2000  # pages counted per site: enough to measure a share of 2%, and it bounds memory
_MIX = 0x5851F42D4C957F2D  # from PCG


@dataclass(frozen=True)
class Boilerplate:
    starts: Int32s  # of each document's rows in `ranges`
    ranges: Int32s  # [first position, end)
    templates: Int32s  # by document; 0 is none
    texts: list[bytes]  # by template

    def of(self, doc: int) -> Int32s:
        return self.ranges[self.starts[doc] : self.starts[doc + 1]]


@dataclass(frozen=True)
class _Lines:
    docs: Int64s
    keys: Int64s  # the site above the line's own 32 bits
    firsts: Int64s
    ends: Int64s


def _lines(pages: MultiChunkReader, wanted: Flags) -> Iterator[_Lines]:
    for chunk, span in pages.spans():
        if wanted[span].any():
            sections = chunk.sections
            local = owners_of(offsets_of(sections["line_counts"]))
            sizes = sections["line_sizes"].astype(np.int64)
            ends = np.cumsum(sections["line_skips"] + sizes) - sections["firsts"][::PARTS][local] + GAP
            docs = local.astype(np.int64) + span.start
            keys, kept = pages.sites[docs].astype(np.int64) << 32 | sections["line_keys"], wanted[docs]
            if "line_in_content" in sections:
                kept &= ~sections["line_in_content"] | (keys & LANDMARK > 0)
            yield _Lines(docs[kept], keys[kept], (ends - sizes)[kept], ends[kept])


def _sample(pages: MultiChunkReader, html: Flags) -> Flags:
    """Up to _SAMPLE pages of each site, chosen by content, and one of each set of identical ones."""
    docs = np.flatnonzero(html)
    sites, contents = pages.sites[docs], pages.column("body_keys", np.int64)[docs] * _MIX
    order = np.lexsort((contents, sites))
    docs = docs[order][run_starts(sites[order], contents[order])]
    places = np.arange(len(docs)) - np.searchsorted(pages.sites[docs], pages.sites[docs])
    sample = np.zeros(pages.size, np.bool_)
    sample[docs[places < _SAMPLE]] = True
    return sample


def _counted(pages: MultiChunkReader, sample: Flags) -> Iterator[tuple[Int64s, Int64s]]:
    """For each chunk, its distinct lines and how many of its sampled pages have each."""
    for lines in _lines(pages, sample):
        firsts = KeyIndex(lines.keys).firsts
        once = KeyIndex(lines.docs << 32 | firsts).firsts == np.arange(len(firsts))
        counts = np.bincount(firsts[once])
        distinct = np.flatnonzero(counts)
        yield lines.keys[distinct], counts[distinct]


def _common_lines(pages: MultiChunkReader, sample: Flags) -> Int64s:
    """The lines that may be on enough pages to matter, and their exact counts.

    Most lines are on one page. A first pass of small counters that lines share spares the memory for those.
    """
    least, exact = _IN_LANDMARK[0], KeyCounter(key_columns=1)
    counters = np.zeros(int(pages.column("line_counts", np.int64)[sample].sum()) | 1, np.uint8)
    for distinct, count in _counted(pages, sample):
        slots = distinct * _MIX % len(counters)
        np.maximum.at(counters, slots, np.minimum(counters[slots] + count, least).astype(np.uint8))
    for distinct, count in _counted(pages, sample):
        common = counters[distinct * _MIX % len(counters)] >= least
        exact.add(distinct[common], counts=count[common])
    return exact.totals()


def _repeated(pages: MultiChunkReader, html: Flags) -> Int64s:
    """The keys of the boilerplate lines."""
    sample = _sample(pages, html)
    site_sizes = np.bincount(pages.sites[sample], minlength=len(pages.site_names))
    distinct, total = _common_lines(pages, sample)
    sites, in_landmark, commonest = distinct >> 32, distinct & LANDMARK, np.zeros_like(site_sizes)
    np.maximum.at(commonest, sites, total)
    least, share = np.array([_ELSEWHERE, _IN_LANDMARK])[in_landmark].T
    in_template = (in_landmark > 0) | (
        total >= np.minimum(_OF_THE_TEMPLATE * commonest, commonest - 1)[sites]
    )
    repeated: Int64s = distinct[(total >= least) & (total >= share * site_sizes[sites]) & in_template]
    return repeated


def _marked(pages: MultiChunkReader, html: Flags, url_rank: Int32s) -> Iterator[_Lines]:
    """The boilerplate lines of each chunk, less those on the page of lowest `url_rank` that has them."""
    repeated = KeyIndex(_repeated(pages, html))
    keepers = np.full(len(repeated.firsts) + 1, pages.size, np.int32)  # the spare one takes every other line
    for lines in _lines(pages, html):
        np.minimum.at(keepers, repeated.of(lines.keys), url_rank[lines.docs])
    for lines in _lines(pages, html):
        places = repeated.of(lines.keys)
        kept = (places >= 0) & (keepers[places] != url_rank[lines.docs])
        yield _Lines(lines.docs[kept], lines.keys[kept], lines.firsts[kept], lines.ends[kept])


def find_boilerplate(pages: MultiChunkReader, live: Flags, url_rank: Int32s) -> Boilerplate:
    """`url_rank` orders the live documents, with the front pages of sites first."""
    html = live & (pages.column("line_counts", np.int32) > 0)
    signatures, owners, firsts, ends = np.zeros(pages.size, np.int64), [], [], []
    for lines in _marked(pages, html, url_rank):
        mixed = lines.keys * _MIX
        np.add.at(signatures, lines.docs, (mixed ^ mixed >> 29) * _MIX)
        opens = run_starts(lines.docs)
        opens[1:] |= lines.firsts[1:] != lines.ends[:-1]
        owners.append(lines.docs[opens])
        firsts.append(lines.firsts[opens])
        ends.append(lines.ends[np.roll(opens, -1)])
    starts = offsets_of(np.bincount(joined(owners, np.int64), minlength=pages.size)).astype(np.int32)
    ranges = np.stack([joined(firsts, np.int32), joined(ends, np.int32)], axis=1)

    marked, templates = np.flatnonzero(np.diff(starts)), np.zeros(pages.size, np.int32)
    _, examples, numbers = np.unique(signatures[marked], return_index=True, return_inverse=True)
    templates[marked] = numbers + 1
    boilerplate = Boilerplate(starts, ranges, templates, [b""])
    for doc in marked[examples].tolist():
        passages = (pages.passage(doc, first, end - 1).text for first, end in boilerplate.of(doc).tolist())
        boilerplate.texts.append(b"\n".join(passages))
    return boilerplate
