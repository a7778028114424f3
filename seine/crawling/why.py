"""`seine why`: what happened to a URL and by which rule, from the log alone."""

import time
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from checkpoint import Outcome, Visit, fingerprint, locate_pages, segments_in
from checkpoint.log.outcome import CONCLUSIVE, HAS_PAGE
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason
from crawler.politeness.health import ParkReason
from frontier import short_fingerprint
from parser import host_of
from seine.folder import Folder
from seine.settings.seeds import parse_seed
from seine.shared_state import state_of
from seine.status.store import read_status

_MAX_PATH = 10_000


class _History:
    """One pass over the log, which keeps 24 bytes a visit to follow referrers afterwards."""

    def __init__(self, folders: Sequence[Folder], urls: Sequence[str]) -> None:
        self.visits: list[Visit] = []
        self.mention: tuple[Visit, str, RejectReason | None] | None = (
            None  # the page, the URL as linked, the rule
        )
        self._segments = segments_in([folder.pages for folder in folders])
        self._places = array("q")
        wanted = set(map(fingerprint, urls))
        for number, segment in enumerate(self._segments):
            for offset, _, visit in segment.records():
                if isinstance(visit, Visit):
                    self._places.extend((short_fingerprint(visit.fingerprint), number, offset))
                    if visit.fingerprint in wanted and visit.outcome is not Outcome.SUPERSEDED:
                        self.visits.append(visit)
                    elif not self.visits:
                        self._look_for(urls, visit)

    def _look_for(self, urls: Sequence[str], visit: Visit) -> None:
        """A link that was followed says more than one that was cut."""
        for url in urls:
            if url in visit.links or url in visit.listings:
                self.mention = visit, url, None
            elif self.mention is None or self.mention[2]:
                self.mention = next(
                    ((visit, url, RejectReason(rule)) for cut, rule in visit.cuts if cut == url), self.mention
                )

    def path_to(self, referrer: int) -> list[str]:
        """The URLs from a seed down to a referrer, as far as these logs know them."""
        places = np.frombuffer(self._places, np.int64).reshape(-1, 3)
        order = np.argsort(places[:, 0], kind="stable")
        keys = places[order, 0]
        path: dict[int, str] = {}
        while referrer and referrer not in path and len(path) < _MAX_PATH:
            index = int(keys.searchsorted(referrer))
            if index == len(keys) or keys[index] != referrer:
                break
            _, number, offset = places[order[index]].tolist()
            visit = self._segments[number].visit_at(offset)
            path[referrer], referrer = visit.url, visit.referrer
        return list(path.values())[::-1]


def explain(folders: Sequence[Folder], text: str) -> dict[str, Any]:
    """`outcome` is an outcome's name, or for a URL that was not fetched: cut, queued, blocked or unknown."""
    for folder in folders:
        folder.require_crawl()
    seed = parse_seed(text)
    state, history = state_of(*folders), _History(folders, seed.spellings)
    answer: dict[str, Any] = {"url": seed.url, "status": None, "time": None, "depth": None, "stored": False}
    referrer = 0
    if history.visits:
        visits = sorted(history.visits, key=lambda visit: visit.time)
        last, conclusive = visits[-1], [visit for visit in visits if visit.outcome in CONCLUSIVE]
        answer |= {
            "url": last.url,
            "outcome": last.outcome,
            "meaning": last.outcome.meaning,
            "rule": last.detail,
        }
        answer |= {"status": last.status or None, "time": last.time, "depth": last.depth}
        answer["stored"] = _is_stored(folders, conclusive)
        referrer = last.referrer
    else:
        source, answer["url"], cut = history.mention or (None, seed.url, None)
        referrer = short_fingerprint(source.fingerprint) if source else 0
        answer |= _unfetched(folders[0], state, answer["url"], cut, linked=source is not None)
    if state.blocked.covers_url(answer["url"]):
        answer |= {
            "outcome": "blocked",
            "meaning": "its site is blocked",
            "rule": "seine block",
            "stored": False,
        }
    path = history.path_to(referrer)
    return answer | {
        "seed": answer["url"] in state.seeds,
        "referrer": path[-1] if path else None,
        "path": [*path, answer["url"]],
    }


def _is_stored(folders: Sequence[Folder], conclusive: Sequence[Visit]) -> bool:
    """A move takes a page's place only once it arrives, which takes the whole catalogue to tell."""
    if not any(visit.outcome in HAS_PAGE for visit in conclusive):
        return False
    if (last := conclusive[-1]).outcome is not Outcome.MOVED:
        return last.outcome in HAS_PAGE
    return any(
        last.fingerprint in each.fingerprints for each in locate_pages([folder.pages for folder in folders])
    )


def _unfetched(
    folder: Folder, state: CrawlState, url: str, cut: RejectReason | None, linked: bool
) -> dict[str, str]:
    if cut or (not linked and url not in state.seeds and (cut := state.scope.reject_reason(url, 1))):
        return {"outcome": "cut", "meaning": "not followed", "rule": f"{cut}: {cut.meaning}"}
    if not linked and url not in state.seeds:
        return {"outcome": "unknown", "meaning": "in scope, but no followed link to it was found", "rule": ""}
    status = read_status(folder)
    rule = next((host.reason for host in status.parked if host.host == host_of(url)), "")
    if lost := status.lost_logins.get(host_of(url)):
        rule = f"no login: {lost}"
    elif not rule and status.pages >= (state.rules.max_pages or float("inf")):
        rule = f"--max-pages {state.rules.max_pages}"
    elif not rule and ParkReason.LIMIT in status.left:
        rule = f"--max-pages-per-host {state.rules.site_budget}"
    elif not rule and state.count > 1:
        rule = "or fetched by another instance: name its folder with another --dir"
    return {"outcome": "queued", "meaning": "not fetched yet", "rule": rule}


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
    if answer["referrer"] or answer["seed"]:
        yield f"  referrer: {answer['referrer'] or 'none, it is a seed'}"
    path = answer["path"]
    shown = path if len(path) <= 20 else [*path[:10], f"... {len(path) - 19:,} more ...", *path[-9:]]
    for number, url in enumerate(shown if len(path) > 1 else ()):
        yield f"  {'path:    ' if not number else '       ->'} {url}"
