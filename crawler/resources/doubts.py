"""Inconclusive requests: those that say nothing of whether their URL is there."""

from collections import Counter
from pathlib import Path

from checkpoint import Catalog, Outcome, UrlKind, Visit
from crawler.http.address_guard import REFUSAL
from crawler.lanes import LANES
from crawler.politeness.offline import MAY_BE_OFFLINE

_NAMED = frozenset(
    {Outcome.DISALLOWED, Outcome.EXCLUDED, Outcome.ACTION, Outcome.SUSPENDED, Outcome.NOT_FOLLOWED}
    | {Outcome.LOGIN, Outcome.BOT_CHECK}
)
#: These read as a fault of the URL, which only the rest of the visit can confirm.
AMBIGUOUS = (Outcome.NETWORK_ERROR, Outcome.TIMEOUT, Outcome.CLIENT_ERROR, Outcome.SERVER_ERROR)
# These turn the client away, and say nothing of the URL. So does LinkedIn's 999, which is no status at all.
_ABOUT_THE_CLIENT = frozenset({406, 418, 425, 429, 451})
_LAST_AMBIGUOUS = f"""
SELECT segment, offset FROM (
    SELECT segment, offset, outcome, max(time) FROM resources
    WHERE generation = ? AND kind != {UrlKind.SCAN} GROUP BY fingerprint, kind
) WHERE outcome IN {tuple(map(str, AMBIGUOUS))} ORDER BY 1, 2
"""


def doubt_about(visit: Visit) -> str:
    """Why nobody can tell whether its URL is there, or ""."""
    if visit.outcome in _NAMED:
        return visit.outcome.value
    if visit.outcome not in AMBIGUOUS:  # the detail of a rendered page may name a failed request
        return ""
    if visit.detail == REFUSAL:
        return "private address"
    if visit.detail.endswith(MAY_BE_OFFLINE):
        return "offline"
    if visit.detail.startswith("robots.txt"):
        return "robots.txt fails"
    return f"HTTP {visit.status}" if visit.status in _ABOUT_THE_CLIENT or visit.status > 599 else ""


def doubts_in(pages: Path, generation: int) -> Counter[tuple[str, str, str]]:
    """A generation's assets and link checks whose outcome would mislead, by lane, outcome and doubt."""
    with Catalog([pages]) as catalog:
        visits = (catalog.place(*row).visit() for row in catalog.rows(_LAST_AMBIGUOUS, generation))
        return Counter(
            (LANES[visit.kind], visit.outcome.value, reason)
            for visit in visits
            if (reason := doubt_about(visit))
        )
