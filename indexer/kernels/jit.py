"""numba decorators and the on-disk cache of compiled kernels."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, runtime

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit
_caching: Any = caching
_runtime: Any = runtime
_unliteral: Any = numba.types.unliteral


@functools.cache
def _source_digest(package: str) -> bytes:
    """A digest of every module of a top-level package: a kernel may inline any one's code or constants."""
    paths = sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


@functools.cache
def _announce() -> None:
    print("Compiling the search kernels. This happens once, after installing.", file=sys.stderr)


class _Cache(_caching.FunctionCache):  # type: ignore[misc]
    """numba's cache, which alone would miss a change in a called file or in NUMBA_BOUNDSCHECK."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        sources = map(_source_digest, ("indexer", self._py_func.__module__.partition(".")[0]))
        return super()._index_key(sig, codegen), *sources, cast(Any, numba.config).BOUNDSCHECK

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The parent method first imports the whole compiler, a third of a second that loading does not need.
        _runtime.rtsys.initialize(target_context)
        try:
            compiled = self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged or outdated file can raise anything
            compiled = None
            self.flush()  # saving would read the same index again
        if compiled is None:
            _announce()
        return compiled


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # Left alone, numba compiles a kernel once more for each constant that another kernel passes to it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_unliteral, args)), kws)
    return dispatcher


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = _dispatcher(function, **options)
    # numba tries the install folder, then the user's cache folder. With neither, each run compiles.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, keep it on disk, and run it without the GIL."""
    return _cached(function)


def no_alloc(function: Function) -> Function:
    """A kernel that allocates and returns no array, so that it need not count references."""
    return _cached(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A leaf that is inlined into other kernels, and compiles faster because Python cannot call it."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True, forceinline=True, _nrt=False))
