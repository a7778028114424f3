"""The render queue: responses wait here for a tab, while their hosts go on with other pages."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import cached_property, partial
from typing import TYPE_CHECKING

from crawler.http.response import Response
from crawler.politeness.health import Park
from crawler.politeness.limiter import RequestLimiter
from crawler.politeness.throttle import SiteThrottle
from crawler.processing.earlier_pages import EarlierPages
from crawler.processing.effects import Effects
from crawler.rendering.answer_cache import AnswerCache
from crawler.rendering.installation import find_chromium, has_playwright
from crawler.rendering.judgement import as_served, has_gained, judge
from crawler.rendering.page_requests import PageRequests
from crawler.rendering.request_rules import answer_of
from crawler.rendering.selection import RenderNeed, RenderSelector
from crawler.rendering.values import MAX_TABS, CannotRender, RenderError, RenderTimeout
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.hosts import Host, HostQueue, HostState
from crawler.scheduler.subrequests import Subrequests
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from parser import needs_scripts

if TYPE_CHECKING:
    from crawler.rendering.renderer import Renderer

_TRIES, _TRIES_OF_A_HANG = 3, 2
# Past either, a host with a page in the queue is not asked for more. A kill repeats these requests.
_MAX_PAGES_OF_A_HOST = 200
_MAX_BYTES = 64 << 20

_log = logging.getLogger("seine")


class RenderQueue:
    """A page in it counts as a task that is to be retried: it keeps its host held, and goes back with it."""

    def __init__(
        self,
        settings: CrawlSettings,
        selector: RenderSelector,
        pool: HostPool,
        limiter: RequestLimiter,
        subrequests: Subrequests,
        finish: Callable[[Host, CrawlTask, Response | Effects], None],
    ) -> None:
        self._settings, self._selector, self._pool, self._limiter = settings, selector, pool, limiter
        self.subrequests, self._finish = subrequests, finish
        self._cache, self._earlier_pages = AnswerCache(), EarlierPages(settings.pages)
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._bytes = 0

    @cached_property
    def _renderer(self) -> "Renderer | None":
        if not (has_playwright() and (executable := find_chromium())):
            return None
        from crawler.rendering.renderer import Renderer

        return Renderer(executable, self._settings.user_agent, self._settings.timeout_s)

    def add(
        self, need: RenderNeed, host: Host, task: CrawlTask, response: Response
    ) -> Coroutine[None, None, None]:
        """Count the page at once. The coroutine renders it, and passes the result on."""
        queue = host.queue
        queue.retrying += 1
        queue.rendering += 1
        self._bytes += len(response.body)
        queue.is_backed_up = queue.rendering >= _MAX_PAGES_OF_A_HOST or self._bytes >= _MAX_BYTES
        return self._work(need, host, queue, task, response)

    async def close(self) -> None:
        self._cache.close()
        if renderer := self.__dict__.get("_renderer"):
            await renderer.close()

    async def _work(
        self, need: RenderNeed, host: Host, queue: HostQueue, task: CrawlTask, response: Response
    ) -> None:
        result = None
        # A host has only so many places in the line, so that hosts take turns.
        queue.tabs = queue.tabs or asyncio.Semaphore(MAX_TABS)
        async with queue.tabs, self._tabs:
            if host.queue is queue and not self._limiter.closed:
                result = await self._render(need, host, task, response)
        if isinstance(result, Response) and self._limiter.counts_pages and not await self._regain_place(host):
            result = None
        self._bytes -= len(response.body)
        queue.retrying -= 1
        queue.rendering -= 1
        queue.is_backed_up &= queue.rendering > 0 and self._bytes >= _MAX_BYTES
        if host.queue is queue and not self._limiter.closed:
            self._finish(host, task, result or Effects())

    def _stored_chars(self, task: CrawlTask) -> int:
        page = task.previous and self._earlier_pages.page_of(task.previous)
        return len(page.body.decode(errors="replace")) if page else 0

    async def _regain_place(self, host: Host) -> bool:
        """Under a page limit. No request is made, so only a site's budget costs the page another turn."""
        entrant = host
        if not self._pool.state.rules.site_budget:
            entrant = Host(host.name, SiteThrottle(host.name, 0.0, 1), state=HostState.ACTIVE)
        if (turn := await self._limiter.enter(entrant)) is True:
            self._limiter.leave(entrant)
        elif isinstance(turn, Park):
            host.park(turn)
        return turn is True

    async def _render(
        self, need: RenderNeed, host: Host, task: CrawlTask, served: Response
    ) -> Response | Effects:
        if not self._selector.still_holds(host.name, need):
            return as_served(served)
        state, origin = self._pool.state, self._pool.origin(host, task.target)
        access, is_last_try = origin.route.access, task.failures + 1 >= _TRIES
        requests = PageRequests(task.url, access, partial(self.subrequests.send, origin), self._cache)
        waits = need.is_required and not (task.previous and task.previous.shell)  # one that is stored stays
        try:
            if self._renderer is None:
                raise CannotRender("no browser is installed")
            document = answer_of(served, with_cookies=not access.has_login).as_document(served.content_type)
            snapshot = await self._renderer.render(task.url, document, requests, state.trusts(host.name))
            if len(snapshot.html or "") > self._settings.max_page_bytes:
                raise CannotRender("rendered, it is over --max-page-mb")
            rendered = judge(task, served, snapshot, requests, is_last_try, partial(self._stored_chars, task))
        except CannotRender as error:
            is_missed = need.is_required or need.is_likely or needs_scripts(served.body, served.content_type)
            return as_served(served, str(error) * is_missed, waits)
        except RenderError as error:
            _log.warning(f"rendering {task.url}: {error}")
            if task.failures + 1 < (_TRIES_OF_A_HANG if isinstance(error, RenderTimeout) else _TRIES):
                return Effects(retry=task._replace(failures=task.failures + 1), retry_after_s=task.failures)
            if not need.is_likely:  # or three failures would leave the rest of an application unread
                self._selector.learn(host.name, need, has_gained=False)
            return as_served(served, str(error), waits)
        if need.is_ordered and rendered.rendering and not has_gained(state.scope, task.url, served, rendered):
            return rendered._replace(rendering=rendered.rendering._replace(is_as_served=True))
        if need.is_required:
            return rendered
        self._selector.learn(host.name, need, gained := has_gained(state.scope, task.url, served, rendered))
        return rendered if gained else as_served(served)
