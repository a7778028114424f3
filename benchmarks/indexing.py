"""Indexing beside tantivy: text to chunks, a crawl's log to chunks, a 1% update, and a million documents.

Every time is that of a whole process, less the same command on one page.
"""

import re
import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path
from sys import executable

from benchmarks.corpus import QUICK, ROOTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.texts import corpus_pages, corpus_passages, corpus_text, write_log
from benchmarks.timing import SEINE, Command, Run, alternate, cores, run, scratch_folder
from indexer.codec.manifest import Manifest


def seine_index(source: Path, out: Path, workers: int = 1, fresh: bool = True, seine: Command = SEINE) -> Run:
    if fresh:
        shutil.rmtree(out, ignore_errors=True)
    on = cores()[0] | set(sorted(cores()[1])[: workers - 1])
    return run([*seine, "index", source, "--chunks", out, "--workers", workers], on=on)


def _tantivy(source: Path, out: Path) -> Run:
    shutil.rmtree(out, ignore_errors=True)
    peer, given = ("tantivy_pages", source / "pages") if source.is_dir() else ("tantivy_index", source)
    return run([executable, "-m", f"benchmarks.peers.{peer}", given, out], on=cores()[0])


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def _sidecar_s(result: Run) -> float:
    return float(re.findall(r"([\d.]+) s of it for link analysis", result.stdout)[0])


def _race(source: Path, one_page: Path, scratch: Path, rounds: int) -> tuple[Run, Run, Run]:
    """Seine's run and tantivy's, start-up aside, and Seine's start-up. Their indexes stay in `scratch`."""
    runs = alternate(
        {
            "Seine, one page": partial(seine_index, one_page, scratch / "seine"),
            "tantivy, one page": partial(_tantivy, one_page, scratch / "tantivy"),
            "Seine": partial(seine_index, source, scratch / "seine"),
            "tantivy": partial(_tantivy, source, scratch / "tantivy"),
        },
        rounds,
    )
    start, peer_start, ours, theirs = runs.values()
    manifest = Manifest.read(scratch / "seine")
    if not manifest or manifest.pages != int(theirs.stdout):
        raise RuntimeError(f"the two indexed different pages: {ours.stdout} against {theirs.stdout}")
    return ours.less(start), theirs.less(peer_start), start


def _report_time(work: str, ours: Run, peer: str, theirs: Run, least: float) -> None:
    ratio, target = theirs.wall_s / ours.wall_s, "faster" if least == 1 else f"{least} times"
    times = (
        f"{ours.wall_s:.1f} s ({ours.cpu_s:.1f} of CPU)",
        f"{peer} {theirs.wall_s:.1f} s ({theirs.cpu_s:.1f})",
    )
    report(Figure(work, *times, ratio, target, ratio >= least))


def _report_size(work: str, scratch: Path) -> None:
    ours, theirs = _megabytes(scratch / "seine"), _megabytes(scratch / "tantivy")
    report(
        Figure(work, f"{ours:.0f} MB", f"tantivy {theirs:.0f} MB", theirs / ours, "no larger", ours <= theirs)
    )


def _one_line(source: Path, scratch: Path) -> Path:
    with source.open("rb") as file:
        (scratch / "one.jsonl").write_bytes(file.readline())
    return scratch / "one.jsonl"


def text(packages: Collection[str], scratch: Path, rounds: int) -> None:
    source = corpus_text(packages)
    ours, theirs, _ = _race(source, _one_line(source, scratch), scratch, rounds)
    _report_time("Text to chunks, one core", ours, "tantivy", theirs, 2)
    _report_size("The index on disk, with the text stored", scratch)


def checkpoint(packages: Collection[str], scratch: Path, rounds: int) -> None:
    pages, crawl, out = corpus_pages(packages), scratch / "crawl", scratch / "seine"
    write_log(scratch / "one" / "pages", pages[:1])
    write_log(crawl / "pages", [page for number, page in enumerate(pages) if number % 100])
    seine_index(crawl, scratch / "most")
    write_log(crawl / "pages", pages[::100])
    ours, theirs, start = _race(crawl, scratch / "one", scratch, rounds)
    _report_time("Checkpoint to chunks, one core", ours, "turbohtml and tantivy", theirs, 1)

    def update() -> Run:
        shutil.rmtree(out)
        shutil.copytree(scratch / "most", out)
        return seine_index(crawl, out, fresh=False)

    runs = alternate({"two workers": partial(seine_index, crawl, out, 2), "1% more": update}, rounds)
    _report_time("The same on two cores", runs["two workers"].less(start), "one core", ours, 1.8)
    update_s = runs["1% more"].wall_s - _sidecar_s(runs["1% more"]) - (start.wall_s - _sidecar_s(start))
    share = update_s / (ours.wall_s - _sidecar_s(ours))
    figure = f"{update_s:.2f} s, {share:.1%} of a full build"
    report(Figure("Add 1% more pages", figure, target="under 5%", met=share < 0.05))


def million(packages: Collection[str], scratch: Path, rounds: int) -> None:
    count = 1_000_000 if packages is ROOTS else 20_000
    source = corpus_passages(count, packages)
    ours, theirs, _ = _race(source, _one_line(source, scratch), scratch, rounds)
    _report_time(f"{count:,} passages to chunks, one core", ours, "tantivy", theirs, 2)
    _report_size("Their index on disk", scratch)
    peaks = f"{ours.peak_mb:.0f} MB", f"tantivy {theirs.peak_mb:.0f} MB"
    report(Figure("Their largest process", *peaks, target="under 1 GB", met=ours.peak_mb < 1000))


def main() -> None:
    parts = {part.__name__: part for part in (text, checkpoint, million)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    options = parser.parse_args()
    with scratch_folder() as scratch:
        seine_index(_one_line(corpus_text(QUICK), scratch), scratch / "seine")  # any compiling happens here
        for name in [options.only] if options.only else parts:
            parts[name](QUICK if options.quick else ROOTS, scratch, options.rounds)


if __name__ == "__main__":
    main()
