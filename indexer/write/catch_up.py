"""Catching up: merge and erase among all chunks, and make a sidecar that covers them.

It needs no source, so it also runs in a process beside the writer, and before a download.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import xxhash

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.multi_reader import MultiChunkReader
from indexer.chunk.reader import ChunkReader
from indexer.codec.manifest import Manifest
from indexer.codec.verified import open_verified, require_sound
from indexer.errors import CorruptIndexError, IndexFailure
from indexer.kernels.arrays import Int64s
from indexer.sidecar.deletions import read_live
from indexer.sidecar.writer import DEAD, write_sidecar
from indexer.sources import OnProblem
from indexer.write.chunk_builder import ChunkBuilder, Observer
from indexer.write.chunk_state import ChunkState, live_of, split
from indexer.write.diff import largest_first, states_of
from indexer.write.directory import IndexDirectory
from parser.process_pool import ProcessPool, WorkerDied

_NICENESS = 10
_RETRY_S = 300.0


def catch_up(
    builder: ChunkBuilder, before: Manifest, states: Sequence[ChunkState], redirects: Int64s
) -> tuple[Manifest, list[ChunkState]]:
    """A manifest without lag, which the caller commits. The sidecar is kept if it would come out the same."""
    states = sorted(builder.merge(states, erase=True), key=lambda state: largest_first(state.chunk))
    live, digest = live_of(states), xxhash.xxh3_128(np.ascontiguousarray(redirects).data.tobytes())
    digest.update(np.packbits(live).tobytes())
    after = replace(
        before,
        chunks=[state.path.name for state in states],
        covers=digest.hexdigest(),
        pages=int(live.sum()),
        private=any(state.tally.is_private for state in states),
        deletions="",
        fresh=0,
        unerased=False,
    )
    if (after.chunks, after.covers) == (before.analysed, before.covers):
        return after, states
    builder.observer.progress("Weighing links, copies and boilerplate", 0, 0)
    _recheck(states)
    pages = MultiChunkReader([state.chunk for state in states])
    sidecar = write_sidecar(builder.folder.path, pages, live, redirects, Analyzer(builder.language))
    open_verified(sidecar)
    return replace(after, sidecar=sidecar.name), states


def _recheck(states: Sequence[ChunkState]) -> None:
    """Analysis reads much of each chunk anyway. All that have decayed lose their marks at one go."""
    damage = None
    for state in states:
        try:
            open_verified(state.path, recheck=True)
        except CorruptIndexError as error:
            damage = error
    if damage:
        raise damage


def _catch_up_alone(
    folder: Path, before: Manifest, states: Sequence[ChunkState], redirects: Int64s
) -> Manifest:
    excluded = states[0].chunk.sections.notes["excluded"]
    with ThreadPoolExecutor(1) as thread:
        builder = ChunkBuilder(IndexDirectory(folder), thread, 1, before.language, excluded, Observer())
        return catch_up(builder, before, states, redirects)[0]


def erase_removed(folder: Path) -> None:
    """Rewrite whatever has the text of a removed page. The caller holds the folder's lock."""
    before = Manifest.read(folder)
    if not (before and before.unerased):
        return
    chunks, live = [ChunkReader(folder / name) for name in before.chunks], read_live(folder, before)
    held = [np.ones(len(chunk.items), np.bool_) for chunk in chunks]
    for chunk, flags, own in zip(chunks, held, split(live, [chunk.size for chunk in chunks]), strict=True):
        owners = chunk.sections["item_of"]
        flags[owners], flags[owners[own]] = False, True
    states = states_of(chunks, held, np.where(live, 0, DEAD))
    redirects = open_verified(folder / before.sidecar)["redirects"].reshape(-1, 2)
    after = _catch_up_alone(folder, before, states, redirects)
    after.write(folder)
    IndexDirectory(folder).sweep(after)


class BackgroundCatchUp:
    """At most one runs for a folder. Every call needs the folder's lock, but `cancel`."""

    def __init__(self, folder: IndexDirectory, report: OnProblem) -> None:
        self._folder, self._report, self._stack = folder, report, ExitStack()
        self._outcome: Future[Manifest] | None = None
        self._was_swept: Callable[[], bool] = lambda: False
        self._replaces, self._retry_at = "", 0.0

    @property
    def can_start(self) -> bool:
        return not self._outcome and time.monotonic() >= self._retry_at and not self._folder.is_catching_up()

    @property
    def is_done(self) -> bool:
        return bool(self._outcome and self._outcome.done())

    def start(self, before: Manifest, states: Sequence[ChunkState], redirects: Int64s) -> None:
        self._was_swept = self._stack.enter_context(self._folder.catching_up())
        pool = self._stack.enter_context(ProcessPool(1))
        pool.submit(os.nice, _NICENESS)
        self._replaces = before.sidecar
        self._outcome = pool.submit(_catch_up_alone, self._folder.path, before, states, redirects)

    def cancel(self) -> None:
        self._stack.close()
        self._outcome = None

    def take(self, current: Manifest | None) -> Manifest | None:
        """Its result, if that is ready and still of use: the index as it was at the start, without lag."""
        if not (outcome := self._outcome):
            return None
        if not current or current.sidecar != self._replaces or self._was_swept():  # by another writer
            self.cancel()
        elif outcome.done():
            self.cancel()
            try:
                with suppress(CorruptIndexError):  # the update names the file, and rebuilds it
                    for name in outcome.result().files:
                        require_sound(self._folder.path / name)
                    return outcome.result()
            except (IndexFailure, WorkerDied, OSError, MemoryError) as error:
                self._retry_at = time.monotonic() + _RETRY_S
                self._report(f"link analysis failed ({error or 'out of memory'}); trying again later")
        return None
