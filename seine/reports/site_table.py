"""The table of sites: each one's state, its cause and the next step, from a survey and the crawl's status."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from checkpoint import Outcome
from crawler.politeness.health import ParkReason
from crawler.status import PaceCause
from frontier import deal
from parser import without_www
from seine.reports.survey import SiteCounts, Survey
from seine.status import summary
from seine.status.cluster_view import site_refreshes
from seine.status.model import CrawlStatus, FailingHost, RunState
from seine.terminal import count


class SiteState(StrEnum):
    """In the order of the table. Those down to ERRORS need the operator."""

    HELD = auto()
    FAILING = auto()
    SEED_FAILED = "seed failed"
    WITHDRAWN = auto()
    EMPTY = auto()
    ERRORS = auto()
    CRAWLING = auto()
    WAITING = auto()
    LIMITED = auto()
    OK = auto()
    ELSEWHERE = auto()
    REMOVED = auto()
    BLOCKED = auto()


RANKS = {state: rank for rank, state in enumerate(SiteState)}
TROUBLED = frozenset(state for state in SiteState if RANKS[state] <= RANKS[SiteState.ERRORS])


class SiteAction(StrEnum):
    ACCEPT = auto()
    RETRY = auto()
    UNBLOCK = auto()
    REFRESH = auto()
    REMOVE = auto()
    BLOCK = auto()


@dataclass(frozen=True)
class SiteRow:
    site: str
    state: SiteState
    cause: str
    next_step: str
    next_try: float | None  # when the crawl asks a failing site again by itself
    pages: int
    queued: int
    errors: int
    gone: int
    last_good_refresh: float | None
    actions: list[SiteAction]  # those that apply, the likeliest first
    failed_seed: str  # the URL, in the state SEED_FAILED


class _Diagnosis(NamedTuple):
    state: SiteState
    cause: str = ""
    next_step: str = ""
    next_try: float | None = None


class SiteTable:
    def __init__(self, survey: Survey, status: CrawlStatus) -> None:
        self._survey, self._status, state = survey, status, survey.state
        self._failing = {without_www(host.host): host for host in status.failing_hosts}
        self._lost_logins = {without_www(host): why for host, why in status.lost_logins.items()}
        self._slowed = {without_www(host.host): host for host in status.slowed}
        self._refreshes = site_refreshes(state)
        self._ends = {event.data["number"]: event.time for event in state.finishes}
        is_shared = len(state.instances) > 1 and status.instance in state.instances
        self._shards = set(deal(state.instances, status.instance, 1, 0)) if is_shared else None
        #: The status has newer word of these than a survey can.
        self.failing_now = [site for site in self._failing if site in survey.sites]

    def state_of(self, site: str) -> SiteState:
        return self._diagnose(site, self._survey.sites[site]).state

    def row(self, site: str) -> SiteRow:
        counts = self._survey.sites[site]
        found = self._diagnose(site, counts)
        figures = counts.pages, counts.queued, counts.errors, counts.gone
        actions = self._actions(site, found.state, counts)
        seed = counts.failed_seed.url if counts.failed_seed and found.state is SiteState.SEED_FAILED else ""
        return SiteRow(site, *found, *figures, self._last_good(site, counts), actions, seed)

    def _last_good(self, site: str, counts: SiteCounts) -> float | None:
        """Events name only the first thousand seeds' sites. The rest go by their least confirmed page."""
        if logged := self._refreshes.get(site):
            return logged.last_good_refresh
        is_partial = counts.queued and counts.confirmed == self._survey.state.generation
        return None if is_partial else self._ends.get(counts.confirmed)

    def _diagnose(self, site: str, counts: SiteCounts) -> _Diagnosis:
        state = self._survey.state
        if state.blocked.covers_host(site if counts.pages else f"www.{site}"):
            return _Diagnosis(SiteState.BLOCKED, "Nothing is fetched, and its pages are out of search.")
        if not (counts.is_seeded or state.scope.covers(f"http://{site}/", any_path=True)):
            step = "Its pages leave search with the next refresh." if counts.pages else ""
            return _Diagnosis(SiteState.REMOVED, "No seed leads here any more.", step)
        if self._shards is not None and state.shard_of(site) not in self._shards:
            return _Diagnosis(SiteState.ELSEWHERE, "Another instance crawls it.")
        return self._trouble(site, counts) or self._progress(site, counts) or _result(counts)

    def _trouble(self, site: str, counts: SiteCounts) -> _Diagnosis | None:
        if (hold := self._survey.holds.get(site)) and hold.lost:
            step = (
                "Search keeps the old pages. Accept if the change is meant; else mend the site and refresh."
            )
            return _Diagnosis(SiteState.HELD, f"By its refresh it {summary.loss_of(hold)}.", step)
        if why := self._lost_logins.get(site):
            return _Diagnosis(SiteState.FAILING, f"No login: {why}.", "Mend the login, then retry.")
        if host := self._failing.get(site) or self._given_up(site, counts):
            cause = f"{_sentence(host.reason)} {count(counts.queued, 'URL')} left."
            step = "Retry once it is back." if host.next_try is None else "It is tried again by itself."
            return _Diagnosis(SiteState.FAILING, cause, step, host.next_try)
        if hold:
            cause = (
                f"It forbids {hold.withdrawn:,} of its {count(hold.pages, 'page')} (noindex or robots.txt)."
            )
            return _Diagnosis(SiteState.WITHDRAWN, cause, "If that is a mistake, mend it and refresh.")
        if seed := counts.failed_seed:
            cause = f"No page from {seed.url}: {seed.reason}"
            return _Diagnosis(SiteState.SEED_FAILED, cause, "Mend the cause and retry, or remove the seed.")
        return None

    def _given_up(self, site: str, counts: SiteCounts) -> FailingHost | None:
        """The status lists only the largest of the hosts that a crawl has left."""
        is_left = self._status.state is RunState.FINISHED and counts.failure and not self._limit(counts)
        return FailingHost(site, counts.failure, counts.queued) if is_left else None

    def _limit(self, counts: SiteCounts) -> str:
        rules = self._survey.state.rules
        if rules.max_pages is not None and self._status.pages >= rules.max_pages:
            return f"--max-pages {rules.max_pages}"
        if ParkReason.LIMIT in self._status.left and counts.pages >= (rules.site_budget or 0):
            return f"--max-pages-per-host {rules.site_budget}"
        return ""

    def _progress(self, site: str, counts: SiteCounts) -> _Diagnosis | None:
        if not counts.queued:
            return None
        if limit := self._limit(counts):
            return _Diagnosis(SiteState.LIMITED, f"It stopped at {limit}.", "Raise the limit to go on.")
        if self._status.state is RunState.FINISHED:
            return None
        if self._status.state is not RunState.RUNNING:
            return _Diagnosis(SiteState.WAITING, f"The crawl is {self._status.state}.", "Resume the crawl.")
        host = self._slowed.get(site)
        is_slowed = host and host.why is not PaceCause.DELAY
        pace = f"One request every {host.delay_s:.3g} s ({host.why})." if host and is_slowed else ""
        return _Diagnosis(SiteState.CRAWLING, pace)

    def _actions(self, site: str, state: SiteState, counts: SiteCounts) -> list[SiteAction]:
        if state is SiteState.BLOCKED:  # a block of a parent domain is lifted in that one's row
            blocked = self._survey.state.blocked.sites
            return [SiteAction.UNBLOCK] if site in blocked or f"www.{site}" in blocked else []
        applies = {
            SiteAction.ACCEPT: site in self._survey.holds,
            SiteAction.RETRY: state is not SiteState.REMOVED
            and (counts.retriable or state is SiteState.FAILING),
            SiteAction.REFRESH: True,
            SiteAction.REMOVE: counts.is_seeded,
            SiteAction.BLOCK: True,
        }
        return [action for action, does in applies.items() if does]


def _result(counts: SiteCounts) -> _Diagnosis:
    """Of a site that has nothing left to fetch."""
    if counts.errors:
        cause = f"{count(counts.errors, 'URL')} failed."
        return _Diagnosis(SiteState.ERRORS, cause, "See why in the list of errors, then retry.")
    if counts.shells and counts.shells >= counts.pages:
        cause = "Its pages have no text until their scripts run."
        return _Diagnosis(SiteState.EMPTY, cause, "Crawl it with --render, and refresh.")
    if counts.pages or counts.outcome in ("", Outcome.MOVED, Outcome.REDIRECT, Outcome.LISTING):
        return _Diagnosis(SiteState.OK, "" if counts.pages else "It only leads to other sites.")
    cause = f"No page is stored: {Outcome(counts.outcome).meaning}."
    return _Diagnosis(SiteState.EMPTY, cause, "Look up one of its URLs for the rule.")


def _sentence(text: str) -> str:
    return f"{text if text.startswith('robots.txt') else text[:1].upper() + text[1:]}."
