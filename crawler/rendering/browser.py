"""One Chromium, started by Playwright and driven through its DevTools session.

Playwright's own pages are not used. They follow every request and script context, which costs CPU, and
`route.fulfill` adds the CORS headers that a server has left out.
"""

import asyncio
import json
import os
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from itertools import count
from typing import Any

from playwright.async_api import CDPSession, async_playwright
from playwright.async_api import Error as PlaywrightError

from crawler.rendering.switches import SWITCHES, UNWANTED_SWITCHES

Message = dict[str, Any]

_CLOSE_S = 5.0
# The browser gets no other variables, as some hold the sites' passwords.
_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX")


class BrowserGone(Exception):
    """The browser or a tab's process has ended, or did not start."""


class CommandFailed(Exception):
    """A tab refused a command, as it does when its document has just been replaced."""


class Browser:
    """It ends with this process: Playwright's driver closes it when its own standard input closes."""

    _session: CDPSession

    def __init__(self) -> None:
        self.is_sandboxed = self.is_alive = False
        self._stack = AsyncExitStack()
        self._channels: dict[str, TabChannel] = {}

    async def start(self, executable: str, user_agent: str) -> None:
        """With the sandbox, unless Chromium cannot start with it."""
        self._stack.enter_context(_batch_scheduling())
        try:
            playwright = await self._stack.enter_async_context(async_playwright())
            for sandbox in (True, False) if os.geteuid() else (False,):
                try:
                    chromium = await playwright.chromium.launch(
                        executable_path=executable,
                        chromium_sandbox=sandbox,
                        args=[*SWITCHES, f"--user-agent={user_agent}"],
                        ignore_default_args=UNWANTED_SWITCHES,
                        env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
                        handle_sigint=False,
                    )
                    break
                except PlaywrightError as error:
                    if not (sandbox and "sandbox" in error.message.lower()):
                        raise
            self._session = await chromium.new_browser_cdp_session()
        except Exception as error:  # Playwright raises a plain one when its driver dies
            raise BrowserGone(f"{executable} does not start: {_first_line(error)}") from None
        self.is_sandboxed, self.is_alive = sandbox, True
        chromium.on("disconnected", lambda _: self._end())
        self._session.on("Target.receivedMessageFromTarget", lambda event: self._receive(event))

    async def close(self) -> None:
        self._end()
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), _CLOSE_S)

    async def send(self, method: str, **parameters: Any) -> Message:
        try:
            return await self._session.send(method, parameters)
        except Exception as error:
            raise BrowserGone(f"the browser ended: {_first_line(error)}") from None

    async def open_tab(self, on_event: Callable[[str, Message], None]) -> "TabChannel":
        """A tab with storage and processes of its own."""
        context = (await self.send("Target.createBrowserContext"))["browserContextId"]
        await self.send("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
        target = await self.send(
            "Target.createTarget", url="about:blank", browserContextId=context, width=1280, height=900
        )
        session = (await self.send("Target.attachToTarget", targetId=target["targetId"]))["sessionId"]
        channel = self._channels[session] = TabChannel(self, context, target["targetId"], session, on_event)
        return channel

    async def close_tab(self, channel: "TabChannel") -> None:
        self._channels.pop(channel.session, None)
        channel.end("its tab was closed")
        with suppress(BrowserGone):
            await self.send("Target.disposeBrowserContext", browserContextId=channel.context)

    def _receive(self, event: Message) -> None:
        if channel := self._channels.get(event["sessionId"]):
            channel.receive(json.loads(event["message"]))

    def _end(self) -> None:
        self.is_alive = False
        for channel in self._channels.values():
            channel.end("the browser ended")


class TabChannel:
    """Commands and events of one tab, which travel inside the browser's own."""

    def __init__(
        self,
        browser: Browser,
        context: str,
        frame: str,
        session: str,
        on_event: Callable[[str, Message], None],
    ) -> None:
        self.browser, self.context, self.main_frame, self.session = browser, context, frame, session
        self.ended = ""  # why
        self._on_event = on_event
        self._numbers = count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}

    async def tell(self, method: str, number: int = 0, **parameters: Any) -> None:
        """Send a command whose reply is of no interest."""
        if self.ended:
            raise BrowserGone(self.ended)
        message = json.dumps({"id": number or next(self._numbers), "method": method, "params": parameters})
        await self.browser.send("Target.sendMessageToTarget", sessionId=self.session, message=message)

    async def ask(self, method: str, **parameters: Any) -> Message:
        number = next(self._numbers)
        waiting = self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            await self.tell(method, number, **parameters)
            reply = await waiting
        finally:
            del self._replies[number]
        if self.ended:
            raise BrowserGone(self.ended)
        if "error" in reply:
            raise CommandFailed(reply["error"].get("message", ""))
        result: Message = reply["result"]
        return result

    def receive(self, message: Message) -> None:
        if message.get("method") == "Inspector.targetCrashed":
            self.end("its tab crashed, or ran out of memory")
        elif "method" in message:
            self._on_event(message["method"], message.get("params", {}))
        elif (waiting := self._replies.get(message.get("id", 0))) and not waiting.done():
            waiting.set_result(message)

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason
        for waiting in self._replies.values():
            if not waiting.done():
                waiting.set_result({})


@contextmanager
def _batch_scheduling() -> Iterator[None]:
    """Under Linux, this thread and the processes that it starts interrupt nobody when they wake.

    A page takes hundreds of messages between five processes. They are then handled several at a time, which
    saves a tenth of the CPU. The priority stays the same, and so does a policy that the operator has set.
    """
    with ExitStack() as stack:
        with suppress(AttributeError, OSError):  # another system, or a container that forbids it
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
