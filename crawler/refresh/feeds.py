"""What a refresh takes from one instance's catalogue to the frontier. Each of them can be repeated."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from checkpoint import Visit
from checkpoint.catalog.resources import ResourceCatalog
from checkpoint.catalog.rows import UrlState
from checkpoint.catalog.verdicts import controls_wanted
from crawler.recovery.frontier_updates import add_links, add_rescoped, queue_for
from crawler.recovery.log_share import LogShare
from crawler.recovery.resource_updates import link_scan
from crawler.refresh.known_urls import KnownUrls, with_only
from crawler.refresh.revisits import kind_of, revisit_of
from crawler.task import pack_extra
from frontier import FrontierUpdate, Part, Span, deal
from parser import host_of

_BATCH_SIZE = 1000  # Redis serves nobody else while it applies one


class CatalogFeeds:
    def __init__(self, known: KnownUrls, share: LogShare) -> None:
        self._known, self._share, self._state = known, share, share.state
        self._shards = set(deal(share.state.instances, share.instance, 1, 0))

    def host_records(self) -> None:
        """What earlier generations learnt of the hosts' pace, cookies and shapes."""
        update = FrontierUpdate()
        for _, record in self._known.catalog.host_records():
            add_links(update, record, self._state)
            if len(update.politeness) + len(update.verdicts) >= _BATCH_SIZE:
                update = self._share.send(update)
        self._share.send(update)

    def foreign_urls(self) -> None:
        """Those of sites that another instance owns now. It cannot screen what it never visited."""
        known = self._known
        for host in known.catalog.hosts():
            urls = () if self._owns(host) else known.on(host)
            for batch in _batches(urls):
                self.revisits(filter(known.is_selected, batch))
                kept = FrontierUpdate()
                for url in batch:
                    if not known.is_selected(url) and (visit := next(known.earlier_visits(url), None)):
                        kept.complete(visit.fingerprint, visit.url, visit.depth, visit.referrer)
                self._share.send(kept, None, Part.COMPLETIONS)

    def revisits(self, urls: Iterable[UrlState], is_wanted: Callable[[str], bool] = bool) -> None:
        for batch in _batches(urls):
            update = FrontierUpdate()
            for visit, page in filter(None, map(self._known.deciding_visit, batch)):
                if is_wanted(visit.url):
                    entry = revisit_of(visit, page, self._state)
                    update.link(visit.fingerprint, *entry, queue_for(visit.url, kind_of(visit)))
            self._share.send(update)

    def late_revisits(self) -> None:
        """Those that the listings of this refresh have made due."""
        known = self._known
        self.revisits(filter(known.goes_first, known.selected(f"tried < {self._state.generation:d}")))

    def controls(self) -> None:
        """Where most of the pages that were asked for are lost, others tell a bad night from real losses."""
        generation = self._state.generation
        unasked = f"segment IS NOT NULL AND tried < {generation:d}"
        for site, pages in controls_wanted(self._known.catalog, generation, self._judges).items():
            urls = (url for host in (site, f"www.{site}") for url in self._known.on(host, unasked))
            self.revisits(islice(urls, pages))

    def kept_pages(self) -> None:
        """Count the pages that are left out, exactly once: the limits on pages are for the whole crawl."""
        selection, by_site = self._state.coverage.selection, self._state.rules.site_budget is not None
        hosts = self._known.unasked_pages()
        left_out = (each for each in hosts if selection.by_page or not selection.covers(each[0]))
        for number, batch in enumerate(iter(lambda: list(islice(left_out, 10 * _BATCH_SIZE)), [])):
            total = sum(pages for _, pages in batch)
            update = FrontierUpdate(tally=Counter(pages=total, kept=total))
            for host, pages in batch if by_site else ():
                update.pages[self._state.site_of(host)] += pages
            span = Span(f"kept/{self._share.instance}", number, number + 1)
            self._share.send(update, span, Part.COMPLETIONS)

    def backlog(self, with_earlier: bool) -> None:
        """In a busy crawl: the open URLs, the links that wait, and perhaps those of earlier generations.

        A site with a page budget is left out until its stored pages have been asked for, or they would lose
        their places to it.
        """
        state = self._state
        unasked = self._known.unasked_pages() if state.rules.site_budget else ()
        busy = {state.site_of(host) for host, _ in unasked}

        def is_wanted(url: str) -> bool:
            return not busy or state.site_of(host_of(url)) not in busy

        self.open_urls(is_wanted)
        segments = (
            each
            for each in self._share.on_disk
            if (with_earlier if each.generation < state.generation else state.known_pages_first)
        )
        update = FrontierUpdate()
        for visit in (visit for segment in segments for visit in segment.visits()):
            add_rescoped(update, with_only(visit, is_wanted), state, {}, False)
            if update.size + sum(map(len, update.cuts.values())) >= 10 * _BATCH_SIZE:
                update = self._share.send(update)
        self._share.send(update)

    def open_urls(self, is_wanted: Callable[[str], bool] = bool) -> None:
        """Those with no page to lose: the dead ones, and those that have never given a conclusive answer."""
        known = self._known
        self.revisits(known.unasked_dead(), is_wanted)
        urls = known.selected("NOT decided", everywhere=self._state.coverage.takes_backlog)
        for batch in _batches(urls):
            update = FrontierUpdate()
            visits = filter(None, map(known.open_visit, batch))
            for visit in (each for each in visits if is_wanted(each.url)):
                extra, queue = pack_extra(visit.kind, visit.chain, (), visit.is_exempt), _queue_of(visit)
                update.link(visit.fingerprint, visit.url, visit.depth, visit.referrer, extra, queue)
            self._share.send(update)

    def earlier_links(self) -> None:
        """Rescope the earlier visits of the selected URLs, and read no other."""
        known, lowered = self._known, self._share.frontier.lowered_depths()
        for batch in _batches(url for host in known.selected_hosts() for url in known.on(host)):
            update = FrontierUpdate()
            for visit in (visit for url in batch for visit in known.earlier_visits(url)):
                add_rescoped(update, known.without_kept_links(visit), self._state, lowered, False)
                if update.size >= 10 * _BATCH_SIZE:
                    update = self._share.send(update)
            self._share.send(update)

    def scans(self) -> None:
        """For the stored pages of earlier generations: the selected ones, and any that never had one."""
        known, resources = self._known, ResourceCatalog(self._known.catalog)
        hosts = [""] if self._state.coverage.takes_backlog else known.selected_hosts()
        for batch in _batches(url for host in hosts for url in known.on(host, "segment IS NOT NULL")):
            update = FrontierUpdate()
            for url in batch:
                place = known.catalog.place(url.segment or 0, url.offset or 0)
                is_earlier = place.segment.generation < self._state.generation
                if is_earlier and (known.is_selected(url) or not resources.scan_of(url.fingerprint)):
                    link_scan(update, place.visit(), place)
            self._share.send(update)

    def _owns(self, host: str) -> bool:
        return self._state.shard_of(host) in self._shards

    def _judges(self, site: str) -> bool:
        return self._owns(site) and self._state.coverage.selection.covers(site)


def _queue_of(visit: Visit) -> str:
    return queue_for(visit.url, visit.kind)


def _batches(urls: Iterable[UrlState]) -> Iterator[list[UrlState]]:
    rest = iter(urls)
    return iter(lambda: list(islice(rest, _BATCH_SIZE)), [])
