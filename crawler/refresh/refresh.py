"""A worker's part in a refresh: screening its claims and, for an instance's first worker, the feeding.

The feeding has stages. The first queues the revisits, beside the fetching. Each later one waits until every
instance has done the one before, and the queues have run dry. Redis holds each instance's progress, so it is
lost together with what was queued. Queues that never run dry get their backlog from `take_up_backlog`.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from checkpoint import Catalog
from crawler.policy.leftovers import was_drained
from crawler.recovery.log_share import LogShare
from crawler.recovery.rescoping import rescope
from crawler.refresh.feeds import CatalogFeeds
from crawler.refresh.known_urls import START, KnownUrls
from crawler.refresh.screen import screened
from frontier import FrontierStats, FrontierUpdate, Membership, Part
from frontier.messages import Claim

T = TypeVar("T")

_SLICE_S = 1.0  # of feeding, before a worker's other jobs get their turn
_POLL_S = 0.03


class _Progress(NamedTuple):
    stage: int = 0
    host: int = 0  # in the first stage: its place among the selected hosts, and the last fingerprint
    after: float = START


class WorkerRefresh:
    """Lives as long as one lease. All but `is_fed` and `has_step` block, so they run in a thread."""

    def __init__(self, share: LogShare, membership: Membership, epoch: str) -> None:
        self._share, self._membership, self._epoch, state = share, membership, epoch, share.state
        self._open = ExitStack()
        # One for the commits' thread, and one for that of the jobs.
        catalogs = (
            self._open.enter_context(Catalog([share.settings.pages], snapshot=False)) for _ in range(2)
        )
        self._for_claims, self._known = (KnownUrls(catalog, state) for catalog in catalogs)
        selection = state.coverage.selection
        self._later: list[Callable[[CatalogFeeds], None]] = [
            *[CatalogFeeds.late_revisits, CatalogFeeds.controls] * selection.by_page,
            *[CatalogFeeds.kept_pages] * selection.is_partial,
            CatalogFeeds.open_urls,
        ]
        self._feeds = self._is_feeding = share.worker == 0
        self._stage = 0  # that all instances had reached at the last look
        self._has_backlog = self._feeds  # that it has not taken up

    def close(self) -> None:
        self._open.close()

    def prepare(self) -> None:
        """Send what must be in the frontier before any worker takes a lease."""
        if self._feeds and not self._note("prepared", self._share.instance):
            feeds = CatalogFeeds(self._known, self._share)
            feeds.host_records()
            if self._share.state.was_redealt:
                feeds.foreign_urls()
            self._save("prepared", "yes")

    def screen(self, claims: list[Claim]) -> list[Claim]:
        dropped = FrontierUpdate()
        claims = screened(claims, self._for_claims, dropped)
        if dropped.size:
            self._share.frontier.apply(dropped, None, Part.COMPLETIONS)
        return claims

    def wanted_among(self, urls: Iterable[str]) -> list[str]:
        """Those that are new or selected."""
        return self._known.wanted_among(urls)

    @property
    def is_fed(self) -> bool:
        return self._stage > len(self._later)

    def has_step(self, is_dry: bool) -> bool:
        return not self.is_fed and (is_dry or self._is_feeding)

    def step(self, is_dry: bool) -> None:
        """Feed for a moment, or look how far the others are. `is_dry` is newer than the last step."""
        me, progress = self._share.instance, self._progress()
        stage, self._stage = self._stage, min(each.stage for each in progress.values())
        self._is_feeding = self._feeds and progress[me].stage == 0
        if self._is_feeding:
            self._feed(progress[me])
        elif self.is_fed or stage != self._stage:
            return
        elif self._feeds and is_dry and progress[me].stage == stage:
            _with_fresh_catalog(self._share, self._later[stage - 1])
            self._save("fed", json.dumps(_Progress(stage + 1)))
        else:
            time.sleep(_POLL_S)

    def take_up_backlog(self, share: LogShare, has_suspended: bool) -> None:
        """Queue what waits for dry queues, as far as it takes no stored page's place under a limit."""
        state, stage = share.state, min(each.stage for each in self._progress().values())
        if not state.known_pages_first:
            rescope(share, has_suspended)
        elif stage > len(self._later):  # the revisits are done
            self.rescope(share, has_suspended)
            return
        if stage and self._has_backlog and not state.awaits_all_revisits:
            with_earlier = not was_drained(state, share.instance, share.on_disk)
            _with_fresh_catalog(share, lambda feeds: feeds.backlog(with_earlier))
            self._has_backlog = state.known_pages_first  # a site's links may still be waiting

    def rescope(self, share: LogShare, has_suspended: bool) -> None:
        """Earlier generations are read only for links that they may have left undone."""
        state = share.state
        # With a depth limit, their links also say how deep each page really is.
        has_leftovers = state.rules.max_depth is not None or not was_drained(
            state, share.instance, share.on_disk
        )
        reads_all = has_leftovers and state.coverage.takes_backlog
        earlier = [each for each in share.segments if reads_all and each.generation < state.generation]
        rescope(share, has_suspended, earlier, self._known.without_kept_links)
        if reads_all:
            share.send(FrontierUpdate(tally=Counter({"backlog-read": 1})), None, Part.COMPLETIONS)
        elif has_leftovers and self._feeds:
            lowered = FrontierStats.of(share.frontier).counts["lowered"]
            self._once(share, CatalogFeeds.earlier_links, f"{state.rules_version} {lowered}")
        if state.rules.scans_pages and self._feeds:
            self._once(share, CatalogFeeds.scans, str(state.rules_version))

    def _once(self, share: LogShare, feed: Callable[[CatalogFeeds], None], stamp: str) -> None:
        if self._note(feed.__name__, share.instance) != stamp:
            _with_fresh_catalog(share, feed)
            self._save(feed.__name__, stamp)

    def _feed(self, progress: _Progress) -> None:
        _, number, after = progress
        known, until = self._known, time.monotonic() + _SLICE_S
        feeds, hosts = CatalogFeeds(known, self._share), known.selected_hosts()
        while number < len(hosts) and time.monotonic() < until:
            urls = known.batch(hosts[number], after)
            feeds.revisits(filter(known.goes_first, urls))
            number, after = (number, urls[-1].fingerprint) if urls else (number + 1, START)
        self._save("fed", json.dumps(_Progress(0, number, after) if number < len(hosts) else _Progress(1)))

    def _progress(self) -> dict[int, _Progress]:
        state = self._share.state
        instances = {self._share.instance, *state.roster.intersection(state.instances)}
        return {each: _Progress(*json.loads(self._note("fed", each) or "[]")) for each in instances}

    def _note(self, name: str, instance: int) -> str:
        return self._membership.rescoped(self._share.frontier.edition, f"{name} {self._epoch} {instance}")

    def _save(self, name: str, value: str) -> None:
        key = f"{name} {self._epoch} {self._share.instance}"
        self._membership.note_rescoped(self._share.frontier.edition, key, value)


def _with_fresh_catalog(share: LogShare, feed: Callable[[CatalogFeeds], T]) -> T:
    with Catalog([share.settings.pages]) as catalog:
        return feed(CatalogFeeds(KnownUrls(catalog, share.state), share))
