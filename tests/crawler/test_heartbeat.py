import subprocess
import sys
import time

from crawler.heartbeat import Heartbeat

BEATING = """
import sys
from pathlib import Path
from crawler.heartbeat import Heartbeat

heartbeat = Heartbeat(Path(sys.argv[1]), 0)
for page in range(1_000_000):
    heartbeat.beat(page)
"""


def test_a_beat_is_never_seen_half_written(tmp_path):
    """The driver would take the worker for hung, and kill it."""
    heartbeat = Heartbeat(tmp_path, 0)
    heartbeat.beat()
    first = earliest = heartbeat.last_beat
    began = time.monotonic()
    with subprocess.Popen([sys.executable, "-c", BEATING, tmp_path]) as worker:
        while worker.poll() is None:
            earliest = min(earliest, *(heartbeat.last_beat for _ in range(1000)))
    assert earliest == first
    assert heartbeat.last_beat > began
