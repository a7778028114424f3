"""Index writer: incremental update with an atomic commit.

An update compares the keys that the sources list with those that the chunks hold, builds chunks of the
missing ones, merges, works out the sidecar, and only then replaces the manifest. It keeps no other state:
after a kill the old manifest still stands, and finished chunks are found in the folder and used.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import xxhash

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.multi_reader import MultiChunkReader, expiries_of
from indexer.chunk.reader import ChunkReader
from indexer.codec.container import SectionFile
from indexer.codec.manifest import Manifest, stamp_of, store
from indexer.document import Document
from indexer.errors import IndexFailure
from indexer.kernels.arrays import joined
from indexer.sidecar import writer
from indexer.sources import OnProblem, SourceItem, SourceScan
from indexer.write.chunk_task import build_chunks
from indexer.write.diff import ChunkAssignment, SourceDiff, is_current
from indexer.write.directory import IndexDirectory
from indexer.write.merge_policy import choose_merge, scan_of, with_removed_pages
from indexer.write.task_runner import BuildTask, plan_tasks, run_tasks
from parser.process_pool import ProcessPool


@dataclass(frozen=True)
class Observer:
    """Callbacks for a writer's problems and progress."""

    problem: OnProblem = lambda _: None  # an item that was left out, a damaged file, or a wait
    progress: Callable[[str, int, int], None] = lambda _stage, _done, _total: None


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
        self._excluded = ""  # of the update in hand
        self._last: tuple[object, Update] | None = None

    def close(self) -> None:
        self._pool.shutdown()

    def locked(self) -> AbstractContextManager[None]:
        """Hold this from before the sources are scanned until the update is over."""
        waiting = f"another indexer is at work in {self._folder.path}; waiting for it"
        return self._folder.locked(lambda: self._observer.problem(waiting))

    def update(
        self,
        scans: Mapping[str, SourceScan],
        language: str = "english",
        *,
        excluded: str = "",
        rebuild: bool = False,
    ) -> Update:
        """Make the index hold the items of these sources, by name. `rebuild` reads every item again.

        So does a change of `excluded`, a CSS selector of the parts of pages to leave out.
        """
        analyzer, folder = Analyzer(language), self._folder
        self._excluded = excluded
        if (
            self._last
            and self._last[0] == (list(scans.items()), language, excluded, stamp_of(folder.path))
            and not rebuild
        ):
            return self._last[1]
        before, diff = folder.open_chunks(self._observer.problem), SourceDiff(list(scans.values()))
        dropped = int((diff.places(folder.live_items(before)) == writer.DEAD).sum())
        kept = [
            chunk
            for chunk in folder.chunks.values()
            if chunk.language == analyzer.language and is_current(chunk, excluded) and not rebuild
        ]
        tasks = [task for scan, rows in diff.missing(kept) for task in plan_tasks(scan, rows, self._workers)]
        built = self._build("Indexing", tasks, analyzer, self._observer.problem)
        assignments = self._merge(diff, diff.assign([*kept, *built]), analyzer)

        began = time.perf_counter()
        manifest = self._publish(before, scans, diff, assignments, analyzer)
        sidecar_s = time.perf_counter() - began
        folder.sweep(manifest)
        skipped = [reason for each in assignments for reason in each.skipped()]
        unchanged = Update(
            False,
            manifest.pages,
            len(manifest.chunks),
            skipped,
            scanned_pdfs=sum(each.scanned_pdfs() for each in assignments),
            with_exclusions=sum(each.with_exclusions() for each in assignments),
        )
        self._last = (list(scans.items()), language, excluded, stamp_of(folder.path)), unchanged
        read = sum(len(chunk.items) for chunk in built)
        changed = manifest is not before or read > 0
        return replace(unchanged, changed=changed, read=read, dropped=dropped, sidecar_s=sidecar_s)

    def _build(
        self, stage: str, tasks: Sequence[BuildTask], analyzer: Analyzer, report: OnProblem
    ) -> list[ChunkReader]:
        if not tasks:
            return []
        if self._executor is self._pool:
            self._pool.start(len(tasks))
            # Any compiling happens here, once, and the workers find the kernels on disk.
            build_chunks([SourceItem(0, "", lambda: [Document("", "", "")])], analyzer.language)
        chunks, done, total = list[ChunkReader](), 0, sum(len(task.rows) for task in tasks)
        self._observer.progress(stage, done, total)
        for count, result in run_tasks(
            tasks, self._executor, self._workers, analyzer.language, self._excluded
        ):
            chunks += map(self._folder.add, result.chunks)
            for problem in result.problems:
                report(problem)
            done += count
            self._observer.progress(stage, done, total)
        return chunks

    def _merge(
        self, diff: SourceDiff, assignments: list[ChunkAssignment], analyzer: Analyzer
    ) -> list[ChunkAssignment]:
        chosen = with_removed_pages(assignments) or choose_merge(assignments)
        while chosen:
            scan = scan_of(chosen)
            tasks = plan_tasks(scan, np.arange(len(scan.keys)), workers=1)
            merged = self._build("Merging", tasks, analyzer, report=lambda _: None)
            if sum(len(chunk.items) for chunk in merged) < len(scan.keys):
                raise IndexFailure(f"Chunks in {self._folder.path} could not be read for merging.")
            gone = {each.chunk for each in chosen}
            assignments = diff.assign([*(chunk for chunk, _ in assignments if chunk not in gone), *merged])
            chosen = choose_merge(assignments)
        return assignments

    def _publish(
        self,
        before: Manifest | None,
        scans: Mapping[str, SourceScan],
        diff: SourceDiff,
        assignments: Sequence[ChunkAssignment],
        analyzer: Analyzer,
    ) -> Manifest:
        """Write a sidecar and a manifest, unless they would say what the ones before do."""
        chunks, precedence = [each.chunk for each in assignments], diff.precedence(assignments)
        precedence[expiries_of(chunks) <= time.time()] = writer.DEAD
        redirects = joined((scan.redirects.ravel() for scan in scans.values()), np.int64).reshape(-1, 2)
        manifest = Manifest(
            analyzer.language,
            [chunk.path.name for chunk in chunks],
            sidecar="",
            covers=xxhash.xxh3_128_hexdigest(precedence.tobytes() + redirects.tobytes()),
            sources=list(scans),
            roots={name: str(root) for scan in scans.values() for name, root in scan.roots.items()},
            private=any(chunk.sections.is_private for chunk in chunks),
        )
        if before and replace(before, sidecar="", pages=0) == manifest:
            return before
        self._observer.progress("Weighing links, copies and boilerplate", 0, 0)
        data = writer.pack_sidecar(MultiChunkReader(chunks), precedence, redirects, analyzer)
        name = store(self._folder.path, data, writer.SUFFIX).name
        manifest = replace(manifest, sidecar=name, pages=len(SectionFile(data)["by_url"]))
        manifest.write(self._folder.path)
        return manifest
