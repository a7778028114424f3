"""Removing blocked sites by search, for pages that their folder has erased, or whose folder is gone."""

from collections.abc import Callable, Iterator
from itertools import islice

from checkpoint import Catalog
from checkpoint.catalog.delta import erasures_in
from seine.exports.opensearch.bulk import Write, tombstone
from seine.exports.opensearch.index import SectionIndex

_SITES_AT_ONCE = 200  # a query has at most 1,024 clauses
_PAGES_AT_ONCE = 10_000  # `index.max_result_window`


def blocked_pages(
    index: SectionIndex, catalog: Catalog, writer: str, overlaps: Callable[[str], bool]
) -> Iterator[list[Write]]:
    """Batches of tombstones. Write each before you ask for the next."""
    clauses = (clause for site, clause in _clauses(catalog, writer) if overlaps(site))
    while some := list(islice(clauses, _SITES_AT_ONCE)):
        body = {
            "query": {"bool": {"should": some}},
            "size": _PAGES_AT_ONCE,
            "_source": False,
            "version": True,
        }
        while True:
            index.refresh()
            found = index.cluster.ask(
                "POST", f"/{index.name}/_search", body, allow_partial_search_results="false"
            )
            if not (hits := found["hits"]["hits"]):
                break
            yield [tombstone(int(hit["_id"]), hit["_version"], removes=True) for hit in hits]


def _clauses(catalog: Catalog, writer: str) -> Iterator[tuple[str, object]]:
    """Another writer's pages go only if they are older than the block: it may know of an unblock."""
    own = {"term": {"writer": writer}}
    for site, time in catalog.view.blocked_since.items():
        yield site, _of_site(site, {"bool": {"should": [own, _exported_by(time)]}})
    for site, time in erasures_in(catalog):
        yield site, _of_site(site, own, _exported_by(time))


def _of_site(site: str, *conditions: object) -> object:
    return {"bool": {"filter": [{"term": {"site": site}}, *conditions]}}


def _exported_by(time: float) -> object:
    return {"range": {"exported": {"lte": int(time * 1000)}}}
