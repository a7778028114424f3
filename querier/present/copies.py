"""The other versions and copies that a result lists."""

import heapq

from querier.planning.engine import Engine
from querier.results import PageCopy, SearchHit

MAX_COPIES = 20  # every supported version of a large manual


def with_copies(engine: Engine, hits: list[SearchHit], docs: list[int]) -> list[SearchHit]:
    groups, families = engine.groups, engine.relatives.families.data
    return [
        hit._replace(copies=_copies(engine, doc)) if groups[doc] >= 0 or families[doc] >= 0 else hit
        for hit, doc in zip(hits, docs, strict=True)
    ]


def _copies(engine: Engine, doc: int) -> tuple[PageCopy, ...]:
    """Its versions, the most current first, and then its other copies. They need not match the query."""
    index, relatives = engine.index, engine.relatives
    versions = set(relatives.versions(doc))

    def place(other: int) -> tuple[bool, int, int]:
        return other not in versions, relatives.age(other), index.order.item(other)

    copies = []
    for other in heapq.nsmallest(MAX_COPIES, versions.union(relatives.copies(doc)) - {doc}, key=place):
        url = index.url(other)
        copies.append(
            PageCopy(url, relatives.label(other), index.local_path(other) if url.startswith("file:") else "")
        )
    return tuple(copies)
