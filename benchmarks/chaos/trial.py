"""One crawl of the generated web by three machines, and the verdict on it."""

import shutil
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos.sandbox import Machine
from benchmarks.timing import cache_folder
from benchmarks.web import ServedWeb
from benchmarks.web.bursts import worst_burst_s
from checkpoint import Outcome, current_pages, visits_in

MACHINES = 3
WORKERS = 2
DELAY_S = 0.5
PER_ADDRESS = 20  # the default, at that delay

_ALL_ON_DISK = ("--queue-memory-mb", "0")  # or these crawls would be too small for queue files
_STALL_S = 150  # longer than any lease, back-off or outage here
_BURST_S = 1.0  # half for which a slot stays valid, and half for commits and requests to get through
_CLOCK_SLACK_S = 0.005  # event loops keep time in whole milliseconds


@dataclass(frozen=True)
class Verdict:
    pages: int
    repeats: int  # requests for a page that had been served before
    breaches: dict[str, list[str]]  # by the promise that they break; only those that were broken


class Trial:
    def __init__(self, served: ServedWeb, machines: Sequence[Machine]) -> None:
        self.served = served
        self.machines = machines
        self._new_pages = served.new_pages()
        self._requests = 0
        self._moved_at = time.monotonic()

    def progress(self) -> float:
        """Requests so far, as a share of the pages. It raises when there has been none for too long."""
        if fresh := next(self._new_pages):
            self._requests += fresh
            self._moved_at = time.monotonic()
        elif time.monotonic() - self._moved_at > _STALL_S:
            status = self.machines[0].seine("status")
            raise TimeoutError(f"no request for {_STALL_S} s, after {self._requests:,}\n{status}")
        return self._requests / self.served.web.size

    def wait_until(self, share: float) -> None:
        """Wait for this much progress, or for the crawl's end."""
        while self.progress() < share and not all(machine.is_done for machine in self.machines):
            time.sleep(0.1)

    def wait_for_end(self) -> None:
        self.wait_until(float("inf"))

    def judge(self, set_aside: Collection[str] = ()) -> Verdict:
        """`set_aside` are the pages that crash the parser."""
        web, folders = self.served.web, [machine.folder.pages for machine in self.machines]
        bodies = {
            web.url(host, page): (host, page)
            for host in range(web.hosts)
            for page in range(web.pages_per_host)
        }
        damage: list[str] = []
        read, wrong = Counter[str](), []
        for page in current_pages(folders, lambda found: damage.append(str(found))):
            read[page.url] += 1
            place = bodies.get(page.url)
            is_right = place and page.as_served().body == web.body(*place)
            if not (place and is_right and page.rendered == (place[0] < web.scripted_hosts)):
                wrong.append(page.url)
        stored = [visit for visit in visits_in(folders) if visit.outcome is Outcome.PAGE]
        first_stored = {visit.url: visit.time for visit in sorted(stored, key=lambda visit: -visit.time)}
        fetches = [request for request in self.served.requests() if request.is_page]
        breaches = {
            "lost": sorted(web.urls() - set(read) - set(set_aside)),
            "wrong or damaged": wrong + damage,
            "returned twice": _repeated(read),
            "stored twice": _repeated(Counter(visit.url for visit in stored)),
            # What is left of the repeats was therefore not in any log: unsynced, or destroyed by a fault.
            "fetched again though stored": [
                each.url for each in fetches if each.arrived > first_stored.get(each.url, float("inf"))
            ],
            "closer than the delay": [
                f"{later.arrived - earlier.arrived:.3f} s from {earlier} to {later}"
                for earlier, later in self.served.successive_requests()
                if later.arrived - earlier.arrived < DELAY_S - _CLOCK_SLACK_S
            ],
            "over an address's allowance": list(self._overloads()),
        }
        repeats = len(fetches) - len({each.url for each in fetches})
        return Verdict(len(read), repeats, {name: cases for name, cases in breaches.items() if cases})

    def _overloads(self) -> Iterator[str]:
        arrivals = defaultdict(list)
        for request in self.served.requests():
            arrivals[request.address].append(request.arrived)
        for address, times in arrivals.items():
            ahead_s, at = worst_burst_s(times, PER_ADDRESS)
            if ahead_s > _BURST_S:
                yield f"{address} was {ahead_s:.2f} s ahead of {PER_ADDRESS} requests a second at {at:.3f}"

    def keep_evidence(self) -> None:
        evidence = cache_folder() / f"chaos-{time.strftime('%Y%m%d-%H%M%S')}"
        for machine in self.machines:
            shutil.copytree(
                machine.folder.root, evidence / machine.name, ignore=shutil.ignore_patterns("*.draft")
            )
            for line in (machine.folder.logs / "crawl.log").read_text(errors="replace").splitlines()[-8:]:
                print(f"  {machine.name}: {line}", file=sys.stderr)
        shutil.copy(self.served.log, evidence)
        print(f"The crawl folders and the server's log are in {evidence}", file=sys.stderr)


def _repeated(counts: Counter[str]) -> list[str]:
    return [url for url, count in counts.items() if count > 1]


def require(breaches: Mapping[str, Sequence[str]]) -> None:
    if breaches:
        lines = (f"{len(cases):,} {name}:\n  " + "\n  ".join(cases[:5]) for name, cases in breaches.items())
        raise SystemExit("\n".join(lines))


@contextmanager
def trial_of(
    served: ServedWeb, redis_url: str, scratch: Path, variables: Mapping[str, str] | None = None
) -> Iterator[Trial]:
    """Start the crawl on every machine. If the block fails, the evidence is kept."""
    served.clear_log()
    with ExitStack() as stack:
        machines = [Machine(number, MACHINES, scratch, variables or {}) for number in range(MACHINES)]
        trial = Trial(served, [stack.enter_context(machine.built()) for machine in machines])
        for machine in reversed(machines):
            flags = ["--redis", redis_url, "--workers", str(WORKERS), "--delay", str(DELAY_S)]
            machine.start(["--seeds", served.seeds_file, *flags, *_ALL_ON_DISK])
        try:
            yield trial
        except BaseException:
            trial.keep_evidence()
            raise
