"""Search results as text, JSON and TREC lines. Nothing from a page or a query can steer a terminal."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from urllib.parse import quote

import typer

from querier import SearchHit, SearchResults
from seine.searching.titles import name_in
from seine.terminal import count, printable

_INDENT = "    "
_SHOWN_COPIES = 3  # on a line each; the other versions are only named
_BREAKS_A_FIELD = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def as_json(results: SearchResults, query_id: str | None) -> str:
    """One line. It is ASCII, so control characters and direction marks are escaped."""
    fields = results.as_json()
    return json.dumps(fields if query_id is None else {"id": query_id, **fields}) + "\n"


def as_trec(query_id: str, pages: list[tuple[str, float]], first_rank: int = 1) -> str:
    if not _is_one_field("".join([url for url, _ in pages])):
        pages = [(_field(url), score) for url, score in pages]
    # Writing these lines is a fifth of a small query, and one `%` for all of them is the quickest way.
    template = _trec_template(first_rank, len(pages)).replace("ID", _field(query_id).replace("%", "%%"))
    return template % tuple(chain.from_iterable(pages))


@lru_cache(maxsize=16)
def _trec_template(first_rank: int, lines: int) -> str:
    return "".join(f"ID Q0 %s {rank} %.8g seine\n" for rank in range(first_rank, first_rank + lines))


def _is_one_field(text: str) -> bool:
    return text.isprintable() and " " not in text


def _field(text: str) -> str:
    """TREC lines are split at white space, so any inside a field is percent-encoded."""
    if _is_one_field(text):
        return text
    return _BREAKS_A_FIELD.sub(lambda found: quote(found.group(), errors="replace"), text)


def as_text(results: SearchResults) -> str:
    """With styles, which `typer.echo` drops unless it writes to a terminal."""
    lines = [_summary(results)]
    if results.suggestion:
        lines.append(f"Did you mean: {typer.style(printable(results.suggestion), bold=True)}")
    for rank, hit in enumerate(results.hits, results.offset + 1):
        lines += ["", *_hit_lines(rank, hit)]
    return "\n".join(lines) + "\n"


def _summary(results: SearchResults) -> str:
    query = printable(results.query)
    if not results.total:
        return f"No results for: {query}"
    shown = len(results.hits)
    span = f", showing {results.offset + 1} to {results.offset + shown}" if 0 < shown < results.total else ""
    total = "About " * results.estimated + count(results.total, "result")
    found = f"{total} for: {query}{typer.style(span, dim=True)}"
    if results.with_all and results.with_all < results.total:
        return f"{found}\nWith all of these words: {results.with_all:,}."
    return f"{found}\nNo page has all of these words. These come closest." if results.relaxed else found


def _hit_lines(rank: int, hit: SearchHit) -> Iterator[str]:
    title = typer.style(printable(hit.title or name_in(hit.url)), bold=True)
    section = f" › {printable(hit.heading)}" if hit.heading and hit.heading not in hit.title else ""
    yield f"{rank:>2}. {title}{section}"
    yield _INDENT + typer.style(printable(hit.link), fg="cyan")
    if hit.snippet:
        yield _INDENT + _marked(hit)
    for heading, link in hit.sections:
        yield f"{_INDENT}› {printable(heading)}  {typer.style(printable(link), fg='cyan')}"
    for copy in hit.copies[:_SHOWN_COPIES]:
        yield _INDENT + typer.style(printable(f"also {copy.version or 'at'}: {copy.url}"), dim=True)
    if rest := hit.copies[_SHOWN_COPIES:]:
        names = ", ".join(copy.version or copy.url for copy in rest)
        yield _INDENT + typer.style(printable(f"also {names}"), dim=True)
    if hit.explanation is not None:
        parts = " + ".join(
            f"{printable(name)} {value:.4g}" for name, value in hit.explanation.items() if value
        )
        yield _INDENT + typer.style(f"score {hit.score:.4g}" + f" = {parts}" * bool(parts), dim=True)


def _marked(hit: SearchHit) -> str:
    text, pieces, done = printable(hit.snippet), [], 0
    for start, end in hit.marks:
        pieces += [text[done:start], typer.style(text[start:end], fg="yellow", bold=True)]
        done = end
    return "".join([*pieces, text[done:]])
