"""The parent-death signal, by which Linux ends a child whose parent has gone."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>


def dying_with_parent(signal_number: int) -> Callable[[], Any]:
    """What the child calls. It loads nothing, so it is safe between fork and exec."""
    if sys.platform != "linux":
        return lambda: None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal_number)
