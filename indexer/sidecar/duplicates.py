"""Duplicate clustering: content hashes, MinHash with LSH banding, and rel=canonical.

Nothing is hidden here. A search shows one of a group's matching pages, so every page can still be found
by the words that only it has.
"""

from collections.abc import Iterable, Iterator
from itertools import starmap

import numpy as np

from indexer.chunk.minhash import BANDS, hash_words, resemblance
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.chunk.reader import ChunkReader
from indexer.codec.compressed_strings import Strings
from indexer.codec.postings_reader import GAP, TEXT, TITLE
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
from indexer.kernels.hash_table import KeyIndex, keys_of
from indexer.sidecar.boilerplate import Boilerplate
from indexer.sidecar.components import Pairs, components
from indexer.sidecar.url_resolver import UrlResolver
from indexer.sidecar.versions import Versions

_RESEMBLANCE = 0.9  # of word pairs, boilerplate aside; the usual threshold since Broder and Henzinger
_MIN_WORDS = 20  # below this, one changed word is already too many
_MIN_WORDS_UNTITLED = 100  # from this size on, copies may differ in their titles
_MIN_OWN_SHARE = 0.8  # less boilerplate than the rest moves a resemblance of 90% by under 3%
_MAX_CANONICAL_TITLES = 10  # more titles than this under one canonical is a template's mistake
_MAX_FRONT_TEXTS = 3  # that mistake mostly names the front page, and may come with one title for all pages
_CANONICAL = 1 << 56  # outweighs any age and rank
_MIX = 0x2545F4914F6CDD1D


def _pieces(rows: Array) -> Iterator[Array]:
    return (rows[part] for part in scratch.slices(len(rows)))


def _table(pieces: Iterable[Pairs]) -> Pairs:
    return joined(pieces, np.int64).reshape(-1, 2)


def _paired(size: int, pairs: Array) -> Flags:
    """Which documents occur."""
    flags = np.zeros(size, np.bool_)
    flags[pairs] = True
    return flags


def _sharing(docs: Int32s, keys: Iterable[Int64s]) -> Iterator[Pairs]:
    """Pair each of `docs` with the first one that has its key. `keys` has those of their `_pieces`."""
    places = KeyIndex(joined(keys, np.int64)).firsts
    for part in scratch.slices(len(docs)):
        later = (firsts := docs[places[part]]) != docs[part]
        yield np.stack([firsts[later], docs[part][later]], axis=1, dtype=np.int64)


def _variety(pairs: Pairs, keys: Int64s) -> Array:
    """For each document, how many different keys the pages have that name it as their canonical."""
    claims = joined((some[:, 0] * _MIX + keys[some[:, 1]] for some in _pieces(pairs)), np.int64)
    return np.bincount(pairs[:, 0][KeyIndex(claims).firsts == np.arange(len(pairs))], minlength=len(keys))


def _canonical_pairs(
    pages: MultiChunkReader, live: Flags, resolver: UrlResolver, titles: Int64s, bodies: Int64s
) -> Pairs:
    """Rows of (canonical page, page that names it). A canonical that is not indexed folds nothing."""

    def named_in(chunk: ChunkReader, span: slice) -> Pairs:
        named = chunk.canonicals()
        docs, targets = np.array(list(named), np.int64) + span.start, resolver.find(named.values())
        return np.stack([targets, docs], axis=1).compress(live[docs] & (targets >= 0) & (targets != docs), 0)

    if not len(pairs := _table(starmap(named_in, pages.spans()))):
        return pairs
    mistaken = _variety(pairs, titles) > _MAX_CANONICAL_TITLES
    mistaken |= (pages.url_depths == 0) & (_variety(pairs, bodies) > _MAX_FRONT_TEXTS)
    return _table(some[~mistaken[some[:, 0]]] for some in _pieces(pairs))


def _word_pairs(pages: MultiChunkReader, boilerplate: Boilerplate, doc: int) -> Int64s:
    """Sorted hashes of the pairs of neighbouring words in a page's own text."""
    edges = [pages.lengths[TITLE, doc] + GAP, *boilerplate.of(doc).flat, pages.lengths[TEXT, doc] + GAP]
    runs = [(first, end) for first, end in zip(edges[::2], edges[1::2], strict=True) if first < end]
    hashes = hash_words(b" ".join(pages.passage(doc, first, end - 1).text for first, end in runs))
    pairs = np.sort(hashes[:-1] * _MIX + hashes[1:])
    return pairs[run_starts(pairs)]


def _own_text_agrees(pages: MultiChunkReader, boilerplate: Boilerplate, pair: list[int]) -> bool:
    first, second = (_word_pairs(pages, boilerplate, doc) for doc in pair)
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared >= _RESEMBLANCE * (len(first) + len(second) - shared)


class _Sketches:
    """They cover the boilerplate too, so where there is much of it the stored text decides."""

    def __init__(self, pages: MultiChunkReader, boilerplate: Boilerplate) -> None:
        self._pages, self._boilerplate = pages, boilerplate
        self._sketches = pages.column("sketches", np.int32).reshape(-1, BANDS)
        self._own = joined(map(self._own_words, scratch.slices(pages.size)), np.int32)

    def _words(self, docs: slice | Array) -> Int32s:
        words: Int32s = self._pages.lengths[TEXT, docs] - self._pages.lengths[TITLE, docs]
        return words

    def _own_words(self, docs: slice) -> Array:
        starts = self._boilerplate.starts[docs.start : docs.stop + 1]
        before = offsets_of(np.diff(self._boilerplate.ranges[starts[0] : starts[-1]])[:, 0])
        own: Array = self._words(docs) - np.diff(before[starts - starts[0]])
        return own

    def _alike(self, docs: Int32s, salts: Int64s, band: int) -> Iterator[Int64s]:
        """The pairs that agree on a band and resemble each other, each as one integer."""
        sketches, own = self._sketches, self._own
        docs = docs[sketches[docs, band] != 0]
        for pairs in _sharing(docs, (salts[some] + sketches[some, band] for some in _pieces(docs))):
            first, second = pairs[own[pairs].min(axis=1) >= _RESEMBLANCE * own[pairs].max(axis=1)].T
            yield (first << 32 | second)[resemblance(sketches[first], sketches[second]) >= _RESEMBLANCE]

    def _confirmed(self, pairs: Pairs) -> Pairs:
        sure = np.asarray((self._own[pairs] >= _MIN_OWN_SHARE * self._words(pairs)).all(axis=1))
        sure[~sure] = [_own_text_agrees(self._pages, self._boilerplate, row.tolist()) for row in pairs[~sure]]
        return pairs.compress(sure, axis=0)

    def similar_pairs(self, docs: Int32s, titles: Int64s | None, among: Int64s | None = None) -> Pairs:
        """Of pages with the same key in `among`. Short ones need the same key in `titles` too."""
        if not len(docs := docs[self._own[docs] >= _MIN_WORDS]):
            return _table([])
        salts = scratch.full(self._pages.size, 0 if among is None else among, np.int64)
        if titles is not None:
            np.add(salts, titles, out=salts, where=self._own < _MIN_WORDS_UNTITLED)
        found = joined((each for band in range(BANDS) for each in self._alike(docs, salts, band)), np.int64)
        found.sort()  # a pair that lies across two pieces comes twice, which does no harm
        distinct = (some[run_starts(some)] for some in _pieces(found))
        return _table(self._confirmed(np.stack(np.divmod(some, 1 << 32), axis=1)) for some in distinct)


def _names(pages: MultiChunkReader, wanted: Flags, titles: Int64s) -> Int64s:
    """The keys of the titles, mixed for the wanted documents with those of their top-level headings."""
    names = scratch.full(pages.size, titles, np.int64)
    for chunk, span in pages.spans():
        if wanted[span].any() and "heading_levels" in (sections := chunk.sections):
            owners = owners_of(sections["heading_starts"]) + span.start
            rows = np.flatnonzero((sections["heading_levels"] == 1) & wanted[owners])
            texts = (heading.partition(b"\0")[2] for heading in Strings(sections, "headings").encoded(rows))
            np.add.at(names, owners[rows], keys_of(texts))
    return names


def _near_copies(
    pages: MultiChunkReader, docs: Int32s, titles: Int64s, boilerplate: Boilerplate, families: Int32s
) -> list[Pairs]:
    """A site's pages that it names differently, as it does products of one description, are no copies."""
    sketches = _Sketches(pages, boilerplate)
    pairs = sketches.similar_pairs(docs, titles)
    if not (wanted := _paired(pages.size, pairs) | (families >= 0)).any():
        return []
    names, is_html = _names(pages, wanted, titles), pages.column("chrome_counts", np.int32) >= 0
    agreeing, doubted = scratch.Spool(np.int64), np.zeros(pages.size, np.bool_)
    for some in _pieces(pairs):
        first, second = some.T
        differ = is_html[first] & is_html[second] & (pages.sites[first] == pages.sites[second])
        differ &= names[first] != names[second]
        agreeing.append(some[~differ])
        doubted[some[differ]] = True
    # A page is paired only with the first that resembles it, which may not be its copy.
    namesakes = sketches.similar_pairs(docs[doubted[docs]], titles, names)
    versions = sketches.similar_pairs(docs[families[docs] >= 0], None, families * np.int64(_MIX))
    return [agreeing.array().reshape(-1, 2), namesakes, versions]


def find_groups(
    pages: MultiChunkReader,
    live: Flags,
    url_rank: Int32s,
    resolver: UrlResolver,
    boilerplate: Boilerplate,
    versions: Versions,
) -> Int32s:
    """The leader of each document's group, or -1: a canonical page, the newest, or the lowest in rank."""
    titles, bodies = pages.column("title_keys", np.int64), pages.column("body_keys", np.int64)
    docs = places_of(live & (bodies != 0))
    docs = docs[np.argsort(url_rank[docs])]
    identical = _table(_sharing(docs, (titles[some] * _MIX + bodies[some] for some in _pieces(docs))))
    docs = docs[~_paired(pages.size, identical[:, 1])[docs]]
    similar = _near_copies(pages, docs, titles, boilerplate, versions.families)
    canonical = _canonical_pairs(pages, live, resolver, titles, bodies)
    ranks = scratch.full(pages.size, versions.ages * versions.superseded(), np.int64)
    ranks <<= 32
    ranks |= url_rank
    ranks[canonical[:, 0]] -= _CANONICAL
    ranks[canonical[:, 1]] += 2 * _CANONICAL
    return components([identical, *similar, canonical], ranks)
