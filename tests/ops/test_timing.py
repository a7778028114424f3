import json
import sys

import pytest

from benchmarks.crawlers import require_same
from benchmarks.matches import require_same_matches, require_same_output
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


def test_engines_whose_matches_differ_are_not_compared():
    pages = set(range(100))
    assert require_same_matches([(pages, pages - {1, 2}), (set(), set())]) == pytest.approx(0.98)
    with pytest.raises(SystemExit, match=r"only 50\.0%"):
        require_same_matches([(pages, pages), (pages, {page + 100 for page in pages})])


@pytest.mark.parametrize(("ours", "theirs"), [(100, 50), (50, 100), (0, 0)])
def test_a_side_that_wrote_too_little_is_not_compared(ours, theirs):
    require_same_output("hit\n" * 100, "hit\n" * 99)
    with pytest.raises(SystemExit, match="lines"):
        require_same_output("hit\n" * ours, "hit\n" * theirs)


def peer(name, *arguments):
    pytest.importorskip(name.partition("_")[0])
    return run([sys.executable, "-m", f"benchmarks.peers.{name}", *arguments])


@pytest.mark.parametrize("name", ["tantivy_index", "tantivy_search", "scrapy_crawl"])
def test_a_peer_refuses_an_argument_that_it_does_not_know(name, tmp_path):
    with pytest.raises(RuntimeError, match="unrecognized arguments: --no-store"):
        peer(name, tmp_path / "in", tmp_path / "out", "--no-store")


def test_tantivy_finds_titles_and_text_and_gives_each_page_its_own_url(tmp_path):
    pages = [{"url": f"http://a.test/{n}", "title": f"title{n}", "text": f"text{n}"} for n in range(300)]
    (tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, pages)))
    (tmp_path / "queries.txt").write_text("title7\ntext299\n")
    peer("tantivy_index", tmp_path / "pages.jsonl", tmp_path / "index", "--for-search")
    lines = peer("tantivy_search", tmp_path / "index", tmp_path / "queries.txt").stdout.splitlines()
    assert [line.split()[:4] for line in lines] == [
        ["1", "Q0", "http://a.test/7", "1"],
        ["2", "Q0", "http://a.test/299", "1"],
    ]
