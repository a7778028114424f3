"""`seine serve` under wrk: on one core, beside a heavy query, on two cores, and while its index is replaced.

The index is the docs corpus. Queries are runs of one to three words drawn from its text, answered by the
default ranker with snippets and no result cache.
"""

import json
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.corpus import QUICK, ROOTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.querying import sample_texts, word_runs
from benchmarks.texts import corpus_pages, corpus_text, write_log
from benchmarks.timing import SEINE, background, cores, free_port, run, scratch_folder, wait_for

_CONNECTIONS = 16
_QUERIES = 20_000
_HEAVY = " ".join(f"{letter}*" for letter in "abcdefghilmnoprstu")


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float
    errors: int
    cpu_us: float  # of the server, for each request

    def __str__(self) -> str:
        return (
            f"{self.per_second:,.0f} searches/s, 99th percentile {self.p99_ms:.0f} ms, "
            f"{self.cpu_us:,.0f} µs of CPU each, {self.errors} errors"
        )


@dataclass(frozen=True)
class Server:
    origin: str
    process: psutil.Process

    def get(self, path: str) -> dict[str, object]:
        with build_opener(ProxyHandler({})).open(self.origin + path) as response:
            return dict(json.load(response))

    def is_ready(self) -> bool:
        try:
            return self.get("/healthz")["status"] == "ok"
        except OSError:
            return False

    def cpu_s(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.process.children()))

    def load(self, paths: Path, seconds: int) -> Load:
        script, cpu_s = Path(__file__).with_suffix(".lua"), self.cpu_s()
        command = ["wrk", "-t1", f"-c{_CONNECTIONS}", f"-d{seconds}s", "-s", script, self.origin, "--", paths]
        found = json.loads(run(command, on=cores()[1]).stdout.splitlines()[-1])
        cpu_us = (self.cpu_s() - cpu_s) / found["requests"] * 1e6
        return Load(found["requests"] / found["seconds"], found["p99_ms"], found["errors"], cpu_us)


@contextmanager
def serving(folder: Path, workers: int = 1) -> Iterator[Server]:
    port = free_port()
    command = ["env", "SEINE_CACHE=false", *SEINE, "serve", "--dir", folder, "--port", port]
    with background([*command, "--workers", workers], on=cores()[0] if workers == 1 else None) as process:
        server = Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid))
        wait_for(server.is_ready, "the server", 300)
        yield server


@contextmanager
def _meanwhile(action: Callable[[], object]) -> Iterator[list[object]]:
    """Repeat an action while the block runs. Gives what it returned each time."""
    stop, results = threading.Event(), list[object]()

    def repeat() -> None:
        while not stop.is_set():
            results.append(action())

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield results
    finally:
        stop.set()
        thread.join()


def _write_inputs(packages: Collection[str], folder: Path, paths: Path) -> None:
    write_log(folder / "pages", corpus_pages(packages))
    run([*SEINE, "index", "--dir", folder])
    queries = word_runs(sample_texts(corpus_text(packages)), range(1, 4), _QUERIES)
    paths.write_text("".join(f"/api/search?{urlencode({'q': ' '.join(words)})}\n" for words in queries))


def _while_replaced(server: Server, folder: Path, paths: Path, seconds: int) -> Figure:
    numbers, source = count(), folder / "extra.jsonl"

    def replace_index() -> None:
        word = f"replacement{next(numbers)}"
        source.write_text(json.dumps({"url": "http://extra.test/", "title": word, "text": word}))
        run(["nice", *SEINE, "index", source, "--dir", folder, "--workers", 1], on=cores()[1])
        wait_for(lambda: server.get(f"/api/search?q={word}")["total"], "the server to have the new index")

    with _meanwhile(replace_index) as replacements:
        load = server.load(paths, seconds)
    swaps = len(replacements) - 1  # the last may have come after the load
    work = f"Serving while the index is replaced {swaps} times"
    return Figure(work, str(load), target="no errors", met=swaps > 0 and not load.errors)


def _beside_heavy(server: Server, paths: Path, seconds: int) -> Figure:
    with _meanwhile(lambda: server.get(f"/api/search?{urlencode({'q': _HEAVY})}")["took_ms"]) as times_ms:
        load = server.load(paths, seconds)
    heavy_ms = median(float(str(each)) for each in times_ms)
    work = f"Serving beside one client whose queries take {heavy_ms:,.0f} ms"
    return Figure(work, str(load), target="no stall", met=load.p99_ms < heavy_ms / 2 and not load.errors)


def _with_two_workers(folder: Path, paths: Path, seconds: int, rounds: int, alone: Load) -> Figure:
    with serving(folder, workers=2) as server:
        server.load(paths, seconds)  # meanwhile the second process starts
        load = _middle([server.load(paths, seconds) for _ in range(rounds)])
    more = load.cpu_us / alone.cpu_us - 1
    work = "Serving in two processes, on the two cores that wrk also uses"
    return Figure(work, f"{load}; {more:+.0%} CPU each", target="at most 15% more", met=more <= 0.15)


def _middle(loads: list[Load]) -> Load:
    return sorted(loads, key=lambda each: each.per_second)[len(loads) // 2]


def main() -> None:
    options = arguments(__doc__).parse_args()
    seconds = 5 if options.quick else 10
    with scratch_folder() as scratch:
        folder, paths = scratch / "data", scratch / "paths.txt"
        _write_inputs(QUICK if options.quick else ROOTS, folder, paths)
        with serving(folder) as server:
            server.load(paths, seconds)  # fills the caches of terms and headings
            loads = []
            for number in range(1, options.rounds + 1):
                loads.append(server.load(paths, seconds))
                print(f"  round {number}: {loads[-1]}", file=sys.stderr)
            load = _middle(loads)
            met = load.per_second >= 1000 and load.p99_ms < 50 and not any(each.errors for each in loads)
            work = f"Serving on one core, {_CONNECTIONS} connections"
            report(Figure(work, str(load), target="1,000 a second, under 50 ms", met=met))
            report(_beside_heavy(server, paths, seconds))
        report(_with_two_workers(folder, paths, seconds, options.rounds, load))
        with serving(folder) as server:
            report(_while_replaced(server, folder, paths, 3 * seconds))


if __name__ == "__main__":
    main()
