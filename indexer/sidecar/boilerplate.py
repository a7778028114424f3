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
from indexer.kernels import scratch
from indexer.kernels.arrays import (
    Array,
    Flags,
    Int32s,
    Int64s,
    joined,
    offsets_of,
    owners_of,
    places_of,
    run_starts,
)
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
    examples: Int32s  # a document of each template, from 1 on

    def of(self, doc: int) -> Int32s:
        return self.ranges[self.starts[doc] : self.starts[doc + 1]]

    def text(self, pages: MultiChunkReader, template: int) -> bytes:
        doc = self.examples.item(template - 1)
        return b"\n".join(pages.passage(doc, first, end - 1).text for first, end in self.of(doc).tolist())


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
    chosen, sample = KeyCounter(values=1), np.zeros(pages.size, np.bool_)
    for chunk, span in pages.spans():
        docs = np.flatnonzero(html[span])
        sites, contents = pages.sites[span][docs], chunk.sections["body_keys"][docs] * _MIX
        rows = _lowest(sites, contents)
        chosen.add(sites[rows], contents[rows], np.ones(len(rows), np.int64), docs[rows] + span.start)
    for sites, contents, _, docs in chosen.totals():
        sample[docs[_lowest(sites, contents)]] = True
    return sample


def _lowest(sites: Array, contents: Int64s) -> Int64s:
    """The first rows with each site's _SAMPLE lowest contents."""
    rows = np.lexsort((contents, sites))
    rows = rows[run_starts(sites[rows], contents[rows])]
    lowest: Int64s = rows[np.arange(len(rows)) - np.searchsorted(sites[rows], sites[rows]) < _SAMPLE]
    return lowest


def _counted(pages: MultiChunkReader, sample: Flags) -> Iterator[tuple[Int64s, Int64s]]:
    """For each chunk, its distinct lines and how many of its sampled pages have each."""
    for lines in _lines(pages, sample):
        firsts = KeyIndex(lines.keys).firsts
        once = KeyIndex(lines.docs << 32 | firsts).firsts == np.arange(len(firsts))
        counts = np.bincount(firsts[once])
        distinct = np.flatnonzero(counts)
        yield lines.keys[distinct], counts[distinct]


def _common_lines(pages: MultiChunkReader, sample: Flags) -> Iterator[Int64s]:
    """The site, key and exact count of the lines that may be on enough pages to matter, by ranges of sites.

    Most lines are on one page. A first pass of small counters that lines share spares the memory for those.
    """
    least, exact = _IN_LANDMARK[0], KeyCounter()
    counters = scratch.zeros(int(pages.column("line_counts", np.int32).sum(where=sample)) | 1, np.uint8)
    for distinct, count in _counted(pages, sample):
        slots = distinct * _MIX % len(counters)
        np.maximum.at(counters, slots, np.minimum(counters[slots] + count, least).astype(np.uint8))
    for distinct, count in _counted(pages, sample):
        common = counters[distinct * _MIX % len(counters)] >= least
        exact.add(distinct[common] >> 32, distinct[common], count[common])
    return exact.totals()


def _repeated(pages: MultiChunkReader, html: Flags) -> Iterator[Int64s]:
    """The keys of the boilerplate lines."""
    sample = _sample(pages, html)
    site_sizes = np.bincount(pages.sites[sample], minlength=len(pages.site_names))
    for sites, distinct, total in _common_lines(pages, sample):
        in_landmark, commonest = distinct & LANDMARK, np.zeros_like(site_sizes)
        np.maximum.at(commonest, sites, total)
        least, share = np.array([_ELSEWHERE, _IN_LANDMARK])[in_landmark].T
        in_template = (in_landmark > 0) | (
            total >= np.minimum(_OF_THE_TEMPLATE * commonest, commonest - 1)[sites]
        )
        yield distinct[(total >= least) & (total >= share * site_sizes[sites]) & in_template]


def _marked(pages: MultiChunkReader, html: Flags, url_rank: Int32s) -> Iterator[_Lines]:
    """The boilerplate lines of each chunk, less those on the page of lowest `url_rank` that has them."""
    repeated = KeyIndex(joined(_repeated(pages, html), np.int64))
    if not len(repeated.firsts):
        return
    keepers = scratch.full(len(repeated.firsts) + 1, pages.size, np.int32)  # the spare one takes other lines
    for lines in _lines(pages, html):
        np.minimum.at(keepers, repeated.of(lines.keys), url_rank[lines.docs])
    for lines in _lines(pages, html):
        places = repeated.of(lines.keys)
        kept = (places >= 0) & (keepers[places] != url_rank[lines.docs])
        yield _Lines(lines.docs[kept], lines.keys[kept], lines.firsts[kept], lines.ends[kept])


def _templates(signatures: Int64s, marked: Int32s) -> tuple[Int32s, Int32s]:
    """Each document's template, numbered in the order of their signatures, and the first page of each."""
    firsts = marked[KeyIndex(signatures[marked]).firsts]
    examples, templates = marked[firsts == marked], scratch.zeros(len(signatures), np.int32)
    examples = examples[np.argsort(signatures[examples])]
    templates[examples] = np.arange(1, len(examples) + 1, dtype=np.int32)
    templates[marked] = templates[firsts]
    return templates, examples


def find_boilerplate(pages: MultiChunkReader, live: Flags, url_rank: Int32s) -> Boilerplate:
    """`url_rank` orders the live documents, with the front pages of sites first."""
    html = live & (pages.column("line_counts", np.int32) > 0)
    signatures, starts = scratch.zeros(pages.size, np.int64), scratch.zeros(pages.size + 1, np.int32)
    ranges = scratch.Spool(np.int32)
    for lines in _marked(pages, html, url_rank):
        mixed = lines.keys * _MIX
        np.add.at(signatures, lines.docs, (mixed ^ mixed >> 29) * _MIX)
        opens = run_starts(lines.docs)
        opens[1:] |= lines.firsts[1:] != lines.ends[:-1]
        np.add.at(starts, lines.docs[opens] + 1, np.int32(1))
        ranges.append(np.stack([lines.firsts[opens], lines.ends[np.roll(opens, -1)]], axis=1))
    marked = places_of(starts[1:] > 0)
    np.cumsum(starts, out=starts)
    return Boilerplate(starts, ranges.array().reshape(-1, 2), *_templates(signatures, marked))
