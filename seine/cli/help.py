"""The layout of `--help`: commands in groups, crawl flags apart, and the values that an option takes.

Typer brings its own copy of click in some versions and not in others, so click's types are not named here.
"""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import Any

from typer.core import TyperCommand, TyperGroup

GROUPS = {
    "Crawl and search": ("go", "crawl", "index", "search", "serve", "export", "mcp"),
    "Look at a crawl": ("status", "why", "changes"),
    "Steer a crawl": ("add", "remove", "retry", "accept", "block", "unblock", "pause", "resume"),
    "Run unattended": ("start", "stop", "schedule"),
    "Use several machines": ("redis", "retire", "push", "pull"),
    "Look after the crawl folder": ("verify", "compact"),
}
_NAME_WIDTH = max(len(name) for names in GROUPS.values() for name in names)

# Lists too long to stand beside their flag. They are imported only when that help is shown.
_VALUES: dict[str, Callable[[], Iterable[str]]] = {
    "--columns": lambda: resolve_name("seine.exports.columns:COLUMN_NAMES"),
    "--language": lambda: [*resolve_name("Stemmer:algorithms")(), "none"],
    "--type": lambda: sorted(resolve_name("indexer.document:TYPES")),
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(_NAME_WIDTH), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        """The first sentence of a command's help."""
        return self.commands[name].get_short_help_str(limit=200)


class SectionedCommand(TyperCommand):
    """Arguments are shown by their metavar alone. Typer would add brackets and a Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(each.metavar) for each in self.params if _is_argument(each))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        parameters: list[Any] = self.get_params(ctx)
        for each in parameters:
            if _is_argument(each):
                sections["Arguments"] += [(each.metavar, each.help)] if each.help else []
            elif record := each.get_help_record(ctx):
                names, text = record
                if values := _VALUES.get(each.opts[0]):
                    text += f" Values: {', '.join(values())}."
                title = getattr(each, "rich_help_panel", None) or "Options"
                sections.setdefault(title, []).append((names, text))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")
