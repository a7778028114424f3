"""The dashboard. Like the search page it is rendered here, and its script only swaps in what changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from aiohttp import web

from checkpoint import Outcome
from checkpoint.log.outcome import FAILURES, HAS_PAGE
from seine.errors import BadInput
from seine.web.api import requests
from seine.web.api.crawl import explain, status_of
from seine.web.api.errors import HttpError
from seine.web.crawl_monitor import HISTORY_S
from seine.web.pages.rendering import render
from seine.web.service import SERVICE

_SPANS_S = (60, 120, HISTORY_S)
_TONES = dict.fromkeys(HAS_PAGE, "good") | dict.fromkeys([*FAILURES, Outcome.CLIENT_ERROR], "bad")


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


async def dashboard(request: web.Request, form: requests.DashboardForm) -> web.Response:
    service = request.app[SERVICE]
    answer, problem = None, ""
    if form.why.strip():
        try:
            answer = await explain(service, form.why)
        except (BadInput, HttpError) as error:
            problem = str(error)
    return render(
        request,
        "dashboard.html",
        crawl=await status_of(service),
        is_starting=service.jobs.wants_crawl,
        has_crawl=service.config.has_crawl,
        chart=Chart.of(service.monitor.rates),
        tones=_TONES,
        form=form,
        answer=answer,
        why_problem=problem,
    )
