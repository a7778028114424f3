"""Index reader: a snapshot of the chunks and sidecar of one or more folders."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, compress, count
from pathlib import Path

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.languages import IndexAnalyzer, terms_of_forms
from indexer.analysis.longer_words import INSIDE, LongerWords
from indexer.chunk.minhash import hash_runs
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import SectionFile
from indexer.codec.manifest import Stamp, stamp_of
from indexer.codec.postings_reader import (
    BLOCK,
    DESCRIPTION,
    EVERY_FORM,
    TEXT,
    URL,
    Postings,
    count_pages,
    spread_counts,
)
from indexer.codec.surface_forms import TAG
from indexer.codec.term_dictionary import EITHER, TermDictionary
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, owners_of
from indexer.kernels.hash_table import keys_of
from indexer.read.postings_cursor import PostingsCursor
from indexer.sidecar.versions import Versions
from indexer.sidecar.writer import open_lists

_REMEMBER_FROM_BLOCKS = 8  # a shorter list is counted again faster than it is worth keeping the count
_REMEMBERED_PATTERNS = 1024


def _longer_words(chunks: Sequence[ChunkReader], analyzer: IndexAnalyzer, pattern: str) -> list[list[int]]:
    """For each chunk, the numbers of the surface forms that the pattern stands for."""
    longer, found = LongerWords(pattern, analyzer), []
    for chunk in chunks:
        numbers = chunk.surface_forms.holding(longer.needles, longer.is_foreign)
        fitting = compress(numbers, map(longer.has, chunk.surface_forms.words(numbers)))
        found.append(list(fitting))
    return found


class IndexReader(MultiChunkReader):
    """A snapshot that never changes, and that any number of threads may read. Made by `open_index`.

    Arrays have a value for every document, dead or live. Statistics count live ones only.
    """

    def __init__(
        self,
        chunks: Sequence[ChunkReader],
        sidecar: SectionFile,
        analyzer: Analyzer,
        stamps: Mapping[Path, Stamp],
        roots: Mapping[str, Path],
        version: str,
        valid_until: float,
    ) -> None:
        super().__init__(chunks)
        self.roots, self.version = roots, version
        self.built = any(stamps.values())
        self._stamps, self._valid_until = stamps, valid_until
        # Copies, because numba would compile every kernel again for read-only arrays.
        self.live: Flags = sidecar["live"].copy()
        self.groups: Int32s = sidecar["groups"].copy()
        #: None if no page has other versions.
        self.versions = (
            Versions(sidecar["families"], sidecar["ages"], sidecar.notes["versions"])
            if "families" in sidecar
            else None
        )
        self.pagerank = sidecar["pagerank"].copy()
        self.anchor_lengths: Int32s = sidecar["anchor_lengths"].copy()
        self.templates: Int32s = sidecar["templates"].copy()
        self.template_count: int = sidecar.notes["templates"]
        self.boilerplate: Int32s = sidecar["boilerplate"].reshape(-1, 2).copy()
        self.boilerplate_starts: Int32s = sidecar["boilerplate_starts"].copy()
        self.by_url: Int32s = sidecar["by_url"].copy()  # the live documents
        self.pages = len(self.by_url)
        self.order = np.full(self.size, self.pages, np.int32)
        self.order[self.by_url] = np.arange(self.pages)
        self.average_lengths = self.lengths.sum(axis=1, where=self.live) / max(self.pages, 1)
        self.max_positions = int(self.lengths[[TEXT, DESCRIPTION, URL]].sum(axis=0).max(initial=1))

        self.analyzer = IndexAnalyzer(analyzer.language, self._other_languages(analyzer))
        self._longer_words = lru_cache(_REMEMBERED_PATTERNS)(partial(_longer_words, chunks, self.analyzer))
        self._sidecar = sidecar
        self._terms = TermDictionary((chunk.sections, span.start) for chunk, span in self.spans())
        self._anchors, self._repeats = open_lists(sidecar, "anchors"), open_lists(sidecar, "repeats")
        self._no_repeats = np.zeros(0, np.uint16)
        self._live_counts: dict[str, int] = {}

    def _other_languages(self, analyzer: Analyzer) -> list[str]:
        if not any("languages" in chunk.sections for chunk in self.chunks):
            return []
        tags, numbers = self.languages
        used = np.flatnonzero(np.bincount(numbers[self.live])).tolist()
        return sorted({analyzer.other_language(tags[number]) for number in used} - {""})

    def is_stale(self) -> bool:
        """Whether any folder has a newer index than this one, or a page has expired."""
        return time.time() >= self._valid_until or any(
            stamp_of(folder) != stamp for folder, stamp in self._stamps.items()
        )

    def postings(self, term: str) -> Postings:
        """`term` may be several languages' terms for one word, as the analyzer gives them."""
        blocks, pages = self._terms.find(term)
        if self.pages < self.size and pages:
            pages = self._live_counts.get(term) or self._count(blocks)
            if len(blocks) >= _REMEMBER_FROM_BLOCKS:
                self._live_counts[term] = pages
        return Postings(term, pages, blocks, self._repeats_of(term) if len(blocks) else self._no_repeats)

    def _repeats_of(self, term: str) -> Array:
        repeats = self._no_repeats
        if self.template_count > 1 and len(repeated := self._repeats.find(term)[0]):
            repeats = np.zeros(self.template_count, np.uint16)
            spread_counts(repeated, repeats, np.empty(BLOCK, np.int32))
        return repeats

    def anchors(self, term: str) -> Postings:
        """The pages that other pages link to with this term. Links are all read in the index's language."""
        blocks, pages = self._anchors.find(term.partition(EITHER)[0])
        return Postings(term, pages, blocks, self._no_repeats)

    def cursor(self, term: str) -> PostingsCursor:
        return PostingsCursor(self.postings(term).blocks, self.live, self.max_positions, self)

    def _count(self, blocks: Int64s) -> int:
        return count_pages(blocks, self.live, np.empty(BLOCK, np.int32))

    def words(self, prefix: str = "") -> dict[str, int]:
        """The folded words that start with `prefix`, and about how many pages, dead or live, have each."""
        found: Counter[str] = Counter()
        for chunk in self.chunks:
            forms = chunk.surface_forms
            span = forms.starting_with(prefix)
            found.update(dict(zip(forms.words(span), forms.pages[span].tolist(), strict=True)))
        for form in [form for form in found if TAG in form]:
            found[form.partition(TAG)[0]] += found.pop(form)
        return found

    def terms(self) -> list[str]:
        """The term of every word, sorted. Some may be on dead pages only."""
        return self._forms([chunk.surface_forms.starting_with("") for chunk in self.chunks])[1]

    def prefix_postings(self, prefix: str) -> tuple[int, list[Postings]]:
        """How many folded words start with `prefix`, and their stems' lists with WANTED set to just those.

        Stems that are in no boilerplate come end to end as the first list. No list has its `pages` counted.
        In place of a prefix it takes a pattern of `LongerWords`.
        """
        words, terms, forms = self._forms(
            self._longer_words(prefix)
            if prefix.startswith(INSIDE)
            else [chunk.surface_forms.starting_with(prefix) for chunk in self.chunks]
        )
        blocks, offsets = self._terms.find_forms(terms, forms)
        everywhere = np.full((len(terms), self._repeats.parts), EVERY_FORM)
        in_boilerplate = np.diff(self._repeats.find_forms(terms, everywhere)[1]) > 0
        lists = [Postings(prefix, 0, blocks[~in_boilerplate[owners_of(offsets)]], self._no_repeats)]
        for number in np.flatnonzero(in_boilerplate).tolist():
            own = blocks[offsets[number] : offsets[number + 1]]
            lists.append(Postings(terms[number], 0, own, self._repeats_of(terms[number])))
        return words, lists

    def word_pages(self, word: str) -> int:
        """How many live pages have this folded word, spelled just so."""
        _, terms, forms = self._forms([chunk.surface_forms.spelled(word) for chunk in self.chunks])
        return self._count(self._terms.find_forms(terms, forms)[0])

    def pattern_pages(self, pattern: str) -> int:
        """The live pages of each stem that a pattern of `LongerWords` stands for, added up."""
        if not any(spans := self._longer_words(pattern)):
            return 0
        return min(self._count(self._terms.find_forms(*self._forms(spans)[1:])[0]), self.pages)

    def _forms(self, spans: Sequence[slice | list[int]]) -> tuple[int, list[str], Int64s]:
        """For a span of each chunk's words: how many differ, their stems, and each stem's bits by chunk."""
        by_chunk = [chunk.surface_forms.words(span) for chunk, span in zip(self.chunks, spans, strict=True)]
        words = list(dict.fromkeys(chain(*by_chunk)))
        stems = terms_of_forms(words, self.analyzer)
        rows = dict(zip(sorted(dict.fromkeys(stems)), count()))
        row_of = dict(zip(words, map(rows.get, stems), strict=True))
        forms = np.zeros((len(rows), len(spans)), np.int64)
        for number, (some, span) in enumerate(zip(by_chunk, spans, strict=True)):
            if some:
                bits = 1 << self.chunks[number].surface_forms.bits[span].astype(np.int64)
                np.bitwise_or.at(forms[:, number], np.fromiter(map(row_of.get, some), np.int64), bits)
        return len(words), list(rows), forms

    def find(self, url: str) -> int | None:
        """The live document with exactly this URL."""
        place = bisect_left(self.by_url, url, key=self.url)
        return int(self.by_url[place]) if place < self.pages and self.url(self.by_url[place]) == url else None

    def titled(self, text: str) -> Int32s:
        """The live documents whose title has exactly the words of `text`."""
        return self.titled_words([token.word for token in self.analyzer.tokens(text)])

    def titled_words(self, words: list[str]) -> Int32s:
        """The same for words that are already folded."""
        ends = np.array([0, len(words)])
        key = hash_runs(
            np.arange(len(words), dtype=np.int32), keys_of(map(str.encode, words)), ends[:1], ends[1:]
        )[0]
        docs, keys = self._by_title
        first = keys.searchsorted(key)
        return docs[first : keys.searchsorted(key, "right") if words else first].copy()

    @cached_property
    def _by_title(self) -> tuple[Int32s, Int64s]:
        """The live documents in order of their titles' keys, and those keys."""
        docs = self._sidecar["by_title"]
        return docs, self.column("title_keys", np.int64)[docs]

    @cached_property
    def _local_paths(self) -> frozenset[str]:
        paths = (path for chunk in self.chunks for path in chunk.paths.all())
        return frozenset(path for path, live in zip(paths, self.live.tolist(), strict=True) if path and live)

    def local_file(self, path: str) -> Path | None:
        """The file behind a `local_path`. None unless it is an indexed document inside its folder."""
        name, _, rest = path.partition("/")
        if path not in self._local_paths or name not in self.roots:
            return None
        file = (self.roots[name] / rest).resolve()
        return file if file.is_relative_to(self.roots[name]) and file.is_file() else None
