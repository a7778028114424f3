"""What some crawl folders know of a URL, and since when. Other instances may know better."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from json import dumps
from operator import itemgetter
from typing import NamedTuple

from checkpoint import Catalog
from checkpoint.catalog.rows import WITH_PAGE, Finding

_QUERY = """
    SELECT urls.fingerprint, urls.host, urls.segment IS NULL AND decided, touched, finding, time
    FROM json_each(?) JOIN urls ON urls.fingerprint = value JOIN visits ON visits.fingerprint = value
    WHERE finding ORDER BY 1, generation, time
"""
_INCONCLUSIVE = (Finding.REFUSED, Finding.TEMPORARY_REDIRECT)


class Knowledge(NamedTuple):
    """Its times, in milliseconds, are those of visits: a hold or an unblock takes none of them back."""

    host: str
    version: int  # of the last answer
    changed: int  # of the last answer but "unchanged"
    is_gone: bool  # by an answer that would end the page in any instance's folder
    is_dropped: bool  # gone from these folders, which proves nothing about a page in another's
    was_page: bool


def knowledge_of(catalog: Catalog, fingerprints: Sequence[int]) -> dict[int, Knowledge]:
    known = {}
    for key, group in groupby(catalog.rows(_QUERY, dumps(fingerprints)), itemgetter(0)):
        rows = list(group)
        (_, host, has_none, touched, last, _), findings = rows[-1], [row[4] for row in rows]
        times = [int(row[5] * 1000) for row in rows]
        changed = [time for time, each in zip(times, findings, strict=True) if each != Finding.UNCHANGED]
        # "Unchanged" without a body: the page lies in the folder of the site's earlier owner.
        is_dropped = bool(has_none) and last not in WITH_PAGE
        is_gone = is_dropped and (last not in _INCONCLUSIVE or Finding.STORED in findings)
        is_gone |= catalog.view.blocked.covers_host(host)
        known[key] = Knowledge(host, max(times), max(changed, default=0), is_gone, is_dropped, bool(touched))
    return known


def urls_without_page(catalog: Catalog) -> Iterator[int]:
    query = "SELECT fingerprint FROM urls WHERE fingerprint > ? AND segment IS NULL AND (decided OR touched)"
    return (key for (key,) in catalog.rows_by_key(query))
