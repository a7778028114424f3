"""Lists of URLs, in batches. A batch starts at a cursor, so the last is as quick as the first."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checkpoint import Catalog, Outcome
from crawler.policy.crawl_state import CrawlState
from seine.errors import BadInput
from seine.moments import moment_text
from seine.reports.list_queries import needs_links, query_named
from seine.status.failed_seeds import reason_of

_COLUMNS = ("url", "outcome", "detail", "time")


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
    with Catalog([pages], with_links=needs_links(request.name)) as catalog:
        query = query_named(request.name, catalog, _state_of(catalog, with_seeds=request.name == "queued"))
        source, parameters, order = query.source, list(query.parameters), ", ".join(query.order)
        if request.site:
            source, parameters = (
                f"{source} AND host IN (?, ?)",
                [*parameters, request.site, f"www.{request.site}"],
            )
        if request.after:
            parameters += numbers_in(request.after, len(query.order))
            source += f" AND ({order}) > ({', '.join('?' * len(query.order))})"
        select = f"SELECT {order}, fingerprint, {query.columns} FROM {source} ORDER BY {order} LIMIT ?"
        found = catalog.rows(select, *parameters, request.limit + 1)
        keys, total = len(query.order), None if request.after else len(found)
        if total and total > request.limit:
            ((total,),) = catalog.rows(f"SELECT count(*) FROM {source}", *parameters)
        rows = [row for each in found[: request.limit] if (row := _row(catalog, *each[keys:]))]
    cursor = ",".join(map(repr, found[-2][:keys])) if len(found) > request.limit else None
    return UrlList(query.title, _COLUMNS, sorted(rows, key=lambda row: row["url"]), total, cursor)


def _state_of(catalog: Catalog, with_seeds: bool) -> CrawlState:
    """Folding 100,000 seeds takes longer than reading a list."""
    return CrawlState.of([each for each in catalog.view.events if with_seeds or each.kind != "seeds"])


def _row(catalog: Catalog, key: int, *columns: Any) -> dict[str, str] | None:
    match columns:
        case (str(url), outcome):
            cells = url, outcome, "", ""
        case (segment, offset, outcome, time):
            visit = catalog.place(segment, offset).visit()
            detail = "" if visit.outcome is Outcome.PAGE else reason_of(visit)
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
