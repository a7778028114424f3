"""Marking of the lines that lie in a page's main content, and so are never boilerplate."""

from collections.abc import Mapping

import numpy as np

from indexer.chunk.inverter import TokenizedText
from indexer.chunk.structure import word_ranges
from indexer.kernels.arrays import Array


def content_sections(words: TokenizedText, sections: Mapping[str, Array]) -> dict[str, Array]:
    """A flag for each of the `line_*` rows, from the `content_*` ranges."""
    if "content_starts" not in sections:
        return {}
    counts = np.diff(2 * sections["content_starts"]).astype(np.int64)
    edges = word_ranges(words, counts, sections["content_edges"].astype(np.int64)).ravel()
    sizes = sections["line_sizes"].astype(np.int64)
    starts = np.cumsum(sections["line_skips"] + sizes) - sizes
    return {"line_in_content": (edges.searchsorted(starts, "right") & 1).astype(np.bool_)}
