"""Site names as context: a page has the words that name its site, whether or not it says them."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from itertools import chain

import numpy as np

from indexer import IndexReader
from indexer.kernels.arrays import Int32s, offsets_of
from querier.kernels.layout import CHECKED, REQUIRED
from querier.language.ast import Adjacent, Node, TextQuery
from querier.planning.query import STEM, Query, SiteName

_WORD = re.compile(r"\w+")
_TOP_LEVEL = re.compile(r"(?:\.(?:ac|co|com|edu|gov|net|org))?\.[a-z]+(?::\d+)?$")
# Titles are read for the largest sites only, so that the first search of a broad crawl does not wait.
_MAX_SITES, _MIN_PAGES, _SAMPLE = 200, 5, 16
_MOST_TITLES = 0.8
# What a front page's title has beside the name, as in "Welcome to the Acme 2.1 documentation".
_BESIDE_A_NAME = re.compile(r"doc(?:s|umentation)?|manual|guide|reference|home(?:page)?|welcome|v?\d+|.")


class SiteNames:
    def __init__(self, index: IndexReader) -> None:
        self._index = index

    def in_query(self, tree: Node, query: Query) -> Query:
        """The query with its `site_names`: bare words that stand beside something else to look for."""
        if not isinstance(tree, Adjacent):
            return query
        analyzer, named, has_others = self._index.analyzer, {}, False
        for part in tree.parts:
            if isinstance(part, TextQuery) and (word := analyzer.fold(part.text)) not in analyzer.stop_words:
                if word in self.sites and not part.quoted:
                    named[analyzer.term(word)] = SiteName(word, self.sites[word])
                elif not has_others:
                    has_others = not all(token.stop for token in analyzer.tokens(part.text))
        if not (named and has_others):
            return query
        uses = Counter(chain.from_iterable(mention.terms for mention in query.mentions))
        names = {
            number: named[term.text]
            for number, term in enumerate(query.terms)
            if term.kind == STEM and term.text in named and uses[number] == 1 and term.weight == 1
        }
        # A name brings no candidates, since its site's pages need not have it.
        roles = {
            term: CHECKED for term in names if not (query.is_flat and query.terms[term].role == REQUIRED)
        }
        return query.with_roles(roles)._replace(site_names=names)

    @cached_property
    def sites(self) -> dict[str, list[int]]:
        """By each word that names some: a label of the host, or what the site's titles call it."""
        index, sites = self._index, defaultdict(list)
        sizes = np.bincount(index.sites[index.by_url], minlength=len(index.site_names))
        by_site, starts = index.by_url[index.sites[index.by_url].argsort(kind="stable")], offsets_of(sizes)
        present = sorted(
            sizes.nonzero()[0].tolist(), key=lambda site: (-sizes.item(site), index.site_names[site])
        )
        for place, site in enumerate(present):
            labels = _TOP_LEVEL.sub("", index.site_names[site].lower()).split(".")
            words = {label.rstrip("0123456789") for label in labels if label.isalnum()} - {"", "www"}
            if place < _MAX_SITES and sizes[site] >= _MIN_PAGES and index.site_names[site]:
                words |= self._in_titles(by_site[starts[site] : starts[site + 1]])
            for word in words:
                sites[word].append(site)
        return dict(sites)

    def _in_titles(self, docs: Int32s) -> set[str]:
        """The words of nearly all titles, and the one that the front page has for a title."""
        index = self._index

        def words_of(doc: int) -> set[str]:
            return set(map(index.analyzer.fold, _WORD.findall(index.title(doc)))) - index.analyzer.stop_words

        sample = docs[:: -(-len(docs) // _SAMPLE)].tolist()
        counts = Counter(chain.from_iterable(map(words_of, sample)))
        common = {word for word, count in counts.items() if count >= _MOST_TITLES * len(sample)}
        shallow = docs[index.url_depths[docs] == index.url_depths[docs].min()]
        front = shallow.item(index.pagerank[shallow].argmax())
        name = {word for word in words_of(front) if not _BESIDE_A_NAME.fullmatch(word)}
        is_front = index.url(front).endswith(("/", "/index.html", "/index.htm"))
        return common | name if is_front and len(name) == 1 else common
