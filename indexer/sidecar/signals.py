"""Cross-page analysis: links, copies, boilerplate and versions, written section by section.

Whatever has a value for each page or link is a scratch array, and strings are held a chunk at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.codec.container import SectionWriter
from indexer.kernels.arrays import Flags, Int64s, joined
from indexer.sidecar.boilerplate import Boilerplate, find_boilerplate
from indexer.sidecar.duplicates import find_groups
from indexer.sidecar.link_graph import follow_links
from indexer.sidecar.text_lists import NumberedText, write_lists
from indexer.sidecar.url_order import in_url_order, url_ranks
from indexer.sidecar.url_resolver import UrlResolver
from indexer.sidecar.versions import find_versions


def _write_templates(
    pages: MultiChunkReader, boilerplate: Boilerplate, analyzer: Analyzer, out: SectionWriter
) -> int:
    """A template for each language that has its text, so that its terms are those of its pages.

    Returns how many there are, with that of the pages which have none.
    """
    templates, count = boilerplate.templates, len(boilerplate.examples) + 1
    tags, numbers = pages.languages if count > 1 else ([], templates)
    names, of_tag = np.unique(["", *map(analyzer.other_language, tags)], return_inverse=True)
    distinct = np.arange(count)
    if len(names) > 1:
        keys = np.where(templates > 0, of_tag[1:][numbers] * count + templates, 0)
        distinct = np.union1d(keys, [0])
        templates = np.searchsorted(distinct, keys).astype(np.int32)

    def texts() -> Iterator[NumberedText]:
        for number, key in enumerate(distinct[1:].data, 1):
            language, template = divmod(key, count)
            yield number, boilerplate.text(pages, template), str(names[language])

    out.add("templates", templates)
    out.add("boilerplate", boilerplate.ranges)
    out.add("boilerplate_starts", boilerplate.starts)
    write_lists(out, "repeats", texts(), len(distinct), analyzer)
    return len(distinct)


def analyse(
    pages: MultiChunkReader, live: Flags, redirects: Int64s, analyzer: Analyzer, out: SectionWriter
) -> dict[str, Any]:
    """Add the sections of what depends on other pages. Returns the notes that go with them.

    No two live documents have the same URL. `redirects` has rows of two fingerprints.
    """
    keys = joined((chunk.url_keys() for chunk, _ in pages.spans()), np.int64)
    by_url = in_url_order(pages, live)
    url_rank, resolver = url_ranks(pages, by_url), UrlResolver(keys, live, redirects)
    del keys
    out.add("by_url", by_url, plain=True)
    out.add("by_title", by_url[np.argsort(pages.column("title_keys", np.int64)[by_url], kind="stable")])

    versions = find_versions(pages, live)
    if versions.labels:
        out.add("families", versions.families)
        out.add("ages", versions.ages)
    boilerplate = find_boilerplate(pages, live, url_rank)
    out.add("groups", find_groups(pages, live, url_rank, resolver, boilerplate, versions))
    templates, labels = _write_templates(pages, boilerplate, analyzer, out), versions.labels
    del by_url, url_rank, versions, boilerplate

    links = follow_links(pages, live, resolver)
    out.add("pagerank", links.pagerank, plain=True)
    out.add("anchor_lengths", write_lists(out, "anchors", links.anchor_texts, pages.size, analyzer))
    return {"templates": templates, "versions": labels}
