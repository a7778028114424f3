"""Run the benchmarks in turn and print one Markdown table. With --plot, also draw the ratios to the peers.

The full set takes hours. It needs `scripts/setup.sh test bench`,
Debian's nginx, npm, rsync, wget2, wrk and iproute2, and OpenSearch.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.figures import RESULTS_VARIABLE, TABLE_HEAD, Figure, arguments
from benchmarks.timing import ROOT, scratch_folder

NAMES = (
    "crawling",
    "link_scan",
    "broad",
    "shop",
    "rendering",
    "scaling",
    "frontier",
    "resuming",
    "indexing",
    "querying",
    "relevance",
    "lookups",
    "opensearch",
    "extraction",
    "semantic",
    "serving",
    "dashboard",
    "exports",
    "archives",
    "growth",
    "interfaces",
    "scale",
    "due",
    "startup",
    "chaos",
    "chaos.scenarios",
    "chaos.cron",
)


def _plot(figures: Sequence[Figure], path: Path) -> None:
    from matplotlib.figure import Figure as Picture

    compared = [figure for figure in reversed(figures) if figure.ratio is not None]
    picture = Picture(figsize=(10, 1 + 0.5 * len(compared)), layout="constrained")
    axes = picture.subplots()
    bars = axes.barh(
        range(len(compared)),
        [figure.ratio or 0 for figure in compared],
        tick_label=[
            f"{figure.work}\n" + f"{figure.seine}; {figure.peer}".lstrip("; ") for figure in compared
        ],
        color=["#c9843a" if figure.met is False else "#2b6f9e" for figure in compared],
    )
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times better than the peer (orange: short of its target)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(axis="y", labelsize=8, length=0)
    picture.savefig(path, dpi=120)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png or .svg file")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no benchmark is called {min(unknown)}")
    flags = ["--rounds", str(options.rounds), *["--quick"] * options.quick]
    failed = []
    with scratch_folder() as scratch:
        results = scratch / "results.jsonl"
        results.touch()
        for name in options.names or NAMES:
            print(f"== {name}", file=sys.stderr, flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}", *flags]
            variables = os.environ | {RESULTS_VARIABLE: str(results)}
            if subprocess.run(command, cwd=ROOT, env=variables, stdout=sys.stderr).returncode:
                failed.append(name)
        figures = [Figure(**json.loads(line)) for line in results.read_text(encoding="utf-8").splitlines()]
    print(TABLE_HEAD, *(figure.row() for figure in figures), sep="\n")
    if options.plot:
        _plot(figures, options.plot)
    if failed:
        sys.exit(f"These did not run to their end: {', '.join(failed)}")


if __name__ == "__main__":
    main()
