"""An index as one origin may see it: its own public pages, and no trace of any other document."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from indexer.analysis.languages import terms_of_forms
from indexer.analysis.longer_words import INSIDE
from indexer.chunk.reader import ChunkReader
from indexer.codec.postings_reader import BLOCK, Postings, count_pages
from indexer.codec.surface_forms import TAG
from indexer.kernels.arrays import Flags, joined
from indexer.read.index_reader import IndexReader


def public_pages_of(origin: str, chunks: Sequence[ChunkReader]) -> Flags:
    """A local file is none of them, even under a `--url-prefix` of that origin."""
    root, columns = f"{origin}/", []
    for chunk in chunks:
        is_own = np.array([url.startswith(root) for url in chunk.urls.all()], np.bool_)
        if is_own.any():
            is_own &= np.array([not path for path in chunk.paths.all()], np.bool_)
            if not chunk.restrictions.is_empty:
                is_own &= ~chunk.restrictions.where(lambda each: each.private)
        columns.append(is_own)
    return joined(columns, np.bool_)


class OriginReader(IndexReader):
    """Other documents are dead here. Where `IndexReader` saves time by counting dead ones, this does not."""

    def words(self, prefix: str = "") -> dict[str, int]:
        """The folded words of live pages that start with `prefix`, and how many pages have each."""
        rows: dict[str, int] = {}
        places = []
        for chunk in self.chunks:
            span = chunk.surface_forms.starting_with(prefix)
            own = [rows.setdefault(form, len(rows)) for form in chunk.surface_forms.words(span)]
            places.append((own, chunk.surface_forms.bits[span]))
        wanted = np.zeros((len(rows), len(self.chunks)), np.int64)
        for number, (own, bits) in enumerate(places):
            wanted[own, number] = 1 << bits.astype(np.int64)
        blocks, offsets = self._terms.find_forms(terms_of_forms(list(rows), self.analyzer), wanted)
        found, starts, scratch = Counter[str](), offsets.tolist(), np.empty(BLOCK, np.int32)
        for form, row in rows.items():
            if pages := count_pages(blocks[starts[row] : starts[row + 1]], self.live, scratch):
                found[form.partition(TAG)[0]] += pages
        return found

    def prefix_postings(self, prefix: str) -> tuple[int, list[Postings]]:
        words, lists = super().prefix_postings(prefix)
        return words if prefix.startswith(INSIDE) else len(self.words(prefix)), lists
