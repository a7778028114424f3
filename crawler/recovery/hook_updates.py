"""What the logged answers of hooks mean to the frontier. Those of an earlier file count for nothing."""

from checkpoint import Outcome, Visit
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason

_REFUSALS = frozenset({Outcome.NOT_KEPT, Outcome.NOT_FOLLOWED})


def is_overruled(visit: Visit, state: CrawlState) -> bool:
    """Whether its URL was refused under another file or other globs, and so is not done."""
    return visit.outcome in _REFUSALS and visit.hooks != state.hooks_stamp


def overruled_cuts(visit: Visit, state: CrawlState) -> list[str]:
    """The links that another file's `follow` cut. They are queued undecided."""
    if visit.hooks == state.hooks_stamp:
        return []
    return [url for url, rule in visit.cuts if rule == RejectReason.FOLLOW]


def logged_priorities(visit: Visit, state: CrawlState) -> dict[str, float]:
    if not visit.priorities or visit.hooks != state.hooks_stamp:
        return {}
    return {url: each for url, each in zip(visit.links, visit.priorities, strict=True) if each is not None}
