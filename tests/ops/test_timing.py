import sys

import pytest

from benchmarks.crawlers import require_same
from benchmarks.timing import Run, alternate, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


def test_a_run_counts_the_cpu_and_the_memory_of_child_processes():
    child = "import time; held = b'x' * 200_000_000\nwhile time.process_time() < 0.6: pass"
    timing = run(["sh", "-c", '"$0" -c "$1"; echo done', sys.executable, child])
    assert timing.cpu_s >= 0.6
    assert timing.peak_mb > 190
    assert timing.stdout == "done\n"


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(RuntimeError, match="broken"):
        run(["sh", "-c", "echo broken >&2; exit 3"])


def test_contestants_take_turns_and_get_their_medians():
    seconds = iter([1, 10, 5, 30, 2, 20])
    runs = alternate(dict.fromkeys("ab", lambda: Run(next(seconds), 0)), 3)
    assert (runs["a"].wall_s, runs["b"].wall_s) == (2, 20)


def test_sides_that_found_different_pages_are_not_compared():
    with pytest.raises(SystemExit, match=r"lacks 1 .*/b.* adds 1 .*/c"):
        require_same("Peer", ["/a", "/c"], ["/a", "/b"])
