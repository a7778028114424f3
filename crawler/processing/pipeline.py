"""The stages of a visit around its fetch: `CrawlTask -> FetchRequest`, and `Response -> Effects`.

Each reads a snapshot of the crawl's state and returns a value. None waits, reads a clock or sees a host.
"""

from collections.abc import Container
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from checkpoint import MAX_REDIRECTS, Outcome, UrlKind, Visit, fingerprint
from checkpoint.log.outcome import HAS_PAGE
from checkpoint.log.records import RESOURCE_KINDS
from crawler.http.fetcher import FetchRequest
from crawler.http.response import CONTENT, REDIRECTS, Response, RobotsFile
from crawler.http.routes import Route
from crawler.policy.actions import action_in
from crawler.policy.crawl_state import CrawlState
from crawler.policy.robots_txt import RobotsRules
from crawler.processing.charsets import is_misdeclared
from crawler.processing.default_sitemap import default_sitemap
from crawler.processing.earlier_pages import EarlierPages
from crawler.processing.effects import Effects
from crawler.processing.notices import Notice
from crawler.processing.redirects import HopMemory, comes_back, location_of
from crawler.processing.response import ResponseProcessor, wanted_kind
from crawler.processing.soft_404 import Probe, Soft404Detector, StoredPage
from crawler.processing.visits import notice_visit, stored_effects, visit_of
from crawler.task import CrawlTask
from parser import TEXT_KINDS, MediaKind, media_kind_of, normalize, resolve

if TYPE_CHECKING:
    from crawler.resources.processor import ResourceProcessor


class VisitPipeline:
    def __init__(
        self, state: CrawlState, pages: Path, poisoned: Container[int], hooks: Container[str]
    ) -> None:
        self.soft_404s = Soft404Detector(in_refresh=state.generation > 1)
        keeps_all_links = state.rules.max_depth is not None
        scans_links = not (keeps_all_links or "keep" in hooks)
        self._processor = ResponseProcessor(keeps_all_links, scans_links, EarlierPages(pages))
        self._poisoned = poisoned
        self._keeps_json = state.rules.keep_json
        self._hops = HopMemory()
        self._pages = pages

    @cached_property
    def resources(self) -> "ResourceProcessor":
        from crawler.resources.processor import ResourceProcessor

        return ResourceProcessor(self._pages)

    def screen(self, state: CrawlState, task: CrawlTask, time: float) -> Effects | None:
        """The end of a task that is not worth even a look at robots.txt."""
        if task.fingerprint in self._poisoned:
            return Effects(task.visit(Outcome.UNREADABLE, time, detail="it crashes the parser"))
        if task.kind in RESOURCE_KINDS:
            return self.resources.screen(state, task, time)
        if reason := state.scope.reject_reason(task.target, task.depth, task.kind == UrlKind.LISTING):
            return Effects(task.visit(Outcome.EXCLUDED, time, detail=reason.meaning))
        return None

    def request(
        self, task: CrawlTask, route: Route, robots: RobotsRules, time: float
    ) -> FetchRequest | Effects:
        url = task.target
        if not robots.allows(url):
            return Effects(task.visit(Outcome.DISALLOWED, time, detail=robots.rule_for(url)))
        is_seed = not (task.depth or task.chain)
        if not is_seed and (action := action_in(url, route.access.has_login)):
            return Effects(task.visit(Outcome.ACTION, time, detail=f"it has {action}"))
        conditions = task.previous.conditions if task.previous else None
        return FetchRequest(route, url, partial(wanted_kind, task, self._keeps_json), conditions)

    def process(self, state: CrawlState, task: CrawlTask, response: Response) -> Effects:
        if task.kind in RESOURCE_KINDS and response.status not in REDIRECTS:
            return self.resources.process(state, task, response)
        # An application answers unknown URLs as it does its pages.
        is_scripted = "#" in task.url or (response.rendering and not response.rendering.is_as_served)
        if response.status not in CONTENT or response.media_kind not in TEXT_KINDS or is_scripted:
            return Effects() if task.retracts else self._process(state, task, response)
        is_wrong_guess = task.is_guess and response.media_kind is MediaKind.HTML
        if is_wrong_guess:
            self.soft_404s.suspect(task.url)
        found = self.soft_404s.examine(state.scope, task, response.as_served)
        if isinstance(found, Notice):
            return Effects(notice_visit(task, response, found.has_noindex))
        if task.retracts:
            return Effects()
        if isinstance(found, Probe):
            return Effects(probe=found)
        if is_wrong_guess:
            return Effects(visit_of(task, response, Outcome.UNSUPPORTED, "an HTML page"))
        effects = self._process(state, task, response)
        if found is not None and effects.visit and effects.visit.outcome in HAS_PAGE:
            self.soft_404s.remember(found, StoredPage(task, effects.visit.outcome, len(response.body)))
        return effects

    def _process(self, state: CrawlState, task: CrawlTask, response: Response) -> Effects:
        if response.status in REDIRECTS:
            permanent = response.status in (301, 308)
            return self._redirected(state, task, response, location_of(task.target, response), permanent)
        visit = self._processor.process(state, task, response)
        if isinstance(visit, str):
            return self._redirected(state, task, response, visit, permanent=True)
        if visit.digest and is_misdeclared(response):
            visit = visit._replace(misdeclared=True)
        if visit.outcome is not Outcome.PAGE:
            return Effects(visit)
        return stored_effects(visit, response)

    def process_robots(
        self, state: CrawlState, url: str, depth: int, file: RobotsFile, time: float
    ) -> tuple[RobotsRules, Visit]:
        """Any status but a success comes with no body, and so gives no rule (RFC 9309 2.3.1.3)."""
        robots = RobotsRules.parse(file.body)
        if file.body and media_kind_of("", "", file.body) is MediaKind.HTML:
            self.soft_404s.suspect(url)
        listed = filter(None, (resolve(url, sitemap) for sitemap in robots.sitemaps))
        sitemaps = list(dict.fromkeys([*listed, *default_sitemap(state.scope, robots, url, depth)]))
        links = self._processor.links.sort(state.scope, depth, [], sitemaps)
        task = CrawlTask(url, fingerprint(url), depth, 0, UrlKind.ROBOTS)
        return robots, task.visit(Outcome.ROBOTS_FILE, time, file.status, file.header_block, **links)

    def _redirected(
        self, state: CrawlState, task: CrawlTask, response: Response, written: str | None, permanent: bool
    ) -> Effects:
        end = partial(visit_of, task, response)
        if written is None or (target := normalize(written)) is None:
            return Effects(end(Outcome.UNREADABLE, "it redirects to no http(s) URL"))
        if len(task.chain) >= MAX_REDIRECTS:
            return _looped(task, response, f"over {MAX_REDIRECTS} redirects")
        self._hops.note(task, response)
        if not comes_back(task, target):
            if task.kind in RESOURCE_KINDS:
                return self.resources.hop(task, response, target, permanent)
            return self._processor.redirect(state, task, response, target, permanent)
        if (step := self._hops.step_back(task, response, target, written)) is None:
            return _looped(task, response, f"it leads back to {target}")
        if step.fingerprint != task.fingerprint:
            hop = end(Outcome.REDIRECT, f"to {target}", location=target)
            step = step._replace(held_back=(*step.held_back, hop))
        return Effects(retry=step)


def _looped(task: CrawlTask, response: Response, detail: str) -> Effects:
    """However many laps were tried, a loop is the outcome of the URL that came from the frontier."""
    if task.held_back:
        return Effects(task.held_back[0]._replace(outcome=Outcome.REDIRECT_LOOP, detail=detail, location=""))
    return Effects(visit_of(task, response, Outcome.REDIRECT_LOOP, detail))
