"""Index reader: a snapshot of the chunks and sidecar of one or more folders."""

import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.languages import IndexAnalyzer
from indexer.analysis.longer_words import INSIDE
from indexer.chunk.minhash import hash_run
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import SectionFile
from indexer.codec.manifest import Stamp, stamp_of
from indexer.codec.postings_reader import (
    BLOCK,
    DESCRIPTION,
    EVERY_FORM,
    NO_BLOCKS,
    TEXT,
    URL,
    Postings,
    count_pages,
    spread_counts,
)
from indexer.codec.surface_forms import TAG
from indexer.codec.term_dictionary import EITHER, TermDictionary
from indexer.kernels import scratch
from indexer.kernels.arrays import Array, Flags, Int32s, Int64s, joined, owners_of
from indexer.kernels.scratch import kept
from indexer.read.form_sets import FormSet, forms_in, forms_inside
from indexer.read.postings_cursor import PostingsCursor
from indexer.sidecar.text_lists import open_lists
from indexer.sidecar.versions import Versions

_REMEMBER_FROM_BLOCKS = 8  # a shorter list is counted again faster than it is worth keeping the count
_REMEMBERED_PATTERNS = 1024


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
        muted: TermDictionary | None = None,
    ) -> None:
        """`muted` has terms whose anchor text does not count, since a removed page may have written it."""
        super().__init__(chunks)
        self.roots, self.version = roots, version
        self.built = any(stamps.values())
        self._stamps, self._valid_until, self._muted = stamps, valid_until, muted
        self.live: Flags = kept(sidecar["live"])
        self.groups: Int32s = kept(sidecar["groups"])
        #: None if no page has other versions.
        self.versions = (
            Versions(kept(sidecar["families"]), kept(sidecar["ages"]), sidecar.notes["versions"])
            if "families" in sidecar
            else None
        )
        self.pagerank = kept(sidecar["pagerank"])
        self.anchor_lengths: Int32s = kept(sidecar["anchor_lengths"])
        self.templates: Int32s = kept(sidecar["templates"])
        self.template_count: int = sidecar.notes["templates"]
        self.boilerplate: Int32s = kept(sidecar["boilerplate"].reshape(-1, 2))
        self.boilerplate_starts: Int32s = kept(sidecar["boilerplate_starts"])
        self.by_url: Int32s = kept(sidecar["by_url"])  # the live documents
        self.pages = len(self.by_url)
        self.order = scratch.full(self.size, self.pages, np.int32)
        for part in scratch.slices(self.pages):
            self.order[self.by_url[part]] = np.arange(part.start, part.stop)
        self.average_lengths = self.lengths.sum(axis=1, where=self.live) / max(self.pages, 1)
        sums = (
            self.lengths[[TEXT, DESCRIPTION, URL], part].sum(axis=0) for part in scratch.slices(self.size)
        )
        self.max_positions = max((int(each.max(initial=1)) for each in sums), default=1)

        others = self._other_languages(analyzer)
        self.analyzer = IndexAnalyzer(analyzer.language, list(others))
        self._forms_inside = lru_cache(_REMEMBERED_PATTERNS)(partial(forms_inside, chunks, self.analyzer))
        self._sidecar = sidecar
        self._terms = TermDictionary(
            ((chunk.sections, span.start) for chunk, span in self.spans()),
            np.array([np.ones(len(chunks), np.bool_), *others.values()]),
        )
        self._anchors, self._repeats = open_lists(sidecar, "anchors"), open_lists(sidecar, "repeats")
        self._no_repeats = np.zeros(0, np.uint16)
        self._live_counts: dict[str, int] = {}

    def _other_languages(self, analyzer: Analyzer) -> dict[str, Flags]:
        """Those of live pages, sorted, each with the chunks that have such a page."""
        found = defaultdict[str, Flags](lambda: np.zeros(len(self.chunks), np.bool_))
        if any("languages" in chunk.sections for chunk in self.chunks):
            tags, numbers = self.languages
            for chunk, (_, span) in enumerate(self.spans()):
                for number in np.flatnonzero(np.bincount(numbers[span][self.live[span]])).tolist():
                    found[analyzer.other_language(tags[number])][chunk] = True
        return {language: found[language] for language in sorted(found) if language}

    def is_stale(self) -> bool:
        """Whether any folder has a newer index than this one, or a page has expired."""
        return time.time() >= self._valid_until or any(
            stamp_of(folder) != stamp for folder, stamp in self._stamps.items()
        )

    def postings(self, term: str) -> Postings:
        """`term` may be several languages' terms for one word, as the analyzer gives them."""
        blocks, pages = self._terms.find(term)
        if self.pages < self.size and pages:
            pages = self._live_counts.get(term) or self.count_live(blocks)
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
        own = term.partition(EITHER)[0]
        is_muted = self._muted and len(self._muted.find(own)[0])
        blocks, pages = (NO_BLOCKS, 0) if is_muted else self._anchors.find(own)
        return Postings(term, pages, blocks, self._no_repeats)

    def cursor(self, term: str) -> PostingsCursor:
        return PostingsCursor(self.postings(term).blocks, self.live, self.max_positions, self)

    def count_live(self, blocks: Int64s) -> int:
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

    def word_set(self, prefix: str) -> set[str]:
        """The keys of `words`, without the cost of adding up their pages."""
        forms = (chunk.surface_forms for chunk in self.chunks)
        found = set().union(*(each.words(each.starting_with(prefix)) for each in forms))
        return {form.partition(TAG)[0] for form in found}

    def terms(self) -> list[str]:
        """The term of every word, sorted. Some may be on dead pages only."""
        return self._starting_with("").terms

    def prefix_postings(self, prefix: str) -> tuple[int, list[Postings]]:
        """How many folded words start with `prefix`, and their stems' lists with WANTED set to just those.

        Stems that are in no boilerplate come end to end as the first list. No list has its `pages` counted.
        In place of a prefix it takes a pattern of `LongerWords`.
        """
        words, terms, forms = (self._forms_inside if prefix.startswith(INSIDE) else self._starting_with)(
            prefix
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
        spans = [chunk.surface_forms.spelled(word) for chunk in self.chunks]
        return self._pages_with(forms_in(self.chunks, self.analyzer, spans))

    def pattern_pages(self, pattern: str) -> int:
        """The live pages of each stem that a pattern of `LongerWords` stands for, added up."""
        return min(self._pages_with(self._forms_inside(pattern)), self.pages)

    def _starting_with(self, prefix: str) -> FormSet:
        spans = [chunk.surface_forms.starting_with(prefix) for chunk in self.chunks]
        return forms_in(self.chunks, self.analyzer, spans)

    def _pages_with(self, forms: FormSet) -> int:
        return self.count_live(self._terms.find_forms(forms.terms, forms.bits)[0]) if forms.words else 0

    def find(self, url: str) -> int | None:
        """The live document with exactly this URL."""
        place = bisect_left(self.by_url, url, key=self.url)
        return int(self.by_url[place]) if place < self.pages and self.url(self.by_url[place]) == url else None

    def titled(self, text: str) -> Int32s:
        """The live documents whose title has exactly the words of `text`."""
        return self.titled_words([token.word for token in self.analyzer.tokens(text)])

    def titled_words(self, words: list[str]) -> Int32s:
        """The same for words that are already folded."""
        (docs, keys), key = self._by_title, hash_run(map(str.encode, words))
        first = bisect_left(keys, key)
        if not words or first == len(keys) or keys[first] != key:
            return docs[:0]
        return docs[first : bisect_right(keys, key, first)].copy()

    @cached_property
    def _by_title(self) -> tuple[Int32s, memoryview]:
        """The live documents in order of their titles' keys, and those keys."""
        docs, keys = kept(self._sidecar["by_title"]), self.column("title_keys", np.int64)
        return docs, joined((keys[docs[part]] for part in scratch.slices(len(docs))), np.int64).data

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
