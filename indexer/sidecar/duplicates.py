"""Duplicate clustering: content hashes, MinHash with LSH banding, and rel=canonical.

Nothing is hidden here. A search shows one of a group's matching pages, so every page can still be found
by the words that only it has.
"""

import numpy as np

from indexer.chunk.minhash import BANDS, hash_words, resemblance
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.codec.compressed_strings import Strings
from indexer.codec.postings_reader import GAP, TEXT, TITLE
from indexer.kernels.arrays import Flags, Int32s, Int64s, owners_of, run_starts
from indexer.kernels.hash_table import KeyIndex, keys_of
from indexer.sidecar.boilerplate import Boilerplate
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

Pairs = Int64s  # rows of two documents


def _sharing(docs: Int64s, keys: Int64s) -> Pairs:
    """Pair each of `docs` with the first one that has its key."""
    firsts = docs[KeyIndex(keys[docs]).firsts]
    later = firsts != docs
    return np.stack([firsts[later], docs[later]], axis=1)


def _variety(pairs: Pairs, keys: Int64s) -> Int64s:
    """For each pair, how many different keys the pages have that name its canonical."""
    claims = np.unique(np.stack([pairs[:, 0], keys[pairs[:, 1]]], axis=1), axis=0)[:, 0]
    return np.bincount(claims)[pairs[:, 0]]


def _canonical_pairs(
    pages: MultiChunkReader, live: Flags, resolver: UrlResolver, titles: Int64s, bodies: Int64s
) -> Pairs:
    """Rows of (canonical page, page that names it). A canonical that is not indexed folds nothing."""
    named = [
        (span.start + doc, url) for chunk, span in pages.spans() for doc, url in chunk.canonicals().items()
    ]
    docs, targets = np.array([doc for doc, _ in named], np.int64), resolver.find(url for _, url in named)
    pairs = np.stack([targets, docs], axis=1)[live[docs] & (targets >= 0) & (targets != docs)]
    mistaken = _variety(pairs, titles) > _MAX_CANONICAL_TITLES
    mistaken |= (pages.url_depths[pairs[:, 0]] == 0) & (_variety(pairs, bodies) > _MAX_FRONT_TEXTS)
    sound: Pairs = pairs[~mistaken]
    return sound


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


def _similar_pairs(
    pages: MultiChunkReader, docs: Int64s, titles: Int64s, boilerplate: Boilerplate, among: Int64s | int = 0
) -> Pairs:
    """Of pages with the same key in `among`.

    Sketches cover the boilerplate too, so where there is much of it the stored text decides.
    """
    words = pages.lengths[TEXT] - pages.lengths[TITLE]
    own = words - np.bincount(owners_of(boilerplate.starts), np.diff(boilerplate.ranges)[:, 0], pages.size)
    docs = docs[own[docs] >= _MIN_WORDS]
    sketches = pages.column("sketches", np.int32).reshape(-1, BANDS)
    salt = np.where(own < _MIN_WORDS_UNTITLED, titles, 0)
    salt += among
    bands = []
    for band in range(BANDS):
        pairs = _sharing(docs[sketches[docs, band] != 0], salt + sketches[:, band])
        pairs = pairs[own[pairs].min(axis=1) >= _RESEMBLANCE * own[pairs].max(axis=1)]
        bands.append(pairs[resemblance(sketches[pairs[:, 0]], sketches[pairs[:, 1]]) >= _RESEMBLANCE])
    found = np.concatenate(bands)
    similar: Pairs = found[np.unique(found[:, 0] << 32 | found[:, 1], return_index=True)[1]]
    sure = (own >= _MIN_OWN_SHARE * words)[similar].all(axis=1)
    sure[~sure] = [_own_text_agrees(pages, boilerplate, pair) for pair in similar[~sure].tolist()]
    return similar.compress(sure, axis=0)


def _names(pages: MultiChunkReader, docs: Int64s, titles: Int64s) -> Int64s:
    """The keys of the titles, mixed for `docs` with those of their top-level headings."""
    names = titles.copy()
    for chunk, span in pages.spans():
        own, sections = docs[(docs >= span.start) & (docs < span.stop)], chunk.sections
        if len(own) and "heading_levels" in sections:
            owners = owners_of(sections["heading_starts"]) + span.start
            rows = np.flatnonzero((sections["heading_levels"] == 1) & np.isin(owners, own))
            texts = (heading.partition(b"\0")[2] for heading in Strings(sections, "headings").encoded(rows))
            np.add.at(names, owners[rows], keys_of(texts))
    return names


def _near_copies(
    pages: MultiChunkReader, docs: Int64s, titles: Int64s, boilerplate: Boilerplate, families: Int32s
) -> Pairs:
    """A site's pages that it names differently, as it does products of one description, are no copies."""
    pairs = _similar_pairs(pages, docs, titles, boilerplate)
    docs, is_html = (
        docs[np.isin(docs, pairs) | (families[docs] >= 0)],
        pages.column("chrome_counts", np.int32) >= 0,
    )
    if not len(docs):
        return pairs
    names, (first, second) = _names(pages, docs, titles), pairs.T
    differ = (
        is_html[first]
        & is_html[second]
        & (pages.sites[first] == pages.sites[second])
        & (names[first] != names[second])
    )
    # A page is paired only with the first that resembles it, which may not be its copy.
    namesakes = _similar_pairs(pages, docs[np.isin(docs, pairs[differ])], titles, boilerplate, names)
    versions = _similar_pairs(
        pages, docs[families[docs] >= 0], np.zeros_like(titles), boilerplate, families * np.int64(_MIX)
    )
    return np.concatenate([pairs[~differ], namesakes, versions])


def _components(pairs: Pairs, ranks: Int64s) -> Int32s:
    """For each document in a pair, the lowest-ranked one that pairs join it to; -1 for the others."""
    docs = np.argsort(ranks)
    parents: dict[int, int] = {}

    def root(rank: int) -> int:
        while (parent := parents.setdefault(rank, rank)) != rank:
            parents[rank] = parents[parent]
            rank = parent
        return rank

    places = np.argsort(docs)
    for pair in places[pairs].tolist():
        low, high = sorted(map(root, pair))
        parents[high] = low
    groups = np.full(len(ranks), -1, np.int32)
    groups[docs[list(parents)]] = docs[[root(rank) for rank in parents]]
    return groups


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
    docs = np.flatnonzero(live & (bodies != 0))
    docs = docs[np.argsort(url_rank[docs])]
    identical = _sharing(docs, titles * _MIX + bodies)
    similar = _near_copies(
        pages, docs[~np.isin(docs, identical[:, 1])], titles, boilerplate, versions.families
    )
    canonical = _canonical_pairs(pages, live, resolver, titles, bodies)
    ranks = np.where(versions.superseded(), versions.ages, 0).astype(np.int64) << 32 | url_rank
    ranks[canonical[:, 0]] -= _CANONICAL
    ranks[canonical[:, 1]] += 2 * _CANONICAL
    return _components(np.concatenate([identical, similar, canonical]), ranks)
