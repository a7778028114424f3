"""Three machines crawl the generated web through a seeded mix of faults. Any broken promise exits with 1.

It needs root or user namespaces, iproute2 and Chromium.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from benchmarks.chaos.faults import MACHINE_FAULTS, REDIS_FAULTS
from benchmarks.chaos.sandbox import FIRST_WEB_ADDRESS, REDIS_ADDRESS, Machine, enter_sandbox
from benchmarks.chaos.trial import Trial, require, trial_of
from benchmarks.figures import Figure, arguments, report
from benchmarks.redis_servers import RedisServer
from benchmarks.timing import scratch_folder
from benchmarks.web import Web, serve_web
from seine.terminal import count

_FAULTS_END_AT = 0.8  # of the crawl, so that even a fault which had to wait its turn meets a live one
_HOSTS_PER_ADDRESS = 16  # at their delay alone they would ask 32 times a second, where 20 are allowed
_UNSYNCED_S = 3.0  # a worker syncs twice a second; the rest is for two cores under twelve processes


class Strike(NamedTuple):
    began: float
    ended: float
    client: str | None  # the address of the machine that it hit; None when it hit them all


def _strike(fault: Callable[[Any, Random], None], target: Machine | RedisServer, seed: float) -> Strike:
    began, on_machine = time.time(), isinstance(target, Machine)
    print(f"  {began:.3f} {fault.__name__} {getattr(target, 'name', '')}", file=sys.stderr, flush=True)
    fault(target, Random(seed))
    return Strike(began, time.time(), target.address if on_machine else None)


def _inject(trial: Trial, server: RedisServer, faults: Sequence[Any], random: Random) -> list[Strike]:
    """Spread faults evenly over the crawl. Those on different targets overlap; those on one take turns."""
    targets: list[Machine | RedisServer] = [server, *trial.machines]
    queues = {target: ThreadPoolExecutor(1) for target in targets}
    pending: list[Future[Strike]] = []
    for number, fault in enumerate(faults, 1):
        trial.wait_until(_FAULTS_END_AT * number / len(faults))
        target = server if fault in REDIS_FAULTS else random.choice(trial.machines)
        pending.append(queues[target].submit(_strike, fault, target, random.random()))
    return [strike.result() for strike in pending]


def _unexplained_repeats(trial: Trial, strikes: Sequence[Strike], poisoned: Sequence[str]) -> list[str]:
    """Fetches that went to waste although no fault came while they could still be unsynced.

    A shell stays unsynced for as long as it waits for the browser, so those are not judged.
    """
    shells = tuple(trial.served.web.seeds[: trial.served.web.scripted_hosts])
    fetches = [each for each in trial.served.requests() if each.is_page and not each.url.startswith(shells)]
    crashes = [
        Strike(each.answered, each.answered + 1, each.client) for each in fetches if each.url in poisoned
    ]
    last = {each.url: each for each in fetches}
    return [
        str(each)
        for each in fetches
        if last[each.url] is not each
        and not any(
            strike.client in (None, each.client)
            and strike.began - _UNSYNCED_S <= each.answered <= strike.ended + _UNSYNCED_S
            for strike in (*strikes, *crashes)
        )
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, help="(210; with --quick, one of each kind)")
    parser.add_argument("--only", action="append", metavar="FAULT", help="such as kill_worker or wipe_redis")
    options = parser.parse_args()
    enter_sandbox()
    random = Random(options.seed)
    hosts, pages_per_host = (40, 75) if options.quick else (200, 500)
    web = Web(
        hosts,
        pages_per_host,
        fault_share=0.002,
        seed=options.seed,
        first_address=FIRST_WEB_ADDRESS,
        port=8000,
        hosts_per_address=_HOSTS_PER_ADDRESS,
        scripted_hosts=1 if options.quick else 4,
    )
    kinds: list[Any] = [*MACHINE_FAULTS, *REDIS_FAULTS]
    kinds = [kind for kind in kinds if kind.__name__ in (options.only or [kind.__name__])]
    faults = list(islice(cycle(kinds), options.faults or (len(kinds) if options.quick else 210)))
    random.shuffle(faults)
    leaves = [page for page in range(pages_per_host) if not web.children(0, page)]
    poisoned = [
        web.url(random.randrange(hosts), random.choice(leaves)) for _ in range(1 if options.quick else 5)
    ]
    search_path = [str(Path(__file__).with_name("poison")), *os.environ.get("PYTHONPATH", "").split(":")]
    poison = {"PYTHONPATH": ":".join(filter(None, search_path)), "PYTHON_POISONED_URLS": " ".join(poisoned)}

    began = time.monotonic()
    with (
        scratch_folder() as scratch,
        serve_web(web, scratch) as served,
        RedisServer(scratch, REDIS_ADDRESS) as server,
        trial_of(served, server.url, scratch, poison) as trial,
    ):
        strikes = _inject(trial, server, faults, random)
        trial.wait_for_end()
        verdict = trial.judge(poisoned)
        breaches = dict(verdict.breaches)
        # A damaged record may have been synced long before.
        unexplained = _unexplained_repeats(trial, strikes, poisoned)
        if len(unexplained) > sum(machine.damaged_records for machine in trial.machines):
            breaches["repeated without a fault to explain it"] = unexplained
        require(breaches)
        last_request = served.requests()[-1].arrived
        met_crawl = sum(strike.began < last_request for strike in strikes)
    report(
        Figure(
            f"Chaos: {web.size:,} pages, {met_crawl} faults, {count(len(poisoned), 'poisonous page')}",
            f"{verdict.pages:,} pages, {verdict.repeats:,} repeats, {time.monotonic() - began:.0f} s",
            target="none lost, doubled or too close",
            met=True,
        )
    )


if __name__ == "__main__":
    main()
