"""Faceted counts: the results that each site, type and language would give."""

from collections import Counter
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from querier import SearchResults

if TYPE_CHECKING:
    from querier import Searcher

MAX_VALUES = 8  # offered for one filter; each costs one more search
_FROM_BEST = 100  # results, whose values are offered where the index has more
_COUNT_WITHIN_MS = 400  # for the searches of one filter

#: Largest first. None where counting would take long.
Counts = dict[str, int | None]


def facet_counts(
    searcher: "Searcher", results: SearchResults, options: Mapping[str, Any]
) -> dict[str, Counts]:
    """The values worth filtering by. Each is counted in place of the chosen one, under the other filters."""
    options = {name: value for name, value in options.items() if name not in ("limit", "offset", "explain")}
    in_index = {"site": searcher.sites(), "type": searcher.types(), "lang": searcher.languages()}
    best_docs = cache(partial(_best_docs, searcher, results.query, options))
    facets: dict[str, Counts] = {}
    for name, pages in in_index.items():
        chosen = searcher.filter_value(name, options[name]) if options.get(name) else ""
        values = list(filter(None, pages)) if len(pages) > 1 or chosen else []
        if len(values) > MAX_VALUES:
            best = Counter(_value_of(searcher, name, doc) for doc in best_docs(name if chosen else ""))
            values = [value for value, _ in best.most_common() if value][:MAX_VALUES]
        values = list(dict.fromkeys([*values, *filter(None, [chosen])]))
        if results.took_ms * MAX_VALUES > _COUNT_WITHIN_MS:
            facets[name] = dict.fromkeys(values)
            continue
        variants: dict[str, dict[str, Any]] = {value: options | {name: value} for value in values}
        found = {value: searcher.search(results.query, limit=0, **each) for value, each in variants.items()}
        # A value whose pages have only some of the words counts when no page has them all.
        is_relaxed = all(_has_any_words(each) or not each.total for each in (results, *found.values()))
        totals = {value: each.total * (_has_any_words(each) == is_relaxed) for value, each in found.items()}
        totals |= {chosen: results.total} if chosen else {}
        ranked = sorted(totals.items(), key=lambda each: -each[1])
        facets[name] = {value: total for value, total in ranked if total or value == chosen}
    return facets


def _has_any_words(results: SearchResults) -> bool:
    """Whether the search fell back on any of the words. A long query takes most of them from the start."""
    return results.relaxed and results.with_all is None


def _best_docs(searcher: "Searcher", query: str, options: dict[str, Any], lifted: str) -> list[int]:
    others = {name: value for name, value in options.items() if name != lifted}
    docs = (searcher.index.find(url) for url, _ in searcher.top(query, limit=_FROM_BEST, **others))
    return [doc for doc in docs if doc is not None]


def _value_of(searcher: "Searcher", name: str, doc: int) -> str:
    index = searcher.index
    if name == "site":
        return index.site_names[index.sites.item(doc)]
    return index.kinds.of(doc) if name == "type" else index.languages.of(doc).partition("-")[0]
