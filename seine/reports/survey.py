"""A survey of the catalogue: every count of the dashboard, by site and in all, from one snapshot."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from checkpoint import Catalog, Hold, Outcome, UrlKind
from checkpoint.catalog.unvisited import UnvisitedLinks
from checkpoint.log.outcome import FAILURES
from crawler.lanes import LANES
from crawler.policy.crawl_state import CrawlState
from crawler.policy.retriable import RETRIABLE
from parser import host_of, without_www
from seine.changes.period import start_of
from seine.reports import list_queries
from seine.reports.list_queries import ERRORS, HAS_PAGE, NOT_URLS, SHELLS
from seine.status.failed_seeds import failed_seeds, reason_of
from seine.status.model import FailedSeed


@dataclass(slots=True)
class SiteCounts:
    pages: int = 0
    queued: int = 0
    errors: int = 0
    gone: int = 0
    shells: int = 0
    retriable: int = 0  # URLs that a retry would ask for again, but for those that are queued
    confirmed: int = 0  # the last generation in which all of its pages were known to stand
    outcome: str = ""  # of some URL, to explain a site without pages
    failure: str = ""  # its last, if it has URLs left
    failed_seed: FailedSeed | None = None
    is_seeded: bool = False  # or a seed redirects to it


@dataclass
class Survey:
    state: CrawlState
    holds: Mapping[str, Hold]
    sites: defaultdict[str, SiteCounts] = field(default_factory=partial(defaultdict, SiteCounts))
    counts: Counter[str] = field(default_factory=Counter)  # by the name of their list
    changes_span: str = ""

    def site(self, host: str) -> SiteCounts:
        return self.sites[without_www(host)]


def survey_of(pages: Path, earlier: CrawlState | None = None) -> Survey:
    """`earlier` spares it the events that an earlier survey of the same log has folded."""
    with Catalog([pages]) as catalog:
        state = (earlier or CrawlState()).after(catalog.view.events)
        survey = Survey(state, catalog.view.holds.active)
        dropped = set(list_queries.dropped_hosts(catalog, state))
        _count_visited(catalog, survey, dropped)
        _count_unvisited(catalog, survey, dropped)
        _count_the_rest(catalog, survey)
        _find_causes(catalog, survey)
    for name in ("pages", "queued", "errors", "shells"):
        survey.counts[name] = sum(getattr(site, name) for site in survey.sites.values())
    return survey


def _count_visited(catalog: Catalog, survey: Survey, dropped: set[str]) -> None:
    for host, outcome, is_current, urls, pages, confirmed in catalog.rows(
        f"SELECT host, outcome, tried >= {list_queries.asked_in(survey.state)}, count(*), count(segment), "
        f"min(confirmed) FILTER (WHERE {HAS_PAGE}) "
        f"FROM urls NOT INDEXED WHERE outcome NOT IN {NOT_URLS} OR {HAS_PAGE} GROUP BY 1, 2, 3"
    ):
        site = survey.site(host)
        site.pages, site.outcome = site.pages + pages, outcome
        if confirmed:
            site.confirmed = min(confirmed, site.confirmed or confirmed)
        if not is_current:
            site.queued += urls * (host not in dropped)
            continue
        survey.counts[f"outcome:{outcome}"] += urls
        site.errors += urls * (outcome in ERRORS)
        site.gone += urls * (outcome == Outcome.GONE)
        site.retriable += urls * (outcome in ERRORS or outcome in RETRIABLE)
    for host, shells in catalog.rows(f"SELECT host, count(*) FROM {SHELLS} GROUP BY 1"):
        survey.site(host).shells += shells


def _count_unvisited(catalog: Catalog, survey: Survey, dropped: set[str]) -> None:
    state = survey.state
    for host, rule, urls in UnvisitedLinks(catalog).counts():
        if rule:
            survey.counts[f"cut:{rule}"] += urls
        else:
            survey.site(host).queued += urls * (host not in dropped)
    for url in list_queries.unvisited_seeds(catalog, state):
        survey.site(host_of(url)).queued += host_of(url) not in dropped
    for url in (*state.seeds, *(url for seed, url in state.scope_extensions if state.seed_with(seed))):
        survey.site(host_of(url)).is_seeded = True
    for host in state.blocked.sites:
        survey.site(host)


def _count_the_rest(catalog: Catalog, survey: Survey) -> None:
    since, survey.changes_span = start_of(catalog, None)
    for kind, pages in catalog.rows("SELECT kind, count(*) FROM changes WHERE +time >= ? GROUP BY 1", since):
        survey.counts[f"changes:{kind}"] = pages
    requests = list_queries.last_requests(survey.state.coverage.whole_generation)
    for kind, outcome, urls in catalog.rows(
        f"SELECT kind, outcome, count(*) FROM {requests} WHERE kind != {UrlKind.SCAN:d} GROUP BY 1, 2"
    ):
        survey.counts[f"{LANES[kind]}:{outcome}"] = urls


def _find_causes(catalog: Catalog, survey: Survey) -> None:
    for seed in failed_seeds(catalog, survey.state):
        site = survey.site(host_of(seed.url))
        site.failed_seed = site.failed_seed or seed
    for host, segment, offset, _ in catalog.rows(
        "SELECT host, segment, offset, max(time) FROM visits "
        f"WHERE outcome IN {tuple(map(str, FAILURES))} "
        f"AND generation >= {list_queries.asked_in(survey.state)} GROUP BY 1"
    ):
        if (site := survey.site(host)).queued and site.errors:
            site.failure = reason_of(catalog.place(segment, offset).visit())
