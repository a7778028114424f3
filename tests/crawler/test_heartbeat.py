import asyncio
import subprocess
import sys
import time

from crawler.heartbeat import Heartbeat
from tests.support.commands import wait_until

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


def test_a_thread_that_blocks_silences_no_worker_and_blames_no_page(tmp_path, monkeypatch):
    monkeypatch.setattr("crawler.heartbeat._BEAT_EVERY_S", 0.001)
    heartbeat = Heartbeat(tmp_path, 0)

    def block_for_two_beats():
        for _ in range(2):
            wait_until(lambda last=heartbeat.last_beat: heartbeat.last_beat > last)

    for _ in range(3):
        heartbeat.beat(parsing=7)
        asyncio.run(heartbeat.during(block_for_two_beats))
        heartbeat.occupy()
    assert not heartbeat.poisoned
