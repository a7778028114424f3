"""Lists of URLs, in batches. A batch starts at a cursor, so the last is as quick as the first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any

from checkpoint import Catalog, Outcome
from checkpoint.catalog.unvisited import Links, UnvisitedLinks, linked_url
from crawler.policy.crawl_state import CrawlState
from seine.errors import BadInput
from seine.moments import moment_text
from seine.reports.list_queries import ListQuery, query_named
from seine.status.failed_seeds import reason_of

_COLUMNS = ("url", "outcome", "detail", "time")
_COUNTED = 100_000  # rows; the standard error of an estimate from so many is 0.3%


@dataclass(frozen=True)
class ListRequest:
    name: str
    site: str = ""
    after: str = ""  # the `next` of the batch before
    limit: int = 100
    url: str = ""  # of the broken links, only those to this


@dataclass(frozen=True)
class UrlList:
    title: str
    columns: Sequence[str]
    rows: list[dict[str, str]]
    total: int | None  # counted only for the first batch
    next: str | None  # the cursor of the next batch
    pending: bool = False  # newer rows are being worked out
    estimated: bool = False  # the total is


def numbers_in(cursor: str, count: int) -> list[float]:
    try:
        numbers = json.loads(f"[{cursor}]")
    except (ValueError, RecursionError):
        numbers = []
    is_sound = all(type(each) in (int, float) and -(1 << 63) <= each < 1 << 63 for each in numbers)
    if len(numbers) != count or not is_sound:
        raise BadInput("that is no place in this list: start again from its beginning")
    return list(numbers)


def read_list(pages: Path, request: ListRequest) -> UrlList:
    """Most lists come in the order of fingerprints, which the catalogue has. Each batch is then sorted."""
    with Catalog([pages]) as catalog:
        query = query_named(request.name, catalog, _state_of(catalog, with_seeds=request.name == "queued"))
        query = _of_site(query, request.site) if request.site else query
        keys, order = len(query.order), ", ".join(query.order)
        after = numbers_in(request.after, keys) if request.after else []
        source = query.source + f" AND ({order}) > ({', '.join('?' * keys)})" * bool(after)
        select = f"SELECT {order}, fingerprint, {query.columns} FROM {source} ORDER BY {order} LIMIT ?"
        found = catalog.rows(select, *query.parameters, *after, request.limit + 1)
        if query.links:
            found += islice(
                _link_rows(catalog, query, request.name.partition(":")[0], *after), request.limit + 1
            )
            found = sorted(found, key=itemgetter(0))[: request.limit + 1]
        has_more = len(found) > request.limit
        total, is_estimate = (
            (None, False) if after else _total(catalog, query) if has_more else (len(found), False)
        )
        rows = [row for each in found[: request.limit] if (row := _row(catalog, *each[keys:]))]
    cursor = ",".join(map(repr, found[-2][:keys])) if has_more else None
    rows.sort(key=itemgetter("url"))
    return UrlList(query.title, _COLUMNS, rows, total, cursor, estimated=is_estimate)


def _of_site(query: ListQuery, site: str) -> ListQuery:
    condition, hosts = " AND host IN (?, ?)", (site, f"www.{site}")
    links = query.links and (query.links[0] + condition, query.links[1] + hosts)
    return query._replace(source=query.source + condition, parameters=query.parameters + hosts, links=links)


def _links_of(catalog: Catalog, query: ListQuery, after: float = -inf) -> Iterator[Links]:
    if query.links:
        unvisited = UnvisitedLinks(catalog)
        yield from unvisited.among(unvisited.groups_where(query.links[0], *query.links[1]), after)


def _link_rows(
    catalog: Catalog, query: ListQuery, outcome: str, after: float = -inf
) -> Iterator[tuple[Any, ...]]:
    for links in _links_of(catalog, query, after):
        for key, segment, offset in zip(*(map(int, column) for column in links[:3]), strict=True):
            yield key, key, linked_url(catalog.place(segment, offset), key), outcome


def _total(catalog: Catalog, query: ListQuery) -> tuple[int, bool]:
    """And whether it is an estimate. Fingerprints are uniform, so a long list's start gives its length."""
    if query.order != ("fingerprint",):
        return catalog.rows(f"SELECT count(*) FROM {query.source}", *query.parameters)[0][0], False
    start = f"SELECT fingerprint FROM {query.source} ORDER BY 1 LIMIT {_COUNTED}"
    parts = catalog.rows(f"SELECT count(*), max(fingerprint) FROM ({start})", *query.parameters)
    parts.append((0, 0))
    for links in _links_of(catalog, query):
        parts[-1] = parts[-1][0] + len(links.keys), int(links.keys.max(initial=-(1 << 63)))
        if parts[-1][0] >= _COUNTED:
            break
    total = sum(n if n < _COUNTED else (n << 64) // (last + (1 << 63)) for n, last in parts)
    is_estimate = any(n >= _COUNTED for n, _ in parts)
    return round(total, -3) if is_estimate else total, is_estimate


def _state_of(catalog: Catalog, with_seeds: bool) -> CrawlState:
    """Folding 100,000 seeds takes longer than reading a list."""
    return CrawlState.of([each for each in catalog.view.events if with_seeds or each.kind != "seeds"])


def _row(catalog: Catalog, key: int, *columns: Any) -> dict[str, str] | None:
    match columns:
        case (str(url), outcome):
            cells = url, outcome, "", ""
        case (segment, offset, outcome, time):
            visit = catalog.place(segment, offset).visit()
            detail = "" if visit.outcome in (Outcome.PAGE, Outcome.SUPERSEDED) else reason_of(visit)
            cells = visit.url, outcome, detail, moment_text(time)
        case _ if last := catalog.last_visit(key):
            is_due = len(columns) > 1
            outcome, detail = (
                (columns[1], "to be visited again") if is_due else (last.outcome, reason_of(last))
            )
            cells = last.url, str(outcome), detail, moment_text(last.time)
        case _:
            return None
    return dict(zip(_COLUMNS, cells, strict=True))
