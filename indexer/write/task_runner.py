"""Task runner: spreads builds over an executor, and splits a crashing task to isolate its item."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import NamedTuple

import numpy as np

from indexer.errors import IndexFailure
from indexer.kernels.arrays import Int64s, cuts_of
from indexer.sources import SourceScan
from indexer.write.chunk_task import CHUNK_BYTES, ITEM_BYTES, TaskResult, build_chunks, skip_items

_MIN_TASK_BYTES = 2_000_000  # less takes longer to start a process for than to index
_SPLIT = 16  # each crash costs a new process, so narrow down in few rounds


class BuildTask(NamedTuple):
    scan: SourceScan
    rows: Int64s
    crashes: int = 0  # of a single item; the first may have been someone else's doing


def plan_tasks(scan: SourceScan, rows: Int64s, workers: int) -> list[BuildTask]:
    """Tasks of about equal size, and if there is enough work, the same number for each worker."""
    sizes = np.maximum(scan.sizes[rows], ITEM_BYTES)
    rounds = -(-int(sizes.sum()) // (workers * CHUNK_BYTES))
    limit = max(int(sizes.sum()) // max(rounds * workers, 1) + 1, _MIN_TASK_BYTES)
    return [BuildTask(scan, rows[cut]) for cut in cuts_of(sizes, limit)]


def _after_crash(task: BuildTask, executor: Executor, language: str) -> list[BuildTask]:
    try:
        executor.submit(build_chunks, [], language).result()
    except BrokenExecutor as error:
        raise IndexFailure(f"The index workers cannot run: {error}.") from None
    if len(task.rows) == 1:
        return [task._replace(crashes=task.crashes + 1)]
    return [BuildTask(task.scan, rows) for rows in np.array_split(task.rows, min(_SPLIT, len(task.rows)))]


def run_tasks(
    tasks: Iterable[BuildTask], executor: Executor, workers: int, language: str, excluded: str
) -> Iterator[tuple[int, TaskResult]]:
    """Yield how many items each finished task had, and its result.

    The executor must raise `BrokenExecutor` for a task whose process died, and go on taking tasks.
    """
    waiting, running = deque(tasks), dict[Future[TaskResult], BuildTask]()
    while waiting or running:
        # One more than the workers keeps them busy while a result is written, and bounds memory.
        while waiting and len(running) <= workers:
            task = waiting.popleft()
            if task.crashes > 1:
                yield 1, skip_items(task.scan.batch(task.rows), language, excluded)
            else:
                running[executor.submit(build_chunks, task.scan.batch(task.rows), language, excluded)] = task
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            if isinstance(future.exception(), BrokenExecutor):
                waiting += _after_crash(task, executor, language)
            else:
                yield len(task.rows), future.result()
