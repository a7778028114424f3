"""Log replay: bringing Redis up to this generation's records in a worker's share of the log."""

from contextlib import ExitStack
from functools import cache, partial

import checkpoint
from checkpoint import Outcome, Record, Visit
from crawler.recovery.frontier_updates import add_completion, add_links
from crawler.recovery.log_share import LogShare
from frontier import FrontierUpdate, Part


def replay_completions(share: LogShare) -> None:
    with ExitStack() as stack:
        # A first generation never opens it.
        catalog = cache(lambda: stack.enter_context(checkpoint.Catalog([share.settings.pages])))

        def add_if_stored(update: FrontierUpdate, record: Record) -> None:
            """An unchanged page is not done if the body that it stands on was lost."""
            if isinstance(record, Visit) and (
                record.outcome is not Outcome.UNCHANGED or catalog().page_of(record.fingerprint)
            ):
                add_completion(update, record, share.state)

        for segment in share.current:
            is_whole = share.applied(Part.COMPLETIONS, segment) == [0]
            add = add_if_stored if is_whole else partial(add_completion, state=share.state)
            share.apply(segment, Part.COMPLETIONS, add)


def replay_links(share: LogShare) -> None:
    for segment in share.current:
        share.apply(segment, Part.LINKS, partial(add_links, state=share.state))
