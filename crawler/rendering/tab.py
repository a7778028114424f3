"""A tab: it loads a page from its response, has its requests answered, and waits for it to settle."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Coroutine
from contextlib import suppress
from importlib.resources import files
from time import monotonic
from typing import Any

import msgspec

from crawler.rendering.browser import Browser, BrowserGone, CommandFailed, Message, TabChannel
from crawler.rendering.values import (
    BrowserAnswer,
    BrowserRequest,
    PageNetwork,
    RenderError,
    RenderTimeout,
    Snapshot,
)
from parser import document_of

_SNAPSHOT, _SETTLING, _FRAMELESS = (
    files(__package__).joinpath(name).read_text() for name in ("snapshot.js", "settling.js", "frameless.js")
)
_SEINE = 'window[Symbol.for("seine")]'
_NO_CONTENT = BrowserAnswer(204, (), b"")  # to a navigation, it leaves the page where it is

_BARRIER = "/?seine-barrier"  # see settling.js
_SEEN_BY_THE_PAGE = ("XHR", "Fetch")

_IDLE_S = 0.02  # an answer often leads to the next request
_MAX_PATIENCE_S = 10.0
_UNCHANGED_ROUNDS = 5  # of requests that change nothing, as when a page polls
_MAX_FOREIGN_FRAMES = 10


class _Reading(msgspec.Struct, rename="camel"):
    """What settling.js returns. The page's scripts can tamper with it."""

    html: str
    address: str
    is_blank: bool
    is_waiting: bool  # for an answer
    is_cut: bool
    is_docsify: bool
    loaded: list[str]
    foreign_frames: list[str]


class _Load:
    """One page's time in the tab."""

    def __init__(self, url: str, document: BrowserAnswer, network: PageNetwork) -> None:
        self.url, self.network = url, network
        self.document: BrowserAnswer | None = document  # until the browser has asked for it
        self.leaves_for = ""
        self.answering: set[asyncio.Task[None]] = set()
        self.answered = 0


class Tab:
    """It shows pages of one origin, one after another, and must be closed after any error."""

    _channel: TabChannel

    def __init__(self, browser: Browser, origin: str, timeout_s: float) -> None:
        self.browser, self.origin, self._timeout_s = browser, origin, timeout_s
        self.pages = 0
        self._load: _Load | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_alive(self) -> bool:
        return hasattr(self, "_channel") and not self._channel.ended

    async def close(self) -> None:
        if hasattr(self, "_channel"):
            await self.browser.close_tab(self._channel)

    async def render(self, url: str, document: BrowserAnswer, network: PageNetwork) -> Snapshot:
        load = self._load = _Load(url, document, network)
        self.pages += 1
        try:
            async with asyncio.timeout(self._timeout_s):
                if self.pages == 1:
                    await self._open()
                elif "#" in url:
                    await self._evaluate(f"{_SEINE}.leave()")
                if failure := (await self._channel.ask("Page.navigate", url=url)).get("errorText"):
                    raise RenderError(f"the browser did not show it ({failure})")
            return await self._settle(load)
        except TimeoutError:
            raise RenderTimeout(f"a script ran for over {self._timeout_s:g} s (--timeout)") from None
        except (BrowserGone, CommandFailed, msgspec.ValidationError) as error:
            raise RenderError(str(error)) from None
        finally:
            self._load = None
            for task in load.answering:
                task.cancel()

    async def _open(self) -> None:
        self._channel = await self.browser.open_tab(self._on_event)
        await self._channel.ask("Page.enable")
        await self._channel.ask(
            "Page.addScriptToEvaluateOnNewDocument", source=f"({_SETTLING})({_SNAPSHOT}, ({_FRAMELESS})())"
        )
        await self._channel.ask("Fetch.enable")

    async def _settle(self, load: _Load) -> Snapshot:
        """Until the page is quiet while no request of its own begins or ends."""
        began, html, unchanged = monotonic(), "", 0
        patience_ms = 1000 * min(_MAX_PATIENCE_S, self._timeout_s / 3)

        def time_left_s() -> float:
            return began + self._timeout_s + load.network.pace_s - monotonic()

        while True:
            await asyncio.sleep(_IDLE_S)
            if self._channel.ended:
                raise BrowserGone(self._channel.ended)
            if load.answering and not load.leaves_for and time_left_s() > 0:
                await asyncio.wait(load.answering, timeout=1)
                continue
            answered, is_late = load.answered, time_left_s() <= 0
            found = None if load.leaves_for else await self._read(0 if is_late else patience_ms)
            if load.leaves_for:
                return Snapshot(load.leaves_for)
            if found is None and is_late:
                raise RenderError("it has no document")
            if found is not None:
                html, unchanged = found.html, unchanged + 1 if found.html == html else 0
                is_quiet = answered == load.answered and not (load.answering or found.is_waiting)
                if is_quiet or is_late or (unchanged >= _UNCHANGED_ROUNDS and not found.is_waiting):
                    facts = found.is_blank, found.is_cut, bool(is_late and load.answering)
                    html = await self._with_frames(found)
                    return Snapshot(found.address, html, *facts, found.is_docsify, found.loaded)

    async def _read(self, patience_ms: float) -> _Reading | None:
        """None while the tab still holds the document before."""
        try:
            value = await self._evaluate(f"{_SEINE}?.settle({self.pages}, {patience_ms})")
        except CommandFailed:
            return None
        return None if value is None else msgspec.convert(value, _Reading)

    async def _evaluate(self, expression: str, **more: Any) -> Any:
        async with asyncio.timeout(self._timeout_s):
            reply = await self._channel.ask(
                "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True, **more
            )
        if "exceptionDetails" in reply:
            error = reply["result"].get("description", "").partition("\n")[0][:100]
            raise RenderError(f"its scripts keep it from being read ({error!r})")
        return reply["result"].get("value")

    async def _with_frames(self, found: _Reading) -> str:
        """Frames of the site's other origins are read from outside, as the page may not see into them."""
        html = found.html
        if found.foreign_frames:
            async with asyncio.timeout(self._timeout_s):
                tree = (await self._channel.ask("Page.getFrameTree"))["frameTree"]
                frames = {
                    child["frame"]["url"]: child["frame"]["id"] for child in tree.get("childFrames", ())
                }
                for number, url in enumerate(found.foreign_frames[:_MAX_FOREIGN_FRAMES]):
                    if frame := frames.get(document_of(url)):
                        world = await self._channel.ask("Page.createIsolatedWorld", frameId=frame)
                        call = f"({_SNAPSHOT})(document).html"
                        inner = await self._evaluate(call, contextId=world["executionContextId"])
                        html = html.replace(f"<!--frame {number}-->", inner, 1)
        return html

    def _on_event(self, method: str, event: Message) -> None:
        if method == "Fetch.requestPaused":
            self._on_request(event)
        elif method == "Page.javascriptDialogOpening":
            self._spawn(self._channel.tell("Page.handleJavaScriptDialog", accept=True))

    def _on_request(self, event: Message) -> None:
        load, key, request = self._load, event["requestId"], _request_of(event)
        if request.kind == "Document" and event["frameId"] == self._channel.main_frame:
            answer = _NO_CONTENT
            if load and load.document:
                answer, load.document = load.document, None
            elif load and request.method == "GET" and request.url != document_of(load.url):
                load.leaves_for = request.url + event["request"].get("urlFragment", "")
            self._spawn(self._reply(key, answer))
        elif load is None or load.document or request.url.endswith(_BARRIER):  # or from the page before
            self._spawn(self._reply(key, None))
        else:
            load.answering.add(task := self._spawn(self._answer(load, key, request)))
            task.add_done_callback(load.answering.discard)

    async def _answer(self, load: _Load, key: str, request: BrowserRequest) -> None:
        await self._reply(key, await load.network.answer(request))
        load.answered += request.kind not in _SEEN_BY_THE_PAGE

    async def _reply(self, key: str, answer: BrowserAnswer | None) -> None:
        if answer is None:
            return await self._channel.tell("Fetch.failRequest", requestId=key, errorReason="BlockedByClient")
        lines = "\0".join(f"{name}: {value}" for name, value in answer.headers).encode("latin-1", "replace")
        return await self._channel.tell(
            "Fetch.fulfillRequest",
            requestId=key,
            responseCode=answer.status,
            responsePhrase="-",  # Chromium refuses a status for which it knows none
            binaryResponseHeaders=b64encode(lines).decode(),
            body=b64encode(answer.body).decode(),
        )

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        def reap(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            with suppress(BrowserGone, asyncio.CancelledError):  # `render` notices by itself
                task.result()

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(reap)
        return task


def _request_of(event: Message) -> BrowserRequest:
    request = event["request"]
    headers = {name.title(): value for name, value in request["headers"].items()}
    body = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
    return BrowserRequest(request["url"], event["resourceType"], request["method"], headers, body)
