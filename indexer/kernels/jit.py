"""numba decorators and the on-disk cache of compiled kernels.

Each use of undocumented numba says what it saves, in CPU time.
"""

import functools
import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, runtime

_Function = TypeVar("_Function", bound=Callable[..., Any])
_numba: Any = numba
_caching: Any = caching
_runtime: Any = runtime


@functools.cache
def _source_digest(package: str) -> str:
    """Of every module of a package and of this one: a kernel may inline any one's code or constants."""
    folders = {sys.modules[name].__path__[0] for name in (package, "indexer")}
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


@functools.cache
def _announce() -> None:
    logging.getLogger("seine").info("Compiling the search code. This happens once, after installing.")


class _Cache(_caching.FunctionCache):  # type: ignore[misc]
    """`cache=True` misses a change in a called file or in NUMBA_BOUNDSCHECK, and raises at a damaged file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = _source_digest(function.__module__.partition(".")[0])
        function.__qualname__ += f"_{self._digest}_{_numba.config.BOUNDSCHECK}"  # it names the cache files
        super().__init__(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The parent method imports the whole compiler: 0.15 s more for a search that takes 0.48 s.
        _runtime.rtsys.initialize(target_context)
        try:
            if compiled := self._load_overload(sig, target_context):
                return compiled
        except Exception:  # unpickling a damaged file can raise anything
            self.flush()  # saving would read the same index again
        _announce()
        for path in Path(self.cache_path).glob("*.nb[ic]"):  # the folder serves one sub-package
            if self._digest not in path.name:
                with suppress(OSError):
                    path.unlink()
        return None


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    # No kernel is passed as a value. Their C wrappers would add 1.5 s to a first search's 13 s.
    dispatcher = _numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # numba would compile a kernel once more for each constant that another passes to it: 3 s more.
    template, unliteral = dispatcher.get_call_template, _numba.types.unliteral
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    return dispatcher


def kernel(function: _Function, **options: bool) -> _Function:
    """Compile `function` at its first call, keep it on disk, and run it without the GIL."""
    dispatcher = _dispatcher(function, **options)
    # numba tries the install folder, then the user's cache folder. With neither, each run compiles.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def no_alloc(function: _Function) -> _Function:
    """A kernel that allocates and returns no array. Counting references would triple a query's time."""
    return kernel(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """A `no_alloc` function for kernels only. Python wrappers for these would add 5 s to a first search."""
    return cast(_Function, _dispatcher(function, no_cpython_wrapper=True, forceinline=True, _nrt=False))
