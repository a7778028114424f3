"""The URLs that earlier generations visited, as the catalogue has them, and which of them are selected."""

import json
from collections.abc import Callable, Iterable, Iterator

from checkpoint import Catalog, Outcome, Visit, fingerprint
from checkpoint.catalog.place import Place
from checkpoint.catalog.rows import HAD_PAGE, UrlState, VisitRow
from checkpoint.log.outcome import CONCLUSIVE, FAILURES, HAS_PAGE
from crawler.policy.crawl_state import CrawlState
from crawler.policy.retriable import RETRIABLE
from crawler.refresh.due import is_due
from parser import without_www

#: Below every fingerprint.
START = float("-inf")

_ROWS_AT_ONCE = 1000
_URLS = f"SELECT {', '.join(UrlState._fields)} FROM urls"
_NOT_URLS = (Outcome.ROBOTS_FILE, Outcome.NO_SITEMAP)  # each generation looks for these by itself
_WORTH_A_RETRY = RETRIABLE | FAILURES
_DEAD = (Outcome.GONE, Outcome.SOFT_404, Outcome.CLIENT_ERROR)


def _is_dead(url: UrlState) -> bool:
    """It has no page to lose, and no hold waits to hear of it."""
    return url.outcome in _DEAD and url.segment is None and not (url.doubt or url.withdrawn)


def with_only(visit: Visit, is_wanted: Callable[[str], bool]) -> Visit:
    """A visit with some of its links, whether they were followed or cut."""
    cuts = [cut for cut in visit.cuts if is_wanted(cut[0])]
    return _with_links(visit, list(filter(is_wanted, visit.links)))._replace(cuts=cuts)


def _with_links(visit: Visit, links: list[str]) -> Visit:
    vouched = {visit.links[place] for place in visit.vouched}
    places = [place for place, url in enumerate(links) if url in vouched]
    return visit._replace(links=links, vouched=places, priorities=())


class KnownUrls:
    """No call holds more than a batch of rows."""

    def __init__(self, catalog: Catalog, state: CrawlState) -> None:
        self.catalog, self.state = catalog, state

    def among(self, fingerprints: Iterable[int]) -> dict[int, UrlState]:
        query = f"{_URLS} WHERE fingerprint IN (SELECT value FROM json_each(?))"
        rows = self.catalog.rows(query, json.dumps(keys)) if (keys := list(fingerprints)) else []
        return {url.fingerprint: url for url in map(UrlState._make, rows)}

    def wanted_among(self, urls: Iterable[str]) -> list[str]:
        """Those that are new or selected."""
        keys = {url: fingerprint(url) for url in urls}
        known = self.among(keys.values())
        return [url for url, key in keys.items() if key not in known or self.is_selected(known[key])]

    def without_kept_links(self, visit: Visit) -> Visit:
        """The claim screen would drop the others too, but only after a turn through the frontier."""
        if visit.location or not (visit.links and self.state.coverage.selection.is_partial):
            return visit
        return _with_links(visit, self.wanted_among(visit.links))

    def batch(self, host: str, after: float, condition: str = "1") -> list[UrlState]:
        """The next few in the order of their fingerprints, of one host or, with "", of all."""
        where = f"{'host = ?2' if host else 'NOT length(?2)'} AND fingerprint > ?1 AND {condition}"
        query = f"{_URLS} WHERE {where} ORDER BY fingerprint LIMIT {_ROWS_AT_ONCE}"
        return list(map(UrlState._make, self.catalog.rows(query, after, host)))

    def on(self, host: str, condition: str = "1") -> Iterator[UrlState]:
        after = START
        while urls := self.batch(host, after, condition):
            yield from urls
            after = urls[-1].fingerprint

    def selected(self, condition: str, everywhere: bool = False) -> Iterator[UrlState]:
        hosts = [""] if everywhere else self.selected_hosts()
        return (url for host in hosts for url in self.on(host, condition) if self.is_selected(url))

    def unasked_pages(self) -> Iterator[tuple[str, int]]:
        """Each host, with its pages that this generation has not asked for."""
        query = (
            "SELECT host, count(*) FROM urls WHERE host > ? AND segment IS NOT NULL AND tried < ? GROUP BY 1"
        )
        after = ""
        while rows := self.catalog.rows(
            f"{query} ORDER BY 1 LIMIT {_ROWS_AT_ONCE}", after, self.state.generation
        ):
            yield from rows
            after = rows[-1][0]

    def selected_hosts(self) -> list[str]:
        """Those that may have a selected URL, as `batch` takes them."""
        coverage = self.state.coverage
        sites = sorted(coverage.selection.sites | coverage.retried)
        return (
            [host for site in sites for host in (site, f"www.{site}")] if coverage.selection.sites else [""]
        )

    def is_selected(self, url: UrlState) -> bool:
        """Whether this generation asks for a URL. Once it has, the answer stays."""
        coverage = self.state.coverage
        if url.tried >= self.state.generation or (coverage.takes_backlog and not url.decided):
            return True
        if url.outcome in _WORTH_A_RETRY and without_www(url.host) in coverage.retried:
            return True
        if not coverage.selection.covers(url.host):
            return False
        due = coverage.selection.due  # once the listings are read it may turn true, but never false
        return not due or self._is_always_due(url) or is_due(self.catalog, url, due)

    def goes_first(self, url: UrlState) -> bool:
        """Under a page limit, a dead URL that answers again would take the place of a stored page."""
        rules = self.state.rules
        is_limited = rules.max_pages is not None or rules.site_budget is not None
        return self.is_selected(url) and not (is_limited and _is_dead(url))

    def unasked_dead(self) -> Iterator[UrlState]:
        """The selected ones, which `goes_first` may have put off."""
        return filter(_is_dead, self.selected(f"segment IS NULL AND tried < {self.state.generation:d}"))

    def _is_always_due(self, url: UrlState) -> bool:
        """Listings and seeds lead to what is new, and a hold ends only when its pages are heard of."""
        is_open = url.doubt or url.withdrawn or not url.decided
        return bool(is_open or url.outcome == Outcome.LISTING or self.state.seed_with(url.fingerprint))

    def deciding_visit(self, url: UrlState) -> tuple[Visit, Place | None] | None:
        """The last earlier visit that said what a URL is, and its current page. A doubt does not count."""
        page = None
        if url.segment is not None and (segment := self.catalog.update.segments.get(url.segment)):
            page = Place(segment, url.offset or 0)
        for row in self._earlier_rows(url):
            knows_page = row.outcome in HAS_PAGE and row.digest == url.digest
            if knows_page if page else (row.outcome in CONCLUSIVE or row.flags & HAD_PAGE):
                return self._visit(row), page
        return None

    def earlier_visits(self, url: UrlState) -> Iterator[Visit]:
        """From new to old."""
        return map(self._visit, self._earlier_rows(url))

    def open_visit(self, url: UrlState) -> Visit | None:
        """The last earlier visit of a URL that has had no conclusive one."""
        last = next((row for row in self._earlier_rows(url) if row.outcome != Outcome.SUPERSEDED), None)
        return self._visit(last) if last and last.outcome not in _NOT_URLS else None

    def _earlier_rows(self, url: UrlState) -> Iterator[VisitRow]:
        """Mostly the first will do, so the others are not read."""
        query = "SELECT * FROM visits WHERE fingerprint = ? AND generation < ? ORDER BY 2 DESC, 3 DESC"
        for part in ("LIMIT 1", "LIMIT -1 OFFSET 1"):
            rows = self.catalog.rows(f"{query} {part}", url.fingerprint, self.state.generation)
            yield from map(VisitRow._make, rows)

    def _visit(self, row: VisitRow) -> Visit:
        return self.catalog.place(row.segment, row.offset).visit()
