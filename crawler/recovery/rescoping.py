"""Rescoping: admitting the links that were left out and are due now, and queueing the missing scans."""

import checkpoint
from checkpoint import Outcome, Visit
from checkpoint.catalog.place import Place
from checkpoint.log.outcome import UNSTORED
from crawler.recovery.frontier_updates import add_rescoped
from crawler.recovery.log_share import BATCH_SIZE, LogShare
from crawler.recovery.resource_updates import link_scan
from frontier import FrontierUpdate


def rescope(share: LogShare) -> None:
    """Admit the links that were cut and are now in scope, and those that earlier generations left."""
    state, lowered = share.state, share.frontier.lowered_depths()
    for segment in share.segments:
        update = FrontierUpdate()
        for visit in segment.visits():
            add_rescoped(update, visit, state, lowered, segment.generation == state.generation)
            if update.size + sum(map(len, update.cuts.values())) >= BATCH_SIZE:
                update = share.send(update)
        share.send(update)


def queue_scans(share: LogShare) -> None:
    """For the pages that have had none in this generation: those from before a flag, or not visited."""
    with checkpoint.Catalog([share.settings.pages]) as catalog:
        for segment in share.segments:
            update, is_current = FrontierUpdate(), segment.generation == share.state.generation
            for offset, _, visit in segment.records():
                if not isinstance(visit, Visit):
                    continue
                if visit.outcome is Outcome.PAGE:
                    place, current = Place(segment, offset), catalog.page_of(visit.fingerprint)
                    if is_current or (current and current[1] == place):
                        link_scan(update, visit, place)
                elif visit.outcome in UNSTORED and is_current and share.state.rules.check_links:
                    link_scan(update, visit, None)
                if update.size >= BATCH_SIZE:
                    update = share.send(update)
            share.send(update)
