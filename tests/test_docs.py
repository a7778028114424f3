"""The docs, checked against the code."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from checkpoint import Outcome, Visit
from crawler.policy.scope import REVOCABLE, RejectReason
from scripts import reference
from seine.cli.main import app
from seine.settings.crawl import SiteFields

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_what_the_code_gives():
    assert reference.PATH.read_text() == reference.reference(), "run python scripts/reference.py"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/**/*.md") if str(page.relative_to(ROOT)) not in readme] == []


def test_the_pages_that_code_and_messages_name_exist():
    folders = ("seine", "querier", "indexer", "crawler", "frontier", "checkpoint", "parser", "scripts")
    sources = [
        path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".sh")
    ]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_use_real_commands_and_flags(page):
    commands = typer.main.get_command(app).commands
    for example in re.findall(r"(?:^|`|&& |\$ )seine ([a-z][^`\n#|&;\\]*)", page.read_text(), re.MULTILINE):
        name, *words = shlex.split(example + '"' * (example.count('"') % 2) + "'" * (example.count("'") % 2))
        known = {flag for each in commands[name].params for flag in [*each.opts, *each.secondary_opts]}
        assert {word.partition("=")[0] for word in words if re.match(r"--\w", word)} <= known | {"--help"}, (
            example
        )


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("crawling.md", set(Outcome) - {Outcome.ROBOTS_FILE, Outcome.SUPERSEDED}),
        ("crawling.md", set(RejectReason) - REVOCABLE),
        ("checkpoint-format.md", Visit._fields),
        ("sites.md", SiteFields.model_fields),
    ],
)
def test_every_name_is_explained(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []
