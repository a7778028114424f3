"""The dashboard. Like the search page it is rendered here, and its script only swaps in what changed."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from checkpoint import Outcome
from checkpoint.log.outcome import HAS_PAGE
from crawler.policy.scope import RejectReason
from seine.errors import BadInput, Failure
from seine.reports.link_report import QUICK_PAGES
from seine.reports.list_queries import ERRORS
from seine.reports.overview import Overview
from seine.web.api.crawl import explain, status_of
from seine.web.api.crawl_forms import DashboardPageForm
from seine.web.api.errors import HttpError
from seine.web.api.lists import SEARCH_LISTS, overview_for, request_for, url_list
from seine.web.crawl_monitor import HISTORY_S
from seine.web.pages.rendering import render
from seine.web.service import SERVICE, Service

_PATIENCE_S = 2.0  # for the table of sites; the script takes a server that needs five seconds for frozen
_LISTED_SEARCHES = 5
_SPANS_S = (60, 120, HISTORY_S)
_TONES = dict.fromkeys(HAS_PAGE, "good") | dict.fromkeys([*ERRORS, Outcome.GONE], "bad")
_MEANINGS = {each.value: each.meaning for each in (*Outcome, *RejectReason)}


@dataclass(frozen=True)
class Chart:
    """In a box of 100 by 100 with its origin at the top left, and the present at the right."""

    line: str
    area: str
    top: float
    peak: float
    span_s: int

    @classmethod
    def of(cls, rates: Sequence[float]) -> "Chart":
        peak = max(rates, default=0.0)
        magnitude = 10 ** math.floor(math.log10(max(peak, 1)))
        top = next(step * magnitude for step in (2, 4, 6, 8, 10) if step * magnitude >= peak)
        span_s = next(span for span in _SPANS_S if span >= len(rates))
        lefts = [100 - 100 * age / (span_s - 1) for age in reversed(range(len(rates)))]
        line = " ".join(f"{x:.2f},{100 - 100 * rate / top:.1f}" for x, rate in zip(lefts, rates, strict=True))
        return cls(line, f"{lefts[0]:.2f},100 {line} 100,100" if rates else "", top, peak, span_s)


async def dashboard(request: web.Request, form: DashboardPageForm) -> web.Response:
    service = request.app[SERVICE]
    if form.list:
        batch = await url_list(service, request_for(form.list, form.site, form.after))
        return render(request, "url_list.html", batch=batch, form=form, tones=_TONES)
    has_begun = service.config.has_crawl and service.config.folder.pages.is_dir()
    lookup, problems = await _look_up(service, form.why), []
    overview, searches = None, {}
    try:
        overview = await _overview(service, form) if has_begun else None
        for name in SEARCH_LISTS if service.config.settings.record_searches else ():
            searches[name] = await url_list(service, request_for(name, "", limit=_LISTED_SEARCHES))
    except (Failure, OSError) as error:  # the rest of the page may tell why, as with a full disk
        problems.append(str(error))
    return render(
        request,
        "dashboard.html",
        crawl=await status_of(service),
        problems=problems,
        overview=overview,
        is_reading=has_begun and overview is None,
        links=service.monitor.reports.link_counts if overview else None,
        searches=searches,
        is_starting=service.jobs.wants_crawl,
        refreshes=service.jobs.refreshes,
        has_crawl=service.config.has_crawl,
        chart=Chart.of(service.monitor.rates),
        tones=_TONES,
        meanings=_MEANINGS,
        now=time.time(),
        form=form,
        **lookup,
    )


async def _overview(service: Service, form: DashboardPageForm) -> Overview | None:
    overview = None
    with suppress(TimeoutError):
        overview = await asyncio.wait_for(overview_for(service, form), _PATIENCE_S)
    if overview and 0 < overview.counts["pages"] <= QUICK_PAGES:
        await service.monitor.reports.find_links(patience_s=0)
    return overview


async def _look_up(service: Service, url: str) -> dict[str, Any]:
    try:
        return {"answer": await explain(service, url) if url.strip() else None, "why_problem": ""}
    except (BadInput, Failure, HttpError) as error:
        return {"answer": None, "why_problem": str(error)}
