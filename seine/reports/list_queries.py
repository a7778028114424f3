"""Each list of URLs as a query on the catalogue. Counts use the same conditions, so the two agree."""

import json
from collections import defaultdict
from typing import NamedTuple

from checkpoint import Catalog, EventKind, Outcome, fingerprint
from checkpoint.catalog.rows import SHELL, ChangeKind
from checkpoint.catalog.unvisited import UnvisitedLinks
from checkpoint.log.outcome import FAILURES
from crawler.lanes import LANES
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason
from parser import host_of
from seine.changes.period import start_of
from seine.errors import BadInput

ERRORS = FAILURES | {Outcome.CLIENT_ERROR}
#: Visits that are of none of a site's URLs.
NOT_URLS = tuple(map(str, (Outcome.ROBOTS_FILE, Outcome.NO_SITEMAP, Outcome.SUPERSEDED)))

HAS_PAGE = "urls.segment IS NOT NULL"
_IS_RARE = "outcome NOT IN ('page', 'unchanged')"  # as in the index `urls_by_outcome`, so that it is used
SHELLS = f"visits CROSS JOIN urls USING (fingerprint, segment, offset, host) WHERE flags & {SHELL}"


class ListQuery(NamedTuple):
    """`source` follows FROM, ends in a condition, and has the columns `fingerprint` and `host`."""

    title: str
    source: str
    columns: str = "NULL"  # what describes a row; NULL leaves that to the URL's last visit
    order: tuple[str, ...] = ("fingerprint",)
    parameters: tuple[object, ...] = ()
    links: tuple[str, tuple[object, ...]] | None = None  # unvisited links too: a condition on their groups


def asked_in(state: CrawlState) -> str:
    """The last generation that asked for all of `host`. A URL that was tried before it is left to fetch."""
    coverage = state.coverage
    hosts: defaultdict[int, list[str]] = defaultdict(list)
    for site, generation in coverage.site_generations.items():
        hosts[generation] += ("'{}'".format(host.replace("'", "''")) for host in (site, f"www.{site}"))
    cases = "".join(f"WHEN host IN ({', '.join(some)}) THEN {number:d} " for number, some in hosts.items())
    return (
        f"(CASE {cases}ELSE {coverage.whole_generation:d} END)" if cases else f"{coverage.whole_generation:d}"
    )


def unvisited_seeds(catalog: Catalog, state: CrawlState) -> list[str]:
    """Those that no visit names, and so the catalogue knows nothing of."""
    seeds = {fingerprint(url): url for url in state.seeds}
    query = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM urls WHERE fingerprint = value)"
    keys = [key for (key,) in catalog.rows(query, json.dumps(list(seeds)))]
    linked = UnvisitedLinks(catalog).followed_among(keys) if keys else set()
    return [seeds[key] for key in keys if key not in linked]


def dropped_hosts(catalog: Catalog, state: CrawlState) -> list[str]:
    """Those that were blocked or removed. The catalogue still has their links, but none is left to fetch."""
    if not (state.blocked.sites or any(event.kind is EventKind.UNSEED for event in catalog.view.events)):
        return []
    hosts = {*catalog.hosts(), *state.blocked.sites}
    return [
        host
        for host in hosts
        if state.blocked.covers_host(host) or not state.scope.covers(f"http://{host}/", any_path=True)
    ]


def query_named(name: str, catalog: Catalog, state: CrawlState) -> ListQuery:
    kind, _, value = name.rpartition(":")
    now = f"urls WHERE tried >= {asked_in(state)}"
    if name == "pages":
        return ListQuery("Stored pages", f"urls WHERE {HAS_PAGE}")
    if name == "queued":
        return _queued(catalog, state)
    if name == "errors":
        return ListQuery("Failed URLs", f"{now} AND {_IS_RARE} AND outcome IN {tuple(map(str, ERRORS))}")
    if name == "shells":
        return ListQuery("Empty shells: pages with no text until their scripts run", SHELLS)
    if name == "held":
        held = f"urls WHERE provisional AND (withdrawn OR doubt IS NOT NULL AND {HAS_PAGE})"
        return ListQuery("What a refresh found, and is holding back", held)
    if name == "changes" or (kind == "changes" and value in set(ChangeKind)):
        return _changes(catalog, value if kind else "")
    if kind == "outcome" and value in set(Outcome):
        rare = "" if value in (Outcome.PAGE, Outcome.UNCHANGED) else f" AND {_IS_RARE}"
        return ListQuery(f"{value}: {Outcome(value).meaning}", f"{now}{rare} AND outcome = '{value}'")
    if kind == "cut" and value in set(RejectReason):
        title = f"Not followed: {RejectReason(value).meaning}"
        return ListQuery(title, "urls WHERE 0", links=("rule = ?", (value,)))
    if kind in LANES.values() and value in set(Outcome):
        return _resources(kind, Outcome(value), state.coverage.whole_generation)
    raise BadInput(f"there is no list named {name!r}; docs/dashboard.md names them")


def _queued(catalog: Catalog, state: CrawlState) -> ListQuery:
    """Links that are yet to be followed, URLs that this generation has not come to, and new seeds."""
    seeds = [(fingerprint(url), host_of(url), url) for url in unvisited_seeds(catalog, state)]
    parts = [
        "SELECT json_extract(value, '$[0]') AS fingerprint, json_extract(value, '$[1]') AS host, "
        "json_extract(value, '$[2]') AS url FROM json_each(?)"
    ]
    if state.generation > 1:
        due = f"tried < {asked_in(state)} AND outcome NOT IN {NOT_URLS}"
        parts.append(f"SELECT fingerprint, host, NULL FROM urls WHERE {due}")
    is_wanted, dropped = (
        "host NOT IN (SELECT value FROM json_each(?))",
        json.dumps(dropped_hosts(catalog, state)),
    )
    return ListQuery(
        "URLs left to fetch",
        f"({' UNION ALL '.join(parts)}) WHERE {is_wanted}",
        "url, 'queued'",
        parameters=(json.dumps(seeds), dropped),
        links=(f"rule = '' AND {is_wanted}", (dropped,)),
    )


def _changes(catalog: Catalog, kind: str) -> ListQuery:
    """A count of all is quickest without the index on time, and without a look at each one's host."""
    since, span = start_of(catalog, None)
    host = "SELECT host FROM urls WHERE urls.fingerprint = changes.fingerprint"
    conditions = ["1", *[f"time >= {since!r}"] * bool(since), *[f"kind = '{kind}'"] * bool(kind)]
    return ListQuery(
        f"Pages {kind or 'added, changed, moved and removed'} {span}",
        f"(SELECT *, ({host}) AS host FROM changes) WHERE {' AND '.join(conditions)}",
        "segment, offset, kind, time",
        ("time", "fingerprint", "number"),
    )


def last_requests(generation: int) -> str:
    """Each asset's and link check's last visit from a generation on. They belong to no site."""
    return (
        "(SELECT fingerprint, kind, outcome, segment, offset, '' AS host, max(time) AS time FROM resources "
        f"WHERE generation >= {generation:d} GROUP BY fingerprint, kind)"
    )


def _resources(lane: str, outcome: Outcome, generation: int) -> ListQuery:
    kind = next(kind for kind, name in LANES.items() if name == lane)
    source = f"{last_requests(generation)} WHERE kind = {kind:d} AND outcome = '{outcome}'"
    return ListQuery(f"{lane.capitalize()}s: {outcome.meaning}", source, "segment, offset, outcome, time")
