"""The time and peak memory of each export and source, on the docs corpus and on a tenth of it.

Everything runs on one core. The peak is that of the largest process, and includes a segment's log or the
mapped chunks. The Markdown export is also checked: each `pre` that lxml finds in a page should be a fenced
block, with the same characters, that markdown-it-py finds in its file.
"""

import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lxml import html
from markdown_it import MarkdownIt

from benchmarks.corpus import QUICK, ROOTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.texts import corpus_pages, write_log
from benchmarks.timing import SEINE, Command, Run, cores, medians, run, scratch_folder

OUTPUTS = {
    "markdown": "markdown",
    "passages": "passages.jsonl",
    "jsonl": "pages.jsonl",
    "csv": "pages.csv",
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
_MIN_PAGES_A_SECOND, _MIN_EXACT_SHARE = 500, 0.98
_MAX_GROWTH = 1.25  # of the peak, for ten times the pages
_CODE = "//pre[not(ancestor::pre or ancestor::td[@class='linenos'])]"


def _afresh(command: Command, output: Path) -> Run:
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)
    return run([*SEINE, *command], on=cores()[0])


def _measure(folder: Path, rounds: int, formats: Sequence[str]) -> Iterator[tuple[str, Run]]:
    def timed(command: Command, output: Path) -> Run:
        return medians([_afresh(command, output) for _ in range(rounds)])

    crawl: Command = ["--dir", folder, "--workers", 1]
    chunks = folder / "other-chunks"
    if {"index", "counts"} & {*formats}:
        run([*SEINE, "index", "--dir", folder])
    for name in formats:
        yield (
            f"export {name}",
            timed(["export", name, folder / OUTPUTS[name], *crawl], folder / OUTPUTS[name]),
        )
    if "sql" in formats:
        again = run([*SEINE, "export", "sql", folder / "pages.db", *crawl], on=cores()[0])
        yield "export sql, nothing new", again
    for name in filter(_SOURCES.__contains__, formats):
        command: Command = ["index", folder / OUTPUTS[name], "--chunks", chunks, "--workers", 1]
        yield f"index from {name}", timed(command, chunks)


def _trimmed(code: str) -> str:
    """Without the blank lines at its ends, which are layout."""
    return re.sub(r"\A\s*\n", "", code).rstrip()


def _code_blocks(page: Path) -> Counter[str]:
    if not (body := page.read_bytes()).strip():
        return Counter()
    tree: Any = html.fromstring(body, parser=html.HTMLParser(encoding="utf-8"))
    for number in tree.xpath("//pre//span[@class='linenos']"):
        number.drop_tree()
    for line_break in tree.xpath("//pre//br"):
        line_break.tail = f"\n{line_break.tail or ''}"
    return Counter(filter(None, (_trimmed(block.text_content()) for block in tree.xpath(_CODE))))


def _exact_code(folder: Path, pages: Mapping[str, Path]) -> Figure:
    blocks_only, exact, total = MarkdownIt("commonmark").enable("table").disable("inline"), 0, 0
    for path in folder.rglob("*.md"):
        _, matter, markdown = path.read_text().split("---\n", 2)
        expected = _code_blocks(pages[json.loads(matter.partition("\n")[0].removeprefix("url: "))])
        fences = (token for token in blocks_only.parse(markdown if expected else "") if token.type == "fence")
        exact += (expected & Counter(_trimmed(token.content) for token in fences)).total()
        total += expected.total()
    return Figure(
        "code blocks that come back exactly from the Markdown",
        f"{exact / total:.2%} of {total:,}",
        target=f"{_MIN_EXACT_SHARE:.0%}",
        met=exact >= _MIN_EXACT_SHARE * total,
    )


def _markdown_costs(tenth: Run, whole: Run, pages: int) -> Iterator[Figure]:
    rate = pages / whole.cpu_s
    yield Figure(
        "export markdown, start-up included",
        f"{rate:,.0f} pages a CPU second",
        target=str(_MIN_PAGES_A_SECOND),
        met=rate >= _MIN_PAGES_A_SECOND,
    )
    yield Figure(
        "export markdown, peak for ten times the pages",
        f"{tenth.peak_mb:.0f} MB, then {whole.peak_mb:.0f} MB",
        target=f"at most {_MAX_GROWTH} times",
        met=whole.peak_mb <= _MAX_GROWTH * tenth.peak_mb,
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--formats", nargs="+", choices=OUTPUTS, default=list(OUTPUTS), help="only these")
    options = parser.parse_args()
    pages = corpus_pages(QUICK if options.quick else ROOTS)
    results: dict[str, list[tuple[int, Run]]] = {}
    # The largest page sets a parser's peak, so the tenth has it too.
    tenth = sorted(sorted(pages, key=lambda page: -page[1].stat().st_size)[::10])
    for part in (tenth, pages):
        with scratch_folder() as folder:
            write_log(folder / "pages", part)
            for work, result in _measure(folder, options.rounds, options.formats):
                results.setdefault(work, []).append((len(part), result))
                print(f"  {work}, {len(part):,} pages: {result}", file=sys.stderr)
            if part is pages and "markdown" in options.formats:
                report(_exact_code(folder / OUTPUTS["markdown"], dict(pages)))
                (_, small), (_, whole) = results["export markdown"]
                for figure in _markdown_costs(small, whole, len(pages)):
                    report(figure)
    for work, runs in results.items():
        report(Figure(work, "; ".join(f"{count:,} pages: {result}" for count, result in runs)))


if __name__ == "__main__":
    main()
