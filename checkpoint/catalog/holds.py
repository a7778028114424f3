"""Holds, folded from the control log's verdicts and acceptances.

A verdict covers some segments of a refresh. What they found takes effect, except on the sites that it holds.
A site that can no longer lose most of its pages is cleared before that, so a slow site delays no other.
"""

from collections.abc import Iterable
from typing import NamedTuple

from checkpoint.log.control import Event, EventKind
from checkpoint.log.hold import Hold
from parser import without_www

#: How long a hold, a refusal and the bodies of a withdrawn site last. It covers a long weekend's outage.
DOUBT_S = 7 * 24 * 3600.0

_KINDS = (EventKind.VERDICT, EventKind.CLEAR, EventKind.ACCEPT)


class Ruling(NamedTuple):
    """What becomes of one segment's findings on one site."""

    time: float = 0.0  # from when they apply
    pending: bool = False  # there is no verdict yet
    held: bool = False
    accepted: bool = False  # by the operator, or by a week's wait
    keeps_bodies: bool = False  # of withdrawn pages
    was_cleared: bool = False  # so a hold takes back what had taken effect


APPLIED = Ruling()
_PENDING = Ruling(pending=True, keeps_bodies=True)


class _Verdict(NamedTuple):
    time: float
    holds: dict[str, Hold]
    by_notice: dict[int, Hold]
    confirmed: frozenset[str]


class Holds:
    def __init__(self, events: Iterable[Event]) -> None:
        self.active: dict[str, Hold] = {}  # by site
        self.notices: set[int] = set()  # of all holds that there ever were
        self.event_ids: list[str] = []
        self._verdicts: dict[str, _Verdict] = {}  # by the stem of a segment
        self._accepted: dict[tuple[str, float], float] = {}
        self.cleared: dict[tuple[int, str], float] = {}  # by generation and site
        for event in sorted(each for each in events if each.kind in _KINDS):
            self.event_ids.append(event.id)
            if event.kind is EventKind.ACCEPT:
                self._accepted.setdefault((event.data["site"], event.data["since"]), event.time)
            elif event.kind is EventKind.CLEAR:
                for site in event.data["sites"]:
                    self.cleared.setdefault((event.data["generation"], site), event.time)
            else:
                self._add_verdict(event)
        self.active = {
            site: hold for site, hold in self.active.items() if (site, hold.since) not in self._accepted
        }

    def _add_verdict(self, event: Event) -> None:
        holds = {hold.site: hold for hold in map(Hold.of, event.data["holds"])}
        by_notice = {key: hold for hold in holds.values() for key in hold.notices}
        verdict = _Verdict(event.time, holds, by_notice, frozenset(event.data["confirmed"]))
        for stem in event.data["segments"]:
            self._verdicts.setdefault(stem, verdict)
        for site in (*event.data["lapsed"], *verdict.confirmed):
            self.active.pop(site, None)
        self.active |= holds
        self.notices.update(by_notice)

    def has_verdict(self, stem: str) -> bool:
        return stem in self._verdicts

    def ruling(self, stem: str, generation: int, host: str, signature: int) -> Ruling:
        """A held site's notice is held wherever it is served, as the site may redirect to another."""
        site = without_www(host)
        cleared_at = self.cleared.get((generation, site))
        if (verdict := self._verdicts.get(stem)) is None:
            return Ruling(cleared_at, keeps_bodies=True) if cleared_at else _PENDING
        if (hold := verdict.holds.get(site) or verdict.by_notice.get(signature)) is None:
            if site in verdict.confirmed:
                return Ruling(verdict.time, accepted=True)
            return Ruling(cleared_at or verdict.time)
        if accepted_at := self._accepted.get((hold.site, hold.since)):
            return Ruling(accepted_at, accepted=True)
        lasts = hold.site in self.active and self.active[hold.site].since == hold.since
        return Ruling(verdict.time, held=hold.lost > 0, keeps_bodies=lasts, was_cleared=bool(cleared_at))
