"""`seine index`."""

import signal
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seine.cli.options import Dirs, folders_of
from seine.errors import BadInput
from seine.extras import awaits_extra
from seine.terminal import Progress, count, duration, printable, say

if TYPE_CHECKING:
    from indexer import Update
    from seine.indexing.embedding import VectorUpdate

app = typer.Typer()

_MAX_PROBLEMS_SHOWN = 100  # for each update; a wrong file can have a million bad lines


class _Display:
    """Progress, and each problem once."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._stage, self._began, self._done_before = "", 0.0, 0
        self.said: set[str] = set()
        self.problems = 0

    def problem(self, message: str) -> None:
        if message not in self.said:
            self.problems += 1
            if self.problems <= _MAX_PROBLEMS_SHOWN:
                self.said.add(message)
                say(f"Warning: {message}")

    def progress(self, stage: str, done: int, total: int) -> None:
        if not done or stage != self._stage or done < self._done_before:
            self._stage, self._began, self._done_before = stage, time.monotonic(), done
        line = f"{stage}: {done:,} of {total:,}" if total else stage
        if done > self._done_before:
            rate = (done - self._done_before) / (time.monotonic() - self._began)
            line += f", {rate:,.0f} a second, {duration((total - done) / rate)} left"
        self._progress.show(line)

    def summary(self, update: "Update", seconds: float | None = None) -> str:
        if self.problems > _MAX_PROBLEMS_SHOWN:
            say(f"... and {count(self.problems - _MAX_PROBLEMS_SHOWN, 'more warning')}.")
        self.problems = 0
        size = f"{count(update.pages, 'page')} in {count(update.chunks, 'chunk')}"
        if not update.changed:
            line = f"The index is up to date: {size}."
        else:
            line = f"The index has {size}: {update.read:,} read, {update.dropped:,} replaced or removed."
            if seconds is not None:
                line += f" It took {duration(seconds)}, {update.sidecar_s:.2f} s of it for link analysis."
        if update.lag:
            line += f" Changes that link analysis has yet to see: {update.lag:,}."
        if update.set_aside:
            line += f" Set aside as unreadable: {len(update.set_aside):,}."
        if update.scanned_pdfs:
            line += f" PDFs of images only, with no text to search: {update.scanned_pdfs:,}."
        if update.with_exclusions:
            line += f" Pages with parts left out, as their owner asks: {update.with_exclusions:,}."
        return line

    def finish_words(self, update: "Update", began: float) -> None:
        for problem in update.set_aside if not update.read else ():
            if not awaits_extra(problem):
                self.problem(problem)
        self.conclude(self.summary(update, time.monotonic() - began))

    def conclude(self, line: str) -> None:
        self._progress.__exit__()  # which clears its line
        print(line, flush=True)


def _vector_summary(update: "VectorUpdate") -> str:
    size = f"{count(update.passages - update.missing, 'passage')} by {printable(update.model)}"
    return f"Search by meaning has vectors for {size}: {update.embedded:,} embedded now."


@app.command()
def index(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="HTML, text, Markdown, PDF and office files or folders of them, JSON Lines, WARC files, a "
            "database URL, or crawl folders; added to earlier ones.",
        ),
    ] = None,
    dirs: Dirs = None,
    chunks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="An index's chunk folder, in place of the crawl's own."),
    ] = None,
    url_prefix: Annotated[
        str | None, typer.Option(metavar="URL", help="The address at which these files are published.")
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Take a source and its pages out of the index.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="For pages with no language of their own (english).")
    ] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Worker processes (one a core).")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep indexing changes until stopped.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Read every page again.")] = False,
    catch_up: Annotated[
        bool, typer.Option("--catch-up", help="Analyse links, copies and boilerplate now, if they lag.")
    ] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build the index on this Dask scheduler's workers.")
    ] = None,
    publish: Annotated[bool, typer.Option("--publish", help="Upload the index to the `store`.")] = False,
    semantic: Annotated[
        bool | None,
        typer.Option(
            "--semantic/--no-semantic",
            help="Keep vectors too, for search by meaning; or delete them. Remembered.",
            show_default=False,
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help="The model for --semantic: on Hugging Face, or in a folder."),
    ] = None,
) -> None:
    """Build or update the index, from the crawl and other sources."""
    began = time.monotonic()
    if follow and (rebuild or catch_up):
        flag = "--rebuild" if rebuild else "--catch-up"
        raise BadInput(f"{flag} and --follow do not go together: run it first, then follow")
    from indexer import Observer
    from seine.indexing.building import Indexing, IndexRequest, build_index

    with Progress() as progress, ExitStack() as stack:
        display, executor = _Display(progress), None
        if cluster:
            from seine.indexing.cluster import Cluster

            executor = stack.enter_context(Cluster(cluster, display.problem))
            workers = workers or executor.slots
        where = folders_of(dirs), sources or (), url_prefix, forget or (), chunks, bool(dirs)
        request = IndexRequest(*where, language, workers, publish or None, semantic, model)
        observer = Observer(display.problem, display.progress)
        if follow:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            try:
                with Indexing(request, observer, executor) as indexing:
                    say(f"Keeping {indexing.chunks} up to date. Press Ctrl-C to stop.")
                    for update in indexing.follow(threading.Event(), lambda each: say(_vector_summary(each))):
                        say(display.summary(update))
            except KeyboardInterrupt:
                return
        update = build_index(
            request,
            observer,
            executor,
            rebuild=rebuild,
            catch_up=catch_up,
            on_words=lambda words: display.finish_words(words, began),
            on_vectors=lambda vectors: display.conclude(_vector_summary(vectors)),
        )
    if sources and not update.pages:
        raise BadInput("no page could be indexed: the sources hold no readable page or document")
