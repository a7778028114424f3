"""`seine why`: what happened to a URL and by which rule, from the catalogue."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from checkpoint import Catalog, Outcome, UrlKind, Visit, fingerprint
from checkpoint.catalog.resources import ResourceCatalog
from checkpoint.catalog.rows import Finding, UrlState
from checkpoint.log.outcome import HAS_PAGE
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason
from crawler.politeness.health import ParkReason
from frontier import short_fingerprint
from parser import host_of, without_www
from seine.crawling.excluded_parts import excluded_parts
from seine.crawling.searchability import EMPTY_SHELL
from seine.crawling.stored_robots import forbidding_rule
from seine.folder import Folder
from seine.settings.seeds import Seed, parse_seed
from seine.status.store import absent_instances, read_status
from seine.status.summary import held_site
from seine.terminal import count

_MAX_PATH = 10_000
_ELSEWHERE = "or fetched by another instance: name its folder with another --dir"


def _last_visit(catalog: Catalog, urls: Sequence[str]) -> Visit | None:
    """As a page, or else as an asset or a check. Of a linked file, the visit as an asset says more."""
    lasts = list(filter(None, (catalog.last_visit(fingerprint(url)) for url in urls)))
    if all(visit.outcome is Outcome.UNSUPPORTED for visit in lasts):
        requests = [place.visit() for place in map(ResourceCatalog(catalog).last_request, urls) if place]
        lasts = [visit for visit in requests if not lasts or visit.kind == UrlKind.ASSET] or lasts
    return max(lasts, key=lambda visit: visit.time, default=None)


def _mention(catalog: Catalog, urls: Sequence[str]) -> tuple[Visit | None, str, RejectReason | None]:
    """The page, the URL as linked, and the rule. A link that was followed says more than one that was cut."""
    links = [(url, *link) for url in urls if (link := catalog.link_to(fingerprint(url)))]
    if not links:
        return None, urls[0], None
    url, place, rule = min(links, key=lambda link: link[2] is not None)
    return place.visit(), url, RejectReason(rule) if rule else None


def _path_to(catalog: Catalog, referrer: int) -> list[str]:
    """The URLs from a seed down to a referrer, as far as these logs know them."""
    path: dict[int, str] = {}
    while referrer and referrer not in path and len(path) < _MAX_PATH:
        first = int.from_bytes((referrer << 16).to_bytes(8), signed=True)  # `short_fingerprint` drops 16 bits
        places = catalog.visits_of(first, first | 0xFFFF)
        if not (
            place := places[0] if places else ResourceCatalog(catalog).last_request_in(first, first | 0xFFFF)
        ):
            break
        visit = place.visit()
        path[referrer], referrer = visit.url, visit.referrer
    return list(path.values())[::-1]


def _held_back(catalog: Catalog, url: UrlState | None, last: Visit) -> str:
    """Why the last visit has not taken effect, if it is yet to."""
    if not (url and (url.doubt or url.withdrawn)):
        return ""
    holds = catalog.view.holds.active
    by_notice = (hold for hold in holds.values() if url.doubt_key in hold.notices)
    if hold := holds.get(without_www(url.host)) or next(by_notice, None):
        return held_site(hold)
    if url.doubt == Finding.REFUSED:
        return "The page leaves once it has been refused for seven days."
    segment = catalog.visits_of(last.fingerprint)[-1].segment
    is_waiting = (
        url.doubt and catalog.view.holds.ruling(segment.stem, segment.generation, url.host, 0).pending
    )
    return "This waits for the end of the refresh." if is_waiting else ""


def explain(folders: Sequence[Folder], text: str) -> dict[str, Any]:
    """`outcome` is an outcome's name, or for a URL that was not fetched: cut, queued, blocked or unknown."""
    for folder in folders:
        folder.require_crawl()
    seed = parse_seed(text)
    with Catalog([folder.pages for folder in folders]) as catalog:
        return _explain(catalog, folders, seed)


def _explain(catalog: Catalog, folders: Sequence[Folder], seed: Seed) -> dict[str, Any]:
    folder, state = folders[0], CrawlState.of(catalog.view.events)
    answer: dict[str, Any] = {"url": seed.url, "status": None, "time": None, "depth": None}
    answer |= {"stored": False, "held": "", "search": "", "searchable": False, "linked_from": []}
    if last := _last_visit(catalog, seed.spellings):
        answer |= {
            "url": last.url,
            "outcome": last.outcome,
            "meaning": last.outcome.meaning,
            "rule": last.detail,
        }
        answer |= {"status": last.status or None, "time": last.time, "depth": last.depth}
        now = catalog.state_of(last.fingerprint)
        answer |= {"stored": bool(now and now.segment), "held": _held_back(catalog, now, last)}
        if (page := catalog.page_of(last.fingerprint)) and page[1].visit().shell:
            answer["search"] = EMPTY_SHELL
        referrer = last.referrer
    else:
        source, answer["url"], cut = _mention(catalog, seed.spellings)
        referrer = short_fingerprint(source.fingerprint) if source else 0
        answer |= _unfetched(folders, state, answer["url"], cut, linked=source is not None)
        rules = ((url, forbidding_rule(catalog, url)) for url in seed.spellings if answer["outcome"] != "cut")
        if forbidden := next(((url, rule) for url, rule in rules if rule), None):
            answer |= {"url": forbidden[0], "rule": forbidden[1]}
            answer |= {"outcome": Outcome.DISALLOWED, "meaning": Outcome.DISALLOWED.meaning}
    if state.blocked.covers_url(answer["url"]):
        answer |= {
            "outcome": "blocked",
            "meaning": "its site is blocked",
            "rule": "seine block",
            "stored": False,
        }
    answer["excluded_parts"] = excluded_parts(catalog, folder, answer["url"]) if answer["stored"] else {}
    path = _path_to(catalog, referrer)
    return answer | {
        "seed": answer["url"] in state.seeds,
        "referrer": path[-1] if path else None,
        "path": [*path, answer["url"]],
    }


def _unfetched(
    folders: Sequence[Folder], state: CrawlState, url: str, cut: RejectReason | None, linked: bool
) -> dict[str, str]:
    if cut or (not linked and url not in state.seeds and (cut := state.scope.reject_reason(url, 1))):
        return {"outcome": "cut", "meaning": "not followed", "rule": f"{cut}: {cut.meaning}"}
    elsewhere = _ELSEWHERE if state.count > 1 and absent_instances(folders) else ""
    if not linked and url not in state.seeds:
        meaning = "in scope, but no followed link to it was found"
        return {"outcome": "unknown", "meaning": meaning, "rule": elsewhere}
    status = read_status(folders[0])
    rule = next((host.reason for host in status.failing_hosts if host.host == host_of(url)), "")
    if lost := status.lost_logins.get(host_of(url)):
        rule = f"no login: {lost}"
    elif not rule and status.pages >= (state.rules.max_pages or float("inf")):
        rule = f"--max-pages {state.rules.max_pages}"
    elif not rule and ParkReason.LIMIT in status.left:
        rule = f"--max-pages-per-host {state.rules.site_budget}"
    return {"outcome": "queued", "meaning": "not fetched yet", "rule": rule or elsewhere}


def describe(answer: dict[str, Any]) -> Iterator[str]:
    yield answer["url"]
    yield f"  outcome:  {answer['outcome']} ({answer['meaning']})"
    if answer["rule"]:
        yield f"  rule:     {answer['rule']}"
    if answer["time"]:
        status = f", HTTP {answer['status']}" if answer["status"] else ""
        when = time.strftime("%F %T", time.localtime(answer["time"]))
        yield f"  visited:  {when}{status}, depth {answer['depth']}"
    if answer["stored"] and answer["outcome"] not in HAS_PAGE:
        yield "  stored:   the page from an earlier visit is kept"
    if answer["search"]:
        yield f"  search:   {answer['search']}"
    for rule, parts in answer["excluded_parts"].items():
        yield f"  left out: {count(parts, 'part')} of it from search, by {rule}"
    if answer["held"]:
        yield f"  held:     {answer['held'].removeprefix('Held: ')}"
    if answer["referrer"] or answer["seed"]:
        yield f"  referrer: {answer['referrer'] or 'none, it is a seed'}"
    if answer["linked_from"] is None:
        yield "  links:    `seine export links --broken` lists every page that holds one"
    for number, url in enumerate(answer["linked_from"] or ()):
        yield f"  {'on pages:' if not number else ' ' * 9} {url}"
    path = answer["path"]
    shown = path if len(path) <= 20 else [*path[:10], f"... {len(path) - 19:,} more ...", *path[-9:]]
    for number, url in enumerate(shown if len(path) > 1 else ()):
        yield f"  {'path:    ' if not number else '       ->'} {url}"
