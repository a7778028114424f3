"""Building an index from a folder's settings: what `seine index`, the server and the Python API call."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil

from indexer import CorruptIndexError, IndexWriter, Observer, Update
from indexer.analysis.analyzer import language_named
from indexer.codec.manifest import VECTORS_NAME, read_manifest, stamp_of
from indexer.sources import Source, open_sources
from indexer.sources.crawl import CrawlSource
from seine.errors import BadInput
from seine.extras import awaits_extra, install_command
from seine.folder import Folder
from seine.indexing.source_list import SourceList
from seine.privacy import migrate_privacy
from seine.settings import Settings, load_settings, remember
from seine.status.store import absent_instances
from seine.storage.publishing import Copies
from seine.terminal import count

if TYPE_CHECKING:
    from seine.indexing.embedding import Embedding, VectorUpdate

_WORKER_BYTES = 1 << 30  # the most that a worker needs
_FOLLOW_PAUSE_S = 0.5
_FOLLOW_EMBED_S = 2.0
_FOLLOW_REST = 3  # times as long as the last update took, which leaves most of the machine to the crawl
_EAGER_PAGES = 10_000  # a smaller index rests less: its first hits are worth hurrying for


@dataclass(frozen=True)
class IndexRequest:
    folders: Sequence[Folder]  # the first keeps the settings and the chunks; the others are more crawls
    sources: Sequence[str] = ()  # to add to the remembered ones
    url_prefix: str | None = None  # for those sources
    forget: Sequence[str] = ()
    chunks: Path | None = None  # a chunk folder of its own, which remembers its own sources
    with_crawl: bool = False  # whether such a folder takes the first crawl even beside other sources
    language: str | None = None
    workers: int | None = None
    publish: bool | None = None
    semantic: bool | None = None
    model: str | None = None  # implies `semantic`


def _default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // _WORKER_BYTES))


class Indexing:
    """A context manager that keeps its workers between updates. Each update waits for any other indexer."""

    def __init__(
        self, request: IndexRequest, observer: Observer | None = None, executor: Executor | None = None
    ) -> None:
        first = request.folders[0]
        self.chunks = request.chunks.expanduser().absolute() if request.chunks else first.chunks
        if self.chunks.exists() and not self.chunks.is_dir():
            raise BadInput(f"{self.chunks} is a file, not a chunk folder")
        if request.workers is not None and request.workers < 1:
            raise BadInput(f"--workers must be at least 1, not {request.workers}")
        if request.url_prefix is not None and not request.sources:
            raise BadInput("--url-prefix needs the files that it is for: seine index FOLDER --url-prefix URL")
        if request.model is not None:
            from seine.indexing.model_source import model_named

            if request.semantic is False:
                raise BadInput("--model and --no-semantic do not go together")
            model_named(request.model, Path())  # refused before any work is done
        self._is_own = self.chunks.resolve() == first.chunks.resolve()
        owner = Folder(self.chunks.parent)
        if not self._is_own and owner.chunks == self.chunks and owner.settings_file.exists():
            raise BadInput(f"{self.chunks} is the index of another crawl folder: use --dir {owner.root}")
        self._home = first if self._is_own else Folder(self.chunks)
        self._request, self._remembered = request, False
        self._copies = Copies(self._home, self.chunks)
        self._observer = observer or Observer()
        self._opened: tuple[object, list[Source]] = (None, [])
        settings, listed = self._read_settings()
        language_named(settings.language)  # refused before any folder is made
        self.has_sources = bool(listed) or self._has_own_crawl()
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

    def _has_own_crawl(self) -> bool:
        return self._is_own and self._home.pages.is_dir()

    def _read_settings(self) -> tuple[Settings, SourceList]:
        """Read for each update, since another indexer may have added a source meanwhile."""
        request = self._request
        settings = load_settings(
            self._home, language=request.language, index_workers=request.workers, publish=request.publish
        )
        listed = SourceList(self._home, settings.sources, settings.sql_source)
        if self._remembered:
            return settings, listed
        first, *others = request.folders
        if not self._is_own and (request.with_crawl or not (request.sources or listed)):
            others = [first, *others] if first.pages.is_dir() else others
        for folder in others:
            folder.require_crawl()
            listed.add(str(folder.root))
        for given in request.forget:
            listed.forget(given)
        for given in request.sources:
            listed.add(given, request.url_prefix)
        return settings, listed

    def _crawls(self, listed: SourceList) -> list[Path]:
        return [self._home.pages] * self._has_own_crawl() + listed.crawls()

    def _sources(self, listed: SourceList) -> list[Source]:
        """The same objects for as long as the list stays the same, since they keep what they have read."""
        crawls = self._crawls(listed)
        if not crawls and not self._request.forget:
            self._refuse_to_drop_the_crawl()
        if self._opened[0] != (wanted := (crawls, listed.fields, listed.database)):
            folders = [Folder(pages.parent) for pages in crawls]
            for folder in folders:
                migrate_privacy(folder)
            if notice := absent_instances(folders):
                self._observer.problem(notice)
            self._opened = wanted, open_sources(crawls, listed.locations(), listed.database, self.chunks)
        return self._opened[1]

    def _refuse_to_drop_the_crawl(self) -> None:
        with suppress(CorruptIndexError):
            manifest = read_manifest(self.chunks)
            if manifest and manifest.pages and CrawlSource.name in manifest.sources:
                raise BadInput(
                    f"the index in {self.chunks} holds pages of a crawl that is missing. "
                    "Name its folder with --dir, or delete the index to build one without it."
                )

    def _remember(self, settings: Settings, listed: SourceList) -> None:
        if self._request.language and not self._remembered:
            remember(self._home, language=language_named(settings.language))
        if listed.fields != settings.sources:
            tables = [each.model_dump(exclude_defaults=True) for each in listed.fields]
            remember(self._home, sources=tables or None)
        if listed.database != settings.sql_source:
            remember(self._home, sql_source=listed.database)
        self._remembered = True

    def update(self, *, rebuild: bool = False, patient: bool = False) -> Update:
        """With `patient`, a store or a SQL mirror that fails is only reported, and tried again later."""
        with self._builder.locked():
            settings, listed = self._read_settings()
            scans = {source.name: source.scan(self._observer.problem) for source in self._sources(listed)}
            self._remember(settings, listed)  # only now, so that a source that is refused is not kept
            update = self._builder.update(
                scans, settings.language, excluded=", ".join(settings.exclude_selectors), rebuild=rebuild
            )
            self._report_missing_extra(update)
            self._last_read = settings, self._crawls(listed)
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
                self._home, self.chunks, request.semantic, request.model, self._observer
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
            update = self.update(patient=not last)
            rest_s = _FOLLOW_REST * (time.monotonic() - began) * min(update.pages / _EAGER_PAGES, 1)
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
        on_words(update := indexing.update(rebuild=rebuild))
        if vectors := indexing.embed():
            on_vectors(vectors)
        return update
