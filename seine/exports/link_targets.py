"""Where a link leads and what answered there, from the last visit of each URL."""

import mimetypes
from functools import lru_cache
from typing import NamedTuple

from checkpoint import MAX_REDIRECTS, Catalog, Outcome, Visit, fingerprint
from checkpoint.catalog.resources import ResourceCatalog
from crawler.resources.doubts import doubt_about
from parser import host_of, origin_of
from parser.urls.fragments import document_of, without_anchor

_REDIRECTS = frozenset({Outcome.MOVED, Outcome.REDIRECT})
_SILENT = frozenset({Outcome.NETWORK_ERROR, Outcome.TIMEOUT})
_DEAD = _SILENT | {Outcome.GONE, Outcome.SOFT_404, Outcome.REDIRECT_LOOP}
_ERRORS = frozenset({Outcome.CLIENT_ERROR, Outcome.SERVER_ERROR})
_CACHED = 50_000


class LinkTarget(NamedTuple):
    hops: tuple[Visit, ...]  # the redirects on the way
    url: str  # at their end
    end: Visit | None  # None if that was never visited

    @property
    def doubt(self) -> str:
        """Why nobody can tell whether it is there, or ""."""
        return doubt_about(self.end) if self.end else "not visited"

    def failure(self, is_asset: bool = False) -> Visit | None:
        """The visit that shows it to be broken, if one does."""
        if (end := self.end) is None or self.doubt:
            return None
        if end.outcome in _DEAD or (end.outcome in _ERRORS and not 200 < end.status < 400):
            return end
        expected = mimetypes.guess_type(self.hops[0].url if self.hops else self.url)[0] if is_asset else None
        if expected and expected.endswith(("/css", "script", "/png", "/jpeg", "/gif", "/svg+xml")):
            is_page = end.status == 200 and "html" in end.header("Content-Type")
            return (
                end._replace(outcome=Outcome.SOFT_404, detail="a page in place of the file")
                if is_page
                else None
            )
        return None


class LinkTargets:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._resources = catalog, ResourceCatalog(catalog)
        self.target_of = lru_cache(maxsize=_CACHED)(self._target_of)
        self._silence_of = lru_cache(maxsize=_CACHED)(self._find_silence)

    def _target_of(self, url: str) -> LinkTarget:
        hops: list[Visit] = []
        while (visit := self._last_visit(url)) and visit.outcome in _REDIRECTS:
            if len(hops) > MAX_REDIRECTS or any(hop.fingerprint == visit.fingerprint for hop in hops):
                loop = hops[0]._replace(outcome=Outcome.REDIRECT_LOOP, detail="")
                return LinkTarget(tuple(hops), url, loop)
            hops.append(visit)
            url = visit.location
        if visit is None and "#" in url and "?id=" in url:  # a section of a route, as docsify writes it
            visit = self._last_visit(without_anchor(url.rpartition("?id=")[0]))
        if visit is None and (silent := self._silence_of(origin_of(url))):
            visit = silent._replace(url=url, fingerprint=fingerprint(url))
        return LinkTarget(tuple(hops), url, visit)

    def _last_visit(self, url: str) -> Visit | None:
        """As a page, an asset or a check, and cut down to what a report needs."""
        request = self._resources.last_request(document_of(url))
        visits = filter(None, (self._catalog.last_visit(fingerprint(url)), request and request.visit()))
        if (visit := max(visits, key=lambda each: each.time, default=None)) is None:
            return None
        headers = "\n".join(f"{name}: {visit.header(name)}" for name in ("Content-Type", "Location"))
        return visit._replace(headers=headers, links=(), listings=(), cuts=(), assets=(), checks=())

    def _find_silence(self, origin: str) -> Visit | None:
        """A crawl gives up on an origin that never answers, and leaves its other pages unvisited."""
        silent = None
        for visit in self._catalog.visits_on(host_of(f"{origin}/")):
            if origin_of(visit.url) == origin:
                if visit.status:
                    return None
                silent = visit if visit.outcome in _SILENT else silent
        return silent
