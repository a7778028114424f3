"""Broken link detection, from the last visit of each URL."""

from functools import lru_cache

from checkpoint import MAX_REDIRECTS, Catalog, Outcome, Visit, fingerprint
from parser import host_of, origin_of

_REDIRECTS = frozenset({Outcome.MOVED, Outcome.REDIRECT})
_SILENT = frozenset({Outcome.NETWORK_ERROR, Outcome.TIMEOUT})
_MISSING = frozenset({Outcome.GONE, Outcome.SOFT_404})
_DEAD = _SILENT | _MISSING | {Outcome.CLIENT_ERROR, Outcome.SERVER_ERROR, Outcome.REDIRECT_LOOP}
_CACHED = 50_000


class BrokenLinks:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.failure_of = lru_cache(maxsize=_CACHED)(self._failure_of)
        self._silence_of = lru_cache(maxsize=_CACHED)(self._find_silence)

    def _failure_of(self, url: str) -> Visit | None:
        """The failed visit that a URL leads to, at once or through redirects."""
        first = None
        for _ in range(MAX_REDIRECTS + 1):
            if (visit := self._catalog.last_visit(key := fingerprint(url))) is None:
                silent = self._silence_of(origin_of(url))
                return silent and silent._replace(url=url, fingerprint=key)
            visit = visit._replace(headers="", links=(), cuts=())
            if visit.outcome not in _REDIRECTS:
                return visit if visit.outcome in _DEAD else None
            first, url = first or visit, visit.location
        return first and first._replace(outcome=Outcome.REDIRECT_LOOP, detail="")

    def _find_silence(self, origin: str) -> Visit | None:
        """A crawl gives up on an origin that never answers, and leaves its other URLs unvisited."""
        silent = None
        for visit in self._catalog.visits_on(host_of(f"{origin}/")):
            if origin_of(visit.url) == origin:
                if visit.status:
                    return None
                silent = visit if visit.outcome in _SILENT else silent
        return silent
