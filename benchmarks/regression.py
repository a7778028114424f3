"""This checkout's `seine` beside another, such as the last release: crawl, indexing and queries on one core.

Each side crawls the docs corpus, indexes its own crawl and searches its own index, so their formats may
differ. Crawl and indexing times include start-up, and query times do not.
"""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.corpus import QUICK, ROOTS, serve_corpus
from benchmarks.crawlers import FLAT_OUT, crawl_into, require_same
from benchmarks.figures import Figure, arguments, report
from benchmarks.indexing import seine_index
from benchmarks.matches import require_same_output
from benchmarks.querying import BM25, cost_per_query, mixed_queries, queries_by_kind, sample_texts
from benchmarks.texts import corpus_text
from benchmarks.timing import SEINE, Command, Run, alternate, cores, run, scratch_folder
from indexer.codec.manifest import Manifest

_TOLERANCE = 0.05


@dataclass(frozen=True)
class _Side:
    seine: Command
    crawl: Path
    chunks: Path

    def index(self, source: Path | None) -> Run:
        """A new index of a file, or else of this side's crawl."""
        return seine_index(source or self.crawl, self.chunks, seine=self.seine)

    def search(self, *flags: str) -> Command:
        return [*self.seine, "search", "--chunks", self.chunks, *flags]


Sides = Mapping[str, _Side]


def _report(work: str, ours: float, theirs: float, unit: str) -> None:
    shown = f"{ours:,.2f} {unit}", f"the other: {theirs:,.2f}"
    report(Figure(work, *shown, theirs / ours, f"within {_TOLERANCE:.0%}", ours <= theirs * (1 + _TOLERANCE)))


def _race(work: str, job: Callable[[_Side], Run], sides: Sides, rounds: int) -> None:
    ours, theirs = alternate({name: partial(job, side) for name, side in sides.items()}, rounds).values()
    _report(f"{work}, CPU", ours.cpu_s, theirs.cpu_s, "s")
    _report(f"{work}, elapsed", ours.wall_s, theirs.wall_s, "s")


def _crawling(sides: Sides, packages: Collection[str], scratch: Path, rounds: int) -> None:
    measured, servers = cores()
    served: list[set[str]] = []
    with serve_corpus(packages, on=servers) as corpus:
        (scratch / "seeds.txt").write_text("\n".join(corpus.seeds))

        def crawl(side: _Side) -> Run:
            shutil.rmtree(side.crawl, ignore_errors=True)
            timing = crawl_into(side.crawl, scratch / "seeds.txt", FLAT_OUT, measured, seine=side.seine)
            served.append(corpus.take_pages())
            require_same(str(side.seine[0]), served[-1], served[0])
            return timing

        for side in sides.values():  # compiles bytecode
            run([*side.seine, "crawl", "--dir", side.crawl, *corpus.seeds, "--max-pages", 10, *FLAT_OUT])
        corpus.take_pages()
        _race("The docs crawl", crawl, sides, rounds)


def _indexing(work: str, source: Path | None, sides: Sides, rounds: int) -> None:
    for side in sides.values():  # compiles whichever kernels this source needs, and reads it into memory
        side.index(source)
    ours, theirs = (
        manifest and manifest.pages for manifest in (Manifest.read(side.chunks) for side in sides.values())
    )
    if not ours or ours != theirs:
        raise SystemExit(f"one side indexed {ours} pages, and the other {theirs}")
    _race(work, lambda side: side.index(source), sides, rounds)


def _querying(sides: Sides, source: Path, count: int, scratch: Path, rounds: int) -> None:
    texts = sample_texts(source)
    jobs = [(f"Top 10 by BM25, {kind}", BM25, each) for kind, each in queries_by_kind(texts, count).items()]
    default = ("Default ranker with snippets", ("--format", "json"), mixed_queries(texts, count // 20))
    for work, flags, queries in [*jobs, default]:
        commands = {name: side.search(*flags, "--queries") for name, side in sides.items()}
        cost_per_query(commands, queries, scratch, 1)  # compiles kernels, of which some serve few queries
        ours, theirs = cost_per_query(commands, queries, scratch, rounds)
        require_same_output(ours.stdout, theirs.stdout)
        _report(f"{work}, CPU", ours.cpu_s * 1e6, theirs.cpu_s * 1e6, "µs")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "other", type=Path, metavar="OTHER_PYTHON", help="an interpreter that has Seine installed"
    )
    options = parser.parse_args()
    packages, rounds = QUICK if options.quick else ROOTS, options.rounds
    # Commands run in this checkout, whose packages the other side and its workers must not import.
    os.environ["PYTHONSAFEPATH"] = "1"
    os.environ.pop("PYTHONPATH", None)
    with scratch_folder() as scratch:
        sides = {}
        for name, python in {"this": sys.executable, "other": options.other.absolute()}.items():
            found = run([python, "-c", "import seine; print(*seine.__path__)"]).stdout.strip()
            print(f"  {name} is {found}", file=sys.stderr)
            sides[name] = _Side([python, *SEINE[1:]], scratch / f"{name}-crawl", scratch / f"{name}-chunks")
        text = corpus_text(packages)
        _crawling(sides, packages, scratch, rounds)
        _indexing("Text to chunks", text, sides, rounds)
        _indexing("Checkpoint to chunks", None, sides, rounds)
        _querying(sides, text, 5000 if options.quick else 20_000, scratch, rounds)


if __name__ == "__main__":
    main()
