"""Broken link detection, from the last visit of each URL."""

from collections.abc import Sequence
from pathlib import Path

from checkpoint import Outcome, Visit, fingerprint, visits_in
from checkpoint.catalog.redirects import VisitKeys, follow_redirects
from parser import origin_of

_REDIRECTS = frozenset({Outcome.MOVED, Outcome.REDIRECT})
_SILENT = frozenset({Outcome.NETWORK_ERROR, Outcome.TIMEOUT})
_MISSING = frozenset({Outcome.GONE, Outcome.SOFT_404})
_DEAD = _SILENT | _MISSING | {Outcome.CLIENT_ERROR, Outcome.SERVER_ERROR, Outcome.REDIRECT_LOOP}
_SUSPECT = _DEAD | _REDIRECTS


class BrokenLinks:
    """Holds the last visit of only those URLs that ever failed or redirected."""

    def __init__(self, logs: Sequence[Path]) -> None:
        suspects = set()
        # A crawl gives up on an origin that never answers, and leaves its other URLs unvisited.
        self._silent: dict[str, Visit] = {}
        for visit in visits_in(logs):
            if visit.outcome in _SUSPECT:
                suspects.add(visit.fingerprint)
            if visit.outcome in _SILENT:
                self._silent[origin_of(visit.url)] = visit
        self._last: dict[int, Visit] = {}
        for visit in visits_in(logs):
            if visit.status:
                self._silent.pop(origin_of(visit.url), None)
            if visit.fingerprint in suspects and visit.outcome is not Outcome.SUPERSEDED:
                rival = self._last.get(visit.fingerprint)
                if rival is None or rival.time <= visit.time:
                    self._last[visit.fingerprint] = visit._replace(headers="", links=(), cuts=())
        moves = {key: visit.location for key, visit in self._last.items() if visit.outcome in _REDIRECTS}
        ends = [url for url in moves.values() if fingerprint(url) not in moves]
        sources, targets = VisitKeys.of(list(moves)), VisitKeys.of(list(map(fingerprint, moves.values())))
        final = VisitKeys.of(list(map(fingerprint, ends)))
        found = follow_redirects(sources, sources, targets.fingerprints, final).tolist()
        self._final_urls = {key: ends[end] for key, end in zip(moves, found, strict=True) if end >= 0}

    def failure_of(self, url: str) -> Visit | None:
        """The failed visit that a URL leads to, at once or through redirects."""
        if (key := fingerprint(url)) in self._final_urls:
            return self.failure_of(self._final_urls[key])
        visit = self._last.get(key)
        if visit and visit.outcome in _REDIRECTS:
            return visit._replace(outcome=Outcome.REDIRECT_LOOP, detail="")
        if visit is None:
            silent = self._silent.get(origin_of(url))
            return silent and silent._replace(url=url, fingerprint=key)
        return visit if visit.outcome in _DEAD else None
