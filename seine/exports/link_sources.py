"""What holds the links of a report: stored pages, and after a link check also those not stored."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from checkpoint import Catalog, Visit
from checkpoint.catalog.resources import ResourceCatalog
from checkpoint.log.outcome import UNSTORED
from checkpoint.parsed.page import ParsedPage
from checkpoint.parsed.views import View
from crawler.policy.crawl_state import CrawlState
from parser import MediaKind, media_kind_of
from parser.html.dom.references import Reference, ReferenceDom
from parser.html.links import is_unfinished
from seine.exports.selection import Selection, any_private

_UNSTORED = (
    f"SELECT fingerprint, host FROM urls WHERE fingerprint > ? AND outcome IN {(*map(str, UNSTORED),)}"
)


class LinkSource(NamedTuple):
    url: str
    references: Sequence[Reference]
    anchors: Sequence[str] | None = None  # None if they are not known


class LinkSources:
    def __init__(self, selection: Selection, catalog: Catalog) -> None:
        self._selection, self._catalog, self._parts = selection, catalog, selection.locate()
        state = CrawlState.of(catalog.view.events)
        self.rules, self.scope = state.rules, state.scope
        self.is_private = any_private(self._parts) or any(scan.private for scan in self._unstored())

    def __iter__(self) -> Iterator[LinkSource]:
        read = partial(_source_of, self.rules.scans_pages)
        yield from self._selection.map_parsed(read, self._parts, View.LINKS)
        for scan in self._unstored():
            references, anchors = scan.unstored
            yield LinkSource(scan.url, [Reference(*each) for each in references], anchors)

    def _unstored(self) -> Iterator[Visit]:
        catalog, resources = self._catalog, ResourceCatalog(self._catalog)
        for key, host in catalog.rows_by_key(_UNSTORED) if self.rules.check_links else ():
            is_wanted = self._selection.covers(host) and not catalog.view.blocked.covers_host(host)
            if is_wanted and (place := resources.scan_of(key)) and (scan := place.visit()).unstored:
                yield scan


def _source_of(is_scanned: bool, page: ParsedPage) -> LinkSource:
    """Where scripts are yet to fill in a page, its anchors are not known."""
    kind = media_kind_of(page.content_type, page.url, page.body)
    if not is_scanned or kind is not MediaKind.HTML or page.is_given_up:
        return LinkSource(page.url, [Reference(link.url, "", link.text, False) for link in page.links])
    dom = ReferenceDom(page.body, page.content_type)
    references, anchors = dom.references(page.url), dom.anchors()
    if page.page.rendered:  # its frames have given way to their content
        served = page.page.as_served()
        references += ReferenceDom(served.body, served.content_type).frames(page.url)
    return LinkSource(page.url, references, anchors if page.page.rendered or not is_unfinished(dom) else None)
