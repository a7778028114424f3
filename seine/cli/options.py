"""Options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from seine.folder import Folder

_DIR_HELP = "The crawl folder (SEINE_DIR; ./seine-data)."


def _folder_path(text: str) -> Path:
    """A `Path` would take the empty name that an unset shell variable gives for the working folder."""
    return Folder.find(text).root


Dir = Annotated[Path | None, typer.Option("--dir", metavar="DIR", parser=_folder_path, help=_DIR_HELP)]
Due = Annotated[bool, typer.Option("--due", help="Refresh only the pages that have probably changed.")]
Dirs = Annotated[
    list[Path] | None,
    typer.Option("--dir", metavar="DIR", parser=_folder_path, help=f"{_DIR_HELP} Repeat for several."),
]
Chunks = Annotated[
    list[Path] | None,
    typer.Option("--chunks", metavar="DIR", help="An index's chunk folder, in place of the crawl's own."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seeds = Annotated[list[str] | None, typer.Argument(metavar="[URL]...", help="Seeds, added to earlier ones.")]

#: Crawl flags by setting name, as typed; None where one was not given. Settings checks the values.
CrawlFlags = dict[str, Any]

#: The name of its value, or none for a switch, and its help.
CRAWL_FLAGS = {
    "seeds": ("FILE", "A list of seeds: text or CSV, plain or gzip."),
    "workers": ("N", "Worker processes (1)."),
    "delay": ("SECONDS", "The pause between requests to a host (1; 10 with --scope web)."),
    "per_host": ("N", "Requests at once to a host (1)."),
    "per_address": (
        "N",
        "Requests a second to one IP address (10; more, in proportion, with a delay under 1).",
    ),
    "scope": ("path|host|domain|web", "How far from the seeds to go (host)."),
    "include": ("GLOB", "Follow only links that match one of these."),
    "exclude": ("GLOB", "Skip URLs that match."),
    "no_keep": ("GLOB", "Follow the links of pages that match, but do not store them."),
    "keep_json": ("", "Also store JSON responses, as pages."),
    "hooks": ("FILE.py", "A file with follow(url), priority(url) or keep(page); `none` drops it."),
    "max_pages": ("N", "Stop at this many pages; `none` lifts the limit."),
    "max_pages_per_host": ("N", "The same for each host (10,000 a site with --scope web)."),
    "max_depth": ("N", "Links to follow from a seed, which is at depth 0."),
    "assets": ("", "Also store what pages need to be shown, such as styles and images, and linked files."),
    "check_links": ("", "Also ask once for each asset, and each link's target that is not crawled."),
    "render": ("auto|always|never", "When a browser runs a page's scripts (auto; never with --scope web)."),
    "contact": ("URL-or-EMAIL", "How site owners can reach you; sent in the User-Agent."),
    "allow_private": ("HOST-or-RANGE", "Allow a private address that is not a seed's."),
    "proxy": ("URL", "An HTTP proxy for all requests."),
    "timeout": ("SECONDS", "The time allowed for one response (30)."),
    "max_page_mb": ("MB", "The largest page or document (64)."),
    "max_interval": ("DAYS", "With --due, the longest that a page goes unasked (30)."),
    "redis": ("URL", "A shared Redis, in place of a private one."),
    "redis_memory_mb": ("MB", "The private Redis's memory limit (2000); a known URL takes up to 15 bytes."),
    "queue_memory_mb": ("MB", "How much of Redis queued URLs may take before they move to disk (32)."),
    "name": ("NAME", "The crawl's name on a shared Redis (default)."),
    "store": ("URL", "Move stored pages to s3://BUCKET/PREFIX as the crawl goes."),
    "instance_file": ("FILE", "A file with numInstances=N and instanceId=I."),
}
CRAWL_SECTION = "Crawl flags, which the folder remembers (defaults in brackets)"
_REPEATABLE = ("include", "exclude", "no_keep", "allow_private")


def folder_of(given: Path | None) -> Folder:
    return Folder.find(given)


def folders_of(given: Sequence[Path] | None) -> list[Folder]:
    return [Folder.find(path) for path in given] if given else [Folder.find()]


def with_crawl_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every crawl flag. It receives them together, in its parameter `flags: CrawlFlags`.

    A parameter of its own takes the place of the flag with that name.
    """
    own = inspect.signature(command).parameters
    added = {name: flag for name, flag in CRAWL_FLAGS.items() if name not in own}

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in added}
        command(flags=flags, **arguments)

    parameters = [each for each in own.values() if each.name != "flags"]
    for name, (metavar, text) in added.items():
        flag = name.replace("_", "-")
        names = f"--{flag}" if metavar else f"--{flag}/--no-{flag}"
        option = typer.Option(names, metavar=metavar or None, help=text, rich_help_panel=CRAWL_SECTION)
        kind = list[str] if name in _REPEATABLE else str if metavar else bool
        annotation: Any = Annotated[kind | None, option]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    gathering.__dict__["__signature__"] = inspect.Signature(parameters)
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering
