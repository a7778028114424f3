"""What records mean to the frontier. Live commits and replays both go through here, so they agree."""

from collections.abc import Callable

from checkpoint import HostNote, Kind, Outcome, Record, Visit, fingerprint
from checkpoint.outcome import CONCLUSIVE, FAILURES, HAS_PAGE
from crawler.orders import Orders
from crawler.scope import REVOCABLE, Cut
from crawler.task import Prior, pack_extra
from frontier import Batch
from parser import host_of

#: These URLs are set aside, not done: the next run, or a change of rules, queues them again.
SET_ASIDE = FAILURES | {Outcome.EXCLUDED}

_COUNTERS = {outcome: f"outcome:{outcome}" for outcome in Outcome}


def add_mark(batch: Batch, record: Record, orders: Orders) -> None:
    """The record's own URL is dealt with."""
    if isinstance(record, HostNote) or record.kind == Kind.ROBOTS:
        return
    tally = batch.tally
    tally["visits"] += 1
    if record.outcome in SET_ASIDE:
        extra = pack_extra(record.kind, record.chain, record.prior)
        batch.mark(record.fingerprint, record.url, record.depth, record.referrer, extra, record.outcome)
        return
    batch.mark(record.fingerprint, record.url, record.depth, record.referrer)
    tally[_COUNTERS[record.outcome]] += 1
    if record.outcome in HAS_PAGE:
        tally["pages"] += 1
        tally["shells"] += record.shell
        batch.pages[orders.site_of(host_of(record.url))] += 1


def add_links(batch: Batch, record: Record) -> None:
    """What the record found."""
    if isinstance(record, HostNote):
        batch.notes[record.host] = record.not_before, record.crawl_delay_s
        return
    for url in record.links:
        _link(batch, record, url, record.depth, Kind.PAGE)
    for url in record.listings:
        _link(batch, record, url, record.depth, Kind.LISTING)
    for url, rule in record.cuts:
        batch.cuts[rule].append(url)


def add_known(batch: Batch, record: Record, has_body: Callable[[int], bool]) -> None:
    """A record of an earlier generation: its URL is due for a revisit."""
    if isinstance(record, HostNote):
        add_links(batch, record)
    elif record.outcome in CONCLUSIVE:
        prior: Prior | tuple[()] = ()
        if record.outcome is Outcome.NOINDEX or (record.outcome in HAS_PAGE and has_body(record.fingerprint)):
            validators = record.header("ETag"), record.header("Last-Modified")
            prior = Prior(*validators, record.digest, record.login_form, record.outcome is Outcome.NOINDEX)
        elif record.outcome in HAS_PAGE:
            prior = Prior(login_form=record.login_form)
        extra = pack_extra(record.kind, (), prior)
        batch.link(record.fingerprint, record.url, record.depth, record.referrer, extra)


def add_reviewed(batch: Batch, visit: Visit, orders: Orders, lowered: dict[int, int], current: bool) -> None:
    """Judge a visit's links again, by today's rules and at the least depth now known for it.

    Links that this generation has admitted already matter only if that depth is lower.
    """
    depth = min(visit.depth, lowered.get(visit.fingerprint, visit.depth))
    found = [(url, Kind.PAGE) for url, rule in visit.cuts if rule in REVOCABLE]
    if not current or depth < visit.depth:
        found += [(url, Kind.PAGE) for url in visit.links] + [(url, Kind.LISTING) for url in visit.listings]
    for url, kind in found:
        if cut := orders.scope.cut(url, link_depth(depth, bool(visit.location), kind), kind == Kind.LISTING):
            batch.cuts[cut].append(url)
        else:
            _link(batch, visit, url, depth, kind)
    for url, rule in visit.cuts if current else ():
        if rule not in REVOCABLE:
            batch.cuts[Cut(rule)].append(url)


def link_depth(depth: int, redirected: bool, kind: int) -> int:
    """A redirect is no step further from the seed. Nor is a sitemap or a feed, though its entries are."""
    return depth if redirected or kind == Kind.LISTING else depth + 1


def _link(batch: Batch, source: Visit, url: str, depth: int, kind: int) -> None:
    chain = (*source.chain, source.fingerprint) if source.location else ()
    depth = link_depth(depth, bool(chain), kind)
    batch.link(fingerprint(url), url, depth, source.fingerprint, pack_extra(kind, chain))
