"""From log records to frontier updates. Live commits and replays both use these, so they agree."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from checkpoint import HostPoliteness, Outcome, Record, ShapeVerdict, UrlKind, Visit, fingerprint
from checkpoint.log.outcome import FAILURES, HAS_PAGE
from checkpoint.log.records import RESOURCE_KINDS
from crawler.policy.crawl_state import CrawlState
from crawler.policy.retriable import SEED_FAILURES, is_retriable, is_seed
from crawler.policy.scope import REVOCABLE, RejectReason, link_depth
from crawler.policy.shapes import LISTINGS, queue_of
from crawler.recovery.hook_updates import is_overruled, logged_priorities, overruled_cuts
from crawler.recovery.resource_updates import complete_resource, link_resources
from crawler.task import pack_extra
from crawler.write_buffer import LogBatch
from frontier import FrontierUpdate, short_fingerprint
from frontier.entries import entry_ends, with_priority
from parser import host_of

#: These URLs are set aside, not done: the next run, a change of rules or a verdict queues them again.
SET_ASIDE = FAILURES | {Outcome.EXCLUDED, Outcome.SUSPENDED, Outcome.HOOK_ERROR, Outcome.UNRENDERED}

#: Takes URLs, and the depth and `entry_ends` that they share.
LinkSink = Callable[[Sequence[str], int, tuple[bytes, bytes]], None]

_PAGE, _ROBOTS, _LISTING = UrlKind.PAGE, UrlKind.ROBOTS, Outcome.LISTING  # a look-up in their class is slow
_ONLY_FOR_LINKS = (Outcome.LISTING, Outcome.NOT_KEPT)
_COUNTERS = {outcome: f"outcome:{outcome}" for outcome in Outcome}


def live_update(batch: LogBatch, state: CrawlState) -> FrontierUpdate:
    update = FrontierUpdate()
    for record, _ in batch.records:
        add_links(update, record, state)
        add_completion(update, record, state)
    return update


def add_completion(update: FrontierUpdate, record: Record, state: CrawlState) -> None:
    """The record's own URL is dealt with."""
    if not isinstance(record, Visit):
        return
    if record.kind == _ROBOTS:
        if record.outcome is Outcome.NO_SITEMAP:
            update.complete(record.fingerprint, record.url, record.depth, record.referrer)
        return
    if record.kind in RESOURCE_KINDS:
        complete_resource(update, record)
        return
    if state.hooks_stamp and is_overruled(record, state):
        return
    tally = update.tally
    if record.retracts:  # its URL is complete already
        tally[_COUNTERS[record.outcome]] += 1
        tally.subtract(("pages", _COUNTERS[Outcome(record.retracts)]))
        update.pages[state.site_of(host_of(record.url))] -= 1
        return
    tally["visits"] += 1
    has_page = record.outcome in HAS_PAGE
    if not has_page and (reason := _reason_to_set_aside(record, state)):
        tally["seed-failures"] += is_seed(record) and record.outcome in SEED_FAILURES
        extra = pack_extra(record.kind, record.chain, record.prior, record.is_exempt)
        update.complete(record.fingerprint, record.url, record.depth, record.referrer, extra, reason)
        return
    update.complete(record.fingerprint, record.url, record.depth, record.referrer)
    tally[_COUNTERS[record.outcome]] += 1
    if has_page:
        tally["pages"] += 1
        if record.shell or record.rendered or record.is_partial:
            tally["shells"] += record.shell
            tally["rendered"] += record.rendered
            tally["partly_rendered"] += record.is_partial
        update.pages[state.site_of(host_of(record.url))] += 1


def _reason_to_set_aside(visit: Visit, state: CrawlState) -> str:
    """As `lua/queues.lua` reads it, or "" for a URL that is done for good."""
    if visit.outcome is Outcome.SUSPENDED:
        return f"{visit.outcome}:{visit.detail}"
    if visit.outcome in SET_ASIDE:
        return visit.outcome
    return f"{visit.outcome}:" if is_retriable(visit, state.rules.scope) else ""


def add_links(
    update: FrontierUpdate, record: Record, state: CrawlState, sink: LinkSink | None = None
) -> None:
    """What the record found. The links to pages go to `sink`, if there is one."""
    if isinstance(record, HostPoliteness):
        update.politeness[record.host] = record.not_before, record.crawl_delay_s, record.entry_urls
        return
    if isinstance(record, ShapeVerdict):
        update.verdicts.append((record.host, record.shape, record.time, record.weight))
        return
    if state.rules.scans_pages:
        link_resources(update, record, state.rules)
    overruled = overruled_cuts(record, state) if state.hooks_stamp else ()
    for url, rule in record.cuts:
        if not (overruled and rule == RejectReason.FOLLOW):
            update.cuts[rule].append(url)
    if state.known_pages_first and _may_wait(record, state):
        return
    sink = sink or partial(_add_to, update, _PAGE)
    if record.links:
        _link(sink, record, record.links, record.depth, _PAGE, logged_priorities(record, state))
    if overruled:
        _link(sink, record, overruled, record.depth, UrlKind.PAGE)
    if record.listings:
        _link(
            partial(_add_to, update, UrlKind.LISTING), record, record.listings, record.depth, UrlKind.LISTING
        )


def _may_wait(visit: Visit, state: CrawlState) -> bool:
    """Whether a visit is of those that a refresh starts with. Their links can be left to rescoping.

    A revisit of a URL that had no page has no `prior`, but it is exempt, as all revisits are.
    """
    if visit.is_exempt or (state.coverage.selection.is_partial and not visit.depth):
        return True
    return bool(visit.prior) or visit.kind != UrlKind.PAGE or visit.outcome in _ONLY_FOR_LINKS


def add_rescoped(
    update: FrontierUpdate, visit: Visit, state: CrawlState, lowered: dict[int, int], current: bool
) -> None:
    """Filter a visit's links again, by today's rules and at the least depth now known for it.

    Links that this generation has admitted already matter only if that depth is lower. So does a URL that was
    excluded for its depth. A sitemap's entries always do, as one that a link queued first may be suspended.
    """
    if current and state.rules.scans_pages:
        link_resources(update, visit, state.rules)
    if visit.kind in RESOURCE_KINDS:
        return
    depth = min(visit.depth, lowered.get(visit.fingerprint, visit.depth))
    found = [(url, UrlKind.PAGE) for url, rule in visit.cuts if rule in REVOCABLE]
    overruled = overruled_cuts(visit, state) if state.hooks_stamp else ()
    found += [(url, UrlKind.PAGE) for url in overruled]
    if current and visit.outcome is Outcome.EXCLUDED and depth < visit.depth:
        extra = pack_extra(visit.kind, visit.chain, visit.prior, visit.is_exempt)
        update.link(visit.fingerprint, visit.url, depth, visit.referrer, extra)
        update.requeues = True
    if not current or depth < visit.depth or (state.generation > 1 and _may_wait(visit, state)):
        found += [(url, UrlKind.PAGE) for url in visit.links]
        found += [(url, UrlKind.LISTING) for url in visit.listings]
    elif visit.outcome is Outcome.LISTING:
        _link(partial(_add_to, update, _PAGE), visit, visit.links, depth, UrlKind.PAGE)
    update.requeues |= visit.outcome is Outcome.LISTING
    if current and visit.location and visit.depth:
        _repeat_seeds_hop(update, visit, state)
    admitted: dict[UrlKind, list[str]] = {UrlKind.PAGE: [], UrlKind.LISTING: []}
    for url, kind in found:
        deeper = link_depth(depth, bool(visit.location), kind)
        if cut := state.scope.reject_reason(url, deeper, kind == UrlKind.LISTING):
            update.cuts[cut].append(url)
        else:
            admitted[kind].append(url)
    for kind, urls in admitted.items():
        if urls:
            _link(partial(_add_to, update, kind), visit, urls, depth, kind)
    for url, rule in visit.cuts:
        stands = not overruled if rule == RejectReason.FOLLOW else current and rule not in REVOCABLE
        if stands:
            update.cuts[RejectReason(rule)].append(url)


def _repeat_seeds_hop(update: FrontierUpdate, hop: Visit, state: CrawlState) -> None:
    """A URL that has become a seed since it redirected out of the scope must now take the scope along."""
    if state.seed_with((*hop.chain, hop.fingerprint)[0]) and not state.scope.covers(hop.location):
        unseen = ~hop.fingerprint  # so it is queued once more, and only once
        update.link(unseen, hop.url, 0, hop.referrer, pack_extra(hop.kind, hop.chain))


def _link(
    sink: LinkSink,
    source: Visit,
    urls: Sequence[str],
    depth: int,
    kind: int,
    priorities: Mapping[str, float] | None = None,
) -> None:
    chain = (*source.chain, source.fingerprint) if source.location else ()
    depth, referrer = link_depth(depth, bool(chain), kind), short_fingerprint(source.fingerprint)
    all_are_exempt = source.is_exempt if chain else source.outcome is _LISTING
    usual = pack_extra(kind, chain, (), all_are_exempt)
    if not (source.vouched or priorities):
        sink(urls, depth, entry_ends(depth, referrer, usual))
        return
    vouched, exempt = {source.links[place] for place in source.vouched}, pack_extra(kind, chain, (), True)
    for url in urls:
        extra = exempt if url in vouched else usual
        if priorities and url in priorities:
            extra = with_priority(priorities[url], extra)
        sink((url,), depth, entry_ends(depth, referrer, extra))


def _add_to(
    update: FrontierUpdate, kind: int, urls: Sequence[str], _depth: int, ends: tuple[bytes, bytes]
) -> None:
    update.link_all([(fingerprint(url), url, ends, queue_for(url, kind)) for url in urls], len(urls))


def queue_for(url: str, kind: int) -> str:
    return LISTINGS if kind == UrlKind.LISTING else queue_of(url)
