"""Sidecar writer: live documents and cross-page signals, recomputed at each update."""

from collections.abc import Sequence

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.inverter import LIST_SECTIONS, invert_texts
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.codec.container import SectionFile, pack_sections
from indexer.codec.term_dictionary import TermDictionary
from indexer.kernels.arrays import Array, Int32s, Int64s, cuts_of
from indexer.kernels.hash_table import KeyIndex
from indexer.sidecar.boilerplate import find_boilerplate
from indexer.sidecar.duplicates import find_groups
from indexer.sidecar.link_graph import follow_links
from indexer.sidecar.url_resolver import UrlResolver, fingerprints_of
from indexer.sidecar.versions import find_versions

SUFFIX = ".sidecar"
DEAD = -1
_PIECE_BYTES = 32_000_000  # of anchor text or boilerplate inverted at once, which bounds memory


def _survivors(keys: Int64s, precedence: Array) -> Array:
    """Of the documents with one URL, only that of the highest precedence lives."""
    docs = np.flatnonzero(precedence != DEAD)[::-1]
    docs = docs[np.argsort(-precedence[docs], kind="stable")]
    live = np.zeros(len(keys), np.bool_)
    live[docs[KeyIndex(keys[docs]).firsts]] = True
    return live


def _url_rank(pages: MultiChunkReader, by_url: Int32s, urls: list[str]) -> Int32s:
    """Ranks that put short, shallow addresses first, however the pages lie in chunks."""
    sizes = np.fromiter(map(len, urls), np.int32, len(urls))
    url_rank = np.full(pages.size, len(by_url), np.int32)
    url_rank[by_url[np.lexsort((sizes[by_url], pages.url_depths[by_url]))]] = np.arange(len(by_url))
    return url_rank


def _by_language(
    pages: MultiChunkReader, templates: Int32s, texts: list[bytes], analyzer: Analyzer
) -> tuple[Int32s, list[bytes], list[str]]:
    """A template for each language that has its text, so that its terms are those of its pages."""
    tags, numbers = pages.languages if len(texts) > 1 else ([], templates)
    names, of_tag = np.unique(["", *map(analyzer.other_language, tags)], return_inverse=True)
    if len(names) == 1:
        return templates, texts, []
    keys = np.where(templates > 0, of_tag[1:][numbers] * len(texts) + templates, 0)
    distinct = np.union1d(keys, [0])
    languages, originals = np.divmod(distinct, len(texts))
    renumbered = np.searchsorted(distinct, keys).astype(np.int32)
    return renumbered, [texts[number] for number in originals], names[languages].tolist()


def _pack_lists(
    name: str, texts: Sequence[bytes], analyzer: Analyzer, languages: Sequence[str] = ()
) -> tuple[dict[str, Array], Int32s]:
    """The sections that `open_lists` reads, and the number of words in each text."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    sections, bases, lengths = dict[str, Array](), list[int](), np.zeros(len(texts), np.int32)
    for cut in cuts_of(sizes + 16, _PIECE_BYTES):
        if sizes[cut].any():
            lists, lengths[cut] = invert_texts(texts[cut], analyzer, languages[cut])
            sections |= {f"{name}.{len(bases)}.{key}": array.copy() for key, array in lists.items()}
            bases.append(cut.start)
    return {**sections, f"{name}.bases": np.array(bases, np.int64)}, lengths


def open_lists(sidecar: SectionFile, name: str) -> TermDictionary:
    bases = sidecar[f"{name}.bases"].tolist()
    return TermDictionary((sidecar.under(f"{name}.{number}."), base) for number, base in enumerate(bases))


def pack_sidecar(pages: MultiChunkReader, precedence: Array, redirects: Int64s, analyzer: Analyzer) -> bytes:
    """`precedence` is DEAD for removed documents, and decides between those that share a URL."""
    urls = [url for chunk, _ in pages.spans() for url in chunk.urls.all()]
    keys = fingerprints_of(urls)
    live = _survivors(keys, precedence)
    by_url = np.array(sorted(np.flatnonzero(live).tolist(), key=urls.__getitem__), np.int32)
    url_rank, resolver = _url_rank(pages, by_url, urls), UrlResolver(keys, live, redirects)
    versions = find_versions(pages, live, urls)
    del urls

    boilerplate = find_boilerplate(pages, live, url_rank)
    groups = find_groups(pages, live, url_rank, resolver, boilerplate, versions)
    signals = follow_links(pages, live, resolver)
    anchors, anchor_lengths = _pack_lists("anchors", signals.anchor_texts, analyzer)
    templates, repeated, languages = _by_language(pages, boilerplate.templates, boilerplate.texts, analyzer)
    titles = pages.column("title_keys", np.int64)
    by_title = by_url[np.argsort(titles[by_url], kind="stable")]
    sections = {
        "live": live,
        "by_url": by_url,
        "by_title": by_title,
        "groups": groups,
        **({"families": versions.families, "ages": versions.ages} if versions.labels else {}),
        "pagerank": signals.pagerank,
        "anchor_lengths": anchor_lengths,
        "templates": templates,
        "boilerplate": boilerplate.ranges,
        "boilerplate_starts": boilerplate.starts,
        "redirects": redirects,
        **anchors,
        **_pack_lists("repeats", repeated, analyzer, languages)[0],
    }
    return pack_sections(
        sections,
        LIST_SECTIONS,
        templates=len(repeated),
        private=pages.is_private,
        versions=versions.labels,
    )
