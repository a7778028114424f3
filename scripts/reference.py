"""Write docs/reference.md from the commands and settings themselves. A test holds the file to this."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from seine.cli.help import GROUPS
from seine.cli.main import app
from seine.cli.options import CRAWL_FLAGS, CRAWL_SECTION
from seine.settings import Settings

PATH = Path(__file__).parent.parent / "docs" / "reference.md"

_INTRODUCTION = """\
# Commands and settings

`python scripts/reference.py` writes this page from the code.

Results go to stdout, and progress to stderr. The exit code is 0 on success, 2 for bad input, 130 after
Ctrl-C and 1 otherwise. `go`, `serve` and `index --follow` run until they are stopped, and then exit 0.

## The crawl folder

Every command takes `--dir DIR`. Without it the folder is `SEINE_DIR`, or else `./seine-data`.

It holds `seine.toml`, `pages/` (the log), `pages.catalog`, `chunks/` (the index), `redis/`,
`queues/`, `readers/` (what named readers of a stream have finished), `logs/` and `run/`.
It can be moved or copied while nothing runs in it. All but `pages/`, `readers/` and `seine.toml` can be
rebuilt.

## Settings

A flag counts first, then the variable `SEINE_NAME`, then that variable in the crawl folder's `.env` or the
working folder's, then `seine.toml`, then the default. In a variable, a list has commas or spaces between its
items. A mistyped name is an error. Crawl flags are remembered in `seine.toml`; `none` lifts one.

Each [crawl flag](#crawl-flags) is a setting. These are the others:"""

_MEANINGS = {
    "sites": "Logins, certificates and pace for single sites: [sites.md](sites.md).",
    "sources": "What the index holds beside the crawl: [indexing.md](indexing.md).",
    "language": "The stemmer's language, or `none`.",
    "synonyms": "Words that find each other: [ranking.md](ranking.md#synonyms).",
    "boosts": "Factors for the scores of pages, by address: [ranking.md](ranking.md#boosts).",
    "exclude_selectors": "Parts of pages not to index: [indexing.md](indexing.md#parts-to-leave-out).",
    "semantic": "Keep vectors for [search by meaning](semantic-search.md). `false` deletes them.",
    "semantic_model": "Their model: a name on Hugging Face, or a folder.",
    "index_workers": "Processes that build chunks; by default one for each core.",
    "host": "The address that the server listens on.",
    "port": "The server's port; 0 takes any free one.",
    "token": "The server's token, in place of a generated one: [server.md](server.md).",
    "reader_token": "The token that only searches, in place of a generated one.",
    "serve_workers": "Server processes that search; `seine serve --workers` sets it for one run.",
    "private_search": "Searching needs a token too. Unless set: if a page had a login.",
    "trust_local": "Local requests from the server's own account need no token.",
    "cors_origins": "Origins whose pages may call the API.",
    "record_searches": "Count frequent and empty searches, without addresses.",
    "cache": "Servers share results through a configured Redis.",
    "publish": "Every index update goes to the store: [storage.md](storage.md).",
    "sql": "A database that every index update brings up to date: [exports.md](exports.md).",
    "sql_source": "A database that the index reads.",
}


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _settings() -> Iterator[str]:
    yield from ("", _row("Setting", "Default", "Meaning"), "|---|---|---|")
    for name in sorted(Settings.model_fields.keys() - CRAWL_FLAGS.keys()):
        default = getattr(Settings(), name)
        shown = "" if default in (None, (), {}) else f"`{str(default).lower()}`"
        yield _row(f"`{name}`", shown, _MEANINGS[name])


def _names(option: Any) -> str:
    value = "" if option.is_flag else f" {option.metavar}"
    return ", ".join(f"`{name}{value}`" for name in [option.opts[0], *option.secondary_opts])


def _is_crawl_flag(option: Any) -> bool:
    return bool(option.rich_help_panel == CRAWL_SECTION)


def _crawl_flags(crawl: Any) -> Iterator[str]:
    yield from ("", "## Crawl flags", "", _row("Flag", "Setting", "Meaning (default)"), "|---|---|---|")
    for flag in filter(_is_crawl_flag, crawl.params):
        yield _row(_names(flag), f"`{flag.name}`", flag.help)


def _command(name: str, command: Any) -> Iterator[str]:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each not in arguments and not each.hidden]
    (folder,) = (each for each in options if each.opts == ["--dir"])
    summary = inspect.cleandoc(command.help)
    summary += " Takes the crawl flags." * any(map(_is_crawl_flag, options))
    summary += " `--dir` can be repeated." * folder.multiple
    yield from ("", f"### `{' '.join(['seine', name, *(each.metavar for each in arguments)])}`", "", summary)
    if own := [each for each in options if each is not folder and not _is_crawl_flag(each)]:
        yield from ("", _row("Option", "Meaning"), "|---|---|")
        yield from (_row(_names(each), each.help) for each in own)


def reference() -> str:
    group: Any = typer.main.get_command(app)
    lines = [_INTRODUCTION, *_settings(), *_crawl_flags(group.commands["crawl"])]
    for title, names in GROUPS.items():
        lines += ["", f"## {title}"]
        lines += [line for name in names for line in _command(name, group.commands[name])]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
