"""Query rewriting: synonyms, and words that name a version."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from indexer import IndexReader
from indexer.sidecar.versions import release_of
from querier.language.ast import Adjacent, Field, FieldQuery, Node, Or, TextQuery
from querier.language.synonyms import Synonyms
from querier.planning.query import Query
from querier.tuning import Tuning

_SYNONYM_WEIGHT = 0.3  # the default ranker makes that half of the typed word's


class Rewritten(NamedTuple):
    tree: Node
    versions: frozenset[int] = frozenset()  # those that it names, as places in `Versions.labels`
    typed: Node | None = None  # the tree without its synonyms, if it has any


class Rewriter:
    def __init__(self, index: IndexReader, tuning: Tuning) -> None:
        self._synonyms = Synonyms(tuning, index.analyzer) if tuning.synonyms else None
        self._labels = index.versions.labels if index.versions else []
        self._places = defaultdict[object, set[int]](set)
        for place, label in enumerate(self._labels):
            # "next" and "stable" are words too, so only numbers name a version.
            if any(map(str.isdigit, label)):
                self._places[label].add(place)
                self._places[release_of(label) or label].add(place)

    def __call__(self, tree: Node) -> Rewritten:
        versions: frozenset[int] = frozenset()
        if self._places and isinstance(tree, Adjacent):
            named = list(map(self._named_by, tree.parts))
            tree, versions = (
                Adjacent(list(map(self._or_in_address, tree.parts, named))),
                versions.union(*named),
            )
        if self._synonyms and (expanded := self._synonyms.expand(tree)) != tree:
            return Rewritten(expanded, versions, tree)
        return Rewritten(tree, versions)

    def _named_by(self, part: Node) -> set[int]:
        """`v2` and `2.0` name each other, but `2` only itself."""
        if not isinstance(part, TextQuery) or part.quoted:
            return set()
        text = part.text.lower().rstrip("?,.")
        return self._places.get(text if text.isdigit() else release_of(text) or text, set())

    def _or_in_address(self, part: Node, places: set[int]) -> Node:
        """A version's pages need not say which it is."""
        labels = [TextQuery(self._labels[place], 0, quoted=True) for place in sorted(places)]
        return Or([part, *(FieldQuery(Field.URL, label) for label in labels)]) if labels else part


def with_lighter_synonyms(query: Query, typed: Query) -> Query:
    """Words that were typed keep the weight that they have without synonyms."""
    weights = {(term.kind, term.text, term.field): term.weight for term in typed.terms}
    terms = [
        replace(term, weight=weights.get((term.kind, term.text, term.field)) or _SYNONYM_WEIGHT * term.weight)
        for term in query.terms
    ]
    return query._replace(terms=terms)
