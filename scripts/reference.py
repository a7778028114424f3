"""Write docs/reference.md from the commands and settings themselves. A test holds the file to this."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from seine.cli.main import app
from seine.cli.options import CRAWL_FLAGS
from seine.settings import Settings

PATH = Path(__file__).parent.parent / "docs" / "reference.md"

_INTRODUCTION = """\
# Commands and settings

`python scripts/reference.py` writes this page from the code.

Results go to stdout, and progress to stderr. The exit code is 0 on success, 2 for bad input, 130 after
Ctrl-C and 1 otherwise. `go`, `serve` and `index --follow` run until they are stopped, and then exit 0.

A crawl folder holds `seine.toml`, `pages/` (the log), `pages.catalog`, `chunks/` (the index), `redis/`,
`queues/`, `readers/` (what named readers of a stream have finished), `logs/` and `run/`.
It can be moved or copied while nothing runs in it. All but `pages/`, `readers/` and `seine.toml` can be
rebuilt.

## Settings

A flag counts first, then the variable `SEINE_NAME`, then that variable in the crawl folder's `.env` or the
working folder's, then `seine.toml`, then the default. In a variable, a list has commas or spaces between its
items. A mistyped name is an error. Crawl flags are remembered in `seine.toml`; `none` lifts one.
"""

# The other settings are crawl flags, and have their meaning from there.
_MEANINGS = {
    "sites": "Logins, certificates and pace for single sites: [sites.md](sites.md).",
    "sources": "What the index holds beside the crawl: [indexing.md](indexing.md).",
    "language": "The stemmer's language, or `none`.",
    "synonyms": "Words that find each other: [search.md](search.md#synonyms).",
    "boosts": "Factors for the scores of pages, by address: [search.md](search.md#boosts).",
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
    yield from (_row("Setting", "Default", "Meaning"), "|---|---|---|")
    for name in sorted(Settings.model_fields):
        default = getattr(Settings(), name)
        shown = "" if default in (None, (), {}) else f"`{str(default).lower()}`"
        yield _row(f"`{name}`", shown, _MEANINGS.get(name) or CRAWL_FLAGS[name][1])


def _options(options: list[Any]) -> Iterator[str]:
    yield from ("", _row("Option", "Meaning"), "|---|---|")
    for option in options:
        value = "" if option.is_flag else f" {option.metavar or option.name.upper()}"
        names = ", ".join(f"`{name}{value}`" for name in [option.opts[0], *option.secondary_opts])
        yield _row(names, option.help or "")


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    flags = [each for each in group.commands["crawl"].params if each.name in CRAWL_FLAGS]
    yield from ("", "## Crawl flags", *_options(flags), "", "## Commands")
    for name, command in group.commands.items():
        if command.hidden:
            continue
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in arguments and not each.hidden]
        takes_flags = CRAWL_FLAGS.keys() <= {each.name for each in options}
        usage = " ".join(["seine", name, *(each.metavar or each.name.upper() for each in arguments)])
        summary = inspect.cleandoc(command.help) + (" Takes the crawl flags." if takes_flags else "")
        yield from ("", f"### `{usage}`", "", summary)
        yield from _options([each for each in options if not (takes_flags and each.name in CRAWL_FLAGS)])


def reference() -> str:
    return "\n".join([_INTRODUCTION, *_settings(), *_commands(), ""])


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
