"""Index builds, once or continually: the words, then vectors and copies.

It is what `seine index`, the server and the Python API call.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil

from indexer import IndexWriter, Observer, Update, UpdateMode
from indexer.analysis.analyzer import language_named
from indexer.codec.manifest import VECTORS_NAME, stamp_of
from seine.cores import usable_cores
from seine.errors import BadInput
from seine.extras import awaits_extra, install_command
from seine.indexing.inputs import IndexInputs
from seine.indexing.request import IndexRequest
from seine.settings import Settings
from seine.storage.publishing import Copies
from seine.terminal import count

if TYPE_CHECKING:
    from seine.indexing.embedding import Embedding, VectorUpdate

__all__ = ["IndexRequest", "Indexing", "build_index"]

_WORKER_BYTES = 1 << 30  # the most that a worker needs
_FOLLOW_PAUSE_S = 0.5
_FOLLOW_EMBED_S = 2.0
_FOLLOW_REST = 3  # times as long as the last update took, which leaves most of the machine to the crawl
_MAX_REST_S = 30.0  # after a first build or an erasure, which say nothing of the next update
_EAGER_PAGES = 10_000  # a smaller index rests less: its first hits are worth hurrying for


def _default_workers() -> int:
    return max(1, min(usable_cores(), psutil.virtual_memory().available // _WORKER_BYTES))


class Indexing:
    """A context manager that keeps its workers between updates. Each update waits for any other indexer."""

    def __init__(
        self, request: IndexRequest, observer: Observer | None = None, executor: Executor | None = None
    ) -> None:
        request.check()
        self._request, self._observer = request, observer or Observer()
        self._inputs = IndexInputs(request, self._observer.problem)
        self.chunks = self._inputs.chunks
        self._copies = Copies(self._inputs.home, self.chunks)
        settings, listed = self._inputs.read()
        language_named(settings.language)  # refused before any folder is made
        self.has_sources = bool(listed) or self._inputs.has_own_crawl()
        self._workers = workers = settings.index_workers or _default_workers()
        self._embedding: Embedding | None = None
        self._last_read: tuple[Settings, list[Path]] = settings, []
        self._awaiting_extra = 0
        self._builder = IndexWriter(
            self.chunks, workers, executor, replace(self._observer, problem=self._report)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._builder.close()

    def _report(self, problem: str) -> None:
        if not awaits_extra(problem):  # those are counted in one line
            self._observer.problem(problem)

    def _report_missing_extra(self, update: Update) -> None:
        before, self._awaiting_extra = self._awaiting_extra, sum(map(awaits_extra, update.set_aside))
        if self._awaiting_extra and not before:
            files = count(self._awaiting_extra, "office file")
            self._observer.problem(
                f"{files} cannot be read without an extra: run {install_command('office')}"
            )

    def update(
        self, *, rebuild: bool = False, catch_up: bool = False, following: bool = False, patient: bool = False
    ) -> Update:
        """With `patient`, a store or a SQL mirror that fails is only reported, and tried again later.

        One who is `following` leaves analysis, and erasing unless the index is published, to the background.
        """
        with self._builder.locked():
            settings, listed = self._inputs.read()
            scans = {
                source.name: source.scan(self._observer.problem) for source in self._inputs.sources(listed)
            }
            self._inputs.remember(settings, listed)  # only now, so that a source that is refused is not kept
            mode = UpdateMode(rebuild, catch_up, following, erase=settings.publish or not following)
            update = self._builder.update(
                scans, settings.language, excluded=", ".join(settings.exclude_selectors), mode=mode
            )
            self._report_missing_extra(update)
            self._last_read = settings, self._inputs.crawls(listed)
            self._send_copies(self._follow_with_vectors(settings) or update.changed, patient)
            return update

    def _send_copies(self, changed: bool, patient: bool) -> None:
        settings, crawls = self._last_read
        self._copies.catch_up(changed, crawls, settings, self._observer.problem if patient else None)

    def _follow_with_vectors(self, settings: Settings) -> bool:
        """Erase those of pages that have gone, or all if they are turned off. Returns whether any changed."""
        request, before = self._request, stamp_of(self.chunks, VECTORS_NAME)
        if not self._embedding and (
            before or settings.semantic or request.semantic is not None or request.model
        ):
            from seine.indexing.embedding import Embedding

            self._embedding = Embedding(
                self._inputs.home, self.chunks, request.semantic, request.model, self._observer
            )
        if self._embedding:
            self._embedding.follow_index(settings)
        return stamp_of(self.chunks, VECTORS_NAME) != before

    def embed(self, seconds: float = math.inf, *, patient: bool = False) -> "VectorUpdate | None":
        """After an update, embed for about so long. None if the index keeps no vectors.

        With `patient`, a model that cannot be had is only reported, and half the cores are left to others.
        """
        if not self._embedding:
            return None
        before, threads = stamp_of(self.chunks, VECTORS_NAME), max(1, self._workers // (1 + patient))
        update = self._embedding.run(self._builder.locked, seconds, threads, patient)
        if stamp_of(self.chunks, VECTORS_NAME) != before:
            with self._builder.locked():
                self._send_copies(True, patient)
        return update

    def follow(
        self, stop: threading.Event, on_vectors: Callable[["VectorUpdate"], None] = lambda _: None
    ) -> Iterator[Update]:
        """Update again and again, and once more after `stop` is set. Yields those that changed the index.

        Passages are embedded between updates. `on_vectors` is told each time that none is left.
        """
        while True:
            last, began = stop.is_set(), time.monotonic()
            update = self.update(following=not last, patient=not last)
            rest_s = _FOLLOW_REST * (time.monotonic() - began) * min(update.pages / _EAGER_PAGES, 1)
            rest_s = min(rest_s, _MAX_REST_S)
            if update.changed:
                yield update
            if last:
                return
            rested = time.monotonic() + max(_FOLLOW_PAUSE_S, rest_s)
            vectors = self.embed(max(_FOLLOW_EMBED_S, rest_s), patient=True)
            if vectors and vectors.embedded and not vectors.missing:
                on_vectors(vectors)
            stop.wait(rested - time.monotonic())


def build_index(
    request: IndexRequest,
    observer: Observer | None = None,
    executor: Executor | None = None,
    *,
    rebuild: bool = False,
    catch_up: bool = False,
    on_words: Callable[[Update], None] = lambda _: None,
    on_vectors: Callable[["VectorUpdate"], None] = lambda _: None,
) -> Update:
    """One update, as `seine index` makes it: first the words, and then any vectors."""
    with Indexing(request, observer, executor) as indexing:
        if not indexing.has_sources and not request.forget:
            raise BadInput(
                f"nothing to index in {request.folders[0].root}: run `seine crawl URL` first, "
                "or name files or folders, as in `seine index ./docs`"
            )
        on_words(update := indexing.update(rebuild=rebuild, catch_up=catch_up))
        if vectors := indexing.embed():
            on_vectors(vectors)
        return update
