"""The trap guard: it shows visits to the yield and growth trackers, and sets aside what is suspended."""

from contextlib import suppress
from functools import partial
from heapq import nlargest

from checkpoint import Outcome, UrlKind, Visit
from crawler.http.response import Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.growth import GrowthTracker
from crawler.policy.sampling import page_weight
from crawler.policy.scope import RejectReason
from crawler.policy.yields import YieldTracker
from crawler.processing.effects import Effects
from crawler.processing.seen_cache import SeenCache
from crawler.status import GrowingSection
from crawler.task import CrawlTask
from crawler.write_buffer import WriteBuffer
from parser import TEXT_ONLY, Content, MediaKind, ParseError, extract

_WITH_TEXT = frozenset({Outcome.PAGE, Outcome.NOINDEX, Outcome.NOT_KEPT, Outcome.HOOK_ERROR})
_LISTED = 5


class TrapGuard:
    def __init__(self, buffer: WriteBuffer) -> None:
        self.yields = YieldTracker(buffer.add)
        self._growth = GrowthTracker()
        self._recent = SeenCache()

    def screen(self, state: CrawlState, task: CrawlTask, is_new_host: bool, time: float) -> Effects | None:
        """The end, for now, of a task whose shape is suspended."""
        if not self.yields.suspensions.suspended or task.is_exempt or not task.depth:
            return None
        if task.failures or task.chain or task.kind != UrlKind.PAGE:  # it is under way, or a sitemap
            return None
        shape = self.yields.suspended_as(state, task.url, is_new_host, time)
        return Effects(task.visit(Outcome.SUSPENDED, time, detail=shape)) if shape else None

    def observe(self, state: CrawlState, response: Response, effects: Effects) -> Effects:
        """The same effects, but for the links that the visit vouches for."""
        if (visit := effects.visit) is None:
            return effects
        links = visit.links
        if state.rules.max_depth is not None:  # a visit then has all its links, and cuts those too deep
            deep = (url for url, rule in visit.cuts if rule == RejectReason.DEPTH)
            links = self._recent.sift([*links, *deep])
        share = self._growth.observe(visit.url, links)
        if not (links or self.yields.reads_leaves) or visit.outcome not in _WITH_TEXT or not response.body:
            return effects
        weight, read = page_weight(len(response.body), share), partial(_content_of, visit, response)
        if vouched := self.yields.observe(state, visit, links, weight, read):
            places = [place for place, url in enumerate(visit.links) if url in vouched]
            return effects._replace(visit=visit._replace(vouched=places))
        return effects

    def growing(self, state: CrawlState) -> list[GrowingSection]:
        """Those that are neither suspended nor excluded already."""
        found = (
            section
            for section, url in self._growth.growing()
            if not (state.scope.reject_reason(url, 1) or self.yields.is_ending(url))
        )
        return nlargest(_LISTED, found, key=lambda section: section.pages)


def _content_of(visit: Visit, response: Response) -> Content:
    """Only HTML leads on, so any other file is known by its digest."""
    if response.media_kind is MediaKind.HTML:
        with suppress(ParseError):
            return extract(response.body, response.content_type, visit.url, TEXT_ONLY._replace(links=True))
    return Content(text=visit.digest.hex())
