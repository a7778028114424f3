"""Scripted disasters for a crawl by three machines. After each, the collected logs must index and rank
exactly as those of one undisturbed machine do.

It needs root or user namespaces, iproute2 and rsync.
"""

import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from random import Random

from benchmarks.chaos.sandbox import FIRST_WEB_ADDRESS, REDIS_ADDRESS, enter_sandbox
from benchmarks.chaos.trial import Trial, require, trial_of
from benchmarks.crawlers import FLAT_OUT
from benchmarks.figures import Figure, arguments, report
from benchmarks.redis_servers import RedisServer, cluster, sentinels
from benchmarks.timing import ROOT, SEINE, run, scratch_folder
from benchmarks.web import Web, serve_web
from benchmarks.web.model import WORDS

Servers = Sequence[RedisServer]
Topology = Callable[[Path, str], AbstractContextManager[tuple[str, Servers]]]

_QUERIES = 300


@contextmanager
def _single(folder: Path, address: str) -> Iterator[tuple[str, Servers]]:
    with RedisServer(folder, address) as server:
        yield server.url, [server]


def _lose_a_node(trial: Trial, nodes: Servers) -> None:
    """One node of three comes back empty, and later another goes back in time."""
    trial.wait_until(0.3)
    nodes[1].client.save()
    nodes[0].client.flushall()
    trial.wait_until(0.6)
    nodes[1].kill()
    nodes[1].start()


def _fail_over(trial: Trial, servers: Servers) -> None:
    trial.wait_until(0.4)
    servers[0].kill()


def _wipe_while_down(trial: Trial, servers: Servers) -> None:
    trial.wait_until(0.4)
    trial.machines[1].crash()
    shutil.rmtree(trial.machines[1].folder.queues)
    servers[0].client.flushall()
    time.sleep(20)
    trial.machines[1].revive()


def _delete_disk(trial: Trial, servers: Servers) -> None:
    trial.wait_until(0.4)
    *trial.machines, lost = trial.machines
    lost.crash()
    shutil.rmtree(lost.folder.root)
    time.sleep(12)  # a live instance cannot be retired, and it counts as live for 10 s
    trial.machines[0].seine("retire", lost.number)


SCENARIOS: dict[str, tuple[str, Topology, Callable[[Trial, Servers], None]]] = {
    "cluster": ("A three-node Redis Cluster, one node wiped and one rewound", cluster, _lose_a_node),
    "sentinel": ("A Sentinel failover", sentinels, _fail_over),
    "wipe": ("Redis and an instance's queue files wiped while it is down", _single, _wipe_while_down),
    "disk": ("An instance's disk deleted", _single, _delete_disk),
}


def _ranking(index_command: Sequence[str | Path], chunks: Path, queries: Path) -> list[str]:
    run([*SEINE, *index_command])
    return run([*SEINE, "search", "--chunks", chunks, "--queries", queries, "--format", "trec"]).stdout.split(
        "\n"
    )


def _collected_ranking(trial: Trial, scratch: Path, queries: Path) -> list[str]:
    folders = [machine.folder.root for machine in trial.machines]
    advice = run([ROOT / "scripts" / "collect.sh", "--into", scratch / "collected", *folders]).stdout
    return _ranking(shlex.split(advice)[1:], scratch / "collected" / "chunks", queries)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", action="append", choices=SCENARIOS)
    options = parser.parse_args()
    enter_sandbox()
    web = Web(*((60, 30) if options.quick else (1000, 100)), first_address=FIRST_WEB_ADDRESS)
    random = Random(1)

    with scratch_folder() as shared, serve_web(web, shared) as served:
        queries = shared / "queries.txt"
        queries.write_text(
            "\n".join(" ".join(random.sample(WORDS[:500], 1 + n % 3)) for n in range(_QUERIES))
        )
        run([*SEINE, "crawl", "--dir", shared / "alone", "--seeds", served.seeds_file, *FLAT_OUT])
        expected = _ranking(["index", "--dir", shared / "alone"], shared / "alone" / "chunks", queries)
        if len(expected) < _QUERIES:
            raise SystemExit("the queries find too little to compare")

        for name in options.only or SCENARIOS:
            title, topology, disaster = SCENARIOS[name]
            with (
                scratch_folder() as scratch,
                topology(scratch, REDIS_ADDRESS) as (url, servers),
                trial_of(served, url, scratch) as trial,
            ):
                disaster(trial, servers)
                trial.wait_for_end()
                verdict = trial.judge()
                require(verdict.breaches)
                if differing := sorted(set(expected) ^ set(_collected_ranking(trial, scratch, queries))):
                    require({"result lines differ from one machine's": differing})
            outcome = f"{verdict.pages:,} pages, {verdict.repeats:,} repeats"
            report(Figure(title, outcome, target=f"one machine's top 10 for {_QUERIES} queries", met=True))


if __name__ == "__main__":
    main()
