"""The renderer: a worker's browser and its tabs, all replaced before their memory can grow."""

import asyncio
import logging
from contextlib import suppress

import psutil

from crawler.rendering.browser import Browser, BrowserGone
from crawler.rendering.tab import Tab
from crawler.rendering.values import MAX_TABS, BrowserAnswer, CannotRender, PageNetwork, RenderError, Snapshot
from parser import origin_of

_PAGES_PER_TAB = 125
_PAGES_PER_BROWSER = 1000  # its own processes and Playwright's grow too
_MAX_PROCESS_BYTES = 1 << 30  # V8's own limit does not count buffers or the DOM
_WATCH_EVERY_S = 1.0
_IDLE_S = 60.0
_DRAIN_S = 0.05
_ANSWER_S = 10.0  # for the browser's own process, which runs no page's scripts
_STARTS = 3  # that fail in a row

_log = logging.getLogger("seine")


class Renderer:
    """It starts the browser when a page needs it. Callers keep to `MAX_TABS` pages at once."""

    def __init__(self, executable: str, user_agent: str, timeout_s: float) -> None:
        self._executable, self._user_agent, self._timeout_s = executable, user_agent, timeout_s
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()
        self._idle: list[Tab] = []  # the least recently used first
        self._busy = self._in_tabs = self._pages = self._failed_starts = 0
        self._failure = ""
        self._watchdog: asyncio.Task[None] | None = None

    async def render(
        self, url: str, document: BrowserAnswer, network: PageNetwork, trusted: bool
    ) -> Snapshot:
        """`trusted`: the operator named its host, so it may run without the sandbox."""
        self._busy += 1
        try:
            browser = await self._running()
            if not (trusted or browser.is_sandboxed):
                raise CannotRender("Chromium has no sandbox here, so only the seeds' hosts are rendered")
            self._pages += 1
            self._in_tabs += 1
            tab = await self._tab_for(browser, origin_of(url))
            try:
                snapshot = await tab.render(url, document, network)
            except RenderError:
                await self._close_tab(tab)
                raise
            finally:
                self._in_tabs -= 1
            if tab.pages < _PAGES_PER_TAB and snapshot.html is not None:  # or it has not been paused
                self._idle.append(tab)
            else:
                await self._close_tab(tab)
            return snapshot
        finally:
            self._busy -= 1

    async def close(self) -> None:
        if self._watchdog and self._watchdog is not asyncio.current_task():
            self._watchdog.cancel()
        browser, self._browser, self._idle = self._browser, None, []
        self._pages = 0
        if browser:
            await browser.close()

    async def _running(self) -> Browser:
        async with self._starting:
            if self._pages >= _PAGES_PER_BROWSER:
                while self._in_tabs:
                    await asyncio.sleep(_DRAIN_S)
                await self.close()
            while not (self._browser and self._browser.is_alive):
                await self.close()
                if self._failed_starts >= _STARTS:
                    raise CannotRender(self._failure)
                self._browser = Browser()
                try:
                    await self._browser.start(self._executable, self._user_agent)
                except BrowserGone as error:
                    self._failed_starts, self._failure = self._failed_starts + 1, str(error)
                    _log.warning(error)
                else:
                    self._failed_starts = 0
                    self._watchdog = asyncio.create_task(self._watch(self._browser))
            return self._browser

    async def _tab_for(self, browser: Browser, origin: str) -> Tab:
        for tab in reversed(self._idle):
            if tab.origin == origin and tab.is_alive:
                self._idle.remove(tab)
                return tab
        if self._idle and len(self._idle) + self._busy > MAX_TABS:
            await self._close_tab(self._idle.pop(0))
        return Tab(browser, origin, self._timeout_s)

    async def _close_tab(self, tab: Tab) -> None:
        try:
            await asyncio.wait_for(tab.close(), _ANSWER_S)
        except TimeoutError:
            await tab.browser.close()

    async def _watch(self, browser: Browser) -> None:
        """End a tab's process that takes too much memory, and a browser that hangs or has nothing to do."""
        idle_s = 0.0
        with suppress(BrowserGone, TimeoutError):
            while idle_s < _IDLE_S:
                await asyncio.sleep(_WATCH_EVERY_S)
                listed = await asyncio.wait_for(browser.send("SystemInfo.getProcessInfo"), 3 * _ANSWER_S)
                for each in listed["processInfo"]:
                    with suppress(psutil.Error):
                        process = psutil.Process(each["id"])
                        if each["type"] == "renderer" and process.memory_info().rss > _MAX_PROCESS_BYTES:
                            process.kill()
                idle_s = 0.0 if self._busy else idle_s + _WATCH_EVERY_S
        await self.close()
