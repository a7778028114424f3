"""The fold from one URL's visits to its state and its history. It touches no database.

The newest visit that takes effect decides. A withdrawal or an exclusion does so at once. Whatever else a
refresh finds in place of a page is a doubt, until a verdict lets it apply.
"""

from collections.abc import Sequence
from typing import Protocol

from checkpoint.catalog.holds import APPLIED, DOUBT_S, Ruling
from checkpoint.catalog.rows import (
    CUT,
    FORMAT_1,
    HAD_PAGE,
    NO_BODY,
    NOT_MODIFIED,
    REDIRECTING,
    TOUCH,
    WITH_PAGE,
    ChangeKind,
    ChangeRow,
    Finding,
    UrlState,
    VisitRow,
    labels_from,
    labels_text,
)

_AT_ONCE = frozenset({Finding.WITHDRAWN, Finding.EXCLUDED})


class FoldContext(Protocol):
    """What the fold needs to know beyond one URL's visits."""

    def ruling(self, row: VisitRow) -> Ruling: ...

    def end_of(self, redirect: VisitRow) -> VisitRow | None:
        """The answer at the end of its chain, if that has come, dated when the chain was whole."""

    def blocked_at(self, host: str) -> float | None: ...

    def unblocked_at(self, host: str) -> float:
        """When a block of it last ended, or 0."""


class UrlFold:
    def __init__(self, rows: Sequence[VisitRow], context: FoldContext) -> None:
        self.changes: list[ChangeRow] = []
        self.touched = 0.0  # see `UrlState`
        self.rows, self._context = rows, context
        self._page: VisitRow | None = None
        self._deciding: VisitRow | None = None
        self._changed_by: VisitRow | None = None
        self._added_by = rows[0]
        self._withdrawn: VisitRow | None = None
        self._doubt: tuple[VisitRow, VisitRow | None] | None = None  # a visit, and the answer that it led to
        self._bodies: dict[int, VisitRow] = {}
        self._redirect: int | None = None
        self._refused_since: float | None = None
        self._confirmed = 0
        self._provisional = False
        for row in rows:
            if row.finding in WITH_PAGE:
                self._found_page(row)
            elif row.finding:
                self._found_none(row)
            elif row.flags & TOUCH:
                self._touch(row.time)
        if self._page and self._page.flags & NO_BODY:  # the visit that replaced it is lost to damage
            self._apply(rows[-1], None, ChangeKind.REMOVED, 0.0)
        self._follow_blocks(rows[-1])

    def _follow_blocks(self, last: VisitRow) -> None:
        if (blocked_at := self._context.blocked_at(last.host)) is not None:
            if self._page:
                self._apply(last, None, ChangeKind.REMOVED, blocked_at)
            elif self.touched:  # a later verdict may have removed the page that the block did
                self._touch(blocked_at)
            self._deciding = self._doubt = self._redirect = self._withdrawn = None
        elif (page := self._page) and (back_at := self._context.unblocked_at(last.host)) > self.touched:
            # It is of no generation, so no refresh counts it.
            self._note(page._replace(generation=0), ChangeKind.ADDED, back_at, None)

    def _touch(self, *times: float) -> None:
        self.touched = max(self.touched, *times)

    def _found_page(self, row: VisitRow) -> None:
        if row.finding == Finding.STORED:
            self._bodies[row.digest] = row
        page, body, kind, time = self._page, self._bodies.get(row.digest), None, 0.0
        self._redirect = self._refused_since = None
        self._confirmed = row.generation
        if body is None:  # lost to damage; the next crawl fetches it again
            kind = ChangeKind.REMOVED if page else None
        elif page is None and not self._deciding and row.flags & HAD_PAGE:  # compaction has dropped that
            kind, time = ChangeKind.CHANGED, self._ruling(row).time
        elif page is None or page.digest != row.digest:
            ruling = self._ruling(row)
            # A URL that was never heard of does not wait for the verdict, though a hold takes it back.
            waits = bool(page or self._deciding or row.signature)
            if ruling.held or (ruling.pending and waits):
                self._doubt = row, row
                if ruling.was_cleared or not (page or row.signature):  # a reader may have seen it
                    self._touch(row.time, ruling.time)
                return
            kind = ChangeKind.CHANGED if page else ChangeKind.ADDED
            time = ruling.time if waits or ruling.accepted else 0.0
        elif _labels(page, self._deciding) != _labels(body, row):
            kind = ChangeKind.CHANGED
        self._apply(row, body, kind, time)

    def _found_none(self, row: VisitRow) -> None:
        end = self._context.end_of(row) if row.finding in REDIRECTING else row
        if (
            self._page
            and row.target_host
            and (back_at := self._context.unblocked_at(row.target_host)) > row.time
        ):
            self._touch(back_at)  # while its target was blocked, the page was gone
        if row.finding != Finding.REFUSED:
            self._redirect, self._refused_since = row.target if end else self._redirect, None
        elif self._refused_since is None:
            self._refused_since = row.time
        has_moved = row.finding == Finding.MOVED and end is not None and end.finding in WITH_PAGE
        kind = ChangeKind.MOVED if has_moved else ChangeKind.REMOVED
        if self._page is None:
            if not self._deciding and row.flags & HAD_PAGE:  # compaction has dropped that
                self._apply(row, None, kind, 0.0 if row.finding in _AT_ONCE else self._ruling(row).time)
            elif row.finding not in (Finding.REFUSED, Finding.TEMPORARY_REDIRECT) and self._ends_page(
                row, end
            ):
                self._apply(row, None, None, 0.0)
        elif row.finding in _AT_ONCE:
            is_kept = row.finding == Finding.WITHDRAWN and self._ruling(row).keeps_bodies
            self._withdrawn = self._page if is_kept else None
            self._apply(row, None, kind, 0.0)
        elif end or (row.finding == Finding.MOVED and (row.flags & CUT or row.target_host != row.host)):
            ruling = self._ruling(row)
            if ruling.accepted or (self._ends_page(row, end) and not (ruling.pending or ruling.held)):
                self._apply(row, None, kind, max(ruling.time, end.time if end else 0.0))
            else:
                if ruling.held and ruling.was_cleared:
                    self._touch(ruling.time)
                self._doubt = row, end
                if end and row.finding != Finding.REFUSED:
                    self._confirmed = row.generation

    def _ends_page(self, row: VisitRow, end: VisitRow | None) -> bool:
        if row.finding == Finding.REFUSED:
            return self._refused_since is not None and row.time - self._refused_since >= DOUBT_S
        if row.finding == Finding.TEMPORARY_REDIRECT:
            return end is not None and end.finding == Finding.GONE
        return end is not None or bool(row.flags & CUT)

    def _ruling(self, row: VisitRow) -> Ruling:
        if row.generation == 1 or row.flags & FORMAT_1:
            return APPLIED
        ruling = self._context.ruling(row)
        self._provisional |= ruling.keeps_bodies
        return ruling

    def _apply(self, row: VisitRow, page: VisitRow | None, kind: ChangeKind | None, time: float) -> None:
        if kind:
            self._note(row, kind, max(row.time, time), self._page)
            self._changed_by = row
        if page and not self._page:
            self._added_by, self._withdrawn = row, None
        self._page, self._deciding, self._doubt = page, row, None

    def _note(self, row: VisitRow, kind: ChangeKind, time: float, earlier: VisitRow | None) -> None:
        self._touch(time)
        what = row.fingerprint, len(self.changes), time, row.generation, str(kind), row.segment, row.offset
        before = (
            (earlier.segment, earlier.offset) if earlier and not earlier.flags & NO_BODY else (None, None)
        )
        self.changes.append(ChangeRow(*what, *before))

    def state(self) -> UrlState:
        page, deciding, last = self._page, self._deciding, self.rows[-1]
        added = self._added_by
        state = UrlState(
            last.fingerprint,
            last.host,
            last.generation,
            last.outcome,
            deciding is not None,
            self._confirmed,
            page.segment if page else None,
            page.offset if page else None,
            page.digest if page else None,
            _labels(page, deciding) if page else "",
            added.time,
            1 if added.flags & HAD_PAGE else added.generation,
            self._redirect,
            self._withdrawn is not None,
            self._provisional or self._doubt is not None,
            self.touched,
        )
        return _with_doubt(state, *self._doubt) if self._doubt else state

    def needed(self) -> set[VisitRow]:
        """The visits from which the same state and last change follow, whatever verdicts and visits may come.

        Of each answer that has not taken effect they are the first, which starts a week of refusals and is
        the surest to arrive in another instance's log, and the last, which overrules the most.
        """
        deciding = self._deciding
        open_rows = [
            row
            for row in self.rows
            if row.finding
            and (not deciding or row > deciding or (row.target and row.generation == deciding.generation))
        ]
        lasts = {(row.finding, row.target): row for row in open_rows}
        firsts = {(row.finding, row.target): row for row in reversed(open_rows)}
        kept = self._page, deciding, self._changed_by, self._withdrawn, *firsts.values(), *lasts.values()
        return {row for row in kept if row}


def _labels(page: VisitRow, deciding: VisitRow | None) -> str:
    if not deciding or deciding.labels == page.labels:
        return page.labels
    later, is_304 = labels_from(deciding.labels), bool(deciding.flags & NOT_MODIFIED)
    return labels_text(labels_from(page.labels).confirmed_by(later, is_304))


def _with_doubt(state: UrlState, row: VisitRow, end: VisitRow | None) -> UrlState:
    state = state._replace(doubt=row.finding, doubt_in=row.generation)
    if end is None:  # out of the crawl, or to a host that another instance may own
        return state._replace(doubt=Finding.GONE) if row.flags & CUT else state._replace(doubt_key=row.target)
    if end.finding in WITH_PAGE:
        key = None if end.digest == state.digest else end.signature or end.digest
        return state._replace(doubt_key=key, doubt_segment=end.segment, doubt_offset=end.offset)
    is_harmless = row.finding == Finding.TEMPORARY_REDIRECT and end.finding != Finding.GONE
    if is_harmless:
        return state._replace(doubt_key=end.fingerprint)
    return state._replace(doubt=Finding.GONE) if row.target else state
