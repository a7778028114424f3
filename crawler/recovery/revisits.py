"""Seeding a refresh: queueing the revisits of what earlier generations knew."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial

import checkpoint
from checkpoint import Outcome, Record, UrlKind, Visit
from checkpoint.catalog.place import Place
from checkpoint.log.identity import short_digest
from checkpoint.log.labels import robots_tags_in
from checkpoint.log.outcome import CONCLUSIVE, HAS_PAGE
from checkpoint.log.records import RESOURCE_KINDS
from crawler.policy.crawl_state import CrawlState
from crawler.processing.earlier_pages import bookmark_of
from crawler.recovery.frontier_updates import add_links, queue_for
from crawler.recovery.log_share import LogShare
from crawler.task import PreviousVisit, pack_extra
from frontier import FrontierUpdate, Part

#: From a URL's fingerprint to the `short_digest` and the place of its current page, if it has one.
PageLookup = Callable[[int], tuple[int, Place] | None]


def queue_revisits(share: LogShare) -> None:
    """What earlier generations knew, newest first."""
    with ExitStack() as stack:
        catalog = cache(lambda: stack.enter_context(checkpoint.Catalog([share.settings.pages])))
        revisit = partial(add_revisit, state=share.state, stored_page=lambda key: catalog().page_of(key))
        for segment in reversed(share.segments):
            if segment.generation < share.state.generation:
                share.apply(segment, Part.LINKS, revisit)


def add_revisit(update: FrontierUpdate, record: Record, state: CrawlState, stored_page: PageLookup) -> None:
    """A record of an earlier generation: its URL is due for a revisit."""
    if not isinstance(record, Visit):
        add_links(update, record, state)
    elif record.kind not in RESOURCE_KINDS and (record.outcome in CONCLUSIVE or record.prior):
        digest, place = stored_page(record.fingerprint) or (None, None)
        if place and (record.outcome not in HAS_PAGE or digest != short_digest(record.digest)):
            return  # it has not taken effect, and another record knows the page
        validators = record.header("ETag"), record.header("Last-Modified")
        prior: PreviousVisit | tuple[()] = ()
        if record.outcome in HAS_PAGE:
            validators = ("", "") if record.misdeclared or record.is_partial else validators
            kept = "" if record.rendered else record.header("Content-Type"), robots_tags_in(record.headers)
            prior = (
                PreviousVisit(
                    *validators,
                    record.digest,
                    record.login_form,
                    False,
                    *kept,
                    bookmark_of(place),
                    record.hooks,
                )
                if place
                else PreviousVisit(login_form=record.login_form)
            )
        elif record.outcome is Outcome.NOINDEX and not record.header("X-Robots-Tag"):
            # A header can change without the validators, and a page that comes back may have its old date.
            prior = PreviousVisit(record.header("ETag"), noindex=True)
        if prior and (record.rendered or record.shell):
            prior = prior._replace(rendered=record.rendered, shell=record.shell)
        kind = UrlKind.LISTING if record.outcome is Outcome.LISTING and record.depth else record.kind
        depth, max_depth = record.depth, state.rules.max_depth
        if not depth and max_depth is not None and state.was_seed(record.fingerprint):
            depth = max_depth + 1  # until a link from another page brings it within the limit
        extra = pack_extra(kind, (), prior, is_exempt=True)
        update.link(
            record.fingerprint, record.url, depth, record.referrer, extra, queue_for(record.url, kind)
        )
