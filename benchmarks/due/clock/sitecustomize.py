"""On PYTHONPATH, this sets Python's wall clock back by PYTHON_CLOCK_BEHIND_S."""

import os
import time

_BEHIND_S = float(os.environ["PYTHON_CLOCK_BEHIND_S"])
_time = time.time
time.time = lambda: _time() - _BEHIND_S
