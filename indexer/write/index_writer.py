"""Index writer: incremental update with an atomic commit.

An update finds what has changed (`comparison.py`), builds chunks of the new items, and replaces the manifest.
In a large index it leaves the sidecar and the chunks that it covers alone, and writes only deletions, until
it is time to catch up (`catch_up.py`). After a kill the old manifest still stands, and finished chunks are
found in the folder and used.
"""

import time
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from indexer.analysis.analyzer import language_named
from indexer.codec.manifest import Manifest, stamp_of
from indexer.codec.verified import open_verified
from indexer.errors import CorruptIndexError
from indexer.sidecar import deletions
from indexer.write import url_table
from indexer.write.bookmark import Bookmark, read_bookmark, write_bookmark
from indexer.write.catch_up import BackgroundCatchUp, catch_up
from indexer.write.chunk_builder import ChunkBuilder, Observer
from indexer.write.chunk_state import ChunkState, live_of
from indexer.write.comparison import ChangeFinder, Compared, Scans
from indexer.write.directory import IndexDirectory
from parser.process_pool import ProcessPool

# Of the pages. Each opening must place those that are new, and they rank without their links.
_MAX_LAG_SHARE = 0.05
_MAX_LAG_S = 86_400.0
_FOLLOWER_PAGES_PER_S = 1000  # a follower lets it lag a second for so many, far longer than analysis takes


@dataclass(frozen=True)
class Update:
    changed: bool
    pages: int  # in the index now
    chunks: int
    set_aside: list[str] = field(default_factory=list)  # why, for all that are, from earlier updates too
    read: int = 0  # items that were new or had changed
    dropped: int = 0  # pages that had changed or gone
    sidecar_s: float = 0.0
    scanned_pdfs: int = 0  # in the index now, with images only
    with_exclusions: int = 0  # pages in the index now, of which the owner keeps parts out of search
    lag: int = 0  # pages that have come or gone since links, copies and boilerplate were analysed


@dataclass(frozen=True)
class UpdateMode:
    rebuild: bool = False  # read every item again
    catch_up: bool = False  # leave no lag
    following: bool = False  # more updates will come, so catch up beside them
    erase: bool = True  # the text of removed pages, before the update ends. That of a blocked site always is.


@dataclass(frozen=True)
class _Committed:
    manifest: Manifest
    compared: Compared  # with the states of the manifest's chunks
    sidecar_s: float = 0.0
    has_erased: bool = False


class IndexWriter:
    """Keeps its worker processes between updates, until it is closed."""

    def __init__(
        self,
        folder: Path,
        workers: int = 1,
        executor: Executor | None = None,
        observer: Observer | None = None,
    ) -> None:
        """An `executor` takes the place of local processes, and is given `workers` tasks at a time."""
        self._folder, self._workers, self._observer = IndexDirectory(folder), workers, observer or Observer()
        self._pool = ProcessPool(workers)
        self._executor = executor or self._pool
        self._background = BackgroundCatchUp(self._folder, self._observer.problem)
        self._last: tuple[object, Update, Manifest] | None = None

    def close(self) -> None:
        self._background.cancel()
        self._pool.shutdown()

    def locked(self) -> AbstractContextManager[None]:
        """Hold this from before the sources are scanned until the update is over."""
        waiting = f"another indexer is at work in {self._folder.path}; waiting for it"
        return self._folder.locked(lambda: self._observer.problem(waiting))

    def update(
        self, scans: Scans, language: str = "english", *, excluded: str = "", mode: UpdateMode | None = None
    ) -> Update:
        """Make the index hold the items of these sources.

        A change of `excluded`, a CSS selector of the parts of pages to leave out, reads every item again.
        """
        mode = mode or UpdateMode()
        asked = list(scans.items()), language, excluded, mode
        if self._last and self._last[0] == (asked, stamp_of(self._folder.path)) and not mode.rebuild:
            _, update, manifest = self._last
            if not (self._background.is_done or self._should_start(manifest, update.lag, mode)):
                return update
        builder = ChunkBuilder(
            self._folder, self._executor, self._workers, language_named(language), excluded, self._observer
        )
        try:
            update, manifest = self._update(scans, builder, mode)
        except CorruptIndexError:  # decay that a merge or analysis met, and that opening will now find
            update, manifest = self._update(scans, builder, mode)
        unchanged = replace(update, changed=False, read=0, dropped=0, sidecar_s=0.0)
        self._last = (asked, stamp_of(self._folder.path)), unchanged, manifest
        return update

    def _update(self, scans: Scans, builder: ChunkBuilder, mode: UpdateMode) -> tuple[Update, Manifest]:
        folder, comparison = self._folder, ChangeFinder(scans, builder)
        before = folder.read_manifest(self._observer.problem)
        base = self._background.take(before) or before
        bookmark = before and read_bookmark(folder.path, before)
        compared = None
        if before and bookmark and base is before and not (mode.rebuild or mode.catch_up):
            compared = comparison.since(bookmark, before)
        analysed = base.analysed if base and not compared and self._is_large(base) else []
        compared = compared or comparison.in_full(before, analysed, rebuild=mode.rebuild)

        if compared.blocks != (bookmark.blocks if bookmark else ""):
            mode = replace(mode, erase=True)
        roots = {name: str(root) for scan in comparison.listed for name, root in scan.roots.items()}
        if not base or base.language != builder.language:
            base = Manifest(builder.language, [], "")
        done = self._commit(before, replace(base, sources=list(scans), roots=roots), compared, builder, mode)
        manifest, states = done.manifest, done.compared.states
        if comparison.feed and self._is_large(manifest):
            path = folder.path / url_table.file_name(manifest.sidecar)
            url_table.open_table(path, states[: len(manifest.analysed)])
            write_bookmark(
                folder.path, manifest, Bookmark(compared.cursor, comparison.basis, compared.blocks, states)
            )
        else:
            folder.drop_bookmark()
        if done.has_erased or not (mode.following and folder.is_catching_up()):
            folder.sweep(manifest)
        lag = self._lag(manifest, states)
        if self._should_start(manifest, lag, mode):
            self._background.start(manifest, states, compared.redirects())
        update = Update(
            manifest != before or compared.read > 0,
            manifest.pages,
            len(manifest.chunks),
            [reason for state in states for reason in state.tally.set_aside],
            compared.read,
            compared.dropped,
            done.sidecar_s,
            sum(state.tally.scanned_pdfs for state in states),
            sum(state.tally.with_exclusions for state in states),
            lag,
        )
        return update, manifest

    def _commit(
        self,
        before: Manifest | None,
        base: Manifest,
        compared: Compared,
        builder: ChunkBuilder,
        mode: UpdateMode,
    ) -> _Committed:
        """First with the sidecar of `base` if it may lag, so that searches need not wait for the next one."""
        states, manifest = compared.states, base
        erases = (mode.erase or not compared.may_lag) and any(state.has_removed for state in states)
        if erases:
            self._background.cancel()  # it would bring their text back
        if compared.may_lag:
            count = len(base.analysed)
            states = [*states[:count], *builder.merge(states[count:], erase=mode.erase)]
            before = manifest = self._written(self._lagging(base, states), before)
            is_due = not mode.following and self._is_due(manifest, self._lag(manifest, states), _MAX_LAG_S)
            if not (is_due or mode.catch_up or (erases and manifest.unerased)):
                return _Committed(manifest, compared._replace(states=states), has_erased=erases)
        self._background.cancel()
        states = builder.merge(states, erase=True)
        began = time.perf_counter()
        manifest, states = catch_up(builder, manifest, states, compared.redirects())
        self._written(manifest, before)
        return _Committed(manifest, compared._replace(states=states), time.perf_counter() - began, True)

    def _written(self, manifest: Manifest, before: Manifest | None) -> Manifest:
        if manifest != before:
            manifest.write(self._folder.path)
        return manifest

    def _lagging(self, base: Manifest, states: Sequence[ChunkState]) -> Manifest:
        live, private = live_of(states), any(state.tally.is_private for state in states)
        fresh, analysed = len(states) - len(base.analysed), open_verified(self._folder.path / base.sidecar)
        is_same = not fresh and np.array_equal(live, analysed["live"])
        return replace(
            base,
            chunks=[state.path.name for state in states],
            pages=int(np.count_nonzero(live)),
            private=private,
            deletions="" if is_same else deletions.write_deletions(self._folder.path, live, private),
            fresh=fresh,
            unerased=any(state.has_removed for state in states),
        )

    def _is_large(self, manifest: Manifest) -> bool:
        analysed = open_verified(self._folder.path / manifest.sidecar)["live"]
        return min(manifest.pages, len(analysed)) > deletions.MAX_EXACT_PAGES

    def _lag(self, manifest: Manifest, states: Sequence[ChunkState]) -> int:
        if not manifest.deletions:
            return 0
        live, then = live_of(states), open_verified(self._folder.path / manifest.sidecar)["live"]
        return int(np.count_nonzero(live[: len(then)] != then) + np.count_nonzero(live[len(then) :]))

    def _is_due(self, manifest: Manifest, lag: int, max_age_s: float) -> bool:
        age_s = time.time() - (self._folder.path / manifest.sidecar).stat().st_mtime
        is_small = manifest.pages <= deletions.MAX_EXACT_PAGES
        is_behind = bool(manifest.deletions or manifest.unerased)
        return is_behind and (lag > _MAX_LAG_SHARE * manifest.pages or age_s > max_age_s or is_small)

    def _should_start(self, manifest: Manifest, lag: int, mode: UpdateMode) -> bool:
        max_age_s = min(manifest.pages / _FOLLOWER_PAGES_PER_S, _MAX_LAG_S)
        return mode.following and self._is_due(manifest, lag, max_age_s) and self._background.can_start
