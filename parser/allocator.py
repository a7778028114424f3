"""Settings of the C allocator, for Seine's own processes that parse pages."""

import ctypes
from contextlib import suppress

# M_TRIM_THRESHOLD and M_MMAP_THRESHOLD of <malloc.h>.
_OPTIONS = {-1: 128 << 20, -3: 32 << 20}


def keep_freed_memory() -> None:
    """glibc would hand the memory of each large page back to the kernel, and fault it in for the next."""
    with suppress(AttributeError):  # another C library
        for option, value in _OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
