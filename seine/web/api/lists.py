"""API endpoints for the table of sites, and for the list behind each count."""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from aiohttp import web

from crawler.lanes import LANES
from parser import without_www
from seine.exports.output import csv_bytes, text_cell
from seine.folder import Folder
from seine.reports.overview import Overview
from seine.reports.url_lists import ListRequest, UrlList, numbers_in
from seine.web.api.crawl import require_crawl
from seine.web.api.crawl_forms import ListForm, SitesForm, WholeListForm
from seine.web.api.errors import HttpError, json_reply
from seine.web.search_executor import QueryCost
from seine.web.service import SERVICE, Service

if TYPE_CHECKING:
    from querier import Searcher

SEARCH_LISTS = {"searches": "Frequent searches", "empty-searches": "Searches that found nothing"}
_WITHOUT_SITES = frozenset({"searchable", *SEARCH_LISTS, *LANES.values()})
_ROWS_AT_ONCE = 2000  # of a download


async def overview_for(service: Service, form: SitesForm) -> Overview | None:
    status = await service.monitor.status()
    return await service.monitor.reports.overview(status, form.q.strip().lower(), form.offset, form.limit)


def request_for(name: str, site: str, after: str = "", limit: int = 100) -> ListRequest:
    return ListRequest(name, without_www(site.strip().lower()), after, limit)


async def url_list(service: Service, request: ListRequest) -> UrlList:
    if request.site and request.name.partition(":")[0] in _WITHOUT_SITES:
        raise HttpError(400, f"the list {request.name!r} is not kept by site: ask for it without `site`")
    if request.name in SEARCH_LISTS:
        return await asyncio.to_thread(_searches, service.config.folder, request)
    if request.name == "searchable":
        return await service.read(lambda searcher: _searchable(searcher, request), QueryCost.MEDIUM)
    require_crawl(service.config, begun=True)
    return await service.monitor.reports.url_list(request)


def _offset_of(request: ListRequest) -> int:
    return min(max(0, int(numbers_in(request.after or "0", 1)[0])), 1 << 31)


def _searchable(searcher: "Searcher", request: ListRequest) -> UrlList:
    index, first = searcher.index, _offset_of(request)
    end = first + request.limit
    rows = [{"url": index.url(doc), "title": index.title(doc)} for doc in index.by_url[first:end].tolist()]
    return UrlList(
        "Searchable pages", ("url", "title"), rows, index.pages, str(end) if end < index.pages else None
    )


def _searches(folder: Folder, request: ListRequest) -> UrlList:
    from seine.web.search_log.store import top_searches

    first, columns = _offset_of(request), ("query", "searches", "empty", "origin")
    found = top_searches(folder, empty=request.name != "searches", limit=request.limit + 1, offset=first)
    rows = [{name: str(getattr(each, name)) for name in columns} for each in found[: request.limit]]
    cursor = str(first + request.limit) if len(found) > request.limit else None
    return UrlList(SEARCH_LISTS[request.name], columns, rows, None if cursor or first else len(rows), cursor)


async def sites(request: web.Request, form: SitesForm) -> web.Response:
    """The sites, those that need the operator first, and the length of each list."""
    require_crawl(request.app[SERVICE].config, begun=True)
    return json_reply({"overview": await overview_for(request.app[SERVICE], form)})


async def urls(request: web.Request, form: ListForm) -> web.Response:
    """A batch of a list, such as the failed URLs or the broken links."""
    wanted = request_for(form.list, form.site, form.after, form.limit)
    return json_reply(await url_list(request.app[SERVICE], wanted))


def _as_csv(batch: UrlList) -> bytes:
    return csv_bytes([text_cell(row[name]) for name in batch.columns] for row in batch.rows)


async def urls_as_csv(request: web.Request, form: WholeListForm) -> web.StreamResponse:
    """A whole list, with no cell that a spreadsheet would run."""
    service, wanted = request.app[SERVICE], request_for(form.list, form.site, limit=_ROWS_AT_ONCE)
    batch = await url_list(service, wanted)
    if batch.pending and batch.total is None:
        raise HttpError(409, "the pages are still being read for their links: try again in a moment")
    name = re.sub(r"[^a-z0-9.]+", "-", f"{wanted.site} {wanted.name}").strip("-.")
    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})
    response.content_type, response.charset = "text/csv", "utf-8"
    await response.prepare(request)
    if request.method == "HEAD":
        return response
    try:
        await response.write(csv_bytes([batch.columns]))
        while True:
            await response.write(await asyncio.to_thread(_as_csv, batch))
            if batch.next is None:
                return response
            batch = await url_list(service, replace(wanted, after=batch.next))
    except Exception:
        if request.transport:  # a list that is cut short must not look whole
            request.transport.abort()
        raise
