"""The catalogue's rows, as tuples in the order of the columns of schema.sql."""

import json
from enum import IntEnum, StrEnum, auto
from functools import lru_cache
from typing import NamedTuple

from checkpoint.log.bodies import stored_size
from checkpoint.log.identity import fingerprint, short_digest
from checkpoint.log.labels import UNLABELLED, PageLabels, robots_tags_in
from checkpoint.log.outcome import CONCLUSIVE, Outcome
from checkpoint.log.records import Visit
from parser import host_of


class Finding(IntEnum):
    """What a visit says about the page at its URL."""

    NOTHING = 0
    STORED = 1
    UNCHANGED = 2
    MOVED = 3
    TEMPORARY_REDIRECT = 4
    GONE = 5
    OTHER_TYPE = 6
    REFUSED = 7
    WITHDRAWN = 8
    EXCLUDED = 9


_FINDINGS = dict.fromkeys(CONCLUSIVE, Finding.GONE) | {
    Outcome.PAGE: Finding.STORED,
    Outcome.UNCHANGED: Finding.UNCHANGED,
    Outcome.MOVED: Finding.MOVED,
    Outcome.REDIRECT: Finding.TEMPORARY_REDIRECT,
    Outcome.UNSUPPORTED: Finding.OTHER_TYPE,
    Outcome.LISTING: Finding.OTHER_TYPE,
    Outcome.BOT_CHECK: Finding.REFUSED,
    Outcome.NOINDEX: Finding.WITHDRAWN,
    Outcome.DISALLOWED: Finding.WITHDRAWN,
    Outcome.EXCLUDED: Finding.EXCLUDED,
    Outcome.NOT_FOLLOWED: Finding.EXCLUDED,
    Outcome.NOT_KEPT: Finding.EXCLUDED,
}
WITH_PAGE = frozenset({Finding.STORED, Finding.UNCHANGED})
REDIRECTING = frozenset({Finding.MOVED, Finding.TEMPORARY_REDIRECT})

# The bits of `VisitRow.flags`. HAD_PAGE: the worker knew of a stored body. CUT: a rule kept its target out.
LOGIN_FORM, NOT_MODIFIED, HAD_PAGE, CUT, FORMAT_1, TOUCH, SHELL, NO_BODY = 1, 2, 4, 8, 16, 32, 64, 128
#: The `detail` of a superseded visit, flagged TOUCH, in whose time compaction has kept `UrlState.touched`.
TOUCH_DETAIL = "last change"
#: The `detail` of a superseded visit, flagged NO_BODY, that stored a page and stays for the history's sake.
NO_BODY_DETAIL = "earlier version"
_PRIOR_DIGEST = 2  # its place in `Visit.prior`

#: Each `host` of `urls` once, in order, by a step through the index for each.
HOSTS = (
    "WITH RECURSIVE hosts(host) AS (SELECT min(host) FROM urls UNION ALL "
    "SELECT (SELECT min(host) FROM urls WHERE urls.host > hosts.host) FROM hosts WHERE host NOT NULL) "
    "SELECT host FROM hosts WHERE host NOT NULL"
)


class VisitRow(NamedTuple):
    """Rows of one URL sort from old to new."""

    fingerprint: int
    generation: int
    time: float
    segment: int
    offset: int
    host: str
    outcome: str
    finding: int
    digest: int
    signature: int
    labels: str
    flags: int
    target: int | None
    target_host: str | None
    size: int  # of its record and its body, in bytes

    @property
    def way_out(self) -> "VisitRow | None":
        """For a move out of the crawl, the end of the chain."""
        is_out = self.finding == Finding.MOVED and self.flags & CUT
        return self._replace(finding=Finding.EXCLUDED) if is_out else None


class UrlState(NamedTuple):
    fingerprint: int
    host: str
    tried: int  # the generation of its last visit
    outcome: str  # of that visit
    decided: bool  # some visit says what it is, be that a page or none
    confirmed: int  # the last generation in which its page was known to stand
    segment: int | None  # the current page, if there is one
    offset: int | None
    digest: int | None
    labels: str
    added: float  # since when, and which generation, it has had a page
    added_in: int
    redirect: int | None  # where it leads, if that was its last answer
    withdrawn: bool  # its page has left at its owner's wish, and the body is kept
    provisional: bool  # a verdict or an acceptance can change this row
    touched: float  # no reader has seen another page here, or none, after this time; 0 if it never had one
    doubt: int | None = None  # a `Finding` that has not taken effect
    doubt_in: int | None = None  # its generation
    doubt_key: int | None = None  # equal for URLs that would give way to the same text
    doubt_segment: int | None = None  # the visit that found that text
    doubt_offset: int | None = None


class ChangeKind(StrEnum):
    ADDED = auto()
    CHANGED = auto()
    MOVED = auto()
    REMOVED = auto()


class ChangeRow(NamedTuple):
    fingerprint: int
    number: int
    time: float  # when it took effect
    generation: int
    kind: str
    segment: int
    offset: int
    earlier_segment: int | None
    earlier_offset: int | None


@lru_cache(maxsize=1000)
def labels_text(labels: PageLabels) -> str:
    return "" if labels == UNLABELLED else json.dumps(labels)


@lru_cache(maxsize=1000)
def labels_from(text: str) -> PageLabels:
    private, robots_tags, content_signals = json.loads(text) if text else UNLABELLED
    return PageLabels(private, tuple(robots_tags), content_signals)


def row_of(
    visit: Visit, generation: int, segment: int, offset: int, record_bytes: int, private_if_unsaid: bool
) -> VisitRow:
    finding = _FINDINGS.get(outcome := visit.outcome, Finding.NOTHING)
    flags = (
        LOGIN_FORM * visit.login_form
        | SHELL * visit.shell
        | NOT_MODIFIED * (visit.status == 304)
        | HAD_PAGE * bool(visit.prior and visit.prior[_PRIOR_DIGEST])
        | FORMAT_1 * (visit.private is None)
    )
    target = target_host = None
    if finding in REDIRECTING:
        target, target_host = fingerprint(visit.location), host_of(visit.location)
        flags |= CUT * bool(visit.cuts)
    elif finding not in WITH_PAGE:
        finding, flags = _without_page(visit, finding, flags)
    private = private_if_unsaid if visit.private is None else visit.private
    labels = private, robots_tags_in(visit.headers), visit.content_signals
    # Plain values, which sqlite3 binds without looking for an adapter.
    return VisitRow(
        visit.fingerprint,
        generation,
        visit.time,
        segment,
        offset,
        host_of(visit.url),
        str(outcome),
        int(finding),
        short_digest(visit.digest),
        short_digest(visit.signature),
        labels_text(PageLabels(*labels)) if any(labels) else "",
        flags,
        target,
        target_host,
        record_bytes + stored_size(visit),
    )


def _without_page(visit: Visit, finding: Finding, flags: int) -> tuple[Finding, int]:
    """The finding and the flags, where they depend on more than the outcome."""
    if visit.outcome is Outcome.LOGIN and visit.status in (401, 403):
        return Finding.REFUSED, flags
    if (
        visit.outcome is Outcome.NOT_KEPT and flags & HAD_PAGE
    ):  # the same hook kept it, so the site has changed
        return Finding.OTHER_TYPE, flags
    if visit.outcome is Outcome.SUPERSEDED and visit.detail == NO_BODY_DETAIL:
        return Finding.STORED, flags | NO_BODY
    return finding, flags | TOUCH * (visit.outcome is Outcome.SUPERSEDED and visit.detail == TOUCH_DETAIL)
