"""The `seine` command."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from seine.cli.help import GroupedCommands, SectionedCommand
from seine.extras import explaining_extras
from seine.parent_watch import end_at_lost_interrupt
from seine.terminal import say

_MODULES = (
    "serve",
    "crawl",
    "keepalive",
    "inspect",
    "changes",
    "steer",
    "index",
    "search",
    "mcp",
    "export",
    "storage",
)

app = typer.Typer(
    cls=GroupedCommands,
    help="Crawl sites, index them and search them.\n\nTo begin: seine go https://docs.example.org/",
    epilog="`seine COMMAND --help` shows a command's options.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _name in _MODULES:
    _commands: typer.Typer = import_module(f"seine.cli.{_name}").app
    for _command in _commands.registered_commands:
        _command.cls = SectionedCommand
    app.add_typer(_commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"seine {version('seine')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _drop_unwritable_output() -> None:
    """Or the interpreter would try again at its exit, and complain."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main() -> None:
    """Run a command. An error that is not a bug becomes one line and an exit code."""
    sys.unraisablehook = end_at_lost_interrupt
    try:
        with explaining_extras():
            exit_code = app(prog_name="seine", args=sys.argv[1:] or ["--help"], standalone_mode=False)
        print(end="", flush=True)
        sys.exit(exit_code)
    except BrokenPipeError:
        sys.exit(1)  # the reader, such as `head`, has had enough
    except OSError as error:
        say(f"seine: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)
    except Exception as error:
        if not hasattr(error, "exit_code"):
            raise
        say(f"seine: {error.format_message() if hasattr(error, 'format_message') else error}")
        sys.exit(error.exit_code)
    finally:
        _drop_unwritable_output()
        gc.freeze()  # spares the exit a search of the whole heap for cycles
