"""Chunk builder: runs build tasks and merges, and stores the chunks that they make."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from indexer.chunk.reader import ChunkReader
from indexer.document import Document
from indexer.errors import IndexFailure
from indexer.kernels.arrays import Int64s, joined
from indexer.kernels.hash_table import KeyIndex
from indexer.sidecar.writer import DEAD
from indexer.sources import OnProblem, SourceItem, SourceScan
from indexer.write.chunk_state import ChunkState, live_of
from indexer.write.chunk_task import build_chunks
from indexer.write.diff import states_of
from indexer.write.directory import IndexDirectory
from indexer.write.merge_policy import choose_merge, scan_of
from indexer.write.task_runner import BuildTask, plan_tasks, run_tasks
from parser.process_pool import ProcessPool

_MIX = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Observer:
    """Callbacks for a writer's problems and progress."""

    problem: OnProblem = lambda _: None  # an item that was left out, a damaged file, or a wait
    progress: Callable[[str, int, int], None] = lambda _stage, _done, _total: None


def _identities(chunks: Iterable[ChunkReader]) -> Int64s:
    """A key for each document, which it keeps through a merge."""
    return joined((chunk.doc_items() * _MIX + chunk.url_keys() for chunk in chunks), np.int64)


@dataclass(frozen=True)
class ChunkBuilder:
    folder: IndexDirectory
    executor: Executor
    workers: int
    language: str
    excluded: str
    observer: Observer

    def index(self, missing: Iterable[tuple[SourceScan, Int64s]]) -> list[ChunkReader]:
        """Chunks of some rows of each scan."""
        tasks = [task for scan, rows in missing for task in plan_tasks(scan, rows, self.workers)]
        return self._build("Indexing", tasks, self.observer.problem)

    def merge(self, states: Sequence[ChunkState], *, erase: bool) -> list[ChunkState]:
        """Merge for as long as the policy asks. With `erase`, no removed page is left in the result."""
        states = [state for state in states if state.held.any()]
        chosen = [state for state in states if erase and state.has_removed] or choose_merge(states)
        while chosen:
            gone = set(chosen)
            states = [*(state for state in states if state not in gone), *self._merged(chosen)]
            chosen = choose_merge(states)
        return states

    def _merged(self, chosen: Sequence[ChunkState]) -> list[ChunkState]:
        scan = scan_of(chosen)
        tasks = plan_tasks(scan, np.arange(len(scan.keys)), workers=1)
        merged = self._build("Merging", tasks, report=lambda _: None)
        if sum(len(chunk.items) for chunk in merged) < len(scan.keys):
            raise IndexFailure(f"Chunks in {self.folder.path} could not be read for merging.")
        live = KeyIndex(_identities(state.chunk for state in chosen)[live_of(chosen)])
        precedence = np.where(live.of(_identities(merged)) < 0, DEAD, 0)
        return states_of(merged, [np.ones(len(chunk.items), np.bool_) for chunk in merged], precedence)

    def _build(self, stage: str, tasks: Sequence[BuildTask], report: OnProblem) -> list[ChunkReader]:
        if not tasks:
            return []
        if isinstance(self.executor, ProcessPool):
            self.executor.start(len(tasks))
            # Any compiling happens here, once, and the workers find the kernels on disk.
            build_chunks([SourceItem(0, "", lambda: [Document("", "", "")])], self.language)
        chunks, done, total = list[ChunkReader](), 0, sum(len(task.rows) for task in tasks)
        self.observer.progress(stage, done, total)
        for count, result in run_tasks(tasks, self.executor, self.workers, self.language, self.excluded):
            chunks += map(self.folder.add, result.chunks)
            for problem in result.problems:
                report(problem)
            done += count
            self.observer.progress(stage, done, total)
        return chunks
