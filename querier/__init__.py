"""Query engine: parsing, planning, top-k retrieval, rescoring and snippets.

It reads pages only through `indexer`. To follow one search, start at `searcher.py`; the kernels' arrays are
described in `kernels/layout.py`. docs/search.md has the query language, docs/ranking.md the formulas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from querier.request import MAX_QUERY_CHARS, Match, QueryError, Rank, Syntax
from querier.results import Marks, SearchHit, SearchResults, SectionLink

if TYPE_CHECKING:
    from querier.searcher import Searcher

__all__ = [
    "MAX_QUERY_CHARS",
    "Marks",
    "Match",
    "QueryError",
    "Rank",
    "SearchHit",
    "SearchResults",
    "Searcher",
    "SectionLink",
    "Syntax",
]


def __getattr__(name: str) -> Any:
    """`Searcher` brings numba with it, which a command that only names the options should not wait for."""
    if name != "Searcher":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("querier.searcher").Searcher
