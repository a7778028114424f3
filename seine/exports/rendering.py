"""An ordered parallel map over pages, with only a few batches in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Protocol, TypeVar

from parser.process_pool import ProcessPool
from seine.errors import Failure


class _HasBody(Protocol):
    @property
    def body(self) -> bytes: ...


P = TypeVar("P", bound=_HasBody)
T = TypeVar("T")

# A batch takes some tens of milliseconds, far more than handing it over does.
_BATCH_BYTES = 1 << 20
_BATCH_PAGES = 200


def render_in_workers(
    pages: Iterable[P], render: Callable[[P], T], after_crash: Callable[[P], T], workers: int
) -> Iterator[T]:
    """`render` of each page, or `after_crash` of one that ends the process that renders it."""
    pending: deque[tuple[list[P], Future[list[T]]]] = deque()

    def oldest() -> list[T]:
        batch, results = pending.popleft()
        if not isinstance(results.exception(), BrokenExecutor):
            return results.result()
        return [_alone(pool, page, render, after_crash) for page in batch]

    with ProcessPool(workers) as pool:
        for batch in _batches(pages):
            pending.append((batch, pool.submit(_render_all, render, batch)))
            if len(pending) > 3 * workers:
                yield from oldest()
        while pending:
            yield from oldest()


def _alone(pool: Executor, page: P, render: Callable[[P], T], after_crash: Callable[[P], T]) -> T:
    result = pool.submit(render, page)
    if not isinstance(result.exception(), BrokenExecutor):
        return result.result()
    if error := pool.submit(_render_all, render, []).exception():
        raise Failure(f"the export's workers cannot run: {error}")
    return after_crash(page)


def _render_all(render: Callable[[P], T], pages: list[P]) -> list[T]:
    return [render(page) for page in pages]


def _batches(pages: Iterable[P]) -> Iterator[list[P]]:
    batch, size = [], 0
    for page in pages:
        batch.append(page)
        size += len(page.body)
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_PAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
