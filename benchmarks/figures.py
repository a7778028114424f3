"""What every benchmark takes on its command line, and how it reports."""

import json
import os
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from dataclasses import asdict, dataclass

#: Names a file to which each figure is also appended, as a line of JSON.
RESULTS_VARIABLE = "SEINE_BENCH_RESULTS"

TABLE_HEAD = "| Work | Seine | Peer | Times better | Target |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    work: str
    seine: str  # with its unit
    peer: str = ""  # its name and figure
    ratio: float | None = None  # above 1 when Seine does better
    target: str = ""
    met: bool | None = None

    def row(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}"
        verdict = {True: ": met", False: ": **missed**", None: ""}[self.met]
        return f"| {self.work} | {self.seine} | {self.peer} | {ratio} | {self.target}{verdict} |"


def report(figure: Figure) -> None:
    print(figure.row(), flush=True)
    if path := os.environ.get(RESULTS_VARIABLE):
        with open(path, "a", encoding="utf-8") as file:
            print(json.dumps(asdict(figure)), file=file)


def arguments(description: str | None) -> ArgumentParser:
    """A parser with the options that the runner passes to every benchmark."""
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side (3)")
    parser.add_argument("--quick", action="store_true", help="a small input, to try the benchmark out")
    return parser
