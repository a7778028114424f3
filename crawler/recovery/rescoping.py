"""Rescoping: admitting the links that were left out and are due now, and queueing the missing scans.

A segment's summary says which of its visits can matter. Each kind of review leaves a mark in Redis, so that
it is not done twice.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from checkpoint import Outcome, Segment, Visit, fingerprint
from checkpoint.catalog.place import Place
from checkpoint.log.outcome import UNSTORED
from crawler.policy.scope import RejectReason
from crawler.recovery.frontier_updates import add_rescoped
from crawler.recovery.log_share import BATCH_SIZE, LogShare, span_name
from crawler.recovery.resource_updates import link_scan
from crawler.recovery.segment_summary import ANYWHERE, SegmentSummary, SummaryStore, root_key, rules_stamp
from frontier import FrontierUpdate, Membership

_LOWERED_AT_ONCE = 500_000  # 50 MB


def rescope(
    share: LogShare,
    has_suspended: bool,
    earlier: Sequence[Segment] = (),
    narrowed: Callable[[Visit], Visit] = lambda visit: visit,
) -> None:
    """This generation's segments, and some `earlier` ones. `narrowed` may take links from a visit.

    `has_suspended` says whether any URL is set aside for its shape.
    """
    segments = [*earlier, *share.current]
    summaries, depths = SummaryStore(share.settings.run), iter(share.frontier.lowered_depths().items())
    summaries.drop_stale(share.settings.pages)
    review = _Review(share, dict(islice(depths, _LOWERED_AT_ONCE)), narrowed)
    for segment in segments:
        share.check_in()
        summary = summaries.summary_of(segment)
        review.under_new_rules(segment, summary)
        review.for_seeds(segment, summary)
        review.for_shorter_paths(segment, summary)
        if has_suspended:  # a sitemap's entry is exempt, though a link queued it first
            review.visits_at(segment, summary.listings)
    while lowered := dict(islice(depths, _LOWERED_AT_ONCE)):
        review = _Review(share, lowered, narrowed)
        for segment in segments:
            review.for_shorter_paths(segment, summaries.summary_of(segment))


class _Review:
    def __init__(self, share: LogShare, lowered: dict[int, int], narrowed: Callable[[Visit], Visit]) -> None:
        self._share, self._state, self._lowered, self._narrowed = share, share.state, lowered, narrowed
        self._membership, self._rules = Membership(share.frontier.connection), rules_stamp(share.state)
        self._read_whole: set[Segment] = set()

    def under_new_rules(self, segment: Segment, summary: SegmentSummary) -> None:
        """All visits that other rules judged, or whose links and scans a refresh has put off."""
        is_stale, is_refresh = summary.judged_under != self._rules, self._state.generation > 1
        lacks_scans = self._state.rules.scans_pages and is_stale and self._is_current(segment)
        has_due_links = (is_stale and summary.has_cuts) or (
            is_refresh and (summary.has_links or summary.has_cuts)
        )
        if not (lacks_scans or has_due_links):
            return
        rules, _, until = self._mark(segment, "rules").rpartition(" ")
        rules_and_seeds = f"{self._rules} {self._state.rules_version}"
        start = int(until) if rules in (self._rules, rules_and_seeds) else 0
        if start >= summary.end:
            return
        # New rules start the count of cuts afresh, so none of these is in it.
        is_counted = self._is_current(segment) and not (is_stale and summary.judged_under)
        has_new_cuts = self._admit(segment, (visit for _, visit in _visits(segment, start)), is_counted)
        if lacks_scans:
            self._queue_scans(segment, start)
        if not start:
            self._read_whole.add(segment)
        # No summary lists what has left the scope since it was logged, so any new seed may cover that.
        until_when = rules_and_seeds if has_new_cuts or rules == rules_and_seeds else self._rules
        self._set_mark(segment, "rules", f"{until_when} {summary.end}")

    def for_seeds(self, segment: Segment, summary: SegmentSummary) -> None:
        """The visits with cuts that the scope may cover now, and the redirects of URLs that became seeds."""
        cuts, hops = summary.out_of_scope.among(self._roots), summary.redirects.among(self._seeds)
        reasons = [*(self._roots[key] for key, _ in cuts), hops]
        self._once(segment, summary, "seeds", reasons, [offset for _, offset in (*cuts, *hops)])

    def for_shorter_paths(self, segment: Segment, summary: SegmentSummary) -> None:
        found = summary.visits.among(self._lowered) if self._lowered else []
        reasons = [(key, self._lowered[key]) for key, _ in found]
        self._once(segment, summary, "depths", reasons, [offset for _, offset in found])

    def visits_at(self, segment: Segment, offsets: Sequence[int]) -> None:
        if not offsets or segment in self._read_whole:
            return
        if ANYWHERE in offsets:
            self._admit(segment, segment.visits())
            self._read_whole.add(segment)
        else:
            self._admit(segment, map(segment.visit_at, sorted(set(offsets))))

    @cached_property
    def _roots(self) -> dict[int, int]:
        """For each `root_key`, a checksum of the scope's roots that have it."""
        sums: Counter[int] = Counter()
        for root, prefix in self._state.scope.roots():
            sums[root_key(root, prefix)] += fingerprint(root + prefix)
        return sums

    @cached_property
    def _seeds(self) -> set[int]:
        return set(map(fingerprint, self._state.seeds))

    def _once(
        self, segment: Segment, summary: SegmentSummary, kind: str, reasons: object, offsets: Sequence[int]
    ) -> None:
        """Review some visits, unless that was done for the same reasons."""
        mark = f"{self._rules} {summary.end} {fingerprint(repr(reasons))}"
        if offsets and self._mark(segment, kind) != mark:
            self.visits_at(segment, offsets)
            self._set_mark(segment, kind, mark)

    def _admit(self, segment: Segment, visits: Iterable[Visit], is_counted: bool = True) -> bool:
        """Returns whether a link is out of scope that was not when it was logged.

        `is_counted` says whether the frontier's count of cuts may include those of these visits.
        """
        state, update, unlisted = self._state, FrontierUpdate(), 0
        for visit in visits:
            unlisted -= len(outside := update.cuts[RejectReason.SCOPE])
            add_rescoped(update, self._narrowed(visit), state, self._lowered, self._is_current(segment))
            unlisted += len(outside)
            for url in (url for url, rule in visit.cuts if rule == RejectReason.SCOPE):
                if not state.scope.covers(url):
                    unlisted -= 1
                elif is_counted:
                    update.revoke_cut(RejectReason.SCOPE, url)
            if update.size + sum(map(len, update.cuts.values())) >= BATCH_SIZE:
                update = self._share.send(update)
        self._share.send(update)
        return unlisted > 0

    def _queue_scans(self, segment: Segment, start: int) -> None:
        """For the pages from before a flag."""
        update = FrontierUpdate()
        for place, visit in _visits(segment, start):
            if visit.outcome is Outcome.PAGE:
                link_scan(update, visit, place)
            elif visit.outcome in UNSTORED and self._state.rules.check_links:
                link_scan(update, visit, None)
            if update.size >= BATCH_SIZE:
                update = self._share.send(update)
        self._share.send(update)

    def _is_current(self, segment: Segment) -> bool:
        return segment.generation == self._state.generation

    def _mark(self, segment: Segment, kind: str) -> str:
        return self._membership.rescoped(self._share.frontier.edition, self._mark_name(segment, kind))

    def _set_mark(self, segment: Segment, kind: str, mark: str) -> None:
        self._membership.note_rescoped(self._share.frontier.edition, self._mark_name(segment, kind), mark)

    def _mark_name(self, segment: Segment, kind: str) -> str:
        return f"{kind}:{span_name(self._share.instance, segment)}"


def _visits(segment: Segment, start: int) -> Iterator[tuple[Place, Visit]]:
    records = segment.records(start)
    return ((Place(segment, offset), each) for offset, _, each in records if isinstance(each, Visit))
