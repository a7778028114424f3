"""`seine search`."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from querier import Match, QueryError, Rank, Syntax
from seine.cli.options import Chunks, Dirs, folders_of
from seine.errors import BadInput
from seine.searching.output import as_json, as_text, as_trec
from seine.searching.prompt import typed_queries
from seine.searching.queries import Asked, numbered, read_queries
from seine.terminal import count, printable, say

if TYPE_CHECKING:
    from querier import Searcher

app = typer.Typer()

_HISTORY = "query-history"
_CONTEXT = 60  # characters shown on each side of a fault in a query


class OutputFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    TREC = "trec"


def _choice(values: type[StrEnum], text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="|".join(values), help=text, case_sensitive=False)


# `-word` is part of a query, so the command has no short options, and lets unknown ones through.
@app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[QUERY]", help="Without one, queries are read from a prompt or a pipe."),
    ] = None,
    dirs: Dirs = None,
    chunks: Chunks = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A query a line, or JSON Lines with _id and text.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="Results to show.")] = 10,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="Results to skip.")] = 0,
    match: Annotated[
        Match, _choice(Match, "The words a page needs; auto is all, or else some.")
    ] = Match.AUTO,
    syntax: Annotated[
        Syntax, _choice(Syntax, "infix is a & (b | c); prefix is & a | b c; words has no operators.")
    ] = Syntax.INFIX,
    partial: Annotated[bool, typer.Option("--partial", help="Take each word as a prefix.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Reject a malformed query.")] = False,
    rank: Annotated[Rank, _choice(Rank, "The scoring formula.")] = Rank.DEFAULT,
    site: Annotated[
        str | None, typer.Option(metavar="HOST", help="Only this site and its subdomains.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Only this kind of file.")
    ] = None,
    lang: Annotated[str | None, typer.Option(metavar="CODE", help="Only this language, such as de.")] = None,
    after: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only pages published on this day or later.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only pages published before this day.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the parts of each score.")] = False,
    form: Annotated[
        OutputFormat, _choice(OutputFormat, "How to print results.", "--format")
    ] = OutputFormat.TEXT,
) -> None:
    """Search the index: one query, a file of them, or at a prompt.

    Queries take AND, OR, NOT (& | ~ -word), brackets, "phrases", prefix*, $emphasis, title: and url:,
    and the filters site:, type:, lang:, after: and before:.
    """
    if "--" not in sys.argv:
        _check_options(context, words or [])
    if words and queries:
        raise BadInput("give a query or --queries, not both")
    if explain and form is OutputFormat.TREC:
        raise BadInput("TREC lines have no room for --explain: use --format text or json")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # pages are in every script, and not every terminal is
    batch = read_queries(queries) if queries else None
    folders = folders_of(dirs) if dirs or not chunks else []
    options = {"limit": limit, "offset": offset, "match": match, "syntax": syntax, "partial": partial}
    filters = {"site": site, "type": kind, "lang": lang, "after": after, "before": before}
    options |= {"strict": strict, "rank": rank} | {name: value for name, value in filters.items() if value}
    # A crawl that was indexed into --chunks has none of its own.
    own = [folder.chunks for folder in folders if not chunks or folder.chunks.exists()]
    printer = _Printer([*own, *(path.expanduser() for path in chunks or [])], form, explain, options)
    if words:
        if not printer.answer(" ".join(words), None):
            raise typer.Exit(QueryError.exit_code)
    elif batch is not None:
        printer.answer_all(batch)
    elif sys.stdin.isatty():
        for asked in numbered(typed_queries(folders[0].root / _HISTORY if folders else None)):
            printer.refresh()
            printer.answer(asked.text, asked.id)
    else:
        lines = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
        printer.answer_all(numbered(lines), flush=True)


def _check_options(context: typer.Context, words: list[str]) -> None:
    for word in words:
        if word == "-h":
            print(context.get_help())
            raise typer.Exit
        if word.startswith("--") and " " not in word:
            raise BadInput(f"no such option: {word} (to search for it, put -- before the query)")


class _Printer:
    def __init__(
        self, folders: list[Path], form: OutputFormat, explain: bool, options: dict[str, Any]
    ) -> None:
        self._folders, self._form, self._explain, self._options = folders, form, explain, options
        self._searcher = self._open()
        self._searcher.top("", **options)  # a bad option is refused once, and not for each query

    def _open(self) -> "Searcher":
        from seine.searching.opening import open_searcher

        return open_searcher(self._folders)

    def refresh(self) -> None:
        if self._searcher.changed():
            self._searcher = self._open()

    def answer_all(self, batch: Iterable[Asked], flush: bool = False) -> None:
        """A rejected query does not stop the others, but the command then ends as for bad input."""
        rejected = 0
        for query_id, text in batch:
            rejected += not self.answer(text, query_id)
            if flush:
                sys.stdout.flush()
        if rejected:
            raise BadInput(f"rejected {count(rejected, 'line')} of queries")

    def answer(self, query: str, query_id: str | None) -> bool:
        """Print the results, or else why the query was rejected. A lone query has no id."""
        try:
            if self._form is OutputFormat.TREC:
                pages = self._searcher.top(query, **self._options)
                sys.stdout.write(as_trec(query_id or "1", pages, self._options["offset"] + 1))
                return True
            results = self._searcher.search(query, explain=self._explain, **self._options)
        except QueryError as error:
            say(f"seine: query {query_id}: {error}" if query_id else f"seine: {error}")
            if error.position is not None:
                _point_at(query, error.position)
            return False
        if self._form is OutputFormat.JSON:
            sys.stdout.write(as_json(results, query_id))
        else:
            typer.echo(as_text(results), nl=query_id is not None)
            if wider := self._searcher.count_wider(results, **self._options):
                say(f"`--match any` finds {wider:,} pages with some of these words.")
        return True


def _point_at(query: str, position: int) -> None:
    from rich.cells import cell_len

    start = max(0, position - _CONTEXT)
    say("  " + query[start : position + _CONTEXT])
    say("  " + " " * cell_len(printable(query[start:position])) + "^")
