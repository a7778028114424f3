"""Hot reloading of the index. A request keeps the snapshot that it began with."""

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeVar

from seine.storage.publishing import pull_chunks
from seine.terminal import log
from seine.web.api.errors import HttpError
from seine.web.config import ServerConfig

if TYPE_CHECKING:
    from querier import Searcher

T = TypeVar("T")

_LOOK_EVERY_S = 0.2  # a look is one stat a folder
_RETRY_S = 2.0
_PULL_EVERY_S = 30.0


def is_expected(error: Exception) -> bool:
    """Whether it is the fault of a file, a store or the machine, and so may pass."""
    return hasattr(error, "exit_code") or isinstance(error, OSError | MemoryError)


async def unhurried(job: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but the process may exit meanwhile: a job here can take half a minute."""
    outcome: Future[T] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(job())
            except Exception as error:  # the caller raises it
                outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)


class LiveIndex:
    def __init__(self, config: ServerConfig, before_serving: Callable[["Searcher"], None]) -> None:
        self._config, self._before_serving = config, before_serving
        self._tried = asyncio.Event()
        self.searcher: Searcher | None = None
        self.problem = ""  # why the newest index could not be opened

    @property
    def state(self) -> Literal["ok", "starting", "failing"]:
        return "ok" if self.searcher else "failing" if self.problem else "starting"

    async def tried(self) -> None:
        """Waits for the first try at opening it."""
        await self._tried.wait()

    async def current(self) -> "Searcher":
        """Waits while the server starts."""
        await self._tried.wait()
        if self.searcher is None:
            raise HttpError(
                503, "the index cannot be opened; the server's log says why", {"Retry-After": "5"}
            )
        return self.searcher

    async def run(self, pulls: bool) -> None:
        """Raises if there is no index to open at the start, and no indexer or store to mend that."""
        config = self._config
        # Python can deadlock when two threads begin to import one package, so this one goes ahead of both.
        await unhurried(lambda: import_module("seine.searching.opening"))
        await asyncio.gather(
            self._watch(), *[self._pull()] if pulls and config.settings.store and config.has_crawl else []
        )

    async def _watch(self) -> None:
        while True:
            if self.searcher is None or self.searcher.changed():
                await self._reopen()
            await asyncio.sleep(_RETRY_S if self.problem else _LOOK_EVERY_S)

    async def _reopen(self) -> None:
        is_first, can_mend = self.searcher is None, self._config.follow or self._config.settings.store
        try:
            self.searcher, self.problem = await unhurried(self._open), ""
            gc.collect()  # a refused request's traceback would keep the old index, and its deleted files
            if is_first:
                gc.freeze()  # later collections skip numba's many objects, and so pause no search
        except Exception as error:
            if not is_expected(error) or (is_first and not can_mend):
                raise
            if self.problem != (problem := str(error) or type(error).__name__):
                self.problem = problem
                log.error(self.problem + " The index before it is still served." * (not is_first))
        self._tried.set()

    def _open(self) -> "Searcher":
        from seine.searching.opening import open_searcher

        def warmed() -> "Searcher":
            searcher = open_searcher(self._config.searched, missing_ok=True)
            self._before_serving(searcher)
            searcher.warm_up()
            return searcher

        searcher = warmed()
        if not self.searcher and searcher.changed():  # the first may have taken half a minute to compile
            searcher = warmed()
        if not (self.searcher or searcher.index.built or self._config.follow or self._config.settings.store):
            log.info(
                f"There is no index in {self._config.searched[0]} yet. It is served as soon as it is built."
            )
        return searcher

    async def _pull(self) -> None:
        said = ""
        while True:
            try:
                await unhurried(lambda: pull_chunks(self._config.folder, self._config.settings))
                said = ""
            except Exception as error:
                if not is_expected(error):
                    raise
                if said != str(error):
                    log.warning(said := str(error))
            await asyncio.sleep(_PULL_EVERY_S)
