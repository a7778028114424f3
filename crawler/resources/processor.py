"""The stages of a visit that differ for an asset, a link check or a scan."""

from functools import lru_cache, partial
from pathlib import Path

from checkpoint import Outcome, UrlKind, Visit, digest_of
from checkpoint.log.outcome import UNSTORED
from crawler.http.fetcher import ContentFilter
from crawler.http.response import CONTENT, Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason, Scope
from crawler.politeness.health import Park, ParkReason
from crawler.processing.earlier_pages import EarlierPages
from crawler.processing.effects import Effects
from crawler.processing.visits import failed_visit, stored_effects, unchanged_visit, visit_of
from crawler.resources.document_links import DocumentLinks
from crawler.resources.earlier_assets import EarlierAssets
from crawler.resources.scans import bounded, scan_of
from crawler.settings import CrawlRules
from crawler.task import CrawlTask, PreviousVisit
from parser import MediaKind, document_of, media_kind_of
from parser.assets.imports import imports_of, is_css

#: A page's own assets are at depth 1, and what those import at 2.
MAX_IMPORT_DEPTH = 16


@lru_cache(maxsize=1)
def _whole_web(exclude: tuple[str, ...]) -> Scope:
    return Scope.of(CrawlRules(scope="web", exclude=exclude))


class ResourceProcessor:
    def __init__(self, pages: Path) -> None:
        self.earlier_assets = EarlierAssets(pages)
        self._earlier_pages = EarlierPages(pages)
        self._documents = DocumentLinks()

    def screen(self, state: CrawlState, task: CrawlTask, time: float) -> Effects | None:
        """The end of a task that needs no request. Of the scope's rules only `--exclude` applies."""
        rules = state.rules
        is_on = {
            UrlKind.ASSET: rules.assets,
            UrlKind.CHECK: rules.check_links,
            UrlKind.SCAN: rules.scans_pages,
        }
        if not is_on[UrlKind(task.kind)]:
            return Effects(park=Park(ParkReason.SWITCHED_OFF))
        if _whole_web(rules.exclude).reject_reason(task.target, 0) is RejectReason.EXCLUDE:
            return Effects(task.visit(Outcome.EXCLUDED, time, detail=RejectReason.EXCLUDE.meaning))
        if task.kind != UrlKind.SCAN and task.depth > MAX_IMPORT_DEPTH:
            return Effects(
                task.visit(Outcome.TOO_LARGE, time, detail=f"over {MAX_IMPORT_DEPTH} imports deep")
            )
        if task.kind == UrlKind.SCAN:
            scan = self._scan_stored(state, task, task.visit(Outcome.PAGE, time))
            return scan and Effects(scan)
        return None

    def with_validators(self, task: CrawlTask) -> CrawlTask:
        """Those of an asset's copy, once `earlier_assets` is loaded."""
        if task.kind != UrlKind.ASSET or not (earlier := self.earlier_assets.visit_of(task.fingerprint)):
            return task
        validators = earlier.header("ETag"), earlier.header("Last-Modified")
        known = PreviousVisit(*validators, earlier.digest, content_type=earlier.header("Content-Type"))
        return task._replace(previous=known)

    async def with_document_links(self, task: CrawlTask, response: Response | None) -> CrawlTask:
        """From the response, or from the stored page if there is no response or it is a 304."""
        if task.kind not in (UrlKind.PAGE, UrlKind.SCAN):
            return task
        if response and response.status != 304:
            return await self._documents.add_to(task, response) if response.status in CONTENT else task
        stored = task.previous and self._earlier_pages.page_of(task.previous)
        return await self._documents.add_to(task, stored) if stored else task

    def content_filter(self, state: CrawlState, task: CrawlTask) -> ContentFilter:
        """A check is a GET that ends after the headers, as many servers answer HEAD wrongly.

        Only the crawled sites' own style sheets are read, for the files that they name.
        """
        if task.kind == UrlKind.SCAN:
            return lambda content_type, body: media_kind_of(content_type, task.url, body)
        if task.kind == UrlKind.ASSET:
            return lambda *_: MediaKind.OTHER
        is_own = state.scope.covers(task.url, any_path=True)
        return lambda content_type, _: MediaKind.OTHER if is_own and is_css(content_type) else None

    def process(self, state: CrawlState, task: CrawlTask, response: Response) -> Effects:
        """For any response but a redirect."""
        end, previous = partial(visit_of, task, response), task.previous
        if task.kind == UrlKind.CHECK and response.status < 400:
            imports = bounded(imports_of(response.body, response.content_type, task.url))
            return Effects(end(Outcome.REACHABLE, checks=imports))
        if task.kind == UrlKind.ASSET and response.status == 304 and previous:
            return self._unchanged(task, response, previous)
        if response.status not in CONTENT:
            return Effects(end(Outcome.REACHABLE) if response.status < 300 else failed_visit(task, response))
        if task.kind == UrlKind.SCAN:  # its page is not on this disk, or is not stored at all
            page = end(Outcome.PAGE, digest=previous.digest) if previous else end(Outcome.NOINDEX)
            return Effects(scan_of(state, page, response, (), task.document_links))
        digest = digest_of(response.body)
        if previous and previous.digest == digest:
            return self._unchanged(task, response, previous)
        if previous and "html" in response.content_type and "html" not in previous.content_type:
            return Effects(end(Outcome.SOFT_404, "a page in place of the file"))
        imports = bounded(imports_of(response.body, response.content_type, task.url))
        return stored_effects(end(Outcome.ASSET, digest=digest, assets=imports), response)

    def hop(self, task: CrawlTask, response: Response, target: str, permanent: bool) -> Effects:
        outcome = Outcome.MOVED if permanent else Outcome.REDIRECT
        return Effects(visit_of(task, response, outcome, f"to {target}", location=document_of(target)))

    def scan_after(
        self, state: CrawlState, task: CrawlTask, response: Response, visit: Visit
    ) -> Visit | None:
        """The scan of a page that was just visited. One that gets none here has it queued later."""
        if visit.outcome is Outcome.UNCHANGED:
            return self._scan_stored(state, task, visit)
        if response.body and visit.outcome in (Outcome.PAGE, *UNSTORED):
            return scan_of(state, visit, response, visit.assets, task.document_links)
        return None

    def _scan_stored(self, state: CrawlState, task: CrawlTask, now: Visit) -> Visit | None:
        if not (found := task.previous and self._earlier_pages.visit_and_page_of(task.previous)):
            return None
        stored, page = found
        visit = stored._replace(time=now.time, depth=now.depth)
        return scan_of(state, visit, page, [*stored.assets, *now.assets], task.document_links)

    def _unchanged(self, task: CrawlTask, response: Response, previous: PreviousVisit) -> Effects:
        earlier = self.earlier_assets.visit_of(task.fingerprint)
        visit = unchanged_visit(task, response, previous, assets=earlier.assets if earlier else ())
        return Effects(visit._replace(outcome=Outcome.ASSET))
