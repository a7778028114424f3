"""The claim screen: a link may reach a known URL before its revisit is queued, or one that is left out."""

from collections.abc import Iterable

from checkpoint.log.records import RESOURCE_KINDS
from crawler.refresh.known_urls import KnownUrls
from crawler.refresh.revisits import revisit_of
from crawler.task import CrawlTask, pack_extra
from frontier import FrontierUpdate, QueueEntry
from frontier.entries import with_priority
from frontier.messages import Claim


def screened(claims: Iterable[Claim], known: KnownUrls, dropped: FrontierUpdate) -> list[Claim]:
    """Make such links revisits, or complete them in `dropped`. That needs no record: a replay repeats it."""
    tasks = [(claim, list(map(CrawlTask.of, claim.entries))) for claim in claims]
    # A revisit that an earlier owner of the site queued may be of an older copy than this instance has.
    doubts_all = known.state.was_redealt
    urls = known.among(
        task.fingerprint
        for _, each in tasks
        for task in each
        if (doubts_all or not task.previous) and task.kind not in RESOURCE_KINDS
    )
    kept = []
    for claim, each in tasks:
        entries = []
        for entry, task in zip(claim.entries, each, strict=True):
            if task.kind in RESOURCE_KINDS or (url := urls.get(task.fingerprint)) is None:
                entries.append(entry)
            # Only its answer can say where a page has moved to, unless a page is stored there.
            elif task.previous or known.is_selected(url) or (task.chain and url.segment is None):
                found = known.deciding_visit(url)
                entries.append(_merged(entry, task, revisit_of(*found, known.state)) if found else entry)
            else:
                dropped.complete(task.fingerprint, task.url, task.depth, task.referrer)
        kept.append(claim._replace(entries=entries))
    return kept


def _merged(entry: QueueEntry, link: CrawlTask, revisit: QueueEntry) -> QueueEntry:
    earlier = CrawlTask.of(revisit)
    if link.previous and not (earlier.previous and earlier.previous.digest):
        return entry
    extra = pack_extra(earlier.kind, link.chain, earlier.previous or (), is_exempt=True)
    extra = extra if link.priority is None else with_priority(link.priority, extra)
    return revisit._replace(depth=min(link.depth, revisit.depth), extra=extra)
