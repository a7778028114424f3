"""Scrape a generated shop to CSV with the recipe of docs/guides/scrape.md, on one core, beside tuned Scrapy.

Every run must give each product's row exactly once. So must the recipe when it is killed half way and run
again, and when it does not exclude the filters, which then have to end as traps. Scrapy runs no
scripts, so Seine is compared without a browser. By default it renders a few samples, and that is timed too.
"""

import csv
import re
import subprocess
import sys
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, arguments, report
from benchmarks.recipes import recipe
from benchmarks.shop.model import Shop
from benchmarks.timing import (
    Run,
    alternate,
    background,
    cores,
    pinned,
    plain_environment,
    run,
    scratch_folder,
    wait_for,
)
from seine import safe_cell
from seine.folder import Folder
from seine.status.store import saved_status

_FLAT_OUT = {"SEINE_DELAY": "0", "SEINE_PER_HOST": "8"}
_NO_BROWSER = _FLAT_OUT | {"SEINE_RENDER": "never"}
_PEERS = {"Tuned Scrapy": [], "The same with `response.css`": ["--parsel"]}
_TARGET = 5


class _Job:
    def __init__(self, shop: Shop, url: str, on: Collection[int]) -> None:
        self._url, self._on = url, on
        self._rows = sorted([url + each.path, each.name, each.sku, each.price] for each in shop.products)
        (self.script,) = recipe("A shop to CSV", url)

    def _require_rows(self, name: str, folder: Path, cell: Callable[[str], object] = safe_cell) -> None:
        with (folder / "products.csv").open(newline="", encoding="utf-8-sig") as file:
            found = sorted(list(csv.reader(file))[1:])
        if found != [list(map(cell, row)) for row in self._rows]:
            raise SystemExit(f"{name} gave {len(found):,} rows, which are not the shop's {len(self._rows):,}")

    def _run(self, script: str, folder: Path, env: dict[str, str] = _FLAT_OUT) -> Run:
        timing = run([sys.executable, "-c", script], on=self._on, env=env, cwd=folder)
        self._require_rows("Seine", folder)
        return timing

    def seine(self, env: dict[str, str]) -> Run:
        with scratch_folder() as folder:
            return self._run(self.script, folder, env)

    def scrapy(self, flags: list[str]) -> Run:
        with scratch_folder() as folder:
            peer = [sys.executable, "-m", "benchmarks.peers.scrapy_shop"]
            timing = run([*peer, f"{self._url}/", folder / "products.csv", *flags], on=self._on)
            self._require_rows("Scrapy", folder, str)
            return timing

    def killed_and_run_again(self) -> int:
        """How many rows it had written at the kill."""
        with scratch_folder() as folder:
            table, command = folder / "products.csv", pinned([sys.executable, "-c", self.script], self._on)

            def written() -> int:
                return table.read_bytes().count(b"\n") if table.exists() else 0

            variables = plain_environment(_FLAT_OUT)
            with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL) as script:
                try:
                    wait_for(lambda: written() > len(self._rows) / 2, "half of the rows", timeout_s=600)
                finally:
                    script.kill()
            before = written() - 1
            self._run(self.script, folder)
            return before

    def with_filters(self) -> tuple[Run, int]:
        """The timing, and how many URLs were fetched."""
        script, edits = re.subn(r"exclude=\[.*?\]", "exclude=[]", self.script)
        assert edits == 1
        with scratch_folder() as folder:
            timing, outcomes = self._run(script, folder), saved_status(Folder(folder / "shop")).outcomes
            return timing, sum(outcomes.values()) - outcomes.get("suspended", 0)


def main() -> None:
    options = arguments(__doc__).parse_args()
    shop, (measured, servers) = Shop(2000 if options.quick else 20_000), cores()
    with background([sys.executable, "-m", "benchmarks.shop.server", shop.size], on=servers) as server:
        assert server.stdout
        job = _Job(shop, server.stdout.readline().strip(), measured)
        peers = {name: partial(job.scrapy, flags) for name, flags in _PEERS.items()}
        runs = alternate({"Seine": partial(job.seine, _NO_BROWSER), **peers}, options.rounds)
        work = f"{shop.size:,} products to CSV by {len(job.script.splitlines())} lines, one core"
        own, *theirs = (f"{each.wall_s:.1f} s ({each.cpu_s:.1f} of CPU)" for each in runs.values())
        for (name, flags), figure in zip(_PEERS.items(), theirs, strict=True):
            ratio = runs[name].wall_s / runs["Seine"].wall_s
            target = ("", None) if flags else (f"{_TARGET} times", ratio >= _TARGET)
            report(Figure(work, own, f"{name}: {figure}", ratio, *target))
        timing = job.seine(_FLAT_OUT)
        figure = f"{timing.wall_s:.1f} s ({timing.cpu_s:.1f} of CPU)"
        report(Figure("The same, with samples rendered in a browser", figure))
        whole = {"target": "every row once", "met": True}
        before = job.killed_and_run_again()
        report(Figure(f"The same, killed after {before:,} rows and run again", "no row missed", **whole))
        timing, fetched = job.with_filters()
        figure = f"no row missed; {fetched:,} URLs in {timing.wall_s:.1f} s"
        report(Figure("The same, with the filters left to trap suspension", figure, **whole))


if __name__ == "__main__":
    main()
