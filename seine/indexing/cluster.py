"""Building chunks on a Dask cluster, whose machines need share no disk with this one.

A task carries its input and returns its chunks, and writes nothing. So when a worker is lost, the scheduler
has all that it needs to run the task again elsewhere.
"""

import io
import logging
import pickle
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, cast

import zstandard
from distributed import Client, KilledWorker

from checkpoint import SegmentSelection
from indexer.sources import ItemBatch, ItemGroup, SourceItem
from indexer.sources.crawl import PageBatch
from indexer.write.chunk_task import fetched
from seine.errors import BadInput, Failure

_CONNECT_TIMEOUT_S = 10
_LOOK_EVERY_S = 5  # for a cluster that has lost all its workers
# The caller may send more tasks than there are slots, for workers yet to join. Threads start as needed.
_MAX_TASKS = 1024


@dataclass(frozen=True)
class _Stored:
    """Pages whose bodies are in a store. The worker fetches them itself, with its own keys."""

    selections: list[SegmentSelection]
    files: dict[str, bytes]  # their logs and pointers, compressed

    def __iter__(self) -> Iterator[SourceItem | str]:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "pages")).mkdir()
            for name, data in self.files.items():
                (folder / name).write_bytes(zstandard.decompress(data))
            yield from PageBatch(
                [replace(each, segment=replace(each.segment, folder=folder)) for each in self.selections]
            )


@dataclass(frozen=True)
class _Carried:
    """Items that were read here."""

    entries: bytes  # pickles, end to end and compressed

    def __iter__(self) -> Iterator[SourceItem | ItemGroup | str]:
        with zstandard.open(io.BytesIO(self.entries), "rb") as reader, suppress(EOFError):
            stream = io.BufferedReader(reader)
            while True:
                yield pickle.load(stream)


def _is_in_s3(selection: SegmentSelection) -> bool:
    pointer = selection.segment.moved_to()
    return pointer is not None and pointer.url.startswith("s3:")


def portable(batch: ItemBatch) -> ItemBatch:
    """The same batch in a form that needs none of this machine's files."""
    if isinstance(batch, PageBatch) and all(map(_is_in_s3, batch.selections)):
        paths = (
            path for each in batch.selections for path in (each.segment.log_path, each.segment.pointer_path)
        )
        return _Stored(
            batch.selections, {path.name: zstandard.compress(path.read_bytes(), 1) for path in paths}
        )
    packer = zstandard.ZstdCompressor(1).compressobj()
    return _Carried(
        b"".join([*(packer.compress(pickle.dumps(each)) for each in fetched(batch)), packer.flush()])
    )


def _require_release(release: str, on_cluster: str) -> None:
    if on_cluster != release:
        raise Failure(
            f"the cluster has Seine {on_cluster}, and this machine {release}: install the same on both"
        )


def _run_on_worker(release: str, function: Callable[..., Any], *arguments: Any) -> Any:
    _require_release(release, version("seine"))  # it may have joined late
    return function(*arguments)


class Cluster(Executor):
    """Runs functions whose first argument is a batch. One that keeps ending workers is `BrokenExecutor`."""

    def __init__(self, address: str, report: Callable[[str], None]) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Sending large graph")
        self._address, self._report = address, report
        try:
            self._client: Any = cast(Any, Client)(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise BadInput(f"--cluster should be like tcp://HOST:8786, not {address!r}: {error}") from None
        except OSError:
            raise Failure(f"no Dask scheduler answers at {address}") from None
        self._check_releases()
        #: How many tasks the cluster can run at once.
        self.slots: int = max(1, sum(self._client.nthreads().values()))
        self._threads = ThreadPoolExecutor(max(self.slots + 1, _MAX_TASKS))

    def _check_releases(self) -> None:
        """With none of Seine's own functions, which another release may be unable to load."""
        with ExitStack() as undo:
            undo.callback(self._client.close)
            try:
                found = self._client.run(version, "seine").values()
                for release in (self._client.run_on_scheduler(version, "seine"), *found):
                    _require_release(version("seine"), release)
            except PackageNotFoundError:
                raise Failure("the cluster's scheduler and workers need Seine installed") from None
            except OSError as error:
                raise Failure(f"the cluster at {self._address} failed: {error}") from None
            undo.pop_all()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._run, fn, *args, **kwargs)

    def _run(self, function: Callable[..., Any], batch: ItemBatch, *rest: Any) -> Any:
        arguments = version("seine"), function, portable(batch), *rest
        try:
            task = self._client.submit(_run_on_worker, *arguments, pure=False)
            while True:
                with suppress(TimeoutError):
                    return task.result(timeout=_LOOK_EVERY_S)
                if task.done():
                    return task.result()
                if not self._client.nthreads():
                    self._report(f"the cluster at {self._address} has no workers; waiting for one")
        except KilledWorker:
            raise BrokenExecutor("a task keeps ending the cluster's workers") from None
        except Exception as error:  # a worker's or the scheduler's, of any kind
            reason = str(error).partition("\n")[0] or type(error).__name__
            raise Failure(f"the cluster at {self._address} failed: {reason}") from error

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.close()
