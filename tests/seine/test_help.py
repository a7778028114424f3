"""The layout of `--help`, and the words that messages use."""

import ast
import re
from pathlib import Path

import pytest
import typer

from seine.cli.help import GROUPS
from seine.cli.main import app
from tests.support.commands import seine

ROOT = Path(__file__).parents[2]
PACKAGES = ("seine", "querier", "indexer", "crawler", "frontier", "parser")
INNER_WORDS = re.compile(r"\b(sidecar|edition|epoch|stub|spool|lane|shard|lease|kernel)s?\b")
COMMANDS = typer.main.get_command(app).commands


def help_of(*command):
    return " ".join(seine(*command, "--help").stdout.split())


def test_each_command_is_in_one_group():
    grouped = [name for names in GROUPS.values() for name in names]
    assert sorted(grouped) == sorted(name for name, command in COMMANDS.items() if not command.hidden)


def test_commands_are_listed_under_their_group_with_a_whole_sentence():
    shown = help_of()
    assert "Run unattended: start Crawl in the background, through crashes and reboots. stop" in shown
    assert shown.count("...") == 1  # of the usage line


def test_crawl_flags_stand_apart_and_arguments_have_no_python_type():
    own, flags = help_of("crawl").split("Crawl flags")
    assert own.startswith("Usage: seine crawl [OPTIONS] [URL]... ") and "<" not in own
    assert "--refresh" in own and "--scope path|host|domain|web" in flags


@pytest.mark.parametrize(
    ("command", "values"),
    [
        ("search", ["--match auto|all|any", "--format text|json|trec", "Values: doc, docm,", "powerpoint"]),
        ("export", ["Values: url, time,", "main_text"]),
        ("index", ["Values: arabic,", "none."]),
    ],
)
def test_options_list_their_values(command, values):
    shown = help_of(command)
    assert [each for each in values if each not in shown] == []


def sentences_in(path):
    """Strings of several words, other than docstrings and lists of modules."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    unseen = {node.value for node in nodes if isinstance(node, ast.Expr)}
    calls = (node for node in nodes if isinstance(node, ast.Call))
    unseen |= {call.args[1] for call in calls if getattr(call.func, "id", "") == "lazy_exports"}
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in unseen)
    return [text for text in strings if isinstance(text, str) and " " in text]


def test_no_message_has_an_inner_word():
    paths = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    texts = [text for path in paths for text in sentences_in(path)]
    texts += [command.help for command in COMMANDS.values()]
    assert [text for text in texts if INNER_WORDS.search(text)] == []
