"""The overview of a crawl. One process keeps the last survey, and answers from it while it makes the next."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from checkpoint import Hold
from seine.reports.site_table import RANKS, TROUBLED, SiteRow, SiteTable
from seine.reports.survey import Survey, survey_of
from seine.status.model import CrawlStatus

_PATIENCE_S = 0.5  # for a newer survey, before the older one answers
_REST_FACTOR = 4  # so surveys take at most a fifth of a core, and none while nobody looks
_LISTED_HOLDS = 20


@dataclass(frozen=True)
class Overview:
    as_of: float  # when its survey began
    total: int  # sites that match
    troubled: int  # of all sites, those that need the operator
    sites: list[SiteRow]
    counts: dict[str, int]  # by the name of their list
    changes_span: str
    held: list[Hold]


def log_stamp(pages: Path) -> tuple[int, int]:
    """The sizes of the control log and of the rest. They differ after any write."""
    sizes = {}
    for entry in os.scandir(pages):
        with suppress(FileNotFoundError):
            sizes[entry.name] = entry.stat().st_size if entry.name.endswith((".log", ".events")) else 0
    return sizes.pop("control.events", 0), hash(frozenset(sizes.items()))


class _Surveyor:
    def __init__(self, pages: Path) -> None:
        self._pages = pages
        self._thread = ThreadPoolExecutor(1)
        self._making: Future[Survey] | None = None
        self._stamp = -1, -1
        self._began = self._rests_until = 0.0
        self.survey: Survey | None = None
        self.as_of = 0.0
        self._order: tuple[object, list[str], set[str]] = None, [], set()

    def catch_up(self) -> None:
        """An order of the operator's does not wait for the rest between surveys."""
        if self._making and self._making.done():
            self._collect(self._making)
        stamp = log_stamp(self._pages)
        if stamp[0] < self._stamp[0]:  # another crawl has taken the folder's place
            self.survey = None
        is_due = stamp[0] != self._stamp[0] or (stamp != self._stamp and time.time() >= self._rests_until)
        if is_due and not self._making:
            self._stamp, self._began = stamp, time.time()
            self._making = self._thread.submit(self._make)
            if wait([self._making], _PATIENCE_S).done:
                self._collect(self._making)

    def _make(self) -> Survey:
        began = time.thread_time()
        survey = survey_of(self._pages, self.survey.state if self.survey else None)
        self._rests_until = time.time() + _REST_FACTOR * (time.thread_time() - began)
        return survey

    def _collect(self, made: "Future[Survey]") -> None:
        self._making = None
        if made.exception():
            self._stamp = -1, -1
        self.survey, self.as_of = made.result(), self._began

    def order(self, survey: Survey, table: SiteTable, status: CrawlStatus) -> tuple[list[str], set[str]]:
        """The sites by state and name, and those that need the operator."""
        if self._order[0] != (basis := (self.as_of, status.state, status.took_s)):
            states = {site: table.state_of(site) for site in sorted(survey.sites)}
            troubled = {site for site, state in states.items() if state in TROUBLED}
            self._order = basis, sorted(states, key=lambda site: RANKS[states[site]]), troubled
        _, sites, troubled = self._order
        if news := [site for site in table.failing_now if site not in troubled]:
            moved = set(news)
            return [*news, *(site for site in sites if site not in moved)], troubled | moved
        return sites, troubled


_surveyor_of = cache(_Surveyor)


def overview_of(pages: Path, status: CrawlStatus, named: str, offset: int, limit: int) -> Overview | None:
    """Some of the sites whose name has `named` in it. None until the first survey has ended."""
    surveyor = _surveyor_of(pages)
    surveyor.catch_up()
    if (survey := surveyor.survey) is None:
        return None
    table = SiteTable(survey, status)
    sites, troubled = surveyor.order(survey, table, status)
    sites = [site for site in sites if named in site] if named else sites
    rows = list(map(table.row, sites[offset : offset + limit]))
    held = sorted(survey.holds.values(), key=lambda hold: -hold.lost)[:_LISTED_HOLDS]
    counts = dict(survey.counts.most_common())
    return Overview(surveyor.as_of, len(sites), len(troubled), rows, counts, survey.changes_span, held)
