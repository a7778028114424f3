"""The time and peak memory of each export and source, on the docs corpus and on a tenth of it.

Everything runs on one core. The peak is that of the largest process, and includes a segment's log or the
mapped chunks.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpus import QUICK, ROOTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.texts import corpus_pages, write_log
from benchmarks.timing import SEINE, Command, Run, cores, medians, run, scratch_folder

OUTPUTS = {
    "jsonl": "pages.jsonl",
    "parquet": "pages.parquet",
    "warc": "pages.warc.gz",
    "links": "links.csv",
    "html": "html",
    "raw": "pages.raw",
    "index": "index.json",
    "counts": "counts.json",
    "sql": "pages.db",
}
_SOURCES = ("warc", "sql")


def _afresh(command: Command, output: Path) -> Run:
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)
    return run([*SEINE, *command], on=cores()[0])


def _measure(folder: Path, rounds: int) -> Iterator[tuple[str, Run]]:
    def timed(command: Command, output: Path) -> Run:
        return medians([_afresh(command, output) for _ in range(rounds)])

    crawl: Command = ["--dir", folder, "--workers", 1]
    chunks = folder / "other-chunks"
    run([*SEINE, "index", "--dir", folder])
    for name, output in OUTPUTS.items():
        yield f"export {name}", timed(["export", name, folder / output, *crawl], folder / output)
    yield (
        "export sql, nothing new",
        run([*SEINE, "export", "sql", folder / "pages.db", *crawl], on=cores()[0]),
    )
    for name in _SOURCES:
        command: Command = ["index", folder / OUTPUTS[name], "--chunks", chunks, "--workers", 1]
        yield f"index from {name}", timed(command, chunks)


def main() -> None:
    options = arguments(__doc__).parse_args()
    pages = corpus_pages(QUICK if options.quick else ROOTS)
    results: dict[str, list[str]] = {}
    # The largest page sets a parser's peak, so the tenth has it too.
    tenth = sorted(sorted(pages, key=lambda page: -page[1].stat().st_size)[::10])
    for part in (tenth, pages):
        with scratch_folder() as folder:
            write_log(folder / "pages", part)
            for work, result in _measure(folder, options.rounds):
                figure = f"{len(part):,} pages: {result}"
                results.setdefault(work, []).append(figure)
                print(f"  {work}, {figure}", file=sys.stderr)
    for work, figures in results.items():
        report(Figure(work, "; ".join(figures)))


if __name__ == "__main__":
    main()
