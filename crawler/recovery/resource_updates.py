"""From the log to the frontier's lanes of assets, link checks and scans."""

from collections.abc import Iterable, Sequence

from checkpoint import Outcome, UrlKind, Visit, fingerprint
from checkpoint.catalog.place import Place
from checkpoint.log.outcome import FAILURES
from checkpoint.log.records import RESOURCE_KINDS
from crawler.lanes import LANES, in_lane
from crawler.processing.earlier_pages import bookmark_of
from crawler.settings import CrawlRules
from crawler.task import PreviousVisit, pack_extra
from frontier import FrontierUpdate, short_fingerprint

_SET_ASIDE = FAILURES | {Outcome.EXCLUDED}
#: They are counted and set aside under names of their own, such as `asset/timeout`.
RESOURCES_SET_ASIDE = [f"{lane}/{outcome}" for lane in LANES.values() for outcome in _SET_ASIDE]


def complete_resource(update: FrontierUpdate, visit: Visit) -> None:
    """The scan that follows a page's visit was never queued. Its completion keeps rescoping from doing so."""
    url, name = in_lane(visit.url, visit.kind), f"{LANES[visit.kind]}/{visit.outcome}"
    update.tally["visits"] += visit.kind != UrlKind.SCAN
    if visit.outcome in _SET_ASIDE:
        extra = pack_extra(visit.kind, visit.chain, visit.prior)
        update.complete(fingerprint(url), url, visit.depth, visit.referrer, extra, name)
    else:
        update.complete(fingerprint(url), url, visit.depth, visit.referrer)
        update.tally[f"outcome:{name}"] += 1


def link_resources(update: FrontierUpdate, visit: Visit, rules: CrawlRules) -> None:
    """Queue what a visit names, as far as today's rules want it. An asset that is not stored is checked."""
    if visit.kind not in RESOURCE_KINDS:
        if rules.check_links and visit.location and visit.cuts:  # it leaves the crawl
            _link(update, visit, [visit.location], UrlKind.CHECK, 1)
        return
    depth = 1 if visit.kind == UrlKind.SCAN else visit.depth + 1
    if visit.location and visit.kind != UrlKind.SCAN:
        _link(update, visit, [visit.location], visit.kind, visit.depth, (*visit.chain, visit.fingerprint))
    if rules.scans_pages:
        _link(update, visit, visit.assets, UrlKind.ASSET if rules.assets else UrlKind.CHECK, depth)
    if rules.check_links:
        _link(update, visit, visit.checks, UrlKind.CHECK, depth)


def link_scan(update: FrontierUpdate, page: Visit, stored_at: Place | None) -> None:
    """Queue a page's scan, unless it has had one in this generation. One that is not stored is asked for."""
    stored = PreviousVisit(digest=page.digest, bookmark=bookmark_of(stored_at)) if stored_at else ()
    url = in_lane(page.url, UrlKind.SCAN)
    update.link(fingerprint(url), url, page.depth, page.referrer, pack_extra(UrlKind.SCAN, (), stored))


def _link(
    update: FrontierUpdate,
    source: Visit,
    urls: Iterable[str],
    kind: int,
    depth: int,
    chain: Sequence[int] = (),
) -> None:
    referrer, extra = short_fingerprint(source.fingerprint), pack_extra(kind, chain)
    for url in urls:
        queued = in_lane(url, kind)
        update.link(fingerprint(queued), queued, depth, referrer, extra)
