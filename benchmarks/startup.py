"""How long short commands take from start to exit, and the one-time compilation after an install."""

from functools import partial

from benchmarks.corpus import QUICK, ROOTS, serve_corpus
from benchmarks.crawlers import FLAT_OUT
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import SEINE, Command, alternate, run, scratch_folder


def _report(work: str, seconds: float, limit_s: float) -> None:
    report(Figure(work, f"{seconds:.2f} s", target=f"under {limit_s} s", met=seconds < limit_s))


def main() -> None:
    options = arguments(__doc__).parse_args()
    with scratch_folder() as scratch, serve_corpus(QUICK if options.quick else ROOTS) as corpus:
        fresh_install = partial(run, env={"NUMBA_CACHE_DIR": str(scratch / "compiled")})
        tiny, docs = ("--dir", scratch / "tiny"), ("--dir", scratch / "docs")
        run([*SEINE, "crawl", *tiny, corpus.seeds[0], "--max-pages", 10, *FLAT_OUT])
        first_index = fresh_install([*SEINE, "index", *tiny])
        first_search = fresh_install([*SEINE, "search", *tiny, "postgresql documentation"])

        run([*SEINE, "crawl", *docs, *corpus.seeds, *FLAT_OUT])
        fresh_install([*SEINE, "index", *docs])
        commands: dict[str, tuple[Command, float]] = {
            "`seine --help`": (["--help"], 0.3),
            "`seine status`": (["status", *docs], 0.3),
            "One `seine search`": (["search", *docs, "write-ahead log"], 1.2),
        }
        contestants = {
            name: partial(fresh_install, [*SEINE, *words]) for name, (words, _) in commands.items()
        }
        for name, timing in alternate(contestants, max(options.rounds, 5)).items():
            _report(name, timing.wall_s, commands[name][1])
    _report("The first `seine index` after installing, which compiles", first_index.wall_s, 30)
    _report("The first `seine search` after installing, which compiles", first_search.wall_s, 30)


if __name__ == "__main__":
    main()
