"""Retry policy: what a failed request means for its URL and its host."""

from checkpoint import Outcome
from checkpoint.log.records import RESOURCE_KINDS
from crawler.http.response import ErrorKind, FetchError
from crawler.politeness.health import HostHealth, Park, ParkReason
from crawler.processing.effects import Effects
from crawler.task import CrawlTask

_TRIES = 3
_TRIES_WHEN_THROTTLED = 6  # a 429 is about the host, and says nothing against the URL
_FAILURES_BEFORE_PARKING = 8  # in a row: about a minute of back-offs


def after_error(task: CrawlTask, error: FetchError, health: HostHealth, time: float) -> Effects:
    parks = error.kind is ErrorKind.HOPELESS or health.failures >= _FAILURES_BEFORE_PARKING
    tries = _TRIES_WHEN_THROTTLED if error.status == 429 else _TRIES
    if task.is_guess and error.kind is ErrorKind.URL:
        tries = 1
    if parks or error.kind is ErrorKind.FINAL or task.failures + 1 >= tries:
        visit = task.visit(error.outcome, time, error.status, detail=error.detail)
        return Effects(visit, park=Park(ParkReason.FAILING, error.detail) if parks else None)
    wait_s = 2.0**task.failures if error.kind is ErrorKind.URL else 0.0  # else the site's back-off holds it
    return Effects(retry=task._replace(failures=task.failures + 1), retry_after_s=wait_s)


def without_robots(
    task: CrawlTask, error: FetchError, time: float, scheme_is_guess: bool, other_scheme_may_work: bool
) -> Effects:
    """Without its robots.txt nothing of an origin may be fetched (RFC 9309 2.3.1.4)."""
    if scheme_is_guess and error.may_lack_https:
        plain = "http" + task.url.removeprefix("https")
        detail = f"no HTTPS ({error.detail}), so {plain}"
        visit = task.visit(Outcome.REDIRECT, time, detail=detail, location=plain, links=[plain])
        return Effects(visit, clears_failures=True)
    detail = f"robots.txt: {error.detail}" if error.status else error.detail
    # Each URL of a lane gets this answer, which costs no request, so that every link has one.
    goes_on = other_scheme_may_work or task.kind in RESOURCE_KINDS
    park = None if goes_on else Park(ParkReason.FAILING, detail)
    return Effects(task.visit(error.outcome, time, error.status, detail=detail), park=park)
